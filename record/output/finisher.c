#include "record/output/finisher.h"

#include <stdatomic.h>

#include "format/base/text.h"
#include "format/cli/message.h"

void closed_part_destroy(struct closed_part *part)
{
	part_file_destroy(part->file);
	ring_deinit(&part->pieces);
	run_destroy(part->run);
	ending_deinit(&part->ending);
	free(part);
}

static bool is_dump(const struct closed_part *part)
{
	return !part->file || part->file->run->part.cause != DUMP_NONE;
}

/* A dump is begun only if it will fit: it would lose its newest events, which matter most. */
static struct error *write_dump(struct finisher *finisher, struct closed_part *part)
{
	struct outfile file;

	if (part->totals.continued)
		TRY(outfile_open_unnamed(&file, finisher->archive.base, TRACE_FILE_MODE));
	part->file = part_file_create(part->totals.continued ? &file : finisher->output,
				      take(part->run));
	TRY(part_file_begin(part->file,
			    ring_replay_size(&part->pieces) + part->ending.chunks.size));
	return ring_replay(&part->pieces, &part->file->sink);
}

static struct error *give_name(struct finisher *finisher, struct closed_part *part)
{
	if (is_dump(part) && !part->totals.continued) {
		struct error *error = outfile_commit(&part->file->file);

		if (!error)
			return NULL;
		/* FILE may have been taken since the start, which is no reason to lose the dump. */
		message("warning: %s", error->message);
		error_free(error);
	}
	return archive_add(&finisher->archive, part->file, part->totals.end_time);
}

static void tell_written(const struct part_file *file)
{
	const char *reason = run_dump_note(file->run);
	AUTO_BUF struct buf size = { 0 };

	text_size(&size, file->size);
	message("wrote %s, %s%s%s", file->file.path, buf_string(&size), reason ? ": " : "",
		reason ? reason : "");
}

static struct error *complete(struct finisher *finisher, struct closed_part *part)
{
	if (is_dump(part))
		TRY(write_dump(finisher, part));
	TRY(chunk_list_replay(&part->ending.chunks, &part->file->sink));
	TRY(part_file_end(part->file, &part->totals));
	TRY(give_name(finisher, part));
	/* If another program has taken FILE, the successor has no name until it is whole. */
	if (part->successor)
		error_free(part_file_move(part->successor, finisher->archive.base));
	finisher->files++;
	finisher->bytes += part->file->size;
	finisher->dropped += part->file->dropped.measured;
	if (!finisher->quiet)
		tell_written(part->file);
	return NULL;
}

static void finish(struct work *work)
{
	struct closed_part *part = container_of(work, struct closed_part, work);
	struct finisher *finisher = part->finisher;
	struct error *error = complete(finisher, part);

	if (error && is_dump(part) && part->totals.continued) {
		message("warning: a dump is lost, and the recording goes on: %s", error->message);
		finisher->failed_dumps++;
		error_free(error);
	} else if (error) {
		finisher->error = error_first(finisher_take_error(finisher), error);
	}
	closed_part_destroy(part);
	finisher->done++;
}

void finisher_init(struct finisher *finisher, struct outfile *output, const char *base,
		   uint64_t max_files, bool quiet)
{
	*finisher = (struct finisher){ .output = output,
				       .quiet = quiet,
				       .archive = { .base = base, .max_files = max_files },
				       .pool = pool_create("kt-finish", 1, 0) };
}

void finisher_submit(struct finisher *finisher, struct closed_part *part)
{
	part->work.run = finish;
	part->finisher = finisher;
	finisher->submitted++;
	pool_submit(finisher->pool, &part->work);
}

struct error *finisher_take_error(struct finisher *finisher)
{
	return atomic_exchange(&finisher->error, NULL);
}

struct error *finisher_wait(struct finisher *finisher)
{
	pool_wait(finisher->pool, 0);
	return finisher_take_error(finisher);
}

void finisher_deinit(struct finisher *finisher)
{
	pool_destroy(finisher->pool);
	error_free(finisher->error);
	archive_deinit(&finisher->archive);
}
