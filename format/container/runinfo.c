#include "format/container/runinfo.h"

/* Every segment repeats the header, so a command line of megabytes is not kept whole. */
#define COMMAND_MAX_SIZE (64 * KiB)

void unknowns_note(struct unknowns *unknowns, struct cursor *in, uint64_t kind)
{
	if (kind >= FIRST_SKIPPABLE) {
		unknowns->skipped++;
		return;
	}
	if (cursor_ok(in))
		unknowns->essential = kind;
	cursor_fail(in, "a record is of an unknown kind");
}

static void put_strings(struct buf *out, enum record_kind kind, const struct strings *strings,
			size_t room)
{
	AUTO_BUF struct buf body = { 0 };
	size_t start = out->size;

	vec_for_each(string, strings) {
		bool full = out->size - start > room;

		body.size = 0;
		name_put(&body, full ? "..." : *string);
		record_put(out, kind, buf_bytes(&body));
		if (full)
			return;
	}
}

void run_encode(struct buf *out, const struct run *run)
{
	AUTO_BUF struct buf body = { 0 };

	buf_varint(&body, run->flags);
	buf_varint(&body, run->cpus);
	buf_varint(&body, run->start_time);
	buf_varint(&body, run->wall_time);
	name_put(&body, run->writer);
	name_put(&body, run->host);
	name_put(&body, run->kernel);
	name_put(&body, run->arch);
	name_put(&body, run->cpu_model);
	buf_varint(&body, run->pairing.id);
	buf_varint(&body, run->pairing.number);
	buf_varint(&body, run->pairing.side);
	buf_varint(&body, run->pairing.mode);
	buf_varint(&body, run->part.recording);
	buf_varint(&body, run->part.number);
	buf_varint(&body, run->part.recording_start);
	buf_varint(&body, run->part.cause);
	buf_varint(&body, run->part.cause_time);
	record_put(out, RECORD_RUN, buf_bytes(&body));
	put_strings(out, RECORD_ARGUMENT, &run->command, COMMAND_MAX_SIZE);
	put_strings(out, RECORD_LABEL, &run->labels, SIZE_MAX);
	put_strings(out, RECORD_NOTE, &run->notes, SIZE_MAX);
	vec_for_each(source, &run->sources) {
		body.size = 0;
		buf_varint(&body, source->kind);
		buf_varint(&body, source->flags);
		buf_varint(&body, source->frequency);
		buf_varint(&body, source->period);
		name_put(&body, source->name);
		record_put(out, RECORD_SOURCE, buf_bytes(&body));
	}
}

static void get_pairing(struct cursor *in, struct pairing *pairing)
{
	pairing->id = cursor_varint(in);
	pairing->number = cursor_bounded(in, UINT32_MAX, "a pair's number is out of range");
	pairing->side = cursor_bounded(in, PAIR_SIDES - 1, "a run is on neither side of its pair");

	uint64_t mode = cursor_varint(in);

	/* Runs that a later version paired in another way are still good as single runs. */
	if (mode < PAIR_MODES)
		pairing->mode = mode;
	else
		*pairing = (struct pairing){ 0 };
}

static void get_part(struct cursor *in, struct run_part *part)
{
	part->recording = cursor_varint(in);
	part->number = cursor_varint(in);
	part->recording_start = cursor_varint(in);

	uint64_t cause = cursor_varint(in);

	part->cause = MIN(cause, (uint64_t)DUMP_OTHER);
	part->cause_time = cursor_varint(in);
}

static void get_facts(struct cursor *in, struct run *run)
{
	run->flags = cursor_varint(in);
	run->cpus = cursor_bounded(in, UINT32_MAX, "the number of CPUs is out of range");
	run->start_time = cursor_varint(in);
	run->wall_time = cursor_varint(in);
	run->writer = arena_string(&run->arena, name_get(in));
	run->host = arena_string(&run->arena, name_get(in));
	run->kernel = arena_string(&run->arena, name_get(in));
	run->arch = arena_string(&run->arena, name_get(in));
	run->cpu_model = arena_string(&run->arena, name_get(in));
	if (cursor_left(in))
		get_pairing(in, &run->pairing);
	if (cursor_left(in))
		get_part(in, &run->part);
}

static void get_string(struct cursor *in, struct strings *strings)
{
	struct bytes name = name_get(in);

	vec_push(strings, mem_strndup((const char *)name.data, name.size));
}

static void get_source(struct cursor *in, struct run *run)
{
	struct source source;

	source.kind = cursor_bounded(in, UINT8_MAX, "a source's kind is out of range");
	source.flags = cursor_varint(in);
	source.frequency = cursor_varint(in);
	source.period = cursor_varint(in);
	source.name = arena_string(&run->arena, name_get(in));
	vec_push(&run->sources, source);
}

