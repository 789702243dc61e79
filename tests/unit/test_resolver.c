/* Raw events in, a trace out: tasks, address spaces and cgroups. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/container/writer.h"
#include "format/input/reader.h"
#include "format/resolve/resolver.h"
#include "format/resolve/space.h"
#include "record/proc/system.h"
#include "tests/unit/support.h"

#define PAGE UINT64_C(0x1000)

struct rig {
	struct temp_file file;
	struct run *run;
	struct trace_writer *writer;
	struct resolver *resolver;
	struct schema schema;
	uint64_t time;
};

static struct rig *rig_create(bool live, uint32_t look_up)
{
	struct rig *rig = mem_new(struct rig);

	rig->file = temp_file_create((struct bytes){ 0 });
	rig->run = run_create();
	rig->schema.name = "cpu-clock";
	run_add_source(rig->run,
		       (struct source){ SOURCE_SAMPLES, SOURCE_STACKS, .name = "cpu-clock" });
	rig->writer = trace_writer_create(&(struct writer_options){
		.fd = rig->file.fd, .name = "test", .segment_size = 256 * KiB });
	assert_ok(trace_writer_begin_run(rig->writer, rig->run));
	rig->resolver = resolver_create(
		&(struct resolver_options){ .sink = trace_writer_sink(rig->writer),
					    .run = rig->run,
					    .system = live ? &system_live : &system_past,
					    .look_up = look_up });
	return rig;
}

static void add(struct rig *rig, struct raw_event raw)
{
	raw.time = rig->time += NSEC_PER_MSEC;
	raw.tid = raw.tid ?: raw.pid;
	assert_ok(resolver_add(rig->resolver, &raw));
}

static struct raw_event sample(struct rig *rig, int32_t pid, uint64_t ip)
{
	return (struct raw_event){ RAW_MEASURED, EVENT_SAMPLE, .pid = pid, .schema = &rig->schema,
				   .stack = { .mode = RAW_MODE_USER, .ip = ip } };
}

static struct raw_event forked(int32_t pid, int32_t parent)
{
	return (struct raw_event){ RAW_FORK, .pid = pid,
				   .parent = { .pid = parent, .tid = parent } };
}

static struct raw_event named(int32_t pid, const char *comm, uint32_t flags)
{
	return (struct raw_event){ RAW_COMM, .flags = flags, .pid = pid, .comm = comm };
}

static struct raw_event mapped(int32_t pid, uint64_t start, const char *path, uint32_t flags)
{
	return (struct raw_event){ RAW_MMAP, .flags = flags, .pid = pid,
				   .mmap = { start, PAGE, .prot = PROT_EXEC, .path = path } };
}

/* "COMM#SERIAL [CGROUP] FRAME... [!CUT] [?]" */
static void describe(struct buf *out, const struct event *event)
{
	buf_printf(out, "%s#%lu", event->task->comm, event->task->serial);
	if (event->cgroup)
		buf_printf(out, " %s", event->cgroup->path);
	stack_for_each(node, event->stack) {
		if (node->frame->symbol)
			buf_printf(out, " %s", node->frame->symbol->name);
		else
			buf_printf(out, " %s+%lx", module_name(node->frame->module),
				   node->frame->offset);
	}
	if (event->stack && event->stack->cut)
		buf_printf(out, " !%s", stack_cut_name(event->stack->cut));
	buf_puts(out, event->flags & EVENT_UNVERIFIED ? " ?\n" : "\n");
}

/* Ends the rig, and compares its events of one @type. */
static void expect(struct rig *rig, enum event_type type, const char *wanted)
{
	struct reader_options options = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct trace_reader *reader;
	const struct event *event;

	assert_ok(resolver_finish(rig->resolver));
	resolver_destroy(rig->resolver);
	assert_ok(trace_writer_end_run(rig->writer, &(struct run_totals){ 0 }));
	strings_add(&options.paths, rig->file.path);
	assert_ok(trace_reader_open(&options, &reader));
	do {
		assert_ok(trace_reader_next(reader, &event));
		if (event && event->type == type)
			describe(&text, event);
	} while (event);
	assert_string_equal(buf_string(&text), wanted);
	trace_reader_close(reader);
	strings_deinit(&options.paths);
	trace_writer_destroy(rig->writer);
	run_destroy(rig->run);
	temp_file_close(&rig->file);
	free(rig);
}

static void add_sample(struct rig *rig, int32_t pid, uint64_t ip)
{
	add(rig, sample(rig, pid, ip));
}

static void fork_copies_exec_replaces_and_pids_are_reused(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);

	add(rig, named(10, "sh", EVENT_EXEC));
	add(rig, mapped(10, PAGE, "/none/sh", 0));
	add(rig, forked(11, 10));
	add(rig, mapped(10, PAGE, "/none/plugin", 0));
	add_sample(rig, 11, PAGE + 1);
	add(rig, named(11, "ls", EVENT_EXEC));
	add_sample(rig, 11, PAGE + 2);
	add(rig, (struct raw_event){ RAW_EXIT, .pid = 11 });
	add_sample(rig, 11, 3);
	add(rig, forked(11, 10));
	add_sample(rig, 11, PAGE + 4);
	add_sample(rig, 12, 5);
	add_sample(rig, 0, 6);
	expect(rig, EVENT_SAMPLE,
	       "sh#2 sh+1\nls#2 [unknown]+1002\nls#2 [unknown]+3\nsh#3 plugin+4\n"
	       ":12#4 [unknown]+5\nswapper#5 [unknown]+6\n");
}

