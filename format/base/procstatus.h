/* The fields of /proc/PID/status. A @pid of 0 is this process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/*
 * The value of the field @name, for the caller to free. NULL, with errno set, if the file cannot
 * be read; ENODATA means that it has no such field.
 */
char *proc_status_text(pid_t pid, const char *name);

/* The last of the numbers in a field, which are written in @base; or @fallback. */
uint64_t proc_status_number(pid_t pid, const char *name, int base, uint64_t fallback);
