/* The tracking thread's half of a walk: it takes a snapshot of the thread and its address space. */
#pragma once

#include "format/resolve/lookup.h"
#include "format/resolve/walk.h"

/*
 * Completes @walk, which has its stack and its time, and holds it until walk_release(). Marks
 * @event as unverified if the mappings may be stale.
 */
void walk_prepare(struct walk *walk, struct thread *thread, struct event *event,
		  struct lookups *lookups, struct jits *jits, struct kernel *kernel);

/* Holds its space and its views. */
void walk_hold(const struct walk *walk);

/* Accepts NULL. */
void walk_release(const struct walk *walk);
