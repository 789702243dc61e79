/* How much memory the recorder may use before the kernel kills or stalls it. */
#pragma once

#include <stdint.h>

/* The machine's memory, or the lowest limit of this process's cgroup and those above it. */
uint64_t memory_limit(void);

/*
 * The lowest memory limit from the cgroup at @path up to the hierarchy's root, which is mounted at
 * @mount; UINT64_MAX if there is none. It reads the files of cgroup v1 and of v2.
 */
uint64_t cgroup_memory_limit(const char *mount, const char *path);
