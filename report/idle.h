/*
 * Tells a thread that idles from one that is held up. Most blocked time is idle: a main thread in
 * pthread_join, a pool that waits for work, a sleep. This is a judgement from names, so it decides
 * the order of rows and never a number.
 */
#pragma once

#include "format/payload/wait.h"

bool wait_is_idle(const struct event *event, const struct wait *wait);

/*
 * The innermost function of the program's own that is named after a lock, as LockAcquire is, or
 * NULL. Below it, a poll or a condition variable is how the program waits for that lock.
 */
const struct frame *stack_lock_frame(const struct stack *stack);

/* The cause that the kernel's frames suggest, for an --off-cpu sample. */
enum wait_cause stack_wait_cause(const struct stack *stack);

/* Whether the syscall called @name does nothing but wait, as poll and wait4 do. */
bool syscall_only_waits(const char *name);
