/* Names for kernel addresses: the kernel proper, its modules, and BPF programs. */
#pragma once

#include "format/resolve/image.h"
#include "format/resolve/origin.h"
#include "format/resolve/raw.h"

struct kernel;

/* Reads no symbols yet. */
struct kernel *kernel_create(const struct origin *origin);
void kernel_destroy(struct kernel *kernel);

/* Takes a perf.data's word for where the kernel or a module was. */
const struct module *kernel_map(struct kernel *kernel, const struct raw_mmap *map);

/* Takes a RAW_KSYMBOL. */
void kernel_change(struct kernel *kernel, const struct raw_event *raw);

/* Call before each stack, which may free the sites of the last one. */
void kernel_refresh(struct kernel *kernel, uint64_t time);

struct site *kernel_site(struct kernel *kernel, uint64_t address, bool is_return);
