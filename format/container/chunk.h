/* A chunk's header, and the framing of the records in its body. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/container/layout.h"
#include "format/query/filter.h"

/* What the events of a DATA chunk add to a run's totals. */
struct chunk_tally {
	uint32_t measured, throttles;
	uint64_t lost;
};

struct chunk_header {
	uint8_t major, minor, kind, flags;
	uint32_t sequence; /* within the run, from 0 */
	uint64_t run;
	uint32_t stored_size, raw_size;
	uint64_t first_time, last_time; /* the earliest start and the latest end of its events */
	uint32_t events;
	uint32_t segment; /* within the run, from 1 */
	uint32_t body_checksum;
	struct chunk_tally tally; /* not stored: a writer sets it for a chunk_sink */
};

/* Takes a writer's DATA and NAMES chunks, compressed, to put them into a run later or elsewhere. */
struct chunk_sink {
	struct error *(*put)(struct chunk_sink *sink, const struct chunk_header *header,
			     struct bytes body);
};

struct chunk {
	struct chunk_header header;
	uint64_t offset; /* of the header in its input */
	struct bytes body;
	const struct late_names *late_names; /* for its frames; a reader may set it */
};

/* Whether a reader with @filter needs the events of a DATA chunk of @run. */
bool chunk_is_wanted(const struct chunk_header *header, const struct run *run,
		     const struct filter *filter);

uint32_t chunk_checksum(struct bytes bytes);

/* Appends a whole chunk. Fills in the stored size and the checksums. */
void chunk_encode(struct buf *out, const struct chunk_header *header, struct bytes body);

/* False unless @bytes begins with a sync marker and a header whose checksum holds. */
bool chunk_header_decode(struct bytes bytes, struct chunk_header *header);

static inline void record_put(struct buf *out, enum record_kind kind, struct bytes body)
{
	buf_varint(out, kind);
	buf_blob(out, body);
}

/* Returns the kind of the next record, and sets @body over its content. */
static inline uint64_t record_get(struct cursor *in, struct cursor *body)
{
	uint64_t kind = cursor_varint(in);

	*body = cursor_over(cursor_blob(in));
	return kind;
}

/* A name as a blob. One past NAME_MAX_SIZE is cut, and ends in "...". */
void name_put(struct buf *out, const char *name);

/* Fails the cursor for a name that is too long or holds a NUL. */
struct bytes name_get(struct cursor *in);
