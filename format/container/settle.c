/* Adds a decoded segment's counts, pauses and damage to the summary of the trace. */
#include "format/container/segmentstate.h"
#include "format/container/walker.h"

static void report_damage(const struct segment *segment, struct trace_summary *summary)
{
	const struct chunk *bad = &segment->chunks.items[segment->next_chunk - 1];
	const struct chunk *last = &vec_last(&segment->chunks);

	trace_summary_add_damage(summary, (struct damage){
						  .input = segment->origin.input,
						  .input_name = segment->origin.name,
						  .offset = bad->offset,
						  .size = last->offset + CHUNK_HEADER_SIZE +
							  last->body.size - bad->offset,
						  .run = segment->run,
						  .after = bad->header.first_time,
						  .before = last->header.last_time,
						  .cause = mem_strdup(segment->records.problem),
					  });
}

static void note_matches(const struct segment *segment, struct filter_matches *matches)
{
	vec_for_each(context, &segment->contexts) {
		if (context->unknown)
			continue;
		matches->selected += event_is_measured(&context->event) ? context->passed : 0;
		filter_matches_add_event(matches, segment->selector.filter, &context->event);
	}
	for (uint32_t id = 0; !id || segment_module(segment, id); id++)
		filter_matches_add_module(matches, segment->selector.filter,
					  segment_module(segment, id));
}

struct error *segment_settle(struct segment *segment, struct trace_summary *summary)
{
	struct trace_counts *counts = &summary->counts;
	struct run *run = summary->runs.items[segment->run->number - 1];

	if (segment->unknowns.essential)
		return error_unknown_kind(run->input_name, segment->unknowns.essential);
	counts->skipped += segment->unknowns.skipped;
	vec_for_each(context, &segment->contexts) {
		if (context->event.flags & segment->origin.repeats) {
			run->repeats += context->count;
			continue;
		}
		*(context->unknown ? &counts->skipped : &counts->events[context->event.type]) +=
			context->count;
		counts->flags |= context->event.flags;
		counts->late += context->event.flags & EVENT_LATE ? context->count : 0;
		counts->unverified += context->event.flags & EVENT_UNVERIFIED ? context->count : 0;
	}
	run->loss_causes |= segment->totals.loss_causes;
	vec_for_each(pause, &segment->pauses) {
		add_pause(&run->pauses, *pause);
		run->ends_paused = segment->ends_paused;
	}
	note_matches(segment, &summary->matches);
	if (!run->ended) {
		run->totals.events += segment->totals.events;
		run->totals.lost = add_saturating(run->totals.lost, segment->totals.lost);
		run->totals.throttles += segment->totals.throttles;
		run->totals.end_time = MAX(run->totals.end_time, segment->totals.end_time);
	}
	if (!cursor_ok(&segment->records))
		report_damage(segment, summary);
	return NULL;
}
