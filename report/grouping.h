/*
 * Sorts the events of one segment into groups that have the same origin: the same context, and the
 * same values of the keys that are fields. One thread at a time. All zeroes is a new one.
 */
#pragma once

#include "report/keys.h"

struct grouping {
	struct field_reader reader;
	struct intern groups;
	struct buf identity;
};

uint32_t grouping_add_by_fields(struct grouping *grouping, const struct keyset *keys,
				const struct event *event);

/* The number of the group of @event. These are small, and start at 1. */
static inline uint32_t grouping_add(struct grouping *grouping, const struct keyset *keys,
				    const struct event *event)
{
	return keys->fields.count ? grouping_add_by_fields(grouping, keys, event) : event->context;
}

/* The origin of @group, of which @event is one. Only in commit(), like keyset_origin(). */
uint32_t grouping_origin(const struct grouping *grouping, struct keyset *keys, uint32_t group,
			 const struct event *event);

/* Between segments. */
void grouping_clear(struct grouping *grouping);
void grouping_deinit(struct grouping *grouping);