static void synthesized_records_only_fill_gaps(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);
	struct raw_event scanned = forked(10, 1);

	scanned.flags = EVENT_SYNTHESIZED;
	add(rig, named(10, "true name", 0));
	add(rig, mapped(10, PAGE, "/none/known", 0));
	add(rig, scanned);
	add(rig, named(10, "stale", EVENT_SYNTHESIZED));
	add(rig, mapped(10, PAGE + PAGE / 2, "/none/scanned", EVENT_SYNTHESIZED));
	add_sample(rig, 10, 2 * PAGE - 1);
	add_sample(rig, 10, 2 * PAGE);
	expect(rig, EVENT_SAMPLE, "true name#1 known+fff\ntrue name#1 scanned+800\n");
}

static void task_records_carry_the_last_known_cgroup(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);
	struct raw_event inside = sample(rig, 10, 1), unknown = sample(rig, 12, 1);

	inside.cgroup = 7;
	unknown.cgroup = 8;
	add(rig, (struct raw_event){ RAW_CGROUP, .cgroup = 7, .cgroup_path = "/web" });
	add(rig, inside);
	add(rig, forked(11, 10));
	add(rig, unknown);
	add(rig, (struct raw_event){ RAW_EXIT, .pid = 11 });
	add(rig, (struct raw_event){ RAW_EXIT, .pid = 12 });
	expect(rig, EVENT_EXIT, ":11#2 /web\n:12#3\n");
}

static void lost_task_records_leave_names_unverified_until_an_exec(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);

	add(rig, mapped(10, PAGE, "/none/a", 0));
	add_sample(rig, 10, PAGE);
	add(rig, (struct raw_event){ RAW_LOST, .lost.count = 1 });
	add(rig, forked(11, 10));
	add_sample(rig, 10, PAGE);
	add_sample(rig, 11, PAGE);
	add(rig, named(10, "b", EVENT_EXEC));
	add(rig, mapped(10, PAGE, "/none/b", 0));
	add_sample(rig, 10, PAGE);
	expect(rig, EVENT_SAMPLE, ":10#1 a+0\n:10#1 a+0 ?\n:11#2 a+0 ?\nb#1 b+0\n");
}

static void an_exec_during_a_loss_is_unverified_too(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);

	add(rig, (struct raw_event){ RAW_LOST, .lost = { .count = 1, .until = NSEC_PER_SEC } });
	add(rig, named(10, "a", EVENT_EXEC));
	add(rig, mapped(10, PAGE, "/none/a", 0));
	add_sample(rig, 10, PAGE);
	expect(rig, EVENT_SAMPLE, "a#1 a+0 ?\n");
}

static void a_task_that_maps_its_program_after_an_exit_lives_on(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);

	add(rig, named(10, "sudo", EVENT_EXEC));
	add(rig, (struct raw_event){ RAW_EXIT, .pid = 10 });
	add(rig, mapped(10, PAGE, "/none/sudo", 0));
	rig->time += 10 * NSEC_PER_SEC;
	add(rig, named(11, "other", 0));
	add_sample(rig, 10, PAGE);
	expect(rig, EVENT_SAMPLE, "sudo#1 sudo+0\n");
}

static void a_chain_that_leaves_all_code_is_cut_there(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);
	const uint64_t chain[] = { PERF_CONTEXT_USER, PAGE + 1, PAGE + 2, 0xbad, PAGE + 3 };

	add(rig, named(10, "a", EVENT_EXEC));
	add(rig, mapped(10, PAGE, "/none/a", 0));
	for (int32_t pid = 10; pid <= 11; pid++) {
		struct raw_event raw = sample(rig, pid, PAGE + 1);

		raw.stack.chain = bytes_of(chain, sizeof(chain));
		add(rig, raw);
		raw.stack.chain.size = 24;
		raw.stack.chain_limit = 2;
		add(rig, raw);
	}
	expect(rig, EVENT_SAMPLE,
	       "a#1 a+1 a+2 !bad-frame\na#1 a+1 a+2 !depth\n"
	       ":11#2 [unknown]+1001 [unknown]+1002 [unknown]+bad [unknown]+1003\n"
	       ":11#2 [unknown]+1001 [unknown]+1002 !depth\n");
}

