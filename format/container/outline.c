#include "format/container/outline.h"

#include <unistd.h>

#include "format/container/runinfo.h"

/* An end marker is far shorter than the first, unless it lists hundreds of sources. */
static const size_t tail_sizes[] = { 1 * KiB, 128 * KiB };

static bool read_at(int fd, uint64_t offset, size_t size, struct buf *out)
{
	out->size = 0;
	if (pread(fd, buf_room(out, size + 1), size, (off_t)offset) != (ssize_t)size)
		return false;
	out->size = size;
	return true;
}

static bool is_plain(const struct chunk_header *header, enum chunk_kind kind)
{
	return header->major == FORMAT_MAJOR && header->kind == kind && !header->flags &&
	       header->stored_size <= CHUNK_MAX_RAW;
}

static bool read_start(int fd, struct run *run)
{
	AUTO_BUF struct buf bytes = { 0 };
	struct chunk_header header;
	struct unknowns unknowns = { 0 };

	if (!read_at(fd, 0, CHUNK_HEADER_SIZE, &bytes) ||
	    !chunk_header_decode(buf_bytes(&bytes), &header) || !is_plain(&header, CHUNK_RUN) ||
	    !read_at(fd, CHUNK_HEADER_SIZE, header.stored_size, &bytes) ||
	    chunk_checksum(buf_bytes(&bytes)) != header.body_checksum)
		return false;

	struct cursor in = cursor_over(buf_bytes(&bytes));

	run->id = header.run;
	run_decode(&in, run, &unknowns);
	return cursor_ok(&in);
}

/* Whether @rest, which is at @offset and goes to the file's end, is the end marker of @run. */
static bool take_end(struct bytes rest, uint64_t offset, struct run *run, struct outline *outline)
{
	const struct bytes body =
		bytes_of(rest.data + CHUNK_HEADER_SIZE, rest.size - CHUNK_HEADER_SIZE);
	struct cursor in = cursor_over(body);
	struct chunk_header header;
	struct unknowns unknowns = { 0 };
	struct run_totals totals = { 0 };

	if (!chunk_header_decode(rest, &header) || !is_plain(&header, CHUNK_END) ||
	    header.run != run->id || header.stored_size != body.size ||
	    chunk_checksum(body) != header.body_checksum)
		return false;
	totals_decode(&in, run, &totals, &unknowns);
	if (!cursor_ok(&in))
		return true;
	outline->has_end = true;
	outline->end_offset = offset;
	outline->end_time = totals.end_time;
	outline->end_sequence = header.sequence;
	outline->continued = totals.continued;
	outline->lacks_events = totals.lost || totals.throttles;
	return true;
}

static void read_end(int fd, uint64_t size, struct run *run, struct outline *outline)
{
	AUTO_BUF struct buf tail = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tail_sizes); i++) {
		const uint64_t start = size - MIN(size, tail_sizes[i]);

		if (!read_at(fd, start, size - start, &tail))
			return;
		for (size_t length = CHUNK_HEADER_SIZE; length <= tail.size; length++)
			if (take_end(bytes_of(tail.data + tail.size - length, length),
				     size - length, run, outline))
				return;
	}
}

struct outline outline_read(int fd, uint64_t size)
{
	struct run *run = run_create();
	struct outline outline = { 0 };

	if (read_start(fd, run)) {
		outline = (struct outline){ .has_start = true,
					    .run_id = run->id,
					    .start_time = run->start_time,
					    .flags = run->flags,
					    .part = run->part };
		read_end(fd, size, run, &outline);
	}
	run_destroy(run);
	return outline;
}
