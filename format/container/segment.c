#include <zstd_errors.h>

#include "format/container/segmentstate.h"
#include "format/container/walker.h"

struct segment *segment_create(const struct filter *filter, const struct source_request *source)
{
	struct segment *segment = mem_new(struct segment);

	segment->selector.filter = filter;
	segment->inliner = inliner_create(source);
	return segment;
}

void segment_end(struct segment *segment)
{
	ZSTD_freeDCtx(take(segment->zstd));
	arena_deinit(&segment->stored);
	buf_deinit(&segment->raw);
}

void segment_destroy(struct segment *segment)
{
	if (!segment)
		return;
	segment_end(segment);
	inliner_destroy(segment->inliner);
	vec_deinit(&segment->chunks);
	event_batch_destroy(segment->batch);
	definitions_deinit(&segment->definitions);
	vec_deinit(&segment->contexts);
	vec_deinit(&segment->pauses);
	selector_deinit(&segment->selector);
	free(segment);
}

void segment_begin(struct segment *segment, const struct run *run, uint64_t number)
{
	segment_end(segment);
	event_batch_destroy(take(segment->batch));
	inliner_reset(segment->inliner);
	segment->next_row = segment->next_details = 0;
	definitions_reset(&segment->definitions);
	segment->run = run;
	segment->number = number;
	segment->origin = (struct chunk_origin){ 0 };
	selector_begin(&segment->selector, run);
	segment->chunks.count = segment->contexts.count = segment->pauses.count = 0;
	segment->next_chunk = segment->wanted_chunks = 0;
	segment->previous_time = segment->newest_stack = segment->events_left = 0;
	segment->events_promised = 0;
	segment->records = cursor_over(bytes_of(NULL, 0));
	segment->totals = (struct run_totals){ 0 };
	segment->unknowns = (struct unknowns){ 0 };
}

void segment_add_chunk(struct segment *segment, const struct chunk *chunk,
		       const struct chunk_origin *origin)
{
	segment->origin = *origin;
	vec_push(&segment->chunks, *chunk);
	vec_last(&segment->chunks).body = arena_bytes(&segment->stored, chunk->body);
	if (chunk_is_wanted(&chunk->header, segment->run, segment->selector.filter))
		segment->wanted_chunks = segment->chunks.count;
}

static ZSTD_DCtx *create_zstd(void)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();

	if (!zstd)
		mem_exhausted();
	ZSTD_DCtx_setParameter(zstd, ZSTD_d_windowLogMax, WINDOW_LOG);
	return zstd;
}

static void open_chunk(struct segment *segment, const struct chunk *chunk)
{
	segment->events_promised += chunk->header.events;
	segment->definitions.late_names = chunk->late_names;
	if (!(chunk->header.flags & CHUNK_ZSTD)) {
		segment->records = cursor_over(chunk->body);
		return;
	}
	if (!segment->zstd)
		segment->zstd = create_zstd();

	/* One spare byte shows a body that expands past its stated size. */
	size_t size = chunk->header.raw_size;
	ZSTD_outBuffer out = { buf_room(&segment->raw, size + 1), size + 1, 0 };
	ZSTD_inBuffer in = { chunk->body.data, chunk->body.size, 0 };
	ZSTD_ErrorCode failure = ZSTD_error_no_error;

	while (!failure && in.pos < in.size && out.pos < out.size)
		failure = ZSTD_getErrorCode(ZSTD_decompressStream(segment->zstd, &out, &in));
	segment->records = cursor_over(bytes_of(out.dst, out.pos));
	if (failure == ZSTD_error_memory_allocation)
		mem_exhausted();
	if (failure == ZSTD_error_frameParameter_windowTooLarge)
		cursor_fail(&segment->records, "a zstd window is larger than the limit of 2 MiB");
	else if (failure || out.pos != size)
		cursor_fail(&segment->records, "a chunk does not decompress to its stated size");
}

static bool is_plain(const struct segment *segment, const struct context *context)
{
	const struct time_range window = segment->selector.window;

	return context->event.type == EVENT_SAMPLE && !context->event.parts &&
	       (context->columns & ~HAS_VALUE) == HAS_STACK && context->wanted == TRUTH_YES &&
	       !window.first && window.last == UINT64_MAX && !segment->inliner;
}

static void add_context(struct segment *segment, struct context *context)
{
	struct event *event = &context->event;

	event->run = segment->run;
	event->segment = segment->number;
	event->context = segment->contexts.count + 1;
	if (!context->unknown) {
		event->parts |=
			kind_implied_parts(event->type, event->schema ? event_source(event) : NULL);
		context->wanted = selector_judge_context(&segment->selector, event);
	}
	if (event->flags & segment->origin.repeats)
		context->wanted = TRUTH_NO;
	context->is_plain = is_plain(segment, context);
	vec_push(&segment->contexts, *context);
}

