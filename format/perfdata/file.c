#include "format/perfdata/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/perfdata/spool.h"

#define SECTION_MAX_SIZE (256 * MiB)
#define SPOOL_STEP (256 * KiB)

struct file_header {
	uint64_t attr_size; /* with the section of its ids */
	struct perf_section attrs, data, event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

static struct error *read_some(struct perf_file *file, void *data, size_t size, size_t *count)
{
	struct pollfd watched[] = { { file->fd, POLLIN, 0 }, { file->cancel, POLLIN, 0 } };

	*count = 0;
	while (poll(watched, ARRAY_SIZE(watched), -1) < 0 && errno == EINTR)
		;
	if (watched[1].revents)
		return error_errno(EPIPE, "nobody reads what %s holds", file->name);

	ssize_t result = fd_read(file->fd, data, size);

	if (result < 0)
		return error_errno(errno, "cannot read %s", file->name);
	*count = result;
	return NULL;
}

struct error *perf_file_read(struct perf_file *file, void *data, size_t size, size_t *count)
{
	TRY(read_some(file, data, MIN(size, file->data_end - file->offset), count));
	file->offset += *count;
	file->findings->bytes = MAX(file->size, file->offset);
	return NULL;
}

bool perf_file_is_idle(const struct perf_file *file)
{
	return !poll(&(struct pollfd){ file->fd, POLLIN, 0 }, 1, 0);
}

/* File mode keeps its event names and build-ids at the end, so a pipe has to be copied first. */
static struct error *spool(struct perf_file *file)
{
	AUTO_FREE void *step = mem_alloc(SPOOL_STEP);
	AUTO_CLOSE int copy = -1;

	TRY(spool_create(&copy));

	int errnum = lseek(copy, file->offset, SEEK_SET) < 0 ? errno : 0;

	file->size = file->offset;
	for (size_t count = 1; count && !errnum; file->size += count) {
		TRY(read_some(file, step, SPOOL_STEP, &count));
		errnum = fd_write_all(copy, bytes_of(step, count));
	}
	if (errnum)
		return error_errno(errnum,
				   "cannot copy %s, a perf.data in file mode, to a temporary file",
				   file->name);
	file->fd = fd_take(&copy);
	file->spooled = true;
	return NULL;
}

static struct error *make_seekable(struct perf_file *file)
{
	off_t position = lseek(file->fd, 0, SEEK_CUR);
	struct stat status;

	if (position < (off_t)file->offset || fstat(file->fd, &status) ||
	    !S_ISREG(status.st_mode) || status.st_size < position)
		return spool(file);
	file->base = position - file->offset;
	file->size = status.st_size - file->base;
	return NULL;
}

/* A cursor over a copy of @section in @room, failed unless all of it could be read. */
static struct cursor load(const struct perf_file *file, struct perf_section section,
			  struct buf *room)
{
	struct cursor in = cursor_over(bytes_of(NULL, 0));

	room->size = 0;
	if (!section.size)
		return in;
	if (section.offset > file->size || section.size > file->size - section.offset)
		cursor_fail(&in, "it lies past the end of the file");
	else if (section.size > SECTION_MAX_SIZE)
		cursor_fail(&in, "it is larger than the limit of 256 MiB");
	else if (pread(file->fd, buf_room(room, section.size), section.size,
		       file->base + section.offset) != (ssize_t)section.size)
		cursor_fail(&in, "it cannot be read");
	else
		in = cursor_over(bytes_of(room->data, section.size));
	return in;
}

static struct perf_section read_section(struct cursor *in)
{
	uint64_t offset = cursor_u64(in);

	return (struct perf_section){ offset, cursor_u64(in) };
}

static struct error *refuse_header(const struct perf_file *file, const char *part,
				   const char *problem)
{
	return error_new("%s is a perf.data whose %s is cut short or damaged: %s", file->name, part,
			 problem);
}

static struct error *read_header(struct perf_file *file, uint64_t size, struct file_header *header)
{
	AUTO_BUF struct buf room = { 0 };
	struct cursor in =
		load(file,
		     (struct perf_section){ file->offset,
					    MIN(size, PERF_FILE_HEADER_SIZE) - file->offset },
		     &room);

