#include "format/container/stream.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"

#define READ_SIZE (256 * KiB)
#define SPARSE_READ_SIZE (4 * KiB)

#define VAIN_ALLOWANCE (64 * MiB)
#define VAIN_FACTOR 16

/* An input with no chunk this far in is something else, not a trace whose start is damaged. */
#define FOREIGN_AFTER (CHUNK_MAX_STORED + CHUNK_HEADER_SIZE)

static struct bytes held(const struct chunk_stream *stream)
{
	if (!stream->window.data)
		return bytes_of("", 0);
	return bytes_of(stream->window.data + stream->at, stream->window.size - stream->at);
}

static void advance(struct chunk_stream *stream, size_t size)
{
	stream->at += size;
	stream->offset += size;
}

/* Reads until @size bytes are held, and no longer, so that a live pipe is not waited on. */
static bool hold(struct chunk_stream *stream, size_t size)
{
	struct buf *window = &stream->window;

	while (held(stream).size < size && !stream->ended) {
		if (stream->at && stream->at >= held(stream).size) {
			memmove(window->data, held(stream).data, held(stream).size);
			window->size -= stream->at;
			stream->at = 0;
		}
		if (stream->idle && !poll(&(struct pollfd){ stream->fd, POLLIN, 0 }, 1, 0))
			stream->idle(stream->idle_context);

		size_t step = stream->sparse ? MAX(size - held(stream).size, SPARSE_READ_SIZE) :
					       READ_SIZE;
		ssize_t count = fd_read(stream->fd, buf_room(window, step), step);

		stream->errnum = count < 0 ? errno : 0;
		stream->ended = count <= 0;
		window->size += MAX(count, 0);
	}
	return held(stream).size >= size;
}

/* Where in the file the stream is; negative if that is no file. */
static off_t position(const struct chunk_stream *stream)
{
	return lseek(stream->fd, 0, SEEK_CUR) - (off_t)held(stream).size;
}

bool chunk_stream_peek(const struct chunk_stream *stream, uint64_t distance,
		       struct chunk_header *header)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];
	off_t at = position(stream);

	return at >= 0 &&
	       pread(stream->fd, bytes, sizeof(bytes), at + (off_t)distance) == sizeof(bytes) &&
	       chunk_header_decode(bytes_of(bytes, sizeof(bytes)), header);
}

bool chunk_stream_seek(struct chunk_stream *stream, uint64_t size)
{
	off_t at = position(stream);
	struct stat status;

	/* A seek beyond the end succeeds, and would hide where the file was cut. */
	if (at < 0 || fstat(stream->fd, &status) || at + (off_t)size > status.st_size ||
	    lseek(stream->fd, at + (off_t)size, SEEK_SET) < 0)
		return false;
	stream->window.size = stream->at = 0;
	stream->offset += size;
	stream->ended = false;
	stream->sparse = true;
	return true;
}

/* Passes at least one byte, and stops where a sync marker might begin. */
static void skip_to_sync(struct chunk_stream *stream)
{
	struct bytes rest = held(stream);
	const uint8_t *next = memchr(rest.data + 1, CHUNK_SYNC[0], rest.size - 1);

	advance(stream, next ? (size_t)(next - rest.data) : rest.size);
}

static bool begins_like_chunk(struct bytes bytes)
{
	return !memcmp(bytes.data, CHUNK_SYNC, MIN(bytes.size, CHUNK_SYNC_SIZE));
}

static const char *check_sizes(const struct chunk_header *header)
{
	if (header->raw_size > CHUNK_MAX_RAW)
		return "a chunk is larger than the limit of 8 MiB";
	if (header->stored_size > CHUNK_MAX_STORED)
		return "a chunk is stored in more than the limit of 9 MiB";
	if (!(header->flags & CHUNK_ZSTD) && header->raw_size != header->stored_size)
		return "a chunk's sizes disagree";
	return NULL;
}

/* Takes the body of the chunk whose header is next. Returns what is wrong with it, if anything. */
static const char *take_body(struct chunk_stream *stream, struct chunk *chunk, bool *cut)
{
	const struct chunk_header *header = &chunk->header;
	size_t size = CHUNK_HEADER_SIZE + (size_t)header->stored_size;
	const char *problem = check_sizes(header);

	chunk->body = bytes_of(NULL, 0);
	if (problem || (stream->skim && header->kind == CHUNK_DATA && size > held(stream).size &&
			chunk_stream_seek(stream, size)))
		return problem;
	*cut = !hold(stream, size);
	if (*cut)
		return "a chunk is cut short";
	chunk->body = bytes_of(held(stream).data + CHUNK_HEADER_SIZE, header->stored_size);
	if (chunk_checksum(chunk->body) == header->body_checksum) {
		advance(stream, size);
		return NULL;
	}
	/* A bad body may hold the next chunks, but one full of headers takes quadratic time. */
	stream->checked_in_vain += size;
	if (stream->checked_in_vain > VAIN_ALLOWANCE + VAIN_FACTOR * stream->offset)
		advance(stream, size - 1);
	return "a chunk's checksum is wrong";
}

static struct error *refuse(const struct chunk_stream *stream)
{
	if (!stream->offset)
		return error_new("%s is empty", stream->name);
	return error_new("%s is not a kt trace or a perf.data file", stream->name);
}

struct error *chunk_stream_next(struct chunk_stream *stream, struct chunk *chunk, struct gap *gap,
				bool *found)
{
	*gap = (struct gap){ .offset = stream->offset };
	for (*found = false; !*found;) {
		bool cut = !hold(stream, CHUNK_HEADER_SIZE);
		const char *problem = "a chunk's header is damaged";

		chunk->offset = stream->offset;
		gap->size = stream->offset - gap->offset;
		if (stream->errnum)
			return error_errno(stream->errnum, "cannot read %s", stream->name);
		if (!stream->found_any && (!held(stream).size || stream->offset > FOREIGN_AFTER))
			return refuse(stream);
		if (!held(stream).size)
			return NULL;

		if (chunk_header_decode(held(stream), &chunk->header)) {
			if (chunk->header.major != FORMAT_MAJOR)
				return error_new(
					"%s is in format version %u, and this kt reads version %u; use a newer kt",
					stream->name, chunk->header.major, FORMAT_MAJOR);
			stream->found_any = true;
			problem = take_body(stream, chunk, &cut);
		} else if (begins_like_chunk(held(stream))) {
			stream->found_any |= !stream->offset;
			problem = cut ? "a chunk is cut short" : problem;
		} else {
			cut = false;
		}
		*found = !problem;
		if (problem && !gap->cause)
			*gap = (struct gap){ .offset = gap->offset, .cause = problem, .cut = cut };
		if (problem)
			skip_to_sync(stream);
	}
	gap->cut = false;
	return NULL;
}

void chunk_stream_deinit(struct chunk_stream *stream)
{
	buf_deinit(&stream->window);
}
