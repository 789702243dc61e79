#include "format/container/chunk.h"

#include <zlib.h>

#include "format/model/defs.h"

#define CHECKED_SIZE (CHUNK_HEADER_SIZE - 4)

bool chunk_is_wanted(const struct chunk_header *header, const struct run *run,
		     const struct filter *filter)
{
	struct time_range window = filter_window(filter, run);
	struct time_range held = { header->first_time, header->last_time };

	/* In format 1.0, a header bounds the times of its events but not their durations. */
	for (size_t i = 0; !header->minor && i < run->sources.count; i++) {
		if (run->sources.items[i].kind == SOURCE_SYSCALLS)
			held.last = UINT64_MAX;
		if (run->sources.items[i].flags & SOURCE_OFF_CPU)
			held.first = 0;
	}
	if (filter->keeps_lives)
		window.first = 0;
	if (header->flags & CHUNK_NOTICES)
		return true;
	return held.last >= window.first && held.first <= window.last &&
	       (!filter->focus.count || time_ranges_overlap(&filter->focus, held));
}

uint32_t chunk_checksum(struct bytes bytes)
{
	return crc32_z(0, bytes.data, bytes.size);
}

void chunk_encode(struct buf *out, const struct chunk_header *header, struct bytes body)
{
	buf_put(out, CHUNK_SYNC, CHUNK_SYNC_SIZE);
	buf_le(out, header->major, 1);
	buf_le(out, header->minor, 1);
	buf_le(out, header->kind, 1);
	buf_le(out, header->flags, 1);
	buf_le(out, header->sequence, 4);
	buf_le(out, header->run, 8);
	buf_le(out, body.size, 4);
	buf_le(out, header->raw_size, 4);
	buf_le(out, header->first_time, 8);
	buf_le(out, header->last_time, 8);
	buf_le(out, header->events, 4);
	buf_le(out, header->segment, 4);
	buf_le(out, chunk_checksum(body), 4);
	buf_le(out, chunk_checksum(bytes_of(out->data + out->size - CHECKED_SIZE, CHECKED_SIZE)),
	       4);
	buf_put(out, body.data, body.size);
}

bool chunk_header_decode(struct bytes bytes, struct chunk_header *header)
{
	struct cursor in = cursor_over(bytes);

	if (!bytes_equal(cursor_take(&in, CHUNK_SYNC_SIZE), bytes_of(CHUNK_SYNC, CHUNK_SYNC_SIZE)))
		return false;
	header->major = cursor_u8(&in);
	header->minor = cursor_u8(&in);
	header->kind = cursor_u8(&in);
	header->flags = cursor_u8(&in);
	header->sequence = cursor_u32(&in);
	header->run = cursor_u64(&in);
	header->stored_size = cursor_u32(&in);
	header->raw_size = cursor_u32(&in);
	header->first_time = cursor_u64(&in);
	header->last_time = cursor_u64(&in);
	header->events = cursor_u32(&in);
	header->segment = cursor_u32(&in);
	header->body_checksum = cursor_u32(&in);

	uint32_t checksum = cursor_u32(&in);

	return cursor_ok(&in) && checksum == chunk_checksum(bytes_of(bytes.data, CHECKED_SIZE));
}

void name_put(struct buf *out, const char *name)
{
	size_t length = strnlen(name, NAME_MAX_SIZE + 1);

	buf_blob(out, bytes_of(name, MIN(length, NAME_MAX_SIZE)));
	if (length > NAME_MAX_SIZE)
		memset(out->data + out->size - 3, '.', 3);
}

struct bytes name_get(struct cursor *in)
{
	struct bytes name =
		cursor_take(in, cursor_bounded(in, NAME_MAX_SIZE, "a name is longer than 64 KiB"));

	if (memchr(name.data, 0, name.size))
		cursor_fail(in, "a name holds a NUL");
	return name;
}