	header->attr_size = cursor_u64(&in);
	header->attrs = read_section(&in);
	header->data = read_section(&in);
	header->event_types = read_section(&in);
	/* The first files had no features. */
	for (size_t i = 0; i < ARRAY_SIZE(header->features) && cursor_left(&in); i++)
		header->features[i] = cursor_u64(&in);
	if (header->data.offset < size)
		cursor_fail(&in, "its data would overlap it");
	return cursor_ok(&in) ? NULL : refuse_header(file, "header", in.problem);
}

static struct error *read_events(struct perf_file *file, const struct file_header *header)
{
	AUTO_BUF struct buf room = { 0 }, id_room = { 0 };
	struct cursor in = load(file, header->attrs, &room);
	uint64_t id_bytes = 0;

	if (!cursor_left(&in))
		cursor_fail(&in, "it is empty");
	while (cursor_left(&in)) {
		struct bytes attr = cursor_take(&in, header->attr_size - PERF_SECTION_SIZE);
		struct cursor ids = load(file, read_section(&in), &id_room);
		struct cursor entry = cursor_over(attr);

		id_bytes += cursor_left(&ids);
		if (id_bytes > file->size)
			cursor_fail(&in, "the ids of its events overlap");
		perf_meta_add_event(file->meta, &entry, attr.size, cursor_rest(&ids));
		cursor_adopt(&in, &ids);
		cursor_adopt(&in, &entry);
	}
	if (!cursor_ok(&in))
		return refuse_header(file, "list of events", in.problem);
	for (in = load(file, header->event_types, &room); cursor_left(&in);)
		perf_meta_add_event_type(file->meta, &in);
	return NULL;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

/* False if the file ends before the section does. */
static bool read_feature(struct perf_file *file, unsigned feature, struct perf_section section)
{
	if (add_saturating(section.offset, section.size) > file->size)
		return !section.size;
	if (!perf_meta_wants_feature(feature))
		return true;

	AUTO_BUF struct buf room = { 0 };
	struct cursor in = load(file, section, &room);

	perf_meta_add_feature(file->meta, &in, feature);
	if (!cursor_ok(&in)) {
		AUTO_FREE char *cause = mem_printf("header feature %u: %s", feature, in.problem);

		perf_found_damage(file->findings, section.offset, section.size, cause);
	}
	return true;
}

/* The data is followed by a table with a section for each feature. */
static void read_features(struct perf_file *file, const struct file_header *header)
{
	struct perf_section entry = { file->data_end, PERF_SECTION_SIZE };
	AUTO_BUF struct buf room = { 0 };
	bool whole = true;

	for (unsigned feature = 0; feature < PERF_FEATURE_BITS; feature++) {
		if (!has_feature(header, feature))
			continue;

		struct cursor in = load(file, entry, &room);
		struct perf_section section = read_section(&in);

		whole &= cursor_ok(&in) && read_feature(file, feature, section);
		entry.offset += PERF_SECTION_SIZE;
	}
	if (!whole)
		perf_found_damage(
			file->findings, file->size, 0,
			"the file is cut short after its records, where event names and build-ids are kept");
}

static struct error *open_file_mode(struct perf_file *file, uint64_t header_size)
{
	struct file_header header = { 0 };

	TRY(make_seekable(file));
	TRY(read_header(file, header_size, &header));
	if (has_feature(&header, FEATURE_DIR_FORMAT))
		return error_new(
			"%s is one part of a perf.data folder, as perf record --threads writes; pipe `perf inject -i FOLDER -o-` into -i-",
			file->name);
	TRY(read_events(file, &header));
	file->unfinished = !header.data.size;
	if (!file->unfinished)
		file->data_end = add_saturating(header.data.offset, header.data.size);
	if (file->data_end <= file->size)
		read_features(file, &header);
	file->offset = MIN(header.data.offset, file->size);
	if (lseek(file->fd, file->base + file->offset, SEEK_SET) < 0)
		return error_errno(errno, "cannot seek in %s", file->name);
	return NULL;
}

struct error *perf_file_open(struct perf_file *file)
{
	uint8_t word[8];
	size_t have = 0;

	file->offset = PERF_MAGIC_SIZE;
	file->data_end = UINT64_MAX;
	for (size_t count = 1; count && have < sizeof(word); have += count)
		TRY(perf_file_read(file, word + have, sizeof(word) - have, &count));

	struct cursor in = cursor_over(bytes_of(word, have));
	uint64_t header_size = cursor_u64(&in);

	if (header_size < PERF_PIPE_HEADER_SIZE)
		return refuse_header(file, "header", "it has no valid size");
	file->piped = header_size == PERF_PIPE_HEADER_SIZE;
	return file->piped ? NULL : open_file_mode(file, header_size);
}

void perf_file_close(struct perf_file *file)
{
	if (file->spooled)
		fd_close(&file->fd);
}
