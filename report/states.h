/* --states: how long each thread ran, waited for a CPU and was blocked. */
#pragma once

#include "report/consumer.h"
#include "report/keys.h"

struct state_times {
	uint64_t running, runnable, blocked;
	uint64_t switches,
		preemptions;	    /* times off a CPU; and of those, the ones against its will */
	uint64_t delays, delay_max; /* stays in a run queue, whose sum is @runnable */
	/* Without --sched, samples may stand in for running and blocked time, and nothing else. */
	bool has_sched, has_running, has_blocked;
};

struct state_row {
	struct row_key key; /* with sort keys; otherwise the row is one thread */
	uint32_t run;
	int32_t pid, tid;
	const char *comm; /* its latest */
	struct state_times times;
};

/* The caller sets the first two members and zeroes the rest. @keys may have none. */
struct states {
	struct keyset *keys;
	const struct filter *filter;

	VEC(struct state_row) rows;
	struct state_times total;
	struct intern row_ids;
};

struct consumer states_consumer(struct states *states);

/* After the scan: sorts the rows by the time for which they wanted a CPU, and sets the total. */
void states_finish(struct states *states);
void states_deinit(struct states *states);

/* In JSON it is the member "states", after a comma. @percent_limit is of the time that sorts. */
void states_print(const struct states *states, double percent_limit, const struct style *style,
		  struct output *output);
