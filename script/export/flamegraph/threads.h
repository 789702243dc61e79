/* The threads of the page, numbered from 0. Zero it, and set @by_name. */
#pragma once

#include "format/base/intern.h"
#include "format/base/output.h"
#include "format/model/event.h"

struct page_threads {
	bool by_name; /* as between two recordings, where only a name can be matched */

	struct intern identities;
	struct strings names;
	uint64_t segment;
	VEC(uint32_t) by_task; /* the number plus 1, by the id of a task in @segment */
};

/* The thread of an event from the main reader. It is called by the latest name that it had. */
uint32_t page_threads_of_event(struct page_threads *threads, const struct event *event);

/* The thread of any task, such as a waker. It renames none. */
uint32_t page_threads_of_task(struct page_threads *threads, const struct run *run,
			      const struct task *task);

/* The member "threads": their names, which all differ. */
void page_threads_put(const struct page_threads *threads, struct output *output);
void page_threads_deinit(struct page_threads *threads);
