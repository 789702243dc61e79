/* C++ and Rust names as people write them, without parameter lists and hashes. */
#pragma once

#include "format/base/buf.h"

/* Appends the readable form of @name, which is @name itself unless it is validly mangled. */
void demangle(struct buf *out, const char *name);
