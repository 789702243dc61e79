/* The recorder's pipeline, from made-up feeds to a sink, with no kernel. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/writer.h"
#include "format/input/reader.h"
#include "record/pipeline.h"
#include "tests/unit/support.h"

#define FEED_COUNT 3
#define BASE UINT64_C(0x10000000)
#define SPAN UINT64_C(0x4000)
#define CHAIN_MAX 12

/* Loading the binaries of this process waits for the gate. */
#define SLOW_PID 7

/* A raw event, with room for what it points to. */
struct scripted {
	struct raw_event raw;
	uint64_t chains[2][CHAIN_MAX];
};

struct script_feed {
	struct feed feed;
	VEC(struct scripted) events;
	bool drained;
};

struct rig {
	struct script_feed feeds[FEED_COUNT];
	struct run *run;
	struct schema schema;
	struct system system;
	uint64_t time;
	char *hot, *spin; /* the paths of two real programs */

	/* The sink. */
	struct event_sink sink;
	struct buf text;
	atomic_size_t samples;
	size_t fail_after;
	uint64_t lost;
};

/* A struct system has no context. */
static sem_t gate;

static char *gated_root(UNUSED const struct origin *origin, int32_t pid)
{
	if (pid == SLOW_PID) {
		sem_wait(&gate);
		sem_post(&gate);
	}
	return NULL;
}

static void drain(struct feed *feed, struct batch *batch, UNUSED bool last)
{
	struct script_feed *script = container_of(feed, struct script_feed, feed);

	vec_for_each(event, &script->events) {
		void *copy = script->drained ? NULL :
					       batch_add(batch, feed, event->raw.time,
							 sizeof(*event), event->raw.schema);

		if (copy)
			memcpy(copy, event, sizeof(*event));
	}
	script->drained = true;
}

static void decode(UNUSED struct feed *feed, struct bytes record, struct raw_event *raw)
{
	const struct scripted *event = (const void *)record.data;

	*raw = event->raw;
	raw->stack.chain.data = (const uint8_t *)event->chains[0];
	raw->peer.stack.chain.data = (const uint8_t *)event->chains[1];
}

static void describe_stack(struct buf *out, const struct task *task, const struct stack *stack)
{
	buf_printf(out, " %s", task ? task->comm : "-");
	stack_for_each(node, stack)
		buf_printf(out, " %s+%lx", module_name(node->frame->module), node->frame->offset);
	if (stack && stack->cut)
		buf_printf(out, " !%s", stack_cut_name(stack->cut));
}

static struct error *sink_add(struct event_sink *sink, const struct event *event)
{
	struct rig *rig = container_of(sink, struct rig, sink);

	rig->lost += event->type == EVENT_LOST ? event->lost.count : 0;
	if (event->type != EVENT_SAMPLE)
		return NULL;
	buf_printf(&rig->text, "%lu%s", event->time, event->flags & EVENT_LATE ? " late" : "");
	describe_stack(&rig->text, event->task, event->stack);
	if (event->parts & PART_PEER) {
		buf_puts(&rig->text, " <-");
		describe_stack(&rig->text, event->peer.task, event->peer.stack);
	}
	buf_putc(&rig->text, '\n');
	return ++rig->samples == rig->fail_after ? error_new("the sink is full") : NULL;
}

static struct error *sink_flush(UNUSED struct event_sink *sink)
{
	return NULL;
}

static struct rig *rig_create(void)
{
	static const struct event_sink_ops ops = { .add = sink_add, .flush = sink_flush };
	struct rig *rig = mem_new(struct rig);

	for (unsigned i = 0; i < FEED_COUNT; i++)
		rig->feeds[i].feed =
			(struct feed){ .fd = -1, .cpu = i, .drain = drain, .decode = decode };
	rig->feeds[0].feed.sideband = true;
	rig->run = run_create();
	rig->schema.name = "cpu-clock";
	run_add_source(rig->run,
		       (struct source){ SOURCE_SAMPLES, SOURCE_STACKS, .name = "cpu-clock" });
	rig->system = system_past;
	rig->system.root = gated_root;
	rig->sink.ops = &ops;
	rig->hot = realpath(KT_BUILD "/workloads/hot", NULL);
	rig->spin = realpath(KT_BUILD "/workloads/spin", NULL);
	require(rig->hot && rig->spin);
	sem_init(&gate, 0, 0);
	return rig;
}