void run_decode(struct cursor *in, struct run *run, struct unknowns *unknowns)
{
	bool found = false;

	while (cursor_left(in)) {
		struct cursor body;
		uint64_t kind = record_get(in, &body);

		found |= kind == RECORD_RUN;
		if (kind == RECORD_RUN)
			get_facts(&body, run);
		else if (kind == RECORD_ARGUMENT)
			get_string(&body, &run->command);
		else if (kind == RECORD_LABEL)
			get_string(&body, &run->labels);
		else if (kind == RECORD_NOTE)
			get_string(&body, &run->notes);
		else if (kind == RECORD_SOURCE)
			get_source(&body, run);
		else
			unknowns_note(unknowns, in, kind);
		cursor_adopt(in, &body);
	}
	if (!found)
		cursor_fail(in, "a header does not describe its run");
}

void totals_encode(struct buf *out, const struct run_totals *totals)
{
	AUTO_BUF struct buf body = { 0 };

	buf_varint(&body, (totals->salvaged ? TOTALS_SALVAGED : 0) |
				  (totals->continued ? TOTALS_CONTINUED : 0));
	buf_varint(&body, totals->end_time);
	buf_varint(&body, totals->events);
	buf_varint(&body, totals->lost);
	buf_varint(&body, totals->throttles);
	buf_svarint(&body, totals->exit_status);
	buf_varint(&body, totals->multiplexed_count);
	for (size_t i = 0; i < totals->multiplexed_count; i++) {
		buf_varint(&body, totals->multiplexed[i].source);
		buf_varint(&body, totals->multiplexed[i].enabled);
		buf_varint(&body, totals->multiplexed[i].running);
	}
	buf_varint(&body, totals->counter_count);
	for (size_t i = 0; i < totals->counter_count; i++) {
		const struct run_counter *counter = &totals->counters[i];

		name_put(&body, counter->name);
		buf_varint(&body, counter->unit);
		buf_varint(&body, counter->value);
		buf_varint(&body, counter->enabled);
		buf_varint(&body, counter->running);
	}
	record_put(out, RECORD_TOTALS, buf_bytes(&body));
}

static void get_multiplexing(struct cursor *in, struct run *run, struct run_totals *totals)
{
	size_t most = MIN(run->sources.count, MULTIPLEXED_MAX_COUNT);
	size_t count =
		cursor_bounded(in, MIN(most, cursor_left(in)), "too many sources are multiplexed");
	struct multiplexing *list = arena_alloc(&run->arena, count * sizeof(*list));

	for (size_t i = 0; i < count; i++) {
		list[i].source = cursor_bounded(in, run->sources.count - 1,
						"a multiplexed source is not defined");
		list[i].enabled = cursor_varint(in);
		list[i].running = cursor_varint(in);
		if (list[i].running >= list[i].enabled)
			cursor_fail(in, "a multiplexed source ran for all its time");
	}
	totals->multiplexed = list;
	totals->multiplexed_count = count;
}

static void get_counters(struct cursor *in, struct run *run, struct run_totals *totals)
{
	size_t count = cursor_bounded(in, MIN(COUNTERS_MAX_COUNT, cursor_left(in)),
				      "a run has too many counters");
	struct run_counter *list = arena_alloc(&run->arena, count * sizeof(*list));

	for (size_t i = 0; i < count; i++) {
		list[i].name = arena_string(&run->arena, name_get(in));

		uint64_t unit = cursor_varint(in);

		list[i].unit = unit < COUNTER_UNITS ? unit : COUNTER_IN_EVENTS;
		list[i].value = cursor_varint(in);
		list[i].enabled = cursor_varint(in);
		list[i].running = cursor_varint(in);
	}
	totals->counters = list;
	totals->counter_count = count;
}

void totals_decode(struct cursor *in, struct run *run, struct run_totals *totals,
		   struct unknowns *unknowns)
{
	bool found = false;

	while (cursor_left(in)) {
		struct cursor body;
		uint64_t kind = record_get(in, &body);

		if (kind != RECORD_TOTALS) {
			unknowns_note(unknowns, in, kind);
			continue;
		}
		found = true;

		uint64_t flags = cursor_varint(&body);

		totals->salvaged = flags & TOTALS_SALVAGED;
		totals->continued = flags & TOTALS_CONTINUED;
		totals->end_time = cursor_varint(&body);
		totals->events = cursor_varint(&body);
		totals->lost = cursor_varint(&body);
		totals->throttles = cursor_varint(&body);
		totals->exit_status = (int32_t)cursor_svarint(&body);
		if (cursor_left(&body))
			get_multiplexing(&body, run, totals);
		if (cursor_left(&body))
			get_counters(&body, run, totals);
		cursor_adopt(in, &body);
	}
	if (!found)
		cursor_fail(in, "an end marker has no totals");
}
