#include "format/perfdata/meta.h"

#include "format/perfdata/attr.h"
#include "format/perfdata/decode.h"

/* The masks that perf asks for with --call-graph dwarf. */
#define REGS_X86_64 UINT64_C(0xff0fff)
#define REGS_AARCH64 UINT64_C(0x1ffffffff)

void perf_meta_init(struct perf_meta *meta)
{
	*meta = (struct perf_meta){ .run = run_create() };
	meta->run->flags = RUN_IMPORTED | RUN_SYNTH_TASK | RUN_SYNTH_MMAP;
	meta->run->writer = "perf";
}

void perf_meta_deinit(struct perf_meta *meta)
{
	run_destroy(meta->run);
	arena_deinit(&meta->arena);
	vec_deinit(&meta->events);
	map_deinit(&meta->by_id);
	map_deinit(&meta->tracepoints);
	intern_deinit(&meta->paths);
	vec_deinit(&meta->build_ids);
}

void perf_meta_add_event(struct perf_meta *meta, struct cursor *in, uint64_t attr_size,
			 struct bytes ids)
{
	struct bytes attr = cursor_take(in, attr_size);

	if (attr_size < PERF_ATTR_SIZE_VER0)
		cursor_fail(in, "an event's attr is too small");
	if (meta->events.count == PERF_MAX_EVENTS)
		cursor_fail(in, "there are more events than the limit of 65536");
	if (!cursor_ok(in))
		return;

	struct perf_file_event *event = arena_new(&meta->arena, struct perf_file_event);

	perf_attr_read(&event->attr, attr);
	meta->defers |= perf_attr_defers(&event->attr);
	vec_push(&meta->events, event);
	for (struct cursor id = cursor_over(ids); cursor_left(&id) >= 8;)
		map_put_pointer(&meta->by_id, cursor_u64(&id), event);
}

static uint32_t source_flags(const struct perf_event_attr *attr, const char *name)
{
	uint32_t flags = 0;

	if (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
		flags |= SOURCE_STACKS;
	if (perf_attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	    perf_attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
		flags |= SOURCE_NANOSECONDS;
	if (perf_attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT) &&
	    starts_with(name, "offcpu-time"))
		flags |= SOURCE_NANOSECONDS | SOURCE_OFF_CPU;
	return flags;
}

static void add_source(struct perf_meta *meta, struct perf_file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct perf_tracepoint *tracepoint = NULL;
	AUTO_BUF struct buf made = { 0 };

	if (attr->type == PERF_TYPE_TRACEPOINT)
		tracepoint = map_get_pointer(&meta->tracepoints, attr->config);
	perf_attr_name(&made, attr);

	const char *name = event->name ?: tracepoint ? tracepoint->name : buf_string(&made);
	/* Without both the record and its format, a hit can only be counted. */
	bool fields = tracepoint && tracepoint->format.size && attr->sample_type & PERF_SAMPLE_RAW;
	struct source source = {
		.kind = fields ? SOURCE_TRACEPOINT : SOURCE_SAMPLES,
		.flags = source_flags(attr, name),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.name = name,
	};

	event->type = fields ? EVENT_TRACEPOINT : EVENT_SAMPLE;
	event->schema.source = run_add_source(meta->run, source);
	event->schema.name = vec_last(&meta->run->sources).name;
	if (fields)
		event->schema.detail = tracepoint->format;
}

/* A file whose recorder was killed names no architecture, but its choice of registers does. */
static const char *arch_of(const struct perf_event_attr *attr)
{
	if (attr->sample_regs_user == REGS_X86_64)
		return "x86_64";
	return (attr->sample_regs_user & REGS_AARCH64) == REGS_AARCH64 ? "aarch64" : "";
}

void perf_meta_finish(struct perf_meta *meta, uint64_t start_time)
{
	struct run *run = meta->run;

	run->start_time = start_time;
	if (meta->wall_time && start_time)
		run->wall_time = meta->wall_time + (start_time - meta->clock_time);
	vec_for_each(event, &meta->events) {
		if (!*run->arch)
			run->arch = arch_of(&(*event)->attr);
		if (!perf_attr_is_software(&(*event)->attr, PERF_COUNT_SW_DUMMY))
			add_source(meta, *event);
	}
}

/* All events of a file keep their id in one place, so any of them tells where. 0 if nowhere. */
static uint64_t record_id(const struct perf_event_attr *attr, struct bytes record, bool sample)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = attr->sample_type;
	struct cursor in = cursor_over(record);

	if (!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) || !(sample || attr->sample_id_all))
		return 0;

	uint64_t passed = type & PERF_SAMPLE_IDENTIFIER ? 0 : type & (sample ? before : after);
	size_t distance = 8 + 8 * __builtin_popcountll(passed);

	cursor_take(&in, sample ? distance : record.size - distance);
	return cursor_u64(&in);
}

struct perf_file_event *perf_meta_find_event(const struct perf_meta *meta, struct bytes record)
{
	struct perf_file_event *first = meta->events.items[0];
	struct cursor in = cursor_over(record);
	bool sample = cursor_u32(&in) == PERF_RECORD_SAMPLE;
	uint64_t id = record_id(&first->attr, record, sample);

	/* What perf synthesizes has the first event's layout, and an id of 0. */
	return map_get_pointer(&meta->by_id, id) ?: sample && id ? NULL : first;
}

struct bytes perf_meta_build_id(const struct perf_meta *meta, const struct raw_mmap *map)
{
	if (map->kernel && starts_with(map->path, PERF_KERNEL_NAME))
		return meta->kernel_id;

	uint32_t path = intern_find(&meta->paths, bytes_of_string(map->path));

	return path ? meta->build_ids.items[path] : bytes_of(NULL, 0);
}