static void read_context(struct segment *segment, struct cursor *in)
{
	const struct definitions *definitions = &segment->definitions;
	uint64_t type = cursor_varint(in);
	struct context context = { .unknown = !kind_is_stored(type) };
	struct event *event = &context.event;

	event->type = context.unknown ? 0 : type;
	event->flags = cursor_varint(in);
	context.columns = cursor_bounded(in, HAS_STACK | HAS_VALUE | HAS_DATA, "unknown columns");
	event->schema = definition_get(&definitions->schemas, in);
	event->task = definition_get(&definitions->tasks, in);
	event->cgroup = definition_get(&definitions->cgroups, in);
	event->cpu = int32_get(in);
	event->period = cursor_varint(in);
	context.step = cursor_varint(in);
	context.parts = cursor_left(in) ? cursor_varint(in) & STORED_PARTS : 0;

	const char *problem = context.unknown ? NULL : event_problem(event, segment->run);

	if (problem || event->cpu < -1)
		cursor_fail(in, problem ?: "a CPU number is out of range");
	if (context.unknown && type < FIRST_SKIPPABLE)
		unknowns_note(&segment->unknowns, in, type);
	if (!cursor_ok(in))
		return;
	event->parts = context.parts;
	add_context(segment, &context);
}

void segment_add_batch(struct segment *segment, struct event_batch *batch)
{
	definitions_deinit(&segment->definitions);
	segment->definitions = batch->definitions;
	batch->definitions = (struct definitions){ 0 };
	segment->batch = batch;
	vec_for_each(event, &batch->contexts)
		add_context(segment, &(struct context){ .event = *event });
}

/* The sizes of the columns from @first up to @end, and then those columns. */
static void take_columns(struct segment *segment, struct cursor *in, size_t first, size_t end)
{
	uint64_t sizes[COLUMNS] = { 0 };
	bool present = first < FIRST_PART_COLUMN || cursor_left(in);

	for (size_t i = first; present && i < end; i++)
		sizes[i] = cursor_varint(in);
	for (size_t i = first; i < end; i++)
		segment->columns[i] = cursor_over(cursor_take(in, sizes[i]));
}

static void read_columns(struct segment *segment, struct cursor *in)
{
	uint64_t count = cursor_varint(in);

	take_columns(segment, in, 0, FIRST_PART_COLUMN);
	take_columns(segment, in, FIRST_PART_COLUMN, COLUMNS);
	segment->events_left = cursor_ok(in) ? count : 0;
}

/* Reads on to the next record that holds events. False if there is none for now. */
static __attribute__((noinline)) bool find_events(struct segment *segment)
{
	struct cursor *in = &segment->records;

	while (cursor_ok(in) && !segment->events_left) {
		if (!cursor_left(in)) {
			if (segment->totals.events != segment->events_promised)
				cursor_fail(in, "a chunk does not hold the events that it states");
			if (!cursor_ok(in) || segment->next_chunk >= segment->wanted_chunks)
				return false;
			open_chunk(segment, &segment->chunks.items[segment->next_chunk++]);
			continue;
		}

		struct cursor body;
		uint64_t kind = record_get(in, &body);

		if (kind == RECORD_EVENTS)
			read_columns(segment, &body);
		else if (kind == RECORD_CONTEXT)
			read_context(segment, &body);
		else if (!definitions_read(&segment->definitions, kind, &body))
			unknowns_note(&segment->unknowns, in, kind);
		cursor_adopt(in, &body);
	}
	return cursor_ok(in);
}

static void read_data(const struct segment *segment, struct event *event, struct cursor *in)
{
	switch (event->type) {
	case EVENT_SYSCALL:
	case EVENT_SYSCALL_PENDING:
		event->ret = cursor_svarint(in);
		break;
	case EVENT_FORK:
	case EVENT_EXIT:
		event->parent.pid = int32_get(in);
		event->parent.tid = int32_get(in);
		break;
	case EVENT_MMAP:
		event->mmap.module = definition_get(&segment->definitions.modules, in);
		event->mmap.start = cursor_varint(in);
		event->mmap.size = cursor_varint(in);
		event->mmap.offset = cursor_varint(in);
		event->mmap.prot = cursor_varint(in);
		if (!event->mmap.module)
			cursor_fail(in, "a mapping has no module");
		break;
	case EVENT_LOST:
		event->lost.count = cursor_varint(in);
		event->lost.cause = cursor_bounded(in, UINT8_MAX, "a loss's cause is out of range");
		event->lost.before = cursor_left(in) ? cursor_varint(in) : 0;
		event->lost.after = cursor_left(in) ? cursor_varint(in) : 0;
		break;
	case EVENT_NOTE:
		event->note = cursor_rest(in);
		break;
	default:
		break;
	}
	if (event_has_data(event))
		event->data = cursor_rest(in);
}

