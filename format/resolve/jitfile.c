#include "format/resolve/jitfile.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/locate.h"

#define MAP_MAX_SIZE (256 * MiB)
#define DUMP_MAX_SIZE (1024 * MiB)
#define READ_STEP JITDUMP_RECORD_READ
#define GROWTH_MAX_COUNT 1024

/* Timestamps of files and of process starts are this coarse. */
#define TICK (10 * NSEC_PER_MSEC)

static void complain(const struct jit_file *file, const char *problem)
{
	warner_say(&file->origin->warner, "ignoring %s: %s", file->path, problem);
}

static void skip_to(struct jit_file *file, uint64_t offset)
{
	const size_t size = MIN(offset, JIT_FILE_TAIL_SIZE);

	file->offset =
		pread(file->fd, file->tail, size, offset - size) == (ssize_t)size ? offset : 0;
}

static void adopt(struct jit_file *file, int fd, const struct stat *status)
{
	fd_close(&file->fd);
	file->fd = fd;
	file->status = (struct stat){ .st_ino = status->st_ino };
	file->unread.count = file->offset = 0;
}

static void open_map(struct jit_file *file)
{
	const struct jit_place *place = file->place;
	AUTO_CLOSE int fd = file_open_regular(place->folder, path_base(file->path), O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		if (errno != ENOENT)
			complain(file, errno == EACCES ? "it cannot be read" :
							 "it is not a regular file");
		return;
	}
	if ((status.st_uid && status.st_uid != place->uid) || status.st_nlink > 1) {
		complain(file, "it belongs to another user, or has another name too");
		return;
	}
	adopt(file, fd_take(&fd), &status);
	/* Left by an earlier process with the same pid. */
	if (file_time(status.st_mtim) + 2 * TICK < place->born) {
		skip_to(file, status.st_size);
		file->status = status;
	}
}

static int open_marked(const struct jit_file *file, int32_t pid, const struct raw_mmap *marker)
{
	const struct origin *origin = file->origin;

	if (!file->place->saved)
		return origin->system->open_inode(pid, marker, UINT64_MAX);
	if (origin->symfs)
		return file_open_in_root(origin->symfs, marker->path);
	/* Without that folder, the recording is another machine's. */
	return file->place->folder < 0 ? -1 : file_open_regular(AT_FDCWD, marker->path, 0);
}

void jit_file_open_dump(struct jit_file *file, int32_t pid, const struct raw_mmap *marker)
{
	AUTO_CLOSE int fd = file->refused ? -1 : open_marked(file, pid, marker);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || (file->fd >= 0 && status.st_ino == file->status.st_ino))
		return;
	free(file->path);
	file->path = path_undeleted(marker->path);
	adopt(file, fd_take(&fd), &status);
	jit_file_poll(file, clock_now());
}

static void note_growth(struct jit_file *file, const struct stat *status)
{
	const uint64_t by = MIN(add_saturating(file_time(status->st_mtim), TICK), clock_now());
	struct growth growth = { status->st_size, { file->polled, MAX(by, file->polled) } };

	if (file->place->saved)
		growth.written = (struct time_span){ 0, UINT64_MAX };
	if (status->st_size < file->status.st_size)
		file->unread.count = file->offset = 0;
	if (file->unread.count == GROWTH_MAX_COUNT)
		growth.written.after = file->unread.items[--file->unread.count].written.after;
	vec_push(&file->unread, growth);
	file->status = *status;
}

void jit_file_poll(struct jit_file *file, uint64_t now)
{
	const int folder = file->is_dump ? -1 : file->place->folder;
	struct stat status;

	if (file->refused || (file->fd < 0 && folder < 0))
		return;
	if (folder >= 0 && !fstatat(folder, path_base(file->path), &status, AT_SYMLINK_NOFOLLOW) &&
	    (file->fd < 0 || status.st_ino != file->status.st_ino))
		open_map(file);
	if (file->fd >= 0 && !fstat(file->fd, &status) && !file_unchanged(&file->status, &status))
		note_growth(file, &status);
	file->polled = now;
}

