/* Opens the very file that a running process has mapped. struct system describes each function. */
#pragma once

#include "format/resolve/system.h"

bool locate_status(int32_t pid, const struct raw_mmap *map, struct stat *status);
int locate_by_inode(int32_t pid, const struct raw_mmap *map, uint64_t time);
struct elf_file *locate_by_build(int32_t pid, const struct raw_mmap *map, struct bytes id,
				 bool renamed);
