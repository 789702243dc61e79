#include "format/container/walker.h"

#include <inttypes.h>

#include "format/container/runinfo.h"

struct error *error_unknown_kind(const char *input_name, uint64_t kind)
{
	return error_new("%s holds records of kind %" PRIu64
			 ", which this kt does not know and may not skip; use a newer kt",
			 input_name, kind);
}

/* Adds the bytes up to @end to the damaged stretch. Its first cause is the one that is kept. */
static void note_damage(struct chunk_walker *walker, uint64_t start, uint64_t end,
			const char *cause)
{
	struct damage *damage = &walker->damage;

	if (!damage->cause)
		*damage = (struct damage){
			.input = walker->input,
			.input_name = walker->stream.name,
			.offset = start,
			.run = walker->in_run ? walker->run : NULL,
			.after = walker->in_run ? walker->last_time : 0,
			.cause = mem_strdup(cause),
		};
	damage->size = end - damage->offset;
}

static void note_missing(struct chunk_walker *walker, const char *cause)
{
	note_damage(walker, walker->chunk.offset, walker->chunk.offset, cause);
}

static void drop_chunk(struct chunk_walker *walker, const char *cause)
{
	const struct chunk *chunk = &walker->chunk;

	note_damage(walker, chunk->offset,
		    chunk->offset + CHUNK_HEADER_SIZE + chunk->header.stored_size, cause);
}

static void close_damage(struct chunk_walker *walker, uint64_t before)
{
	if (!walker->damage.cause)
		return;
	walker->damage.before = before;
	trace_summary_add_damage(walker->summary, walker->damage);
	walker->damage.cause = NULL;
}

static void count_chunk(struct trace_counts *counts, const struct chunk_header *header)
{
	counts->chunks++;
	counts->stored_bytes += CHUNK_HEADER_SIZE + header->stored_size;
	counts->raw_bytes += CHUNK_HEADER_SIZE + header->raw_size;
}

/* Seeks past the segment ahead, if its headers are all in order and show nothing that is wanted. */
static void pass_unwanted_segment(struct chunk_walker *walker)
{
	struct time_range window = filter_window(walker->filter, walker->run);
	bool wants_all = !window.first && window.last == UINT64_MAX && !walker->filter->focus.count;

	if (wants_all || walker->damage.cause)
		return;

	struct trace_counts counts = walker->summary->counts;
	uint32_t sequence = walker->sequence;
	uint64_t size = 0, last_time = walker->last_time;
	struct chunk_header header;

	for (;; sequence++, size += CHUNK_HEADER_SIZE + (uint64_t)header.stored_size) {
		if (!chunk_stream_peek(&walker->stream, size, &header) ||
		    header.run != walker->run_id || header.sequence != sequence)
			return;
		if (header.kind == CHUNK_SEGMENT || header.kind == CHUNK_END)
			break;
		if (header.kind != CHUNK_NAMES &&
		    (header.kind != CHUNK_DATA ||
		     chunk_is_wanted(&header, walker->run, walker->filter)))
			return;
		count_chunk(&counts, &header);
		counts.segments += !!(header.flags & CHUNK_FIRST);
		last_time = MAX(last_time, header.last_time);
	}
	if (chunk_stream_seek(&walker->stream, size)) {
		walker->summary->counts = counts;
		walker->sequence = sequence;
		walker->last_time = last_time;
	}
}

static struct error *look(struct chunk_walker *walker)
{
	struct gap gap;

	if (walker->in_run && walker->chunk.header.kind == CHUNK_SEGMENT)
		pass_unwanted_segment(walker);
	TRY(chunk_stream_next(&walker->stream, &walker->chunk, &gap, &walker->found));
	walker->looked = true;
	if (gap.cause)
		note_damage(walker, gap.offset, gap.offset + gap.size,
			    gap.cut ? "the trace is cut short inside a chunk" : gap.cause);
	if (walker->found)
		count_chunk(&walker->summary->counts, &walker->chunk.header);
	return NULL;
}

