#include "format/input/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/perfdata/import.h"
#include "format/perfdata/spool.h"

#define MAGIC_SIZE 8

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

const char *input_name(const char *path)
{
	return is_stdin(path) ? "standard input" : path;
}

struct error *input_refuse_perf_directory(const char *path)
{
	AUTO_FREE char *first_part = mem_printf("%s/data", path);
	AUTO_FREE char *second_part = mem_printf("%s/data.0", path);
	AUTO_FREE char *kcore = mem_printf("%s/kcore_dir", path);

	if (access(first_part, F_OK) || (access(second_part, F_OK) && access(kcore, F_OK)))
		return NULL;
	return error_new("%s is a perf.data directory; pipe `perf inject -i %s -o-` into -i-", path,
			 path);
}

struct error *input_check(const char *path, bool *is_folder)
{
	struct stat status;

	if (is_stdin(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return error_errno(errno, "cannot open %s", input_name(path));
	*is_folder = S_ISDIR(status.st_mode);
	if (*is_folder && is_stdin(path))
		return error_new("standard input is a directory; give its name to -i");
	if (is_stdin(path) && isatty(STDIN_FILENO))
		return error_new("standard input is a terminal; pipe a trace in, or use -i FILE");
	return NULL;
}

static struct error *read_magic(struct input *input)
{
	struct buf *start = &input->start;

	for (ssize_t count = 1; count && start->size < MAGIC_SIZE; start->size += count) {
		count = fd_read(input->fd, buf_room(start, MAGIC_SIZE), MAGIC_SIZE - start->size);
		if (count < 0)
			return error_errno(errno, "cannot read %s", input->name);
	}
	return NULL;
}

const char *input_compressor(struct bytes start)
{
	static const struct {
		const char *magic, *tool;
	} formats[] = {
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "\x1f\x8b\x08", "gzip" },
		{ "\xfd\x37zXZ", "xz" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t size = strlen(formats[i].magic);

		if (start.size >= size && !memcmp(start.data, formats[i].magic, size))
			return formats[i].tool;
	}
	return NULL;
}

/* Archivers compress what they keep. Such a file may show chunks, but not all of them. */
static struct error *refuse_compressed(const struct input *input)
{
	const char *tool = input_compressor(buf_bytes(&input->start));

	if (!tool)
		return NULL;
	return error_new("%s is not a kt trace but compressed with %s; pipe `%s -dc` into -i-",
			 input->name, tool, tool);
}

static struct error *start_import(struct input *input, const struct reader_options *options)
{
	if (!perf_data_recognise(buf_bytes(&input->start)))
		return NULL;
	TRY(perf_data_check_magic(buf_bytes(&input->start), input->name));
	input->start.size = 0;
	return perf_import_start((struct perf_convert_options){ .in = fd_take(&input->fd),
								.name = input->name,
								.symfs = options->symfs,
								.warner = options->warner },
				 &input->import);
}

/* @held, unless it is -1, is read in place of @path. */
static int open_input(const char *path, int held)
{
	if (held >= 0)
		return lseek(held, 0, SEEK_SET) ? -1 : fcntl(held, F_DUPFD_CLOEXEC, 3);
	if (is_stdin(path))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

int input_file_open(const struct input_file *file)
{
	return open_input(file->path, file->held);
}

static struct error *spool_input(const struct reader_options *options, uint32_t index, int *spool)
{
	const char *name = input_name(options->paths.items[index]);
	AUTO_CLOSE int fd = open_input(options->paths.items[index], -1);

	return fd < 0 ? error_errno(errno, "cannot open %s", name) : spool_copy(fd, name, spool);
}

struct error *reader_options_spool(struct reader_options *options)
{
	for (uint32_t index = options->spools.count; index < options->paths.count; index++) {
		const char *path = options->paths.items[index];
		AUTO_CLOSE int spool = -1;
		struct stat status;

		if (is_stdin(path) || (!stat(path, &status) &&
				       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
			TRY(spool_input(options, index, &spool));
		vec_push(&options->spools, fd_take(&spool));
	}
	return NULL;
}

struct error *input_open(struct input *input, const struct reader_options *options,
			 const struct input_files *files, uint32_t index)
{
	const struct input_file *file = &files->items[index];
	const int spool =
		file->given < options->spools.count ? options->spools.items[file->given] : -1;

	*input = (struct input){ .name = input_name(file->path), .index = index };
	input->fd = open_input(file->path, MAX(spool, file->held));
	if (input->fd < 0)
		return error_errno(errno, "cannot open %s", input->name);

	struct error *error = read_magic(input)		       ?:
				      refuse_compressed(input) ?:
								 start_import(input, options);

	if (error) {
		fd_close(&input->fd);
		buf_deinit(&input->start);
	}
	return error;
}

static void adopt_findings(const struct input *input, struct perf_findings *findings,
			   struct trace_summary *summary)
{
	struct run *run = vec_last(&summary->runs);

	/* The damage itself is listed from here on. */
	run->totals.salvaged = false;
	summary->counts.skipped += findings->skipped;
	summary->counts.stored_bytes += findings->bytes;
	summary->counts.raw_bytes += findings->bytes;
	vec_for_each(found, &findings->damage) {
		struct damage damage = *found;

		damage.input = input->index;
		damage.input_name = input->name;
		/* Only where the records break off is a span of time missing. */
		damage.run = damage.after ? run : NULL;
		damage.cause = take(found->cause);
		trace_summary_add_damage(summary, damage);
		run->damaged = true;
	}
}

struct error *input_close(struct input *input, bool whole, struct trace_summary *summary)
{
	fd_close(&input->fd);
	buf_deinit(&input->start);
	if (!input->import)
		return NULL;

	AUTO(perf_findings_deinit) struct perf_findings findings = { 0 };
	struct error *error = perf_import_finish(take(input->import), &findings);

	/* How far the import had got beyond a reader that stopped early is a matter of chance. */
	if (!whole) {
		error_free(error);
		return NULL;
	}
	if (!error && summary->runs.count)
		adopt_findings(input, &findings, summary);
	return error;
}
