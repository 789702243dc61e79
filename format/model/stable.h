/* The part of a function's name that stays the same when the program is built again. */
#pragma once

#include <stddef.h>

/*
 * The length of @name without what compilers add to the copies and pieces of a function:
 * "f.isra.0.cold", "f(int) [clone .part.1]", "f (.llvm.123)" and Rust's "f::h0123456789abcdef".
 */
size_t stable_name_length(const char *name);
