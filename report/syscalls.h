/* The summary of syscalls: a row for each call and each value of the sort keys. */
#pragma once

#include "report/consumer.h"
#include "report/keys.h"
#include "report/latency.h"

#define NO_SYSCALLS "the trace has no syscalls; kt-record --syscalls records them"

struct failure {
	int errnum;
	char *name;
	uint64_t count;
};

struct call_totals {
	uint64_t calls, errors, unfinished, bytes, time;
	bool counts_bytes;
	struct latencies latencies; /* of the calls that were seen from start to end */
	VEC(struct failure) failures;
};

struct call_row {
	const struct keyset *keys;
	const char *name;
	struct row_key key;
	struct call_totals totals;
};

/* The caller sets @keys, which may have none, and zeroes the rest. */
struct syscall_summary {
	struct keyset *keys;
	struct intern row_ids; /* of a name's id and a struct row_key */
	VEC(struct call_row) rows;
};

struct consumer syscall_summary_consumer(struct syscall_summary *summary);
void syscall_summary_deinit(struct syscall_summary *summary);

bool trace_has_syscalls(const struct trace_summary *trace);

/*
 * In JSON it is the member "syscalls", after a comma. Rows with less than @percent_limit of the
 * time are left out.
 */
void syscall_summary_print(struct syscall_summary *summary, double percent_limit,
			   const struct style *style, struct output *output);
