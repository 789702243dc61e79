/* For workloads that make syscalls, and print the line that `kt-script --strace` must show for
 * each. */
#pragma once

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#define EXPECT(format, ...) printf(format "\n", ##__VA_ARGS__)
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
