/* What the items of a filter have matched, so that a mistyped one does not pass for a finding. */
#pragma once

#include "format/query/filter.h"

enum filter_list {
	LIST_PIDS,
	LIST_TIDS,
	LIST_COMMS,
	LIST_CGROUPS,
	LIST_EVENTS,
	LIST_DSOS,
	FILTER_LISTS,
};

/* Starts as all zeroes. */
struct filter_matches {
	uint64_t selected;	       /* the measured events that passed the whole filter */
	VEC(bool) items[FILTER_LISTS]; /* whether each matched anything, regardless of the others */

	/* Only where the filter names any fields: those that were met, and in which sources. */
	struct intern field_names, sources;
	struct intern listed; /* the schemas that those come from */
	struct field_reader reader;
};

/* Takes note of an event that was read, whether it passed or not. One of each context is enough. */
void filter_matches_add_event(struct filter_matches *matches, const struct filter *filter,
			      const struct event *event);

/* The same for a module; NULL stands for frames that have none. */
void filter_matches_add_module(struct filter_matches *matches, const struct filter *filter,
			       const struct module *module);

/* Adds each item that matched nothing, as it was typed: "--comm sshd". */
void filter_matches_list_unmatched(const struct filter_matches *matches,
				   const struct filter *filter, struct strings *unmatched);

/* Whether @source has had an event, or has no fields anyway. */
bool filter_matches_know_fields(const struct filter_matches *matches, const struct source *source);

/* Fails for the first field of @filter that no event had. */
struct error *filter_matches_check_fields(const struct filter_matches *matches,
					  const struct filter *filter);

void filter_matches_deinit(struct filter_matches *matches);