/* The time of the next event of @context, where the segment's last was at @previous. */
static inline uint64_t read_time(const struct context *context, uint64_t previous,
				 struct cursor *in)
{
	const uint64_t last = context->event.time, zigzag = varied_varint_get(in);
	const uint64_t expected = context->step && last ? last + context->step : previous;

	return expected + (zigzag >> 1 ^ -(zigzag & 1));
}

static inline uint32_t read_stack_id(const struct segment *segment, uint64_t *newest,
				     struct cursor *in)
{
	const uint64_t code = varied_varint_get(in);
	const uint64_t id = code / 2 + (code & 1) * (*newest + 1);

	*newest = MAX(*newest, id);
	return definition_id(&segment->definitions.stacks, id, in);
}

static void read_parts(struct segment *segment, struct event *event, uint32_t parts)
{
	struct cursor *columns = segment->columns, *peers = &columns[COLUMN_PEER];

	if (parts & PART_DURATION)
		event->duration = cursor_varint(&columns[COLUMN_DURATION]);
	if (parts & PART_RESULT)
		event->ret = cursor_svarint(&columns[COLUMN_RESULT]);
	if (parts & PART_PEER) {
		event->peer.task = definition_get(&segment->definitions.tasks, peers);
		event->peer.stack = definition_get(&segment->definitions.stacks, peers);
	}
	for (size_t i = FIRST_PART_COLUMN; i < COLUMNS; i++)
		cursor_adopt(&segment->records, &columns[i]);
}

static void link_period_and_duration(struct event *event)
{
	if (event->parts & PART_PRECEDES)
		event->duration = event->period;
	else if (event_is(event, KIND_WEIGHS_TIME))
		event->period = event->duration;
}

/* The value, the data and the parts, which most samples have none of. */
static __attribute__((noinline)) void read_details(struct segment *segment, struct context *context)
{
	struct cursor *values = &segment->columns[COLUMN_VALUE];
	struct cursor *column = &segment->columns[COLUMN_DATA];
	struct event *event = &context->event;
	uint64_t size = 0;

	if (context->columns & HAS_VALUE) {
		context->value += cursor_svarint(values);
		if (value_is_duration(event))
			event->duration = context->value;
		else
			event->period = context->value;
	}
	if (context->columns & HAS_DATA)
		size = cursor_bounded(column, EVENT_DATA_MAX_SIZE, "an event is larger than 2 MiB");

	struct cursor data = cursor_over(cursor_take(column, size));

	read_data(segment, event, &data);
	if (context->parts)
		read_parts(segment, event, context->parts);
	link_period_and_duration(event);
	cursor_adopt(&segment->records, values);
	cursor_adopt(&segment->records, column);
	cursor_adopt(&segment->records, &data);
}

/* Returns the context that now holds the event, or NULL after damage. */
static struct context *read_event(struct segment *segment)
{
	struct cursor *times = &segment->columns[COLUMN_TIME];
	struct cursor *stacks = &segment->columns[COLUMN_STACK];
	uint64_t index = cursor_varint(&segment->columns[COLUMN_CONTEXT]) - 1;

	if (unlikely(index >= segment->contexts.count)) {
		cursor_fail(&segment->records, "an event has no context");
		return NULL;
	}

	struct context *context = &segment->contexts.items[index];
	struct event *event = &context->event;

	event->time = segment->previous_time = read_time(context, segment->previous_time, times);
	cursor_adopt(&segment->records, times);
	if (context->columns & HAS_STACK) {
		const uint32_t id = read_stack_id(segment, &segment->newest_stack, stacks);

		event->stack = segment->definitions.stacks.items[id];
		cursor_adopt(&segment->records, stacks);
	}
	if (context->columns & ~HAS_STACK || event->parts || event->type != EVENT_SAMPLE)
		read_details(segment, context);
	return cursor_ok(&segment->records) ? context : NULL;
}

/* Returns the context that now holds the event. */
static struct context *take_row(struct segment *segment, const struct batch_row *row)
{
	struct context *context = &segment->contexts.items[row->context];
	struct event *event = &context->event;

