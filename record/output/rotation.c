/* The cuts of --switch-output: from one file to the next. */
#include "format/base/io.h"
#include "format/cli/message.h"
#include "record/output/cut.h"

/* On a full disk: how often a new file is tried, and how much room it needs to be worth making. */
#define RETRY_INTERVAL (250 * NSEC_PER_MSEC)
#define RESUME_ROOM (128 * KiB)

static struct error *enter_file(struct cutter *cutter, struct part_file *file)
{
	const uint64_t size = cutter->limits->switch_size, time = cutter->limits->switch_time;

	cutter->file = file;
	cutter->parts++;
	TRY(cut_restate(cutter, &file->sink));
	TRY(trace_writer_redirect(cutter->writer, &file->sink));
	cutter->size = &file->size;
	cutter->opening_size = file->size;
	/* However many tasks there are to restate, half of a file is new. */
	cutter->full_size = size ? MAX(size, file->size + size / 2) : NEVER;
	cutter->due_time = time ? add_saturating(cutter->now, time) : NEVER;
	return NULL;
}

static struct error *open_file(struct cutter *cutter, struct outfile *output, uint64_t room,
			       struct part_file **result)
{
	struct part_file *file = part_file_create(output, cut_describe_part(cutter, cutter->now));
	struct error *error = part_file_begin(file, room);

	if (error)
		part_file_destroy(file);
	else
		*result = file;
	return error;
}

static void tell_full(struct cutter *cutter, bool full)
{
	if (full && !cutter->told_full)
		message("warning: the disk of %s is full; events are counted as lost until there is room",
			cutter->options.output->name);
	else if (!full && cutter->told_full && !cutter->options.quiet)
		message("the disk has room again, and the recording goes on");
	cutter->told_full = full;
}

struct error *rotation_cut(struct cutter *cutter)
{
	const bool full = cutter->file->full;
	struct part_file *next = NULL;
	struct outfile output;
	struct error *error = outfile_open_unnamed(&output, cutter->base, TRACE_FILE_MODE);

	if (!error)
		error = open_file(cutter, &output, cutter->opening_size + (full ? RESUME_ROOM : 0),
				  &next);
	if (full)
		tell_full(cutter, true);
	if (full || error)
		cutter->retry_time = cutter->now + RETRY_INTERVAL;
	if (error_is_full_disk(error)) {
		error_free(error);
		return NULL;
	}
	TRY(error);
	tell_full(cutter, false);
	if (cutter->request_time <= cutter->now)
		cut_settle_request(cutter);
	error = cut_close_part(cutter,
			       (struct closed_part){ .file = cutter->file, .successor = next });
	return error_first(error, enter_file(cutter, next));
}

struct error *rotation_begin(struct cutter *cutter)
{
	struct part_file *file = NULL;

	TRY(open_file(cutter, cutter->options.output, 0, &file));
	return enter_file(cutter, file);
}
