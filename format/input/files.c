#include "format/input/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/map.h"
#include "format/input/open.h"
#include "format/perfdata/convert.h"

#define FOLDER_MAX_DEPTH 32

static void file_deinit(struct input_file *file)
{
	free(file->path);
	fd_close(&file->held);
}

void input_files_deinit(struct input_files *files)
{
	vec_for_each(file, files)
		file_deinit(file);
	vec_deinit(files);
}

static bool is_rotated(const struct input_file *file)
{
	return file->outline.part.recording && file->outline.part.cause == DUMP_NONE;
}

/* Listing. */

/* @fd is the file, open, if it is a regular one. */
static void add_file(struct input_files *files, const char *path, uint32_t given, int *fd)
{
	struct input_file file = {
		.path = mem_strdup(path), .given = given, .held = -1, .rank = files->count
	};

	if (*fd >= 0 && !fstat(*fd, &file.status))
		file.outline = outline_read(*fd, file.status.st_size);
	if (file.outline.part.recording && !file.outline.has_end)
		file.held = fd_take(fd);
	vec_push(files, file);
}

struct listing {
	struct input_files *files;
	const struct warner *warner;
	uint32_t given;
	char *compressed; /* the first such file */
	size_t compressed_count;
};

static void add_if_trace(struct listing *listing, const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0);
	uint8_t magic[CHUNK_SYNC_SIZE];
	const ssize_t size = fd < 0 ? -1 : pread(fd, magic, sizeof(magic), 0);

	/* Not a regular file, a link to nothing, or one that was removed just now. */
	if (size < 0 && errno != EINVAL && errno != ENOENT)
		warner_say(listing->warner, "cannot read %s: %s", path, strerror(errno));
	if (size < (ssize_t)sizeof(magic))
		return;

	const struct bytes start = bytes_of(magic, sizeof(magic));

	if (!memcmp(magic, CHUNK_SYNC, sizeof(magic)) || perf_data_recognise(start)) {
		add_file(listing->files, path, listing->given, &fd);
		vec_last(listing->files).in_folder = true;
	} else if (input_compressor(start) && !listing->compressed_count++) {
		listing->compressed = mem_strdup(path);
	}
}

/* Hidden names are passed over: rsync keeps the files that it has half copied under those. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct error *add_folder(struct listing *listing, const char *folder, unsigned depth)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	const int errnum = depth > FOLDER_MAX_DEPTH ? ELOOP : folder_list(AT_FDCWD, folder, &names);

	if (errnum)
		return error_errno(errnum, "cannot read %s", folder);
	TRY(input_refuse_perf_directory(folder));
	vec_for_each(name, &names) {
		AUTO_FREE char *path =
			mem_printf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", *name);
		struct stat status;

		if (**name == '.' || lstat(path, &status))
			continue;
		if (!S_ISDIR(status.st_mode)) {
			add_if_trace(listing, path);
			continue;
		}

		struct error *error = add_folder(listing, path, depth + 1);

		if (error)
			warner_say(listing->warner, "%s", error->message);
		error_free(error);
	}
	return NULL;
}

static struct error *add_traces_in(struct input_files *files, const char *folder, uint32_t given,
				   const struct warner *warner)
{
	struct listing listing = { files, warner, .given = given };
	const size_t before = files->count;
	struct error *error = add_folder(&listing, folder, 0);

	if (listing.compressed)
		warner_say(warner, "%s%s compressed, and not read", listing.compressed,
			   listing.compressed_count > 1 ? " and others are" : " is");
	free(listing.compressed);
	if (!error && files->count == before)
		return error_new("%s is a directory that holds no trace", folder);
	return error;
}

static struct error *add_input(struct input_files *files, const struct reader_options *options,
			       uint32_t given)
{
	const char *path = options->paths.items[given];
	bool is_folder;

	TRY(input_check(path, &is_folder));
	if (is_folder)
		return add_traces_in(files, path, given, &options->warner);

	AUTO_CLOSE int fd = strcmp(path, "-") ? file_open_regular(AT_FDCWD, path, 0) : -1;

	add_file(files, path, given, &fd);
	return NULL;
}

/* Arranging. */

/* A baseline is neither joined with what it is compared to, nor a copy of that. */
static uint64_t key_on_side(const struct input_file *file, const struct reader_options *options,
			    uint64_t id)
{
	return file->given < options->baselines ? ~id : id;
}

static bool is_same_inode(const struct input_file *a, const struct input_file *b)
{
	return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

/*
 * Of the files that hold one run, keeps the largest: the others are copies, links or cuts. A whole
 * trace that is named twice was asked for twice.
 */
static void drop_copies(struct input_files *files, const struct reader_options *options)
{
	AUTO(map_deinit) struct map by_run = { 0 };
	size_t kept = 0;

	vec_for_each(entry, files) {
		struct input_file file = *entry;
		const bool once =
			file.outline.has_start && (file.in_folder || file.outline.part.recording);
		const uint64_t key = key_on_side(&file, options, file.outline.run_id);
		struct input_file *first = once ? map_get_pointer(&by_run, key) : NULL;

		if (!first) {
			files->items[kept] = file;
			if (once)
				map_put_pointer(&by_run, key, &files->items[kept]);
			kept++;
			continue;
		}
		if (file.status.st_size > first->status.st_size) {
			file = *first;
			*first = *entry;
		}
		if (!is_same_inode(&file, first))
			warner_say(&options->warner, "%s is not read, since %s holds the same run",
				   file.path, first->path);
		file_deinit(&file);
	}
	files->count = kept;
}

static int compare_files(const void *left, const void *right)
{
	const struct input_file *a = left, *b = right;

	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	if (a->outline.part.number != b->outline.part.number)
		return COMPARE(a->outline.part.number, b->outline.part.number);
	return strcmp(a->path, b->path);
}

/* Dumps are put in order too, but each is a run of its own. */
static void form_series(struct input_files *files, const struct reader_options *options)
{
	AUTO(map_deinit) struct map firsts = { 0 };

	vec_for_each(file, files) {
		const uint64_t key = key_on_side(file, options, file->outline.part.recording);

		if (!file->outline.part.recording)
			continue;
		if (!map_get(&firsts, key))
			map_put(&firsts, key, file->rank + 1);
		file->rank = map_get(&firsts, key) - 1;
	}
	vec_sort(files, compare_files);
	for (size_t i = 1; i < files->count; i++) {
		struct input_file *file = &files->items[i];
		const struct input_file *before = file - 1;

		file->follows = file->rank == before->rank && is_rotated(file) &&
				is_rotated(before) && before->outline.has_end &&
				file->outline.part.number > before->outline.part.number;
	}
}

struct error *input_files_list(struct input_files *files, const struct reader_options *options)
{
	for (uint32_t given = 0; given < options->paths.count; given++)
		TRY(add_input(files, options, given));
	drop_copies(files, options);
	form_series(files, options);
	return NULL;
}