static void rig_destroy(struct rig *rig)
{
	for (unsigned i = 0; i < FEED_COUNT; i++)
		vec_deinit(&rig->feeds[i].events);
	free(rig->hot);
	free(rig->spin);
	sem_destroy(&gate);
	buf_deinit(&rig->text);
	run_destroy(rig->run);
	free(rig);
}

/* Times count up from 1. Samples take turns among the feeds that are not the sideband. */
static struct scripted *script(struct rig *rig, struct raw_event raw)
{
	raw.time = ++rig->time;
	raw.tid = raw.pid;

	struct script_feed *feed =
		&rig->feeds[raw.type == RAW_MEASURED ? 1 + raw.time % (FEED_COUNT - 1) : 0];

	vec_push(&feed->events, (struct scripted){ .raw = raw });
	return &vec_last(&feed->events);
}

static void script_map(struct rig *rig, int32_t pid, uint64_t start, const char *path)
{
	script(rig, (struct raw_event){ RAW_MMAP, .pid = pid,
					.mmap = { start, SPAN, .prot = PROT_EXEC, .path = path } });
}

static void script_exec(struct rig *rig, int32_t pid, const char *path)
{
	script(rig, (struct raw_event){ RAW_COMM, .flags = EVENT_EXEC, .pid = pid,
					.comm = path_base(path) });
	script_map(rig, pid, BASE, path);
}

static struct scripted *script_sample(struct rig *rig, int32_t pid, uint64_t ip)
{
	return script(rig, (struct raw_event){ RAW_MEASURED, EVENT_SAMPLE, .pid = pid,
					       .schema = &rig->schema, .period = 1,
					       .stack = { .mode = RAW_MODE_USER, .ip = ip } });
}

/* @options needs no feeds, run or system, and no sink if it is the rig's. */
static struct pipeline *start(struct rig *rig, struct pipeline_options options)
{
	static struct feed *items[FEED_COUNT];
	static const struct feeds feeds = { .items = items, .count = FEED_COUNT };
	struct pipeline *pipeline;

	for (unsigned i = 0; i < FEED_COUNT; i++) {
		rig->feeds[i].drained = false;
		items[i] = &rig->feeds[i].feed;
	}
	options.feeds = &feeds;
	options.resolver.run = rig->run;
	options.resolver.system = &rig->system;
	if (!options.resolver.sink)
		options.resolver.sink = &rig->sink;
	assert_ok(pipeline_start(&options, &pipeline));
	pipeline_release(pipeline, NULL);
	return pipeline;
}

static void finish(struct pipeline *pipeline)
{
	assert_ok(pipeline_finish(pipeline));
	pipeline_destroy(pipeline);
}

static void script_chain(uint64_t *seed, uint64_t *chain, struct raw_stack *stack)
{
	const size_t count = 2 + random_below(seed, CHAIN_MAX - 1);

	chain[0] = PERF_CONTEXT_USER;
	for (size_t i = 1; i < count; i++)
		chain[i] = BASE + random_below(seed, 3) * SPAN + 0x1000 + random_below(seed, 0x500);
	stack->chain.size = 8 * count;
	stack->ip = chain[1];
}

/* Processes that fork, exec and remap among many samples. */
static void script_churn(struct rig *rig, uint64_t seed, size_t count)
{
	const char *const paths[] = { rig->hot, rig->spin, "/none/a", "/none/b", "//anon" };

	for (size_t i = 0; i < count; i++) {
		const int32_t pid = 10 + (int32_t)random_below(&seed, 6);
		const int32_t other = 10 + (int32_t)random_below(&seed, 6);
		const char *path = paths[random_below(&seed, ARRAY_SIZE(paths))];
		const uint64_t dice = random_below(&seed, 200);

		if (dice == 0) {
			script_exec(rig, pid, path);
		} else if (dice == 1) {
			script(rig, (struct raw_event){ RAW_FORK, .pid = pid,
							.parent = { other, other, NULL } });
		} else if (dice == 2) {
			script(rig, (struct raw_event){ RAW_KSYMBOL, .pid = pid,
							.ksymbol = { -SPAN, 64, .name = path } });
		} else if (dice < 8) {
			script_map(rig, pid, BASE + random_below(&seed, 3) * SPAN, path);
		} else {
			struct scripted *sample = script_sample(rig, pid, 0);
			struct raw_event *raw = &sample->raw;

			script_chain(&seed, sample->chains[0], &raw->stack);
			if (dice % 4 == 0) {
				raw->stack.mode = RAW_MODE_KERNEL;
				raw->stack.ip = -SPAN + dice;
			}
			raw->peer = (struct raw_peer){ dice % 5 == 0, .pid = other, .tid = other };
			script_chain(&seed, sample->chains[1], &raw->peer.stack);
		}
	}
}

