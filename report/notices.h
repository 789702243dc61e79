/* What qualifies a report: the recorder's notes, losses, throttling and multiplexing. */
#pragma once

#include "format/base/intern.h"
#include "report/consumer.h"
#include "report/table.h"

/* All zeroes is an empty collection. */
struct notices {
	struct intern notes;
	struct intern gap_ids;
	VEC(struct gap) gaps;
};

struct consumer notices_consumer(struct notices *notices);
void notices_deinit(struct notices *notices);

/* Adds each note once, though many runs may have it. */
void notices_list_notes(const struct notices *notices, const struct trace_summary *summary,
			struct strings *list);

/* False if the trace is damaged, or was salvaged from one that was. */
bool trace_is_complete(const struct trace_summary *summary);

/*
 * Remarks for people; for JSON the members "complete", "lost", "throttled", "losses", "multiplexed"
 * and "notes", each after a comma. CSV has no place for them, so its notes go to stderr.
 */
void notices_print(const struct notices *notices, const struct trace_summary *summary,
		   const struct style *style, struct output *output);