	event->data = (struct bytes){ 0 };
	event->period = row->period;
	if (row->has_details) {
		const struct event shared = *event;

		*event = *segment->batch->details.items[segment->next_details++];
		event->cpu = shared.cpu;
		event->schema = shared.schema;
		event->task = shared.task;
		event->cgroup = shared.cgroup;
		event->parts = shared.parts;
		event->run = shared.run;
		event->segment = shared.segment;
		event->context = shared.context;
	}
	event->time = row->time;
	event->stack = row->stack;
	link_period_and_duration(event);
	return context;
}

/* Counts the event that @context holds, and returns whether it passes the filter. */
static inline __attribute__((always_inline)) bool judge_event(struct segment *segment,
							      struct context *context)
{
	context->count++;
	run_totals_count(&segment->totals, &context->event);
	if (unlikely(context->event.type == EVENT_PAUSE)) {
		add_pause(&segment->pauses, event_interval(&context->event));
		segment->ends_paused = context->event.flags & EVENT_UNFINISHED;
	}
	if (!selector_passes(&segment->selector, &context->event, context->wanted))
		return false;
	context->passed++;
	if (unlikely(segment->inliner))
		inliner_apply(segment->inliner, &context->event);
	return true;
}

const struct event *segment_next(struct segment *segment)
{
	while (likely(segment->events_left) || (!segment->batch && find_events(segment))) {
		struct context *context = read_event(segment);

		if (unlikely(!context)) {
			segment->events_left = 0;
			break;
		}
		segment->events_left--;
		if (judge_event(segment, context))
			return &context->event;
	}
	while (segment->batch && segment->next_row < segment->batch->rows.count) {
		event_batch_prefetch(segment->batch, segment->next_row);

		struct context *context =
			take_row(segment, &segment->batch->rows.items[segment->next_row++]);

		if (judge_event(segment, context))
			return &context->event;
	}
	return NULL;
}

/* It is quick since it works on copies, which can stay in registers. */
__attribute__((flatten)) size_t segment_next_samples(struct segment *segment,
						     struct plain_sample *samples, size_t most)
{
	struct cursor *columns = segment->columns, *values = &columns[COLUMN_VALUE];
	struct cursor ids = columns[COLUMN_CONTEXT], times = columns[COLUMN_TIME];
	struct cursor stacks = columns[COLUMN_STACK];
	uint64_t time = segment->previous_time, newest = segment->newest_stack;
	uint64_t end_time = segment->totals.end_time;
	size_t count = 0;

	for (most = MIN(most, segment->events_left); count < most; count++) {
		struct cursor ahead = ids;
		const uint64_t index = cursor_varint(&ahead) - 1;

		if (index >= segment->contexts.count || !segment->contexts.items[index].is_plain)
			break;

		struct context *context = &segment->contexts.items[index];
		const uint32_t stack = read_stack_id(segment, &newest, &stacks);

		ids.at = ahead.at;
		context->event.time = time = read_time(context, time, &times);
		if (context->columns & HAS_VALUE)
			context->event.period = context->value += cursor_svarint(values);
		if (unlikely(!cursor_ok(&times) || !cursor_ok(&stacks) || !cursor_ok(values))) {
			cursor_adopt(&segment->records, &times);
			cursor_adopt(&segment->records, &stacks);
			cursor_adopt(&segment->records, values);
			segment->events_left = count;
			break;
		}
		context->count++;
		context->passed++;
		end_time = MAX(end_time, time);
		samples[count] =
			(struct plain_sample){ &context->event, context->event.period, stack };
	}
	columns[COLUMN_CONTEXT].at = ids.at;
	columns[COLUMN_TIME].at = times.at;
	columns[COLUMN_STACK].at = stacks.at;
	segment->previous_time = time;
	segment->newest_stack = newest;
	segment->totals.end_time = end_time;
	segment->totals.events += count;
	segment->events_left -= count;
	return count;
}

const struct run *segment_run(const struct segment *segment)
{
	return segment->run;
}

#define entry_or_null(table, id) ((id) < (table)->count ? (table)->items[id] : NULL)

const struct stack *segment_stack(const struct segment *segment, uint32_t id)
{
	return entry_or_null(&segment->definitions.stacks, id);
}

const struct frame *segment_frame(const struct segment *segment, uint32_t id)
{
	return entry_or_null(&segment->definitions.frames, id);
}

const struct module *segment_module(const struct segment *segment, uint32_t id)
{
	return entry_or_null(&segment->definitions.modules, id);
}
