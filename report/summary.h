/* --summary: one screen that says what ran, where its time went, and what to look at next. */
#pragma once

#include "report/notices.h"
#include "report/processes.h"
#include "report/profile.h"
#include "report/states.h"
#include "report/syscalls.h"
#include "report/waits.h"

#define SUMMARY_MAX_LINES 40
#define SUMMARY_MAX_COLUMNS 100
#define SUMMARY_CONSUMERS 6

enum summary_section {
	SECTION_RAN,
	SECTION_TIME,
	SECTION_HOTTEST,
	SECTION_WAITS,
	SECTION_CRITICAL,
	SECTION_SLOWEST,
	SECTION_FAILING,
	SECTION_MISSING,
	SECTION_NEXT,
	SECTIONS,
};

enum figure_kind {
	FIGURE_NONE,
	FIGURE_TIME,
	FIGURE_COUNT,
	FIGURE_SHARE, /* of @whole */
};

/* "1.76 s", "lock cache_lock", "in lookup, woken by flusher". Its texts are not yet escaped. */
struct summary_row {
	enum summary_section section;
	enum figure_kind kind;
	uint64_t figure, whole;
	const char *name, *detail;
};

struct summary {
	const struct reader_options *options;
	struct keyset no_keys, function_keys;
	struct notices notices;
	struct states states;
	struct waits waits;
	struct processes processes;
	struct syscall_summary syscalls;
	struct profile profile;

	VEC(struct summary_row) rows; /* by section */
	const char *hot_event;	      /* whose functions are listed; NULL if none is */
	struct arena arena;
};

/* @summary must not move afterwards. Fills @consumers, which has room for SUMMARY_CONSUMERS. */
void summary_init(struct summary *summary, struct reader_options *options,
		  struct consumer *consumers);

/* After the scan: makes the rows, few enough to fit. */
void summary_finish(struct summary *summary, const struct trace_summary *trace);

/* A summary of all zeroes may be deinitialized too. */
void summary_deinit(struct summary *summary);

/* In JSON it is the member "summary", after a comma. */
void summary_print(const struct summary *summary, const struct style *style, struct output *output);
