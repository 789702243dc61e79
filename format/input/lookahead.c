#include "format/input/lookahead.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/latenames.h"
#include "format/perfdata/spool.h"

static bool is_worth_waiting(const struct sequence *sequence)
{
	switch (sequence->options->patience) {
	case WAIT_ALWAYS:
		return true;
	case WAIT_IF_EXPECTED:
		return sequence->walker.chunk.header.flags & CHUNK_NAMES_EXPECTED;
	default:
		return false;
	}
}

/* Makes the rest of a pipe a file. */
static struct error *spool_rest(struct sequence *sequence)
{
	struct chunk_stream *stream = &sequence->walker.stream;
	AUTO_CLOSE int spool = -1;

	if (stream->idle)
		stream->idle(stream->idle_context);
	TRY(spool_copy(stream->fd, stream->name, &spool));
	fd_close(&sequence->input.fd);
	stream->fd = sequence->input.fd = fd_take(&spool);
	return lseek(stream->fd, 0, SEEK_SET) ? error_errno(errno, "cannot read %s", stream->name) :
						NULL;
}

/* Damage to chunks is left for the walker to find, when it gets there. */
static struct error *read_names(const struct sequence *sequence, struct chunk_stream *ahead,
				const struct chunk_header *start, struct late_names *names)
{
	struct chunk chunk;
	struct gap gap;

	for (bool found = true;;) {
		TRY(chunk_stream_next(ahead, &chunk, &gap, &found));
		if (!found || chunk.header.run != start->run || chunk.header.kind == CHUNK_END ||
		    chunk.header.sequence < start->sequence)
			return NULL;
		if (chunk.header.kind != CHUNK_NAMES)
			continue;

		struct cursor in = cursor_over(chunk.body);

		late_names_decode(names, &in);
		if (cursor_ok(&in))
			continue;
		warner_say(&sequence->options->warner, "some JIT code in %s has no names: %s",
			   ahead->name, in.problem);
		return NULL;
	}
}

/* A compiler may name its code only as it exits, many files after the frames. */
static struct error *read_later_parts(const struct sequence *sequence, struct late_names *names)
{
	for (const struct input_file *file = sequence_file(sequence);
	     input_file_is_followed(sequence->files, file++);) {
		AUTO_CLOSE int fd = input_file_open(file);
		AUTO(chunk_stream_deinit)
		struct chunk_stream ahead = {
			.fd = fd, .name = file->path, .skim = true, .found_any = true
		};

		if (fd < 0)
			return error_errno(errno, "cannot open %s", file->path);
		TRY(read_names(sequence, &ahead,
			       &(struct chunk_header){ .run = file->outline.run_id }, names));
	}
	return NULL;
}

static struct error *look_ahead(struct sequence *sequence)
{
	const struct chunk_stream *stream = &sequence->walker.stream;
	const off_t position = lseek(stream->fd, 0, SEEK_CUR);
	AUTO(chunk_stream_deinit)
	struct chunk_stream ahead = {
		.fd = stream->fd, .name = stream->name, .skim = true, .found_any = true
	};

	buf_put(&ahead.window, stream->window.data + stream->at, stream->window.size - stream->at);
	vec_push(&sequence->late_names, mem_new(struct late_names));
	sequence->named_run = sequence->walker.run;

	const struct chunk_header *here = &sequence->walker.chunk.header;
	const struct chunk_header next = { .run = here->run, .sequence = here->sequence + 1 };
	struct error *error = read_names(sequence, &ahead, &next, vec_last(&sequence->late_names));

	if (!error)
		error = read_later_parts(sequence, vec_last(&sequence->late_names));
	if (lseek(stream->fd, position, SEEK_SET) < 0 && !error)
		return error_errno(errno, "cannot read %s", stream->name);
	return error;
}

struct error *lookahead_find_names(struct sequence *sequence)
{
	struct chunk_walker *walker = &sequence->walker;

	if (walker->run != sequence->named_run && walker->chunk.header.flags & CHUNK_UNNAMED &&
	    !sequence->skim) {
		const bool is_pipe = lseek(walker->stream.fd, 0, SEEK_CUR) < 0;

		if (is_pipe && !is_worth_waiting(sequence)) {
			sequence->hurried_run = walker->run;
		} else {
			if (is_pipe)
				TRY(spool_rest(sequence));
			TRY(look_ahead(sequence));
		}
	}
	walker->chunk.late_names =
		walker->run == sequence->named_run ? vec_last(&sequence->late_names) : NULL;
	return NULL;
}

void lookahead_end_run(const struct sequence *sequence)
{
	const struct run *run = sequence->walker.run;

	if (run == sequence->hurried_run && run == sequence->walker.run_with_names)
		warner_say(
			&sequence->options->warner,
			"names of JIT code came after its frames had been written; record to a file to see them");
}

void lookahead_deinit(struct sequence *sequence)
{
	vec_for_each(names, &sequence->late_names) {
		late_names_deinit(*names);
		free(*names);
	}
	vec_deinit(&sequence->late_names);
}
