#include "tests/unit/story.h"

#include <fcntl.h>
#include <inttypes.h>

#include "format/base/io.h"
#include "tests/unit/support.h"

#define CAST 6 /* of each kind of definition */
#define FRAMES 40

struct cast {
	uint64_t seed, time;
	struct arena arena;
	struct schema schemas[EVENT_TYPES]; /* by event type */
	struct task tasks[CAST];
	struct cgroup cgroups[CAST];
	struct module modules[CAST];
	struct symbol symbols[CAST];
	struct frame frames[FRAMES];
	VEC(const struct stack *) stacks;
};

static uint64_t pick(struct cast *cast, uint64_t bound)
{
	return random_below(&cast->seed, bound);
}

/* Of any magnitude, so that every length of varint occurs. */
static uint64_t any_number(struct cast *cast)
{
	uint64_t shift = pick(cast, 64);

	return random_next(&cast->seed) >> shift;
}

static struct bytes any_bytes(struct cast *cast, size_t most, uint8_t least)
{
	size_t size = pick(cast, most + 1);
	uint8_t *data = arena_alloc(&cast->arena, size + 1);

	for (size_t i = 0; i < size; i++)
		data[i] = least + pick(cast, 256 - least);
	return bytes_of(data, size);
}

static const char *any_name(struct cast *cast)
{
	return (const char *)any_bytes(cast, 12, 1).data;
}

static void cast_sources(struct cast *cast, struct run *run)
{
	run_add_source(run,
		       (struct source){ SOURCE_SAMPLES, SOURCE_NANOSECONDS, 4000, 0, "clock" });
	for (size_t type = 0; type < EVENT_TYPES; type++) {
		struct source source = { event_kinds[type].source, .period = 1, .name = "a:b" };

		if (kind_is(type, KIND_MEASURED) && type != EVENT_SAMPLE)
			cast->schemas[type].source = run_add_source(run, source);
		cast->schemas[type].name = any_name(cast);
		cast->schemas[type].detail = any_bytes(cast, 20, 0);
	}
}

static void cast_definitions(struct cast *cast)
{
	for (size_t i = 0; i < CAST; i++) {
		cast->tasks[i] = (struct task){ .serial = i, .pid = (int32_t)any_number(cast) };
		cast->tasks[i].tid = (int32_t)any_number(cast);
		cast->tasks[i].comm = any_name(cast);
		cast->cgroups[i].inode = any_number(cast);
		cast->cgroups[i].path = any_name(cast);
		cast->modules[i] = (struct module){ .kind = i % MODULE_KINDS, .flags = i & 3 };
		cast->modules[i].path = any_name(cast);
		cast->modules[i].build_id = any_bytes(cast, 20, 0);
		cast->symbols[i].module = &cast->modules[pick(cast, CAST)];
		cast->symbols[i].start = any_number(cast);
		cast->symbols[i].size = any_number(cast);
		cast->symbols[i].name = any_name(cast);
	}
	for (struct frame *frame = cast->frames; frame < cast->frames + FRAMES; frame++) {
		frame->symbol = pick(cast, 4) ? &cast->symbols[pick(cast, CAST)] : NULL;
		frame->module =
			frame->symbol ? frame->symbol->module : &cast->modules[pick(cast, CAST)];
		frame->offset = any_number(cast);
		frame->is_return = pick(cast, 2);
	}
}

/* An old stack, or a new one that may grow from an old one. */
static const struct stack *any_stack(struct cast *cast)
{
	size_t old = pick(cast, cast->stacks.count + 2);
	const struct stack *stack = old < cast->stacks.count ? cast->stacks.items[old] : NULL;

	for (size_t more = pick(cast, 4); more; more--) {
		struct stack *node = arena_new(&cast->arena, struct stack);

		node->cut = stack ? stack->cut : pick(cast, CUT_REASONS);
		node->frame = &cast->frames[pick(cast, FRAMES)];
		node->caller = stack;
		stack = node;
		vec_push(&cast->stacks, stack);
	}
	return stack;
}

static void add_parts(struct cast *cast, struct event *event)
{
	event->parts = event_kinds[event->type].parts;
	if (!event_is(event, KIND_NOTICE) && !pick(cast, 4))
		event->parts |= pick(cast, 2 * PART_PEER);
	if (event->parts & PART_DURATION)
		event->duration = pick(cast, 8) ? pick(cast, 3 * NSEC_PER_MSEC) : any_number(cast);
	if (event->parts & PART_RESULT)
		event->ret = -(int64_t)(any_number(cast) / 2);
	if (event->parts & PART_PEER) {
		event->peer.task = pick(cast, 4) ? &cast->tasks[pick(cast, CAST)] : NULL;
		event->peer.stack = any_stack(cast);
	}
	if (event_is(event, KIND_WEIGHS_TIME))
		event->period = event->duration;
}

