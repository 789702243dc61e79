/* What this process may do, and how it gives up what a recording does not need. */
#pragma once

#include <linux/capability.h>
#include <signal.h>

#include "format/model/run.h"

/* Sets of capabilities have a bit for each. */
#define CAPABILITY(number) (UINT64_C(1) << (number))

/* Tells a thread to drop its capabilities, so none may block it. By default it is ignored. */
#define PRIVILEGE_SIGNAL SIGURG

bool privilege_has(unsigned capability);

/* Capabilities there count with neither perf events nor BPF. */
bool privilege_in_user_namespace(void);

/* The capabilities, of those that this process has, that @run needs once it has started. */
uint64_t privilege_needed(const struct run *run, bool has_command);

/* What it takes besides to go on making files in the folder of @path, as root in a user's. */
uint64_t privilege_to_write_beside(const char *path);

/*
 * Leaves every thread only the capabilities in @keep. Call it on the main thread, after the command
 * has been forked. Unless it is @final, that thread only stops using the others.
 */
void privilege_drop(uint64_t keep, bool final);

/* Takes up again what was not dropped for good: the next run and its command need it. */
void privilege_resume(void);

/* For good, and on the calling thread alone. */
void privilege_drop_all(void);
