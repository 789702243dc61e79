/* What a segment holds while it is decoded. Only for segment.c and settle.c. */
#pragma once

#include <zstd.h>

#include "format/container/decoder.h"
#include "format/container/definitions.h"
#include "format/query/selector.h"

struct context {
	struct event event; /* what its events share; each is decoded over the last, in place */
	uint64_t step, value;
	uint64_t count, passed;
	uint32_t columns, parts; /* that its events have an entry in */
	enum truth wanted;
	bool unknown;
	bool is_plain; /* its events are plain samples, and all pass the filter as they are */
};

struct segment {
	struct selector selector;
	struct inliner *inliner; /* may be NULL */
	ZSTD_DCtx *zstd;

	const struct run *run;
	uint64_t number;

	struct chunk_origin origin;
	struct arena stored;
	VEC(struct chunk) chunks;
	size_t next_chunk, wanted_chunks;

	struct event_batch *batch; /* in place of chunks; or NULL */
	size_t next_row, next_details;

	struct definitions definitions;
	VEC(struct context) contexts; /* by id - 1 */
	uint64_t previous_time, newest_stack;

	struct buf raw;
	struct cursor records; /* the rest of the chunk; its failure ends the segment */
	struct cursor columns[COLUMNS];
	uint64_t events_left;
	uint64_t events_promised; /* by the headers of the chunks opened so far */

	struct run_totals totals;
	struct time_ranges pauses;
	bool ends_paused;
	struct unknowns unknowns;
};

/* Pauses come in the order of time. One that does not could take quadratic time to file. */
static inline void add_pause(struct time_ranges *pauses, struct time_range pause)
{
	if (!pauses->count || pause.first >= vec_last(pauses).first)
		time_ranges_add(pauses, pause);
}