/* A writer whose chunks end only where their size says, and not at the pipeline's timer. */
struct unflushed {
	struct event_sink sink;
	struct trace_writer *writer;
};

static struct error *unflushed_add(struct event_sink *sink, const struct event *event)
{
	return trace_writer_add(container_of(sink, struct unflushed, sink)->writer, event);
}

static struct buf record_trace(struct rig *rig, unsigned workers, unsigned cpus_per_drain)
{
	static const struct event_sink_ops ops = { .add = unflushed_add, .flush = sink_flush };
	struct temp_file file = temp_file_create((struct bytes){ 0 });
	struct unflushed out = { .sink.ops = &ops };
	struct buf bytes = { 0 };

	out.writer = trace_writer_create(&(struct writer_options){ .fd = file.fd,
								   .name = "test",
								   .level = 1,
								   .segment_size = 64 * KiB,
								   .chunk_size = 8 * KiB,
								   .threaded = workers });
	assert_ok(trace_writer_begin_run(out.writer, rig->run));
	finish(start(rig, (struct pipeline_options){
				  .resolver = { .sink = &out.sink, .workers = workers },
				  .keeps_order = true,
				  .cpus_per_drain = cpus_per_drain }));

	struct run_totals totals = { 0 };

	assert_ok(trace_writer_end_run(out.writer, &totals));
	assert_in_range(totals.events, rig->time * 9 / 10, rig->time * 11 / 10);
	trace_writer_destroy(out.writer);
	assert_int_equal(file_read(AT_FDCWD, file.path, 64 * MiB, &bytes), 0);
	temp_file_close(&file);
	return bytes;
}

static void the_trace_does_not_depend_on_the_number_of_threads(UNUSED void **state)
{
	struct rig *rig = rig_create();

	script_churn(rig, 1, 10000);

	AUTO_BUF struct buf alone = record_trace(rig, 0, FEED_COUNT);

	for (unsigned workers = 1; workers < 9; workers += 3) {
		AUTO_BUF struct buf shared = record_trace(rig, workers, 1);

		assert_true(bytes_equal(buf_bytes(&alone), buf_bytes(&shared)));
	}
	rig_destroy(rig);
}

static void a_worker_sees_the_mappings_of_its_events_moment(UNUSED void **state)
{
	static const char *const paths[] = { "/none/a", "/none/b", "/none/c" };
	struct rig *rig = rig_create();
	AUTO_BUF struct buf wanted = { 0 };

	for (size_t i = 0; i < 3000; i++) {
		const char *path = paths[i / 7 % ARRAY_SIZE(paths)];

		if (i % 7 == 0)
			script_map(rig, 10, BASE, path);
		script_sample(rig, 10, BASE + i);
		buf_printf(&wanted, "%lu :10 %s+%zx\n", rig->time, path_base(path), i);
	}
	finish(start(rig, (struct pipeline_options){ .resolver.workers = 4, .cpus_per_drain = 1 }));
	assert_string_equal(buf_string(&rig->text), buf_string(&wanted));
	rig_destroy(rig);
}

static void wait_for_samples(const struct rig *rig, size_t count)
{
	for (int tries = 0; rig->samples < count && tries < 60000; tries++)
		usleep(1000);
	assert_true(rig->samples >= count);
}