static void add_details(struct cast *cast, struct event *event)
{
	if (event_is_measured(event)) {
		event->schema = &cast->schemas[event->type];
		event->period = pick(cast, 4) ? 250000 : any_number(cast);
		event->stack = any_stack(cast);
		event->data = any_bytes(cast, pick(cast, 2) * 24, 0);
	}
	add_parts(cast, event);
	if (event->type == EVENT_FORK || event->type == EVENT_EXIT) {
		event->parent.pid = (int32_t)any_number(cast);
		event->parent.tid = (int32_t)any_number(cast);
	} else if (event->type == EVENT_MMAP) {
		event->mmap.module = &cast->modules[pick(cast, CAST)];
		event->mmap.start = any_number(cast);
		event->mmap.size = any_number(cast);
		event->mmap.offset = any_number(cast);
		event->mmap.prot = pick(cast, 16);
	} else if (event->type == EVENT_LOST) {
		event->lost.count = pick(cast, 1000);
		event->lost.cause = pick(cast, 4);
		event->lost.before = any_number(cast);
		event->lost.after = any_number(cast);
	} else if (event->type == EVENT_NOTE) {
		event->note = any_bytes(cast, 30, 0);
	}
}

static enum event_type any_type(struct cast *cast)
{
	enum event_type type = pick(cast, 2) ? EVENT_SAMPLE : 0;

	while (!kind_is_stored(type))
		type = pick(cast, EVENT_TYPES);
	return type;
}

static struct event any_event(struct cast *cast)
{
	struct event event = { .type = any_type(cast) };

	cast->time += pick(cast, NSEC_PER_MSEC);
	event.time = cast->time - (pick(cast, 20) ? 0 : pick(cast, NSEC_PER_MSEC));
	event.flags = pick(cast, 8) ? 0 : pick(cast, 32);
	event.cpu = (int32_t)pick(cast, 3) - 1;
	event.task = event_is(&event, KIND_OF_TASK) ? &cast->tasks[pick(cast, CAST)] : NULL;
	if (event.type == EVENT_CGROUP || pick(cast, 2))
		event.cgroup = &cast->cgroups[pick(cast, CAST)];
	add_details(cast, &event);
	return event;
}

static void put_module(struct buf *line, const struct module *module)
{
	buf_printf(line, " module %d %u %s ", module->kind, module->flags, module->path);
	buf_hex_bytes(line, module->build_id);
}

static void put_details(struct buf *line, const struct event *event)
{
	if (event->type == EVENT_FORK || event->type == EVENT_EXIT) {
		buf_printf(line, " parent %d %d", event->parent.pid, event->parent.tid);
	} else if (event->type == EVENT_MMAP) {
		buf_printf(line, " %" PRIx64 " %" PRIx64 " %" PRIx64 " %u", event->mmap.start,
			   event->mmap.size, event->mmap.offset, event->mmap.prot);
		put_module(line, event->mmap.module);
	} else if (event->type == EVENT_LOST) {
		buf_printf(line, " lost %" PRIu64 " %d", event->lost.count, event->lost.cause);
		buf_printf(line, " %" PRIu64 " %" PRIu64, event->lost.before, event->lost.after);
	} else if (event->type == EVENT_NOTE) {
		buf_hex_bytes(line, event->note);
	}
}

static void put_task(struct buf *line, const struct task *task, const struct stack *stack)
{
	if (task)
		buf_printf(line, " task %" PRIu64 " %d %d %s", task->serial, task->pid, task->tid,
			   task->comm);
	stack_for_each(node, stack) {
		const struct symbol *symbol = node->frame->symbol;

		buf_printf(line, " < %d %d %" PRIx64, node->cut, node->frame->is_return,
			   node->frame->offset);
		put_module(line, node->frame->module);
		if (symbol)
			buf_printf(line, " %s %" PRIx64 " %" PRIx64, symbol->name, symbol->start,
				   symbol->size);
	}
}

char *story_line(const struct event *event)
{
	struct buf line = { 0 };

	buf_printf(&line, "%" PRIu64 " %" PRIu64 " %s %u %d %" PRIu64 " ", event->time,
		   event_interval(event).last, event_type_name(event->type), event->flags,
		   event->cpu, event->period);
	buf_hex_bytes(&line, event->data);
	if (event->schema) {
		buf_printf(&line, " schema %u %s ", event->schema->source, event->schema->name);
		buf_hex_bytes(&line, event->schema->detail);
	}
	if (event->cgroup)
		buf_printf(&line, " in %" PRIu64 " %s", event->cgroup->inode, event->cgroup->path);
	put_task(&line, event->task, event->stack);
	buf_printf(&line, " parts %u %" PRIu64 " %" PRId64, event->parts, event->duration,
		   event->ret);
	put_task(&line, event->peer.task, event->peer.stack);
	put_details(&line, event);
	return buf_string(&line);
}

