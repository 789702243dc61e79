#include "record/output/partfile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/runinfo.h"
#include "format/container/writer.h"

/* For the LOST event and the end marker, beside the copy of the header that leads each segment. */
#define RESERVE_SIZE (16 * KiB)

static bool means_full_disk(int errnum)
{
	return errnum == ENOSPC || errnum == EDQUOT;
}

bool error_is_full_disk(const struct error *error)
{
	return error && means_full_disk(error->errnum);
}

/* Returns 0, or the errno of a full disk. */
static int reserve(const struct part_file *part, uint64_t size)
{
	struct statvfs disk;

	size += part->run_info.size + RESERVE_SIZE;
	if (!fallocate(part->file.fd, FALLOC_FL_KEEP_SIZE, (off_t)part->size, (off_t)size))
		return 0;
	if (means_full_disk(errno))
		return errno;
	/* Where the filesystem cannot reserve, as on NFS 3, the room is only left unused. */
	if (!fstatvfs(part->file.fd, &disk) && disk.f_blocks &&
	    disk.f_bavail * disk.f_frsize < size)
		return ENOSPC;
	return 0;
}

static void encode_chunk(struct part_file *part, struct chunk_header header, struct bytes body)
{
	const bool in_segment = header.kind == CHUNK_SEGMENT || header.kind == CHUNK_DATA;

	header.major = FORMAT_MAJOR;
	header.minor = FORMAT_MINOR;
	header.run = part->run->id;
	header.sequence = part->sequence++;
	header.segment = in_segment ? part->segment : 0;
	chunk_encode(&part->encoded, &header, body);
}

static void encode_plain(struct part_file *part, enum chunk_kind kind, struct bytes body)
{
	encode_chunk(part, (struct chunk_header){ .kind = kind, .raw_size = body.size }, body);
}

/* Returns 0 or an errno. What a failed write leaves is overwritten by the next one, or cut off. */
static int write_encoded(struct part_file *part)
{
	const struct bytes bytes = buf_bytes(&part->encoded);
	int errnum = part->ending ? 0 : reserve(part, bytes.size);

	part->encoded.size = 0;
	if (!errnum && lseek(part->file.fd, (off_t)part->size, SEEK_SET) < 0)
		errnum = errno;
	if (!errnum)
		errnum = fd_write_all(part->file.fd, bytes);
	if (!errnum)
		part->size += bytes.size;
	return errnum;
}

static struct error *cannot_write(const struct part_file *part, int errnum)
{
	return errnum ? error_errno(errnum, "cannot write %s", part->file.name) : NULL;
}

static int write_content(struct part_file *part, const struct chunk_header *header,
			 struct bytes body)
{
	const uint32_t sequence = part->sequence, segment = part->segment;

	if (header->flags & CHUNK_FIRST) {
		part->segment++;
		encode_plain(part, CHUNK_SEGMENT, buf_bytes(&part->run_info));
	}
	encode_chunk(part, *header, body);

	const int errnum = write_encoded(part);

	if (errnum) {
		part->sequence = sequence;
		part->segment = segment;
		return errnum;
	}
	part->counted.events += header->events;
	part->counted.lost = add_saturating(part->counted.lost, header->tally.lost);
	part->counted.throttles += header->tally.throttles;
	part->written_until = MAX(part->written_until, header->last_time);
	return 0;
}

static struct error *put(struct chunk_sink *sink, const struct chunk_header *header,
			 struct bytes body)
{
	struct part_file *part = container_of(sink, struct part_file, sink);
	int errnum = ENOSPC;

	if (!part->full || part->ending) {
		pthread_mutex_lock(&part->lock);
		errnum = write_content(part, header, body);
		pthread_mutex_unlock(&part->lock);
	}
	if (!means_full_disk(errnum) || part->ending)
		return cannot_write(part, errnum);
	part->dropped.measured += header->tally.measured;
	part->dropped.lost = add_saturating(part->dropped.lost, header->tally.lost);
	part->full = true;
	return NULL;
}

struct part_file *part_file_create(struct outfile *file, struct run *run)
{
	struct part_file *part = mem_new(struct part_file);

	part->sink.put = put;
	part->file = *file;
	*file = (struct outfile){ .fd = -1, .name = file->name, .previous = -1 };
	part->run = run;
	part->written_until = run->start_time;
	pthread_mutex_init(&part->lock, NULL);
	run_encode(&part->run_info, run);
	return part;
}

void part_file_destroy(struct part_file *part)
{
	if (!part)
		return;
	error_free(outfile_close(&part->file));
	run_destroy(part->run);
	buf_deinit(&part->run_info);
	buf_deinit(&part->encoded);
	pthread_mutex_destroy(&part->lock);
	free(part);
}

struct error *part_file_begin(struct part_file *part, uint64_t room)
{
	TRY(cannot_write(part, reserve(part, CHUNK_HEADER_SIZE + part->run_info.size + room)));
	encode_plain(part, CHUNK_RUN, buf_bytes(&part->run_info));
	return cannot_write(part, write_encoded(part));
}

/* A dropped LOST event is made up for too, so that the file's total of losses is right. */
static struct error *write_loss(struct part_file *part, uint64_t time)
{
	const struct event event = {
		.type = EVENT_LOST,
		.time = time,
		.cpu = -1,
		.lost = { .count = add_saturating(part->dropped.measured, part->dropped.lost),
			  .cause = LOSS_DISK,
			  .before = time - MIN(time, part->written_until) },
	};
	struct trace_writer *writer =
		trace_writer_create(&(struct writer_options){ .fd = -1, .chunks = &part->sink });
	struct error *error = trace_writer_begin_run(writer, part->run);

	if (!error)
		error = trace_writer_add(writer, &event);
	if (!error)
		error = trace_writer_flush(writer);
	trace_writer_destroy(writer);
	return error;
}

struct error *part_file_end(struct part_file *part, const struct run_totals *totals)
{
	AUTO_BUF struct buf body = { 0 };
	struct run_totals own = *totals;

	part->ending = true;
	if (part->full)
		TRY(write_loss(part, totals->end_time));
	own.events = part->counted.events;
	own.lost = part->counted.lost;
	own.throttles = part->counted.throttles;
	totals_encode(&body, &own);
	encode_plain(part, CHUNK_END, buf_bytes(&body));
	TRY(cannot_write(part, write_encoded(part)));
	/* Truncating gives back what is left of the reserve. */
	if (ftruncate(part->file.fd, (off_t)part->size) ||
	    (fsync(part->file.fd) && errno != EINVAL))
		return cannot_write(part, errno);
	return NULL;
}

struct error *part_file_move(struct part_file *part, const char *path)
{
	pthread_mutex_lock(&part->lock);

	struct error *error = outfile_move(&part->file, path);

	pthread_mutex_unlock(&part->lock);
	return error;
}
