/*
 * replay PERF.DATA ROUNDS WORKERS OUTPUT: runs the kernel's records from a perf.data through the
 * recorder's pipeline, ROUNDS times in a row and as fast as it takes them. Prints the number of
 * samples, the wall time, and each stage's CPU time for a sample, all times in nanoseconds.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/writer.h"
#include "format/perfdata/decode.h"
#include "format/perfdata/records.h"
#include "format/perfdata/translate.h"
#include "record/pipeline.h"

/* A record as a drain thread would have copied it: without the unused part of its stack. */
struct captured {
	const struct perf_file_event *event;
	uint64_t time;
	bool sideband;
	struct bytes bytes;
};

/* What goes before each in the queue. */
struct prefix {
	const struct perf_file_event *event;
	uint64_t time;
};

struct replay {
	struct feed samples, sideband;
	struct system system;
	struct perf_meta meta;
	struct arena arena;
	VEC(struct captured) records;
	size_t next, total;
	uint64_t span; /* from one round to the next */
	int ended[2];  /* a pipe, closed after the last record */
};

static struct bytes without_unused_stack(struct arena *arena, struct bytes record,
					 struct bytes memory)
{
	if (!memory.size)
		return arena_bytes(arena, record);

	const uint64_t reserved = ((const uint64_t *)memory.data)[-1],
		       room = roundup(memory.size, 8);
	const size_t before = memory.data - record.data;
	const size_t size = record.size - (reserved - room);
	uint8_t *copy = arena_alloc(arena, size);

	memcpy(copy, record.data, before + room);
	memcpy(copy + before - sizeof(room), &room, sizeof(room));
	memcpy(copy + before + room, memory.data + reserved, size - before - room);
	return bytes_of(copy, size);
}

static void capture(struct replay *replay, const struct perf_record *record)
{
	const struct perf_file_event *event = perf_meta_event_of(&replay->meta, record->bytes);
	struct perf_extras extras;
	struct raw_event raw;

	if (!event || !perf_record_decode(&event->attr, record->bytes, &raw, &extras) ||
	    !perf_time_is_real(raw.time) || (raw.type != RAW_MEASURED && !raw_is_task_record(&raw)))
		return;
	vec_push(&replay->records,
		 (struct captured){
			 event, raw.time, raw.type != RAW_MEASURED,
			 without_unused_stack(&replay->arena, record->bytes, raw.stack.memory) });
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct captured *)a)->time, ((const struct captured *)b)->time);
}

static struct error *never_idle(UNUSED void *context)
{
	return NULL;
}

static struct error *load(struct replay *replay, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO(perf_findings_deinit) struct perf_findings findings = { 0 };
	AUTO(perf_file_close)
	struct perf_file file = {
		.fd = fd, .name = path, .cancel = -1, .meta = &replay->meta, .findings = &findings
	};
	AUTO(perf_pool_deinit) struct perf_pool pool = { 0 };
	AUTO(perf_records_deinit)
	struct perf_records records = { .file = &file, .pool = &pool, .idle = never_idle };
	struct perf_record record;

	if (lseek(fd, PERF_MAGIC_SIZE, SEEK_SET) < 0)
		return error_new("cannot read %s", path);
	TRY(perf_file_open(&file));
	do {
		TRY(perf_records_next(&records, &record));
		if (record.bytes.data && record.type < TOOL_FIRST)
			capture(replay, &record);
	} while (record.bytes.data);
	if (!replay->records.count)
		return error_new("%s has no records", path);
	vec_sort(&replay->records, compare_times);
	replay->span = vec_last(&replay->records).time - replay->records.items->time + 1;
	perf_meta_finish(&replay->meta, replay->records.items->time);
	return NULL;
}