static void a_slow_binary_holds_up_only_its_own_process(UNUSED void **state)
{
	struct rig *rig = rig_create();

	script_exec(rig, SLOW_PID, rig->hot);
	script_sample(rig, SLOW_PID, BASE + 1);
	script_sample(rig, 10, 2);
	script_sample(rig, SLOW_PID, 3);
	script_sample(rig, 10, 4);

	struct pipeline *pipeline = start(rig, (struct pipeline_options){ .resolver.workers = 2 });

	wait_for_samples(rig, 2);
	sem_post(&gate);
	finish(pipeline);
	assert_string_equal(buf_string(&rig->text), "4 :10 [unknown]+2\n6 :10 [unknown]+4\n"
						    "3 late hot hot+1\n5 late hot [unknown]+3\n");
	rig_destroy(rig);
}

static void processes_that_wait_for_one_binary_keep_their_order(UNUSED void **state)
{
	struct rig *rig = rig_create();

	script_exec(rig, SLOW_PID, rig->hot);
	script_exec(rig, SLOW_PID + 1, rig->hot);
	for (int i = 0; i < 4; i++)
		script_sample(rig, SLOW_PID + i % 2, BASE + i);
	script_sample(rig, 10, 4);

	struct pipeline *pipeline = start(rig, (struct pipeline_options){ .resolver.workers = 2 });

	wait_for_samples(rig, 1);
	sem_post(&gate);
	finish(pipeline);
	assert_string_equal(buf_string(&rig->text),
			    "9 :10 [unknown]+4\n5 late hot hot+0\n6 late hot hot+1\n"
			    "7 late hot hot+2\n8 late hot hot+3\n");
	rig_destroy(rig);
}

static bool never_wait(UNUSED void *context, UNUSED uint64_t elapsed)
{
	return false;
}

static void note_warning(void *context, const char *message)
{
	buf_puts(context, message);
}

static void parked_events_go_on_without_names_at_the_limit(UNUSED void **state)
{
	struct rig *rig = rig_create();
	AUTO_BUF struct buf warnings = { 0 };
	struct resolver *resolver = resolver_create(&(struct resolver_options){
		.sink = &rig->sink,
		.run = rig->run,
		.system = &rig->system,
		.workers = 2,
		.driver = { .can_wait = never_wait, .parked_limit = 256 * KiB },
		.warner = { note_warning, &warnings } });

	script_exec(rig, SLOW_PID, rig->hot);
	vec_for_each(event, &rig->feeds[0].events)
		assert_ok(resolver_add(resolver, &event->raw));
	for (size_t i = 0; i < 10000; i++)
		assert_ok(resolver_add(resolver, &script_sample(rig, SLOW_PID, BASE)->raw));
	assert_in_range(rig->samples, 1, 9999);
	assert_non_null(strstr(buf_string(&warnings), "it took too long to load"));
	sem_post(&gate);
	assert_ok(resolver_finish(resolver));
	assert_int_equal(rig->samples, 10000);
	assert_null(strstr(buf_string(&rig->text), "late"));
	resolver_destroy(resolver);
	rig_destroy(rig);
}

static void script_wakeup(struct rig *rig, int32_t waker, uint64_t time)
{
	static const uint64_t chain[] = { PERF_CONTEXT_KERNEL, -SPAN, PERF_CONTEXT_USER, BASE + 5 };
	struct scripted *event = script_sample(rig, 10, BASE + 1);

	memcpy(event->chains[1], chain, sizeof(chain));
	event->raw.peer =
		(struct raw_peer){ .present = true,
				   .pid = waker,
				   .tid = waker,
				   .time = time,
				   .stack.chain.size = sizeof(chain) / (waker < 0 ? 2 : 1) };
}

static void a_peer_is_resolved_in_its_own_address_space(UNUSED void **state)
{
	struct rig *rig = rig_create();

	script_exec(rig, 10, "/none/a");
	script_exec(rig, 11, "/none/b");
	script_wakeup(rig, 11, 0);
	script_wakeup(rig, -1, 0);
	script_exec(rig, 11, "/none/c");
	script_wakeup(rig, 11, 6);
	finish(start(rig, (struct pipeline_options){ .resolver.workers = 1, .keeps_order = true }));
	assert_string_equal(buf_string(&rig->text),
			    "5 a a+1 <- b [kernel.kallsyms]+ffffffffffffc000 b+5\n"
			    "6 a a+1 <- - [kernel.kallsyms]+ffffffffffffc000\n"
			    "9 a a+1 <- c [kernel.kallsyms]+ffffffffffffc000 !no-binary\n");
	rig_destroy(rig);
}

