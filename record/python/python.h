/*
 * Python frames in the stacks of other captures' events. bpf/python_walk.h reads them in the
 * kernel; this side finds the interpreters, and gives the frames their names.
 *
 * It is a capture that selects nothing, and is opened after all others. Every function but the
 * first accepts NULL, which stands for a recording without Python frames.
 */
#pragma once

#include "record/capture.h"

struct bpf_object;

struct python *python_create(const struct capture_context *context);

/* Its destroy() frees @python. */
struct capture *python_capture(struct python *python);

/* Main thread, before an object that was built on bpf/output.h is loaded. Returns 0 or an errno. */
MUST_CHECK int python_prepare_object(struct python *python, struct bpf_object *object,
				     bool copies_stacks);

/* Main thread. The samples of perf's counter @fd, which copies stacks, are to get Python frames. */
void python_add_counter(struct python *python, int fd, bool inherited);

/* The rest is for the tracking thread. */

/* Is shown every executable mapping, as early as can be. @context is the struct python. */
void python_see_mapping(void *context, int32_t pid, const struct raw_mmap *map,
			const struct warner *warner);

/* Turns the python_items of a BPF record into a raw_stack.script, valid until the next call. */
struct bytes python_resolve(struct python *python, struct bytes items);

/* Gives a sample of such a counter on @cpu the frames that were sent just before it, if any. */
void python_join_sample(struct python *python, unsigned cpu, struct raw_event *raw);