/* Keeps the queue as full as it can be without loss or shortened stacks. */
static void drain(struct feed *feed, struct batch *batch, UNUSED bool last)
{
	struct replay *replay = container_of(feed, struct replay, samples);

	for (; replay->next < replay->total && !batch_under_pressure(batch); replay->next++) {
		const struct captured *record =
			&replay->records.items[replay->next % replay->records.count];
		const uint64_t time =
			record->time + replay->next / replay->records.count * replay->span;
		/* Its place in the order is long past, so that it need not wait for the clock. */
		struct prefix *copy =
			batch_try_add(batch, record->sideband ? &replay->sideband : feed,
				      replay->next + 1, sizeof(*copy) + record->bytes.size);

		if (!copy)
			break;
		*copy = (struct prefix){ record->event, time };
		memcpy(copy + 1, record->bytes.data, record->bytes.size);
	}
	if (replay->next == replay->total)
		fd_close(&replay->ended[1]);
}

static void decode(UNUSED struct feed *feed, struct bytes record, struct raw_event *raw)
{
	const struct prefix *prefix = (const void *)record.data;
	struct perf_extras extras;

	perf_record_decode(&prefix->event->attr,
			   bytes_of(prefix + 1, record.size - sizeof(*prefix)), raw, &extras);
	raw->time = prefix->time;
	raw->schema = &prefix->event->schema;
}

static void print_costs(const struct pipeline *pipeline, uint64_t compress, uint64_t wall)
{
	const struct pipeline_costs costs = pipeline_costs(pipeline);
	const uint64_t samples = MAX(resolver_measured(pipeline_resolver(pipeline)), 1);
	const struct {
		const char *name;
		uint64_t time;
	} stages[] = { { "drain", costs.drain }, { "order", costs.order },
		       { "track", costs.track }, { "unwind", costs.unwind },
		       { "load", costs.load },	 { "encode", costs.encode },
		       { "compress", compress } };

	printf("samples=%" PRIu64 " wall=%" PRIu64, samples, wall);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		printf(" %s=%" PRIu64, stages[i].name, stages[i].time / samples);
	putchar('\n');
}

static struct error *play(struct replay *replay, struct trace_writer *writer, unsigned workers)
{
	const struct feeds feeds = { .items = (struct feed *[]){ &replay->samples }, .count = 1 };
	const struct pipeline_options options = {
		.feeds = &feeds,
		.resolver = { .sink = trace_writer_sink(writer),
			      .run = replay->meta.run,
			      .system = &replay->system,
			      .workers = workers },
		.keeps_order = true,
	};
	const uint64_t began = clock_now();
	struct pipeline *pipeline;
	char none;

	TRY(trace_writer_begin_run(writer, replay->meta.run));
	TRY(pipeline_start(&options, &pipeline));
	pipeline_release(pipeline, NULL);
	fd_read(replay->ended[0], &none, 1);

	struct error *error = pipeline_finish(pipeline);

	if (!error)
		error = trace_writer_end_run(writer, &(struct run_totals){ .exit_status = -1 });
	if (!error)
		print_costs(pipeline, trace_writer_thread_time(writer), clock_now() - began);
	pipeline_destroy(pipeline);
	return error;
}

int main(int argc, char **argv)
{
	struct replay replay = { .samples = { .fd = -1, .drain = drain, .decode = decode },
				 .sideband = { .decode = decode, .sideband = true },
				 .system = system_past };

	if (argc != 5 || pipe(replay.ended)) {
		fputs("usage: replay PERF.DATA ROUNDS WORKERS OUTPUT\n", stderr);
		return 2;
	}

	const unsigned workers = strtoul(argv[3], NULL, 10);
	AUTO_CLOSE int out = open(argv[4], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct trace_writer *writer =
		trace_writer_create(&(struct writer_options){ .fd = out,
							      .name = argv[4],
							      .level = WRITER_DEFAULT_LEVEL,
							      .threaded = workers,
							      .nice = PIPELINE_NICE });

	pipeline_tune_allocator();
	replay.system.same_kernel = true;
	perf_meta_init(&replay.meta);

	struct error *error = load(&replay, argv[1]);

	replay.total = replay.records.count * strtoul(argv[2], NULL, 10);
	if (!error)
		error = play(&replay, writer, workers);
	if (error)
		fprintf(stderr, "replay: %s\n", error->message);

	const bool failed = error;

	error_free(error);
	trace_writer_destroy(writer);
	perf_meta_deinit(&replay.meta);
	arena_deinit(&replay.arena);
	vec_deinit(&replay.records);
	return failed;
}
