/* What an event adds to --sum. */
#pragma once

#include "format/query/field.h"

struct summand {
	bool present; /* the event has the field */
	/* None of its values is a whole number from 0 up, as the result of a failed call is not. */
	bool unusable;
	uint64_t amount;
	enum unit unit;
};

/*
 * Adds up the values of @field. A duration counts as far as it is within --time, and an event that
 * stands for several, by its period, counts for them all.
 */
struct summand summand_of(const struct field_ref *field, struct field_reader *reader,
			  const struct event *event);
