/* Makes events of the function probes' records. It belongs to the pipeline's thread. */
#pragma once

#include "format/resolve/raw.h"
#include "record/func/recipe.h"

/* All zeroes is an empty one. */
struct call_decoder {
	bool wants_stacks;
	struct map stacks; /* of calls that are open, by their ids */
	size_t held_bytes;
	struct held_stack *last; /* that the last event points into */
	struct buf data;
};

/* Keeps the stack of @raw, which came with @record, until its call arrives. */
void call_decoder_hold(struct call_decoder *decoder, const struct func_stack *record,
		       struct raw_event *raw);

void call_decoder_decode(struct call_decoder *decoder, const struct recipe *recipe,
			 struct bytes record, struct raw_event *raw);
void call_decoder_deinit(struct call_decoder *decoder);
