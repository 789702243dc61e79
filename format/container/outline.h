/* What the first and the last chunk of a trace file say, without reading the rest. */
#pragma once

#include "format/container/chunk.h"
#include "format/model/part.h"

struct outline {
	/* Of the first run. All zeroes if its header cannot be read. */
	bool has_start;
	uint64_t run_id, start_time;
	uint32_t flags;
	struct run_part part;

	/* Set if the file ends with the end marker of the same run. */
	bool has_end;
	uint64_t end_offset, end_time;
	uint32_t end_sequence;
	bool continued;
	bool lacks_events; /* some were lost or throttled */
};

/* @fd is a regular file of @size bytes. Its offset does not move. */
struct outline outline_read(int fd, uint64_t size);
