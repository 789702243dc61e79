/*
 * The threads that empty the kernel's buffers, one for each group of CPUs. They only copy, so that
 * the buffers never wait for a symbol table or a disk.
 */
#pragma once

#include "record/batch.h"

struct drains;

/* Starts them. They call @notify after each pass. @feeds and @budget must outlive them. */
struct error *drains_start(const struct feeds *feeds, unsigned cpus_per_thread,
			   struct budget *budget, void (*notify)(void *context), void *context,
			   struct drains **result);

/* Any thread: has each make a pass now. */
void drains_hurry(struct drains *drains);

/* Any thread: the captures have stopped, so the next pass is the last. */
void drains_stop(struct drains *drains);

/*
 * Any thread: moves what has been copied to @batch, which may be NULL. Returns a time such that
 * this and the earlier batches hold all that the buffers had then; UINT64_MAX after the last pass.
 */
uint64_t drains_take(struct drains *drains, struct batch *batch);

/* Stops them if need be and waits. Returns the CPU time that they have used. */
uint64_t drains_join(struct drains *drains);

/* After drains_join(). */
void drains_destroy(struct drains *drains);
