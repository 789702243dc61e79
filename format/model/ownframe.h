/* Tells a program's own code from what it runs on. */
#pragma once

#include "format/model/defs.h"

/* False for the kernel, the C library and the runtimes of C++, Rust, Go, Python, Java and libuv. */
bool frame_is_own(const struct frame *frame);

/*
 * The frame that says what a program was doing: the innermost of its own code. A stack without one
 * gives the innermost of its runtime, else of the C library, else of the kernel outside the
 * scheduler. NULL only if @stack is.
 */
const struct frame *stack_own_frame(const struct stack *stack);