static void the_leaf_is_the_precise_ip(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);
	const uint64_t chain[] = { PERF_CONTEXT_KERNEL, -0x2000ULL, -0x3000ULL,
				   PERF_CONTEXT_USER,	PAGE + 2,   PAGE + 3 };
	struct raw_event raw = sample(rig, 10, PAGE + 1);

	add(rig, mapped(10, PAGE, "/none/a", 0));
	raw.stack.chain = bytes_of(chain + 3, 24);
	add(rig, raw);
	raw.stack.chain = bytes_of(chain, sizeof(chain));
	add(rig, raw);
	raw.stack.mode = RAW_MODE_KERNEL;
	raw.stack.ip = -0x1000ULL;
	add(rig, raw);
	expect(rig, EVENT_SAMPLE,
	       ":10#1 a+1 a+3\n:10#1 a+1 a+3\n"
	       ":10#1 [kernel.kallsyms]+fffffffffffff000 [kernel.kallsyms]+ffffffffffffd000 a+2 a+3\n");
}

static void a_child_may_have_mapped_for_its_parent(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);

	add(rig, named(10, "a", EVENT_EXEC));
	add(rig, mapped(10, PAGE, "/none/a", 0));
	add(rig, mapped(10, 2 * PAGE, "/none/old", 0));
	add(rig, forked(11, 10));
	add(rig, mapped(11, PAGE, "/none/a", 0));
	add(rig, mapped(11, 2 * PAGE, "/none/rival", 0));
	add(rig, mapped(11, 3 * PAGE, "/none/new", 0));
	add(rig, named(11, "b", EVENT_EXEC));
	add(rig, mapped(11, PAGE, "/none/b", 0));
	for (int page = 1; page <= 3; page++)
		add_sample(rig, 10, page * PAGE);
	expect(rig, EVENT_SAMPLE, "a#1 a+0\na#1 old+0 ?\na#1 new+0\n");
}

static void proc_is_read_only_when_asked_for(void **state UNUSED)
{
	const uint64_t here = (uintptr_t)describe;
	AUTO_FREE char *bare = mem_printf(":%d#1 [unknown]+%lx\n", getpid(), here);
	struct rig *rig = rig_create(true, 0);

	add_sample(rig, getpid(), here);
	expect(rig, EVENT_SAMPLE, bare);
	rig = rig_create(true, RUN_SYNTH_TASK | RUN_SYNTH_MMAP);
	add_sample(rig, getpid(), here);
	expect(rig, EVENT_SAMPLE, "test_resolver#1 describe\n");
}

static size_t descriptor_count(void)
{
	AUTO(strings_deinit) struct strings names = { 0 };

	folder_list(AT_FDCWD, "/proc/self/fd", &names);
	return names.count;
}

static size_t heap_size(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void churn_leaves_memory_and_descriptors_flat(void **state UNUSED)
{
	struct rig *rig = rig_create(false, 0);
	size_t memory = 0, descriptors = descriptor_count();

	for (int32_t pid = 2; pid < 60000; pid++) {
		AUTO_FREE char *path = mem_printf("/none/%d", pid);

		add(rig, forked(pid, 1));
		add(rig, named(pid, "a", EVENT_EXEC));
		add(rig, mapped(pid, PAGE, pid % 20 ? KT_BUILD "/workloads/hot" : path, 0));
		add_sample(rig, pid, PAGE);
		add(rig, (struct raw_event){ RAW_EXIT, .pid = pid });
		memory = pid == 15000 ? heap_size() : memory;
	}
	assert_ok(resolver_finish(rig->resolver));
	assert_in_range(heap_size(), 0, memory + MiB);
	assert_int_equal(descriptor_count(), descriptors);
	expect(rig, EVENT_TRACEPOINT, "");
}

static void a_space_agrees_with_a_page_table(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 5; round < 300; round++) {
		struct space *space = space_create();
		uint64_t offsets[64] = { 0 };

		for (uint64_t i = 1; i < 20; i++) {
			uint64_t start = random_below(&seed, 48),
				 end = start + random_below(&seed, 16);
			const bool fill = random_below(&seed, 3) == 0;

			(fill ? space_fill : space_map)(
				space, (struct mapping){ start, end, i * 100, NULL, false });
			for (uint64_t at = start; at < end; at++)
				if (!fill || !offsets[at])
					offsets[at] = i * 100 + at - start;
			for (uint64_t at = 0; at < ARRAY_SIZE(offsets); at++) {
				const struct mapping *found = space_find(space, at);

				assert_int_equal(found ? found->offset + at - found->start : 0,
						 offsets[at]);
			}
		}
		space_release(space);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fork_copies_exec_replaces_and_pids_are_reused),
		cmocka_unit_test(synthesized_records_only_fill_gaps),
		cmocka_unit_test(task_records_carry_the_last_known_cgroup),
		cmocka_unit_test(lost_task_records_leave_names_unverified_until_an_exec),
		cmocka_unit_test(an_exec_during_a_loss_is_unverified_too),
		cmocka_unit_test(a_task_that_maps_its_program_after_an_exit_lives_on),
		cmocka_unit_test(a_chain_that_leaves_all_code_is_cut_there),
		cmocka_unit_test(the_leaf_is_the_precise_ip),
		cmocka_unit_test(a_child_may_have_mapped_for_its_parent),
		cmocka_unit_test(proc_is_read_only_when_asked_for),
		cmocka_unit_test(churn_leaves_memory_and_descriptors_flat),
		cmocka_unit_test(a_space_agrees_with_a_page_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
