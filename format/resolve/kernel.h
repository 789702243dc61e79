/*
 * Names for kernel addresses: the kernel proper, its modules, and BPF programs.
 *
 * All but kernel_site() is for the tracking thread.
 */
#pragma once

#include "format/resolve/origin.h"
#include "format/resolve/site.h"

struct kernel;

/* The kernel's code between two changes, which is what a worker is given. */
struct kernel_view;

/* Reads no symbols yet. */
struct kernel *kernel_create(const struct origin *origin);

/* Every view must have been released. */
void kernel_destroy(struct kernel *kernel);

/* Takes a perf.data's word for where the kernel or a module was. The result lasts. */
const struct module *kernel_map(struct kernel *kernel, const struct raw_mmap *map);

/* Takes a RAW_KSYMBOL. */
void kernel_change(struct kernel *kernel, const struct raw_event *raw);

/* For an event at @time. The view lasts until the next call of any of these, unless it is held. */
struct kernel_view *kernel_view(struct kernel *kernel, uint64_t time);

/* A number that no other view has had; 0 for NULL. */
uint64_t kernel_view_serial(const struct kernel_view *view);

/* Both accept NULL. */
void kernel_view_hold(struct kernel_view *view);
void kernel_view_release(struct kernel_view *view);

/* Any thread. */
const struct site *kernel_site(struct kernel_view *view, uint64_t address, bool is_return);
