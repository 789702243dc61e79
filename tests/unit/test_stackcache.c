/* The stack cache and the repeater change no event: a resolver without them is the oracle. */
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "format/resolve/resolver.h"
#include "tests/unit/support.h"

#define PAGE UINT64_C(0x1000)
#define KERNEL_PAGE UINT64_C(0xffffffffc0000000)
#define EVENT_COUNT 40000
#define PROCESS_COUNT 3
#define PAGE_COUNT 3
#define CGROUP_COUNT 3

/* Writes a line for each event. */
struct transcript {
	struct event_sink sink;
	struct buf text;
};

static struct error *transcribe(struct event_sink *sink, const struct event *event)
{
	struct buf *text = &container_of(sink, struct transcript, sink)->text;

	buf_printf(text, "%d %x %lu %lu %d", event->type, event->flags, event->time, event->period,
		   event->cpu);
	if (event->type == EVENT_NOTE)
		buf_put(text, event->note.data, event->note.size);
	if (event->schema)
		buf_puts(text, event->schema->name);
	if (event->task)
		buf_printf(text, " %s/%d/%d/%lu", event->task->comm, event->task->pid,
			   event->task->tid, event->task->serial);
	if (event->cgroup)
		buf_printf(text, " in %lu", event->cgroup->inode);
	stack_for_each(node, event->stack)
		buf_printf(text, " %s:%s+%lx!%d", node->frame->module->path,
			   frame_symbol_name(node->frame), node->frame->offset, node->cut);
	buf_puts(text, "\n");
	return NULL;
}

/* There are few addresses, so that chains come again, before and after each change. */
static struct raw_stack random_stack(uint64_t *seed, uint64_t chain[static 5])
{
	const bool in_kernel = !random_below(seed, 4);
	size_t count = 0;

	if (in_kernel) {
		chain[count++] = PERF_CONTEXT_KERNEL;
		chain[count++] = KERNEL_PAGE + 1;
	}
	chain[count++] = PERF_CONTEXT_USER;
	for (size_t left = 1 + random_below(seed, 2); left--;)
		chain[count++] = PAGE * (1 + random_below(seed, PAGE_COUNT)) + 1;
	return (struct raw_stack){ .mode = in_kernel ? RAW_MODE_KERNEL : RAW_MODE_USER,
				   .ip = chain[1],
				   .chain = bytes_of(chain, 8 * count),
				   .chain_limit = random_below(seed, 8) ? 0 : 2,
				   .deferred = !random_below(seed, 16) };
}

/* Makes @raw a record that changes what some addresses mean. */
static void random_change(uint64_t *seed, struct raw_event *raw)
{
	static const char *const paths[] = { "/none/a", "/none/b", "//anon" };
	static const char *const programs[] = { "bpf_prog_a", "bpf_prog_b" };

	switch (random_below(seed, 10)) {
	case 0:
		raw->type = RAW_COMM;
		raw->flags = EVENT_EXEC;
		raw->comm = "new";
		break;
	case 1:
		raw->type = RAW_FORK;
		raw->parent.pid = raw->parent.tid = raw->pid % PROCESS_COUNT + 1;
		break;
	case 2:
		raw->type = RAW_EXIT;
		break;
	case 3:
		raw->type = RAW_KSYMBOL;
		raw->ksymbol.start = KERNEL_PAGE;
		raw->ksymbol.size = PAGE;
		raw->ksymbol.bpf = true;
		raw->ksymbol.name = programs[random_below(seed, ARRAY_SIZE(programs))];
		break;
	default:
		raw->type = RAW_MMAP;
		raw->mmap.start = PAGE * (1 + random_below(seed, PAGE_COUNT));
		raw->mmap.size = PAGE;
		raw->mmap.prot = PROT_EXEC;
		raw->mmap.path = paths[random_below(seed, ARRAY_SIZE(paths))];
	}
}

/* Now and then a sample changes its thread too: by a new cgroup, or by another process's tid. */
static void random_sample(uint64_t *seed, struct raw_event *raw, uint64_t chain[static 5])
{
	static const struct schema schemas[] = { { .name = "cpu-clock" }, { .name = "faults" } };

	raw->type = RAW_MEASURED;
	raw->event_type = EVENT_SAMPLE;
	raw->schema = &schemas[!random_below(seed, 16)];
	raw->stack = random_stack(seed, chain);
	raw->cpu = (int32_t)random_below(seed, 4);
	raw->period = random_below(seed, 1000);
	raw->flags = random_below(seed, 100) ? 0 : EVENT_LATE;
	raw->cgroup = random_below(seed, 100) ? 0 : 1 + random_below(seed, CGROUP_COUNT);
	raw->tid += random_below(seed, 2) ? 0 : PROCESS_COUNT;
	if (!random_below(seed, 200))
		raw->tid = 2 * PROCESS_COUNT;
}

static struct buf resolve_story(uint64_t seed, size_t cache_limit, unsigned workers)
{
	static const struct event_sink_ops ops = { .add = transcribe };
	struct transcript transcript = { .sink.ops = &ops };
	struct run *run = run_create();

	run_add_source(run, (struct source){ .kind = SOURCE_SAMPLES,
					     .flags = SOURCE_STACKS,
					     .name = "cpu-clock" });

	struct resolver *resolver =
		resolver_create(&(struct resolver_options){ .sink = &transcript.sink,
							    .run = run,
							    .system = &system_past,
							    .symfs = "/none",
							    .workers = workers,
							    .stack_cache_limit = cache_limit,
							    .queue_limit = cache_limit });

	for (uint64_t id = 1; id <= CGROUP_COUNT; id++) {
		const struct raw_event raw = { .type = RAW_CGROUP,
					       .cgroup = id,
					       .cgroup_path = "/a" };

		assert_ok(resolver_add(resolver, &raw));
	}
	for (uint64_t time = 1; time <= EVENT_COUNT; time++) {
		const int32_t pid = 1 + (int32_t)random_below(&seed, PROCESS_COUNT);
		struct raw_event raw = { .pid = pid, .tid = pid, .time = time };
		uint64_t chain[5];

		if (random_below(&seed, 200)) {
			random_sample(&seed, &raw, chain);
		} else {
			random_change(&seed, &raw);
			/* With no job under way, a space is changed in place and not copied. */
			if (time < EVENT_COUNT / 2 && random_below(&seed, 2))
				assert_ok(resolver_finish(resolver));
		}
		assert_ok(resolver_add(resolver, &raw));
	}
	assert_ok(resolver_finish(resolver));
	resolver_destroy(resolver);
	run_destroy(run);
	return transcript.text;
}

static void cached_stacks_are_those_of_a_walk(void **state UNUSED)
{
	const size_t limits[] = { 2 * KiB, 16 * MiB };
	AUTO_BUF struct buf walked = resolve_story(1, 0, 0);

	require(strstr(buf_string(&walked), "bpf_prog_b"));
	require(strstr(buf_string(&walked), "no names for /none/a"));
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		for (unsigned workers = 0; workers <= 2; workers += 2) {
			AUTO_BUF struct buf cached = resolve_story(1, limits[i], workers);

			assert_true(bytes_equal(buf_bytes(&cached), buf_bytes(&walked)));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cached_stacks_are_those_of_a_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
