/* The timeline of the page: what each thread did, as the cells of buckets.h. */
#pragma once

#include "format/span/clocks.h"
#include "format/span/span.h"
#include "script/export/flamegraph/buckets.h"
#include "script/export/flamegraph/threads.h"
#include "script/options.h"

/* Set the first two members, and zero the rest. */
struct lanes {
	const struct script_options *options;
	struct page_threads *threads;

	struct buckets buckets;
	struct intern labels; /* of states and spans */
	struct clocks clocks;
	const struct run *run;
	struct time_range window; /* of --time in @run */
};

/* A counted event, which added @weight to the page's sum number @sum. */
void lanes_add_counted(struct lanes *lanes, const struct event *event, uint32_t sum,
		       uint64_t weight);

/* Any event. It adds what --states would count, but for time that is estimated from samples. */
void lanes_add_states(struct lanes *lanes, const struct event *event);

/* A whole span. @name is that of its row in kt-report --span. */
void lanes_add_span(struct lanes *lanes, const struct span *span, const char *name);

/*
 * Opens the member "timeline", and leaves it for more members. @sum_rows has the row of each sum in
 * the page's data. Nothing can be added afterwards.
 */
void lanes_put(struct lanes *lanes, const uint32_t *sum_rows, struct output *output);
void lanes_deinit(struct lanes *lanes);

/* The page counts time from the start of each run, as --time +SECONDS does. */
int64_t lanes_time(const struct run *run, uint64_t time);