static void what_a_full_queue_drops_is_counted(UNUSED void **state)
{
	struct rig *rig = rig_create();

	for (size_t i = 0; i < 5000; i++)
		script_sample(rig, 10, i);
	finish(start(rig, (struct pipeline_options){
				  .resolver.workers = 2, .budget = MiB, .cpus_per_drain = 1 }));
	assert_in_range(rig->lost, 1, 4999);
	assert_int_equal(rig->samples + rig->lost, 5000);
	rig_destroy(rig);
}

static void a_failed_sink_ends_the_pipeline(UNUSED void **state)
{
	struct rig *rig = rig_create();

	script_churn(rig, 2, 5000);
	rig->fail_after = 700;

	struct pipeline *pipeline = start(rig, (struct pipeline_options){ .resolver.workers = 3 });

	assert_error(pipeline_finish(pipeline), "the sink is full");
	pipeline_destroy(pipeline);
	assert_int_equal(rig->samples, 700);
	rig_destroy(rig);
}

/* The objects are constant, so a writer that changed one would crash. */
static void two_writers_share_their_objects(UNUSED void **state)
{
	static const struct module module = { .handle.id = 9, .kind = MODULE_FILE, .path = "/m" };
	static const struct frame frames[] = { { .handle.id = 1, .module = &module, .offset = 1 },
					       { .handle.id = 2, .module = &module, .offset = 2 } };
	static const struct stack stacks[] = { { .handle.id = 1, .frame = &frames[0] },
					       { .handle.id = 2, .frame = &frames[1] } };
	static const struct task task = { .handle.id = 1, .comm = "t" };
	struct rig *rig = rig_create();
	struct temp_file files[2];
	struct trace_writer *writers[2];
	struct reader_options options = { 0 };
	struct trace_reader *reader;
	const struct event *event;

	for (size_t i = 0; i < 2; i++) {
		files[i] = temp_file_create((struct bytes){ 0 });
		writers[i] = trace_writer_create(
			&(struct writer_options){ .fd = files[i].fd, .name = "test" });
		assert_ok(trace_writer_begin_run(writers[i], rig->run));
		strings_add(&options.paths, files[i].path);
	}
	for (size_t turn = 0; turn < 4; turn++)
		assert_ok(trace_writer_add(
			writers[turn % 2],
			&(struct event){ .type = EVENT_SAMPLE,
					 .schema = &rig->schema,
					 .task = &task,
					 .stack = &stacks[turn == 1 || turn == 2] }));
	for (size_t i = 0; i < 2; i++) {
		assert_ok(trace_writer_end_run(writers[i], &(struct run_totals){ 0 }));
		trace_writer_destroy(writers[i]);
	}
	assert_ok(trace_reader_open(&options, &reader));
	do {
		assert_ok(trace_reader_next(reader, &event));
		if (event)
			assert_ok(sink_add(&rig->sink, event));
	} while (event);
	assert_string_equal(buf_string(&rig->text), "0 t m+1\n0 t m+2\n0 t m+2\n0 t m+1\n");
	trace_reader_close(reader);
	strings_deinit(&options.paths);
	temp_file_close(&files[0]);
	temp_file_close(&files[1]);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_trace_does_not_depend_on_the_number_of_threads),
		cmocka_unit_test(a_worker_sees_the_mappings_of_its_events_moment),
		cmocka_unit_test(a_slow_binary_holds_up_only_its_own_process),
		cmocka_unit_test(processes_that_wait_for_one_binary_keep_their_order),
		cmocka_unit_test(parked_events_go_on_without_names_at_the_limit),
		cmocka_unit_test(a_peer_is_resolved_in_its_own_address_space),
		cmocka_unit_test(what_a_full_queue_drops_is_counted),
		cmocka_unit_test(a_failed_sink_ends_the_pipeline),
		cmocka_unit_test(two_writers_share_their_objects),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