static bool was_written_anew(const struct jit_file *file)
{
	const size_t size = MIN(file->offset, JIT_FILE_TAIL_SIZE);
	uint8_t tail[JIT_FILE_TAIL_SIZE];

	return pread(file->fd, tail, size, file->offset - size) != (ssize_t)size ||
	       memcmp(tail, file->tail, size);
}

static uint64_t size_limit(const struct jit_file *file)
{
	return file->is_dump ? DUMP_MAX_SIZE : MAP_MAX_SIZE;
}

static uint64_t add_records(struct jit_file *file, const struct growth *growth, struct bytes bytes)
{
	struct jitdump_batch batch = { .bytes = bytes,
				       .available = growth->size - file->offset,
				       .written = growth->written };

	/* A perf.data is on the dump's clock only after -k, which also gives it a wall time. */
	if (!file->place->saved)
		batch.plausible =
			(struct time_span){ file->place->born - MIN(file->place->born, 2 * TICK),
					    clock_now() };
	else if (file->origin->run->wall_time)
		batch.plausible = growth->written;
	if (!file->offset)
		jitdump_deinit(&file->dump);
	return jitdump_add(&file->dump, &file->symbols, &batch);
}

static void read_growth(struct jit_file *file, const struct growth *growth, uint8_t *room)
{
	while (file->offset < growth->size && file->total < size_limit(file)) {
		const ssize_t count = pread(
			file->fd, room, MIN(growth->size - file->offset, READ_STEP), file->offset);
		const struct bytes bytes = bytes_of(room, MAX(count, 0));
		uint64_t used = file->is_dump ? add_records(file, growth, bytes) :
						jitmap_add(&file->symbols, bytes, growth->written);

		/* The last line or record is not finished yet. */
		if (!used && (file->is_dump || bytes.size < READ_STEP))
			break;
		if (!used)
			used = READ_STEP;
		file->offset += used;
		file->total += used;
	}
}

/* A sparse file costs its owner nothing, and reading it would hold up every other event. */
static bool is_worth_reading(const struct jit_file *file)
{
	uint64_t size = file->status.st_size, unread = size - MIN(size, file->offset);

	return unread < size_limit(file) &&
	       file_has_data(file->fd, (unread - MIN(unread, MiB)) / 2);
}

/* What was not read may have replaced any of the rest. */
static void refuse(struct jit_file *file, const char *problem)
{
	complain(file, problem);
	file->refused = true;
	fd_close(&file->fd);
	jitdump_deinit(&file->dump);
	jitmap_deinit(&file->symbols);
}

void jit_file_read(struct jit_file *file)
{
	if (!file->unread.count)
		return;

	AUTO_FREE uint8_t *room = mem_alloc(READ_STEP);

	if (was_written_anew(file))
		file->offset = 0;
	if (!is_worth_reading(file))
		file->total = size_limit(file);
	vec_for_each(growth, &file->unread)
		read_growth(file, growth, room);
	file->unread.count = 0;
	skip_to(file, file->offset);
	if (file->total >= size_limit(file) || file->symbols.entries.count >= JITMAP_MAX_ENTRIES)
		refuse(file, "it is too large, or mostly holes");
	else if (file->dump.refused)
		refuse(file, "it is not a jitdump, or is damaged");
	else if (file->place->saved)
		warner_say(&file->origin->warner,
			   "names of JIT code come from %s, which may be of another run",
			   file->path);
}

bool jit_file_lags(const struct jit_file *file, uint64_t time)
{
	return file->fd >= 0 && !file->place->saved &&
	       file->offset < (uint64_t)file->status.st_size && file->dump.latest &&
	       file->dump.latest < time;
}

void jit_file_deinit(struct jit_file *file)
{
	fd_close(&file->fd);
	free(file->path);
	vec_deinit(&file->unread);
	jitdump_deinit(&file->dump);
	jitmap_deinit(&file->symbols);
}