/* `cat a a` repeats an id, so a run also ends where the numbering starts again. */
static bool continues_run(const struct chunk_walker *walker)
{
	const struct chunk_header *header = &walker->chunk.header;

	return walker->found && header->run == walker->run_id && header->kind != CHUNK_RUN &&
	       header->sequence >= walker->sequence;
}

static bool continues_segment(const struct chunk_walker *walker)
{
	const struct chunk_header *header = &walker->chunk.header;

	return continues_run(walker) && header->sequence == walker->sequence &&
	       (header->kind == CHUNK_DATA ? !(header->flags & CHUNK_FIRST) :
					     header->kind >= FIRST_SKIPPABLE);
}

static struct cursor plain_body(const struct chunk *chunk)
{
	struct cursor in = cursor_over(chunk->body);

	if (chunk->header.flags & CHUNK_ZSTD)
		cursor_fail(&in, "a header or end marker is compressed");
	return in;
}

/* Accounts for what decoding a header or an end marker met. */
static struct error *settle(struct chunk_walker *walker, const struct cursor *in,
			    const struct unknowns *unknowns)
{
	if (unknowns->essential)
		return error_unknown_kind(walker->stream.name, unknowns->essential);
	walker->summary->counts.skipped += unknowns->skipped;
	if (!cursor_ok(in))
		drop_chunk(walker, in->problem);
	return NULL;
}

static void list_run(struct chunk_walker *walker, struct run *run)
{
	const struct chunk_header *header = &walker->chunk.header;

	vec_push(&walker->summary->runs, run);
	run->id = header->run;
	run->number = walker->summary->runs.count;
	run->input = walker->given;
	run->input_name = walker->stream.name;
	run->major = header->major;
	run->minor = header->minor;
	run->totals.end_time = run->start_time;
	walker->resumed = NULL;
	walker->earlier = (struct run_totals){ 0 };
}

/* Any segment's copy of the header can open a run. Sets @in_run if this chunk does. */
static struct error *begin_run(struct chunk_walker *walker)
{
	const struct chunk_header *header = &walker->chunk.header;

	if (header->kind != CHUNK_RUN && header->kind != CHUNK_SEGMENT) {
		drop_chunk(walker, "the header of a run is missing");
		return NULL;
	}

	struct cursor in = plain_body(&walker->chunk);
	struct unknowns unknowns = { 0 };
	struct run *run = run_create();

	run_decode(&in, run, &unknowns);
	if (!cursor_ok(&in)) {
		run_destroy(run);
		return settle(walker, &in, &unknowns);
	}
	if (walker->resumed && !walker->run) {
		run_destroy(run);
		run = walker->resumed;
	} else {
		list_run(walker, run);
	}
	walker->run = run;
	walker->run_id = header->run;
	walker->sequence = header->sequence + 1;
	walker->last_time = 0;
	if (header->sequence) {
		note_missing(walker, "the start of a run is missing");
		walker->damage.run = run;
	} else {
		close_damage(walker, UINT64_MAX);
	}
	walker->in_run = true;
	return settle(walker, &in, &unknowns);
}

static void take_totals(struct chunk_walker *walker, struct run_totals totals)
{
	struct run *run = walker->run;

	totals.events += walker->earlier.events;
	totals.lost = add_saturating(totals.lost, walker->earlier.lost);
	totals.throttles += walker->earlier.throttles;
	totals.salvaged |= walker->earlier.salvaged;
	walker->earlier = totals;
	run->ended = !walker->followed;
	if (run->ended)
		run->totals = totals;
	else
		run->totals.end_time = MAX(run->totals.end_time, totals.end_time);
}

/* Clears @in_run if the end marker is good. */
static struct error *end_run(struct chunk_walker *walker)
{
	struct cursor in = plain_body(&walker->chunk);
	struct unknowns unknowns = { 0 };
	struct run_totals totals = { 0 };

