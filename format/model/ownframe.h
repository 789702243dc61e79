/* Tells a program's own code from what it runs on. */
#pragma once

#include "format/model/defs.h"

/* False for the kernel, the C library and the runtimes of C++, Rust, Go, Python and Java. */
bool frame_is_own(const struct frame *frame);

/*
 * The frame that says what a program was doing: the innermost of its own code. A stack without one
 * gives its innermost user frame, or else its innermost outside the scheduler. NULL only if
 * @stack is.
 */
const struct frame *stack_own_frame(const struct stack *stack);