void story_add_run(struct story *story, uint64_t seed, size_t events, struct writer_options options)
{
	AUTO(temp_file_close) struct temp_file file = temp_file_create(bytes_of(NULL, 0));
	struct cast cast = { .seed = seed, .time = 100 * NSEC_PER_SEC };
	struct run *run = run_create();

	options.fd = file.fd;
	options.name = "the story";
	run->id = seed;
	run->start_time = cast.time;
	cast_sources(&cast, run);
	cast_definitions(&cast);

	struct trace_writer *writer = trace_writer_create(&options);

	assert_ok(trace_writer_begin_run(writer, run));
	for (size_t i = 0; i < events; i++) {
		struct event event = any_event(&cast);

		assert_ok(trace_writer_add(writer, &event));
		vec_push(&story->lines, story_line(&event));
		if (pick(&cast, 12))
			continue;
		assert_ok(trace_writer_flush(writer));
		vec_push(&story->chunk_ends, story->trace.size + trace_writer_bytes(writer));
		vec_push(&story->chunk_events, story->lines.count);
	}
	assert_ok(trace_writer_end_run(writer, &run->totals));
	require(!file_read(AT_FDCWD, file.path, SIZE_MAX, &story->trace));
	trace_writer_destroy(writer);
	run_destroy(run);
	vec_deinit(&cast.stacks);
	arena_deinit(&cast.arena);
}

void story_deinit(struct story *story)
{
	buf_deinit(&story->trace);
	strings_deinit(&story->lines);
	vec_deinit(&story->chunk_ends);
	vec_deinit(&story->chunk_events);
}

struct gathering {
	struct strings *lines;
	struct strings by_slot[SCAN_SLOTS(8)];
	_Atomic size_t plain_samples;
};

static void gather(void *context, unsigned slot, struct segment *segment)
{
	struct gathering *gathering = context;

	for (const struct event *event; (event = segment_next(segment));) {
		vec_push(&gathering->by_slot[slot], story_line(event));
		/* One at a time, so that each has its own time. */
		for (struct plain_sample sample; segment_next_samples(segment, &sample, 1);) {
			struct event whole = *sample.like;

			whole.period = sample.period;
			whole.stack = segment_stack(segment, sample.stack);
			vec_push(&gathering->by_slot[slot], story_line(&whole));
			gathering->plain_samples++;
		}
	}
}

static void hand_in(void *context, unsigned slot, UNUSED struct segment *segment)
{
	struct gathering *gathering = context;

	vec_for_each(line, &gathering->by_slot[slot])
		vec_push(gathering->lines, *line);
	vec_deinit(&gathering->by_slot[slot]);
}

static struct error *pull(struct trace_reader *reader, struct strings *lines)
{
	for (const struct event *event;;) {
		TRY(trace_reader_next(reader, &event));
		if (!event)
			return NULL;
		if (!event_is(event, KIND_MARKER))
			vec_push(lines, story_line(event));
	}
}

struct reading story_read(struct bytes trace, unsigned threads, const char *time_filter)
{
	AUTO(temp_file_close) struct temp_file file = temp_file_create(trace);
	const struct scan_ops ops = { gather, hand_in };
	struct reader_options options = { 0 };
	struct reading reading = { 0 };
	struct gathering gathering = { .lines = &reading.lines };
	struct trace_reader *reader;

	strings_add(&options.paths, file.path);
	if (time_filter)
		assert_ok(filter_set_time(&options.filter, time_filter));
	assert_ok(trace_reader_open(&options, &reader));
	reading.error = threads ? trace_reader_scan(reader, threads, &ops, &gathering) :
				  pull(reader, &reading.lines);

	const struct trace_summary *summary = trace_reader_summary(reader);

	reading.plain_samples = gathering.plain_samples;
	reading.runs = summary->runs.count;
	reading.damage = summary->damage.count;
	reading.skipped = summary->counts.skipped;
	reading.lost = trace_summary_lost(summary);
	if (reading.damage)
		strncpy(reading.first_cause, summary->damage.items[0].cause,
			sizeof(reading.first_cause) - 1);
	trace_reader_close(reader);
	strings_deinit(&options.paths);
	return reading;
}

void reading_deinit(struct reading *reading)
{
	error_free(reading->error);
	strings_deinit(&reading->lines);
}