	totals_decode(&in, walker->run, &totals, &unknowns);
	TRY(settle(walker, &in, &unknowns));
	if (cursor_ok(&in)) {
		close_damage(walker, totals.end_time);
		take_totals(walker, totals);
		walker->in_run = false;
	}
	return NULL;
}

/* Whether the data chunk can be given. */
static bool accept_data(struct chunk_walker *walker)
{
	const struct chunk_header *header = &walker->chunk.header;

	if (header->flags & CHUNK_FIRST) {
		walker->segment_size = 0;
		walker->summary->counts.segments++;
	} else if (!walker->in_segment) {
		drop_chunk(walker, "the start of a segment is missing");
		return false;
	}
	walker->segment_size += CHUNK_HEADER_SIZE + MAX(header->raw_size, header->stored_size);
	if (walker->segment_size > SEGMENT_MAX_SIZE) {
		drop_chunk(walker, "a segment is larger than the limit of 16 MiB");
		return false;
	}
	close_damage(walker, header->first_time);
	walker->in_segment = true;
	walker->last_time = MAX(walker->last_time, header->last_time);
	return true;
}

/* Deals with a chunk of the current run. Sets @step, and @stepped, if that is worth telling. */
static struct error *take_chunk(struct chunk_walker *walker, enum step *step, bool *stepped)
{
	const struct chunk_header *header = &walker->chunk.header;

	if (header->sequence != walker->sequence && !walker->damage.cause)
		note_missing(walker, "chunks are missing");
	walker->sequence = header->sequence + 1;
	if (header->kind == CHUNK_DATA) {
		*step = STEP_DATA;
		*stepped = accept_data(walker);
	} else if (header->kind == CHUNK_END) {
		TRY(end_run(walker));
		*step = STEP_RUN_END;
		*stepped = !walker->in_run;
	} else if (header->kind == CHUNK_NAMES) {
		walker->run_with_names = walker->run;
	} else if (header->kind >= FIRST_SKIPPABLE) {
		walker->summary->counts.skipped++;
	} else if (header->kind != CHUNK_SEGMENT) {
		return error_unknown_kind(walker->stream.name, header->kind);
	}
	return NULL;
}

struct error *chunk_walker_next(struct chunk_walker *walker, enum step *step)
{
	for (bool stepped = false; !stepped;) {
		if (!walker->looked)
			TRY(look(walker));
		stepped = true;
		if (walker->in_segment && !continues_segment(walker)) {
			walker->in_segment = false;
			*step = STEP_SEGMENT_END;
		} else if (walker->in_run && !continues_run(walker)) {
			note_missing(walker, "the trace is cut short: a run has no end marker");
			close_damage(walker, UINT64_MAX);
			/* The segments that --time passed over count too. */
			walker->run->totals.end_time =
				MAX(walker->run->totals.end_time, walker->last_time);
			walker->in_run = false;
			*step = STEP_RUN_END;
		} else if (!walker->found) {
			close_damage(walker, UINT64_MAX);
			*step = STEP_INPUT_END;
		} else if (!walker->in_run) {
			walker->looked = false;
			TRY(begin_run(walker));
			stepped = walker->in_run;
			*step = STEP_RUN_BEGIN;
		} else {
			walker->looked = stepped = false;
			TRY(take_chunk(walker, step, &stepped));
		}
	}
	return NULL;
}

bool chunk_walker_seek(struct chunk_walker *walker, uint64_t offset, uint32_t sequence)
{
	if (offset < walker->stream.offset ||
	    !chunk_stream_seek(&walker->stream, offset - walker->stream.offset))
		return false;
	walker->sequence = sequence;
	return true;
}

void chunk_walker_deinit(struct chunk_walker *walker)
{
	chunk_stream_deinit(&walker->stream);
	free(walker->damage.cause);
}
