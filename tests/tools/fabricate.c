/*
 * fabricate < SCRIPT > TRACE: writes a trace whose every number a test has chosen.
 *
 * A line is a verb and KEY=VALUE words; %XX in a value is a byte. A frame is unescaped once more.
 *
 *   run       host kernel cpu label note flags status salvaged, and events=NAME/KIND,... where
 *             KIND is clock, flat (a clock without stacks), hits, sdt, syscalls,
 *             offcpu or sched. With pair (its number), also pairing (the id), side (0 for the
 *             baseline) and together=1.
 *             A part of a recording takes part (its number), after (how long after the start of
 *             the recording it starts) and continued=1. source_flags is added to every source's.
 *   pause     at for
 *   counter   name value unit (1 nanoseconds, 2 bytes) enabled running
 *   hit       event (an index) n period comm pid tid cpu cgroup cut, and stack=FRAME;... from the
 *             root, where FRAME is [MODULE!]NAME[+OFFSET]; the name ? is no symbol, and the
 *             module k is the kernel. A syscall also takes name, ret, bytes, unfinished, and fd
 *             with its path. A sched source is found without an index.
 *   lost      event n cause before
 *   multiplexed  event enabled running, once in a run
 *   throttle  event
 *   note      text
 *   running   for
 *   wait      cause blocked runnable object address syscall ended_by stack unfinished synthesized,
 *             and waker (a tid) with waker_pid, waker_comm and waker_stack
 *   fork      ppid ptid
 *   exec      argv=WORD,...; with synthesized=1 or rename=1, a COMM that is no exec
 *   exit      ppid, and status as wait() gives it
 *
 * The last five take comm, pid, tid, serial, cpu and cgroup too. Times have units, as in 1.5ms.
 * Any event takes flags and at (from the start of the run, which is at 1 s), and a hit takes for.
 * Those five, and a hit with for, start by default where the thread's last such event ended. Events
 * with a time are sorted by their end, so a script may go thread by thread. Other events are 1 ms
 * apart.
 */
#include <stdio.h>
#include <unistd.h>

#include "format/base/intern.h"
#include "format/base/parse.h"
#include "format/cli/message.h"
#include "format/container/writer.h"
#include "format/payload/syscall/call.h"
#include "format/payload/wait.h"

struct maker {
	struct trace_writer *writer;
	struct run *run;
	struct run_totals totals;
	struct strings words;
	struct arena arena;	 /* for one run */
	VEC(struct event) timed; /* written when the run ends */
	struct map clocks;	 /* by tid: where its last event ended */
};

static const char *text(const struct maker *maker, const char *key, const char *fallback)
{
	vec_for_each(word, &maker->words)
		if (starts_with(*word, key) && (*word)[strlen(key)] == '=')
			return *word + strlen(key) + 1;
	return fallback;
}

static int64_t number(const struct maker *maker, const char *key, int64_t fallback)
{
	const char *value = text(maker, key, NULL);

	return value ? strtoll(value, NULL, 0) : fallback;
}

static uint64_t duration(const struct maker *maker, const char *key)
{
	uint64_t time = 0;

	if (!parse_duration(text(maker, key, "0"), 1, &time)) {
		message_error(error_new("%s is not a duration", key));
		exit(1);
	}
	return time;
}

static void unescape(char *word)
{
	char *out = word;

	for (; *word; word++) {
		if (word[0] == '%' && word[1] && word[2]) {
			*out++ = (char)strtol((char[]){ word[1], word[2], 0 }, NULL, 16);
			word += 2;
		} else {
			*out++ = *word;
		}
	}
	*out = 0;
}

/* By their end. Until they are written, @segment is the place in the script. */
static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	int order = COMPARE(a->time + a->duration, b->time + b->duration);

	return order ? order : COMPARE(a->segment, b->segment);
}

static struct error *end_run(struct maker *maker)
{
	if (!maker->run)
		return NULL;
	vec_sort(&maker->timed, compare_events);
	vec_for_each(event, &maker->timed) {
		event->segment = 0;
		maker->totals.end_time = MAX(maker->totals.end_time, event_interval(event).last);
		TRY(trace_writer_add(maker->writer, event));
	}
	TRY(trace_writer_end_run(maker->writer, &maker->totals));
	vec_deinit(&maker->timed);
	map_deinit(&maker->clocks);
	arena_deinit(&maker->arena);
	run_destroy(take(maker->run));
	return NULL;
}

static void add_source(struct run *run, char *spec)
{
	const char *name = strsep(&spec, "/"), *kind = spec ?: "clock";
	struct source source = { SOURCE_SAMPLES, SOURCE_NANOSECONDS, 4000, .name = name };

	if (!strcmp(kind, "clock"))
		source.flags |= SOURCE_STACKS;
	else if (!strcmp(kind, "hits"))
		source = (struct source){ SOURCE_TRACEPOINT, .name = name };
	else if (!strcmp(kind, "sdt"))
		source = (struct source){ SOURCE_SDT, .name = name };
	else if (!strcmp(kind, "syscalls"))
		source = (struct source){ SOURCE_SYSCALLS, .name = name };
	else if (!strcmp(kind, "offcpu"))
		source.flags |= SOURCE_STACKS | SOURCE_OFF_CPU;
	else if (!strcmp(kind, "sched"))
		source = (struct source){ SOURCE_SCHED, SOURCE_STACKS | SOURCE_NANOSECONDS,
					  .name = name };
	run_add_source(run, source);
}

static struct error *begin_run(struct maker *maker)
{
	AUTO(strings_deinit) struct strings events = { 0 };

	TRY(end_run(maker));

	struct run *run = maker->run = run_create();

	run->flags = number(maker, "flags", 0);
	run->start_time = NSEC_PER_SEC;
	run->wall_time = 1700000000 * NSEC_PER_SEC;
	run->host = arena_strdup(&run->arena, text(maker, "host", "alpha"));
	run->kernel = arena_strdup(&run->arena, text(maker, "kernel", "6.1"));
	run->cpu_model = arena_strdup(&run->arena, text(maker, "cpu", "Model A"));
	strings_split(&run->command, "kt-record ./app", ' ');
	if (text(maker, "label", NULL))
		strings_add(&run->labels, text(maker, "label", ""));
	if (text(maker, "note", NULL))
		strings_add(&run->notes, text(maker, "note", ""));
	if (text(maker, "pair", NULL))
		run->pairing = (struct pairing){ .id = number(maker, "pairing", 1),
						 .number = number(maker, "pair", 0),
						 .side = number(maker, "side", PAIR_BASELINE),
						 .mode = number(maker, "together", PAIR_TURNS) };
	strings_split(&events, text(maker, "events", "cpu-clock"), ',');
	vec_for_each(event, &events)
		add_source(run, *event);
	vec_for_each(source, &run->sources)
		source->flags |= number(maker, "source_flags", 0);
	if (number(maker, "part", 0))
		run->part = (struct run_part){ .recording = run->id + 1,
					       .number = number(maker, "part", 0),
					       .recording_start =
						       run->start_time - duration(maker, "after") };
	maker->totals = (struct run_totals){ .end_time = run->start_time,
					     .exit_status = number(maker, "status", 0),
					     .continued = number(maker, "continued", 0),
					     .salvaged = number(maker, "salvaged", 0) };
	return trace_writer_begin_run(maker->writer, run);
}

static const struct frame *make_frame(struct arena *arena, char *spec)
{
	struct module *module = arena_new(arena, struct module);
	struct symbol *symbol = arena_new(arena, struct symbol);
	struct frame *frame = arena_new(arena, struct frame);

	unescape(spec);

	const char *path = strchr(spec, '!') ? strsep(&spec, "!") : "/bin/app";
	const char *name = strsep(&spec, "+");
	bool known = strcmp(name, "?");
	uint64_t start = known ? hash_bytes(bytes_of_string(name)) >> 40 << 12 : 0;

	*module = (struct module){ .kind = MODULE_FILE,
				   .path = path,
				   .build_id = bytes_of_string(path) };
	if (!strcmp(path, "k"))
		*module = (struct module){ .kind = MODULE_KERNEL, .path = "[kernel.kallsyms]" };
	*symbol = (struct symbol){ .module = module, .start = start, .size = 4096, .name = name };
	*frame = (struct frame){ .module = module,
				 .symbol = known ? symbol : NULL,
				 .offset = start + (spec ? strtoull(spec, NULL, 0) : 0) };
	return frame;
}

static const struct stack *make_stack(struct maker *maker, const char *key)
{
	char *frames = arena_strdup(&maker->arena, text(maker, key, ""));
	const struct stack *caller = NULL;

	while (frames && *frames) {
		struct stack *stack = arena_new(&maker->arena, struct stack);

		*stack = (struct stack){ .cut = number(maker, "cut", 0),
					 .frame = make_frame(&maker->arena, strsep(&frames, ";")),
					 .caller = caller };
		caller = stack;
	}
	return caller;
}

static const struct task *make_task(struct maker *maker, int32_t pid, int32_t tid, uint64_t serial,
				    const char *comm)
{
	struct task *task = arena_new(&maker->arena, struct task);

	*task = (struct task){ .pid = pid, .tid = tid, serial, arena_strdup(&maker->arena, comm) };
	return task;
}

/* An event with what every verb about a task takes. */
static struct event make_event(struct maker *maker, enum event_type type)
{
	int32_t pid = number(maker, "pid", 100), tid = number(maker, "tid", pid);
	struct cgroup *cgroup = arena_new(&maker->arena, struct cgroup);

	cgroup->inode = 1;
	cgroup->path = arena_strdup(&maker->arena, text(maker, "cgroup", ""));
	return (struct event){
		.type = type,
		.flags = number(maker, "flags", 0) |
			 (number(maker, "unfinished", 0) ? EVENT_UNFINISHED : 0) |
			 (number(maker, "synthesized", 0) ? EVENT_SYNTHESIZED : 0),
		.cpu = number(maker, "cpu", -1),
		.task = make_task(maker, pid, tid, number(maker, "serial", tid),
				  text(maker, "comm", "app")),
		.cgroup = *cgroup->path ? cgroup : NULL,
		.stack = make_stack(maker, "stack"),
	};
}

static struct error *add_timed(struct maker *maker, struct event *event)
{
	uint32_t tid = event->task ? event->task->tid : 0;
	bool placed = text(maker, "at", NULL);
	uint64_t start = maker->run->start_time;

	for (int64_t count = event->task ? number(maker, "n", 1) : 1; count--; placed = false) {
		event->time = placed ? start + duration(maker, "at") :
				       MAX(start, map_get(&maker->clocks, tid));
		event->segment = maker->timed.count;
		vec_push(&maker->timed, *event);
		map_put(&maker->clocks, tid, event->time + event->duration);
	}
	return NULL;
}

static struct error *add_events(struct maker *maker, struct event *event, int64_t count)
{
	if (text(maker, "at", NULL) || text(maker, "for", NULL))
		return add_timed(maker, event);
	while (count--) {
		event->time = maker->totals.end_time += NSEC_PER_MSEC;
		TRY(trace_writer_add(maker->writer, event));
	}
	return trace_writer_flush(maker->writer);
}

static void describe_call(struct maker *maker, struct schema *schema, struct event *event)
{
	AUTO_BUF struct buf detail = { 0 }, data = { 0 };
	struct shape result = { SHAPE_NUMBER, .size = 8 };
	struct shape descriptor = { SHAPE_NUMBER, .size = 4, .style = STYLE_DESCRIPTOR };
	struct signature signature = { .abi = "x86_64", .result = &result };
	struct piece path = { .bytes = bytes_of_string(text(maker, "path", "")) };

	signature.flags = number(maker, "bytes", 0) ? SIGNATURE_COUNTS_BYTES : 0;
	if (path.bytes.size || text(maker, "fd", NULL)) {
		signature.parameters[signature.count++] = (struct parameter){ "fd", &descriptor };
		call_encode(&(struct call){ .count = 1, .args = { number(maker, "fd", 3) } },
			    &data);
	}
	if (path.bytes.size)
		piece_encode(&path, &data);
	signature_encode(&signature, &detail);
	schema->detail = arena_bytes(&maker->arena, buf_bytes(&detail));
	event->data = arena_bytes(&maker->arena, buf_bytes(&data));
}

static struct error *add_hits(struct maker *maker, struct schema *schema, enum source_kind kind)
{
	struct event event = make_event(maker, (enum event_type)kind);

	event.schema = schema;
	event.period = number(maker, "period", kind == SOURCE_SAMPLES ? 250000 : 1);
	event.ret = number(maker, "ret", 0);
	event.duration = duration(maker, "for");
	if (event.duration)
		event.parts = PART_DURATION;
	if (kind == SOURCE_SYSCALLS)
		describe_call(maker, schema, &event);
	return add_events(maker, &event, number(maker, "n", 1));
}

static struct wait make_wait(const struct maker *maker)
{
	struct wait wait = { .blocked = duration(maker, "blocked"),
			     .runnable = duration(maker, "runnable"),
			     .object = bytes_of_string(text(maker, "object", "")),
			     .address = number(maker, "address", 0),
			     .syscall = bytes_of_string(text(maker, "syscall", "")) };
	const char *ender = text(maker, "ended_by", text(maker, "waker", NULL) ? "task" : "");

	for (enum wait_cause cause = 0; cause < WAIT_CAUSES; cause++)
		if (!strcmp(text(maker, "cause", ""), wait_cause_name(cause)))
			wait.cause = cause;
	for (enum wait_ender each = 0; each < ENDERS; each++)
		if (!strcmp(ender, wait_ender_name(each)))
			wait.ended_by = each;
	return wait;
}

static struct error *add_wait(struct maker *maker)
{
	AUTO_BUF struct buf detail = { 0 }, data = { 0 };
	struct schema *schema = arena_new(&maker->arena, struct schema);
	struct event event = make_event(maker, EVENT_WAIT);
	struct wait wait = make_wait(maker);
	int32_t waker = number(maker, "waker", -1);

	vec_for_each(source, &maker->run->sources)
		if (source->kind == SOURCE_SCHED)
			schema->source = source - maker->run->sources.items;
	field_list_encode(&wait_fields, &detail);
	wait_encode(&wait, &data);
	schema->name = "wait";
	schema->detail = arena_bytes(&maker->arena, buf_bytes(&detail));
	event.schema = schema;
	event.data = arena_bytes(&maker->arena, buf_bytes(&data));
	event.period = event.duration = wait.blocked + wait.runnable;
	event.peer.stack = make_stack(maker, "waker_stack");
	if (waker >= 0)
		event.peer.task = make_task(maker, number(maker, "waker_pid", event.task->pid),
					    waker, waker, text(maker, "waker_comm", "app"));
	event.parts = PART_DURATION | (event.peer.task || event.peer.stack ? PART_PEER : 0);
	return add_timed(maker, &event);
}

static struct error *add_running(struct maker *maker)
{
	struct event event = make_event(maker, EVENT_RUNNING);

	event.parts = PART_DURATION;
	event.duration = duration(maker, "for");
	return add_timed(maker, &event);
}

static struct error *add_fork_or_exit(struct maker *maker, enum event_type type)
{
	struct event event = make_event(maker, type);

	event.parent.pid =
		number(maker, "ppid", event.task->pid == event.task->tid ? 1 : event.task->pid);
	event.parent.tid = number(maker, "ptid", event.parent.pid);
	event.parts = text(maker, "status", NULL) ? PART_RESULT : 0;
	event.ret = number(maker, "status", 0);
	return add_timed(maker, &event);
}

static struct error *add_exec(struct maker *maker)
{
	struct event event = make_event(maker, EVENT_COMM);
	char *argv = arena_strdup(&maker->arena, text(maker, "argv", ""));

	if (!event.flags && !number(maker, "rename", 0))
		event.flags = EVENT_EXEC;
	event.data = bytes_of(argv, *argv ? strlen(argv) + 1 : 0);
	while (strsep(&argv, ","))
		;
	return add_timed(maker, &event);
}

static struct error *add_counter(struct maker *maker)
{
	struct arena *arena = &maker->run->arena;
	size_t count = maker->totals.counter_count;
	struct run_counter *list = arena_alloc(arena, (count + 1) * sizeof(*list));

	for (size_t i = 0; i < count; i++)
		list[i] = maker->totals.counters[i];
	list[count] = (struct run_counter){ .name = arena_strdup(arena, text(maker, "name", "")),
					    .unit = number(maker, "unit", COUNTER_IN_EVENTS),
					    .value = number(maker, "value", 0),
					    .enabled = number(maker, "enabled", 0),
					    .running = number(maker, "running", 0) };
	maker->totals.counters = list;
	maker->totals.counter_count++;
	return NULL;
}

static struct error *obey(struct maker *maker, const char *verb)
{
	if (!strcmp(verb, "run"))
		return begin_run(maker);

	size_t index = number(maker, "event", 0);

	if (!maker->run || index >= maker->run->sources.count)
		return error_new("'%s' needs a run that has the event", verb);

	const struct source *source = &maker->run->sources.items[index];
	struct schema *schema = arena_new(&maker->arena, struct schema);
	struct event event = { .type = EVENT_THROTTLE, .cpu = -1, .schema = schema };

	schema->source = index;
	schema->name = arena_strdup(&maker->arena, text(maker, "name", source->name));
	if (!strcmp(verb, "counter"))
		return add_counter(maker);
	if (!strcmp(verb, "wait"))
		return add_wait(maker);
	if (!strcmp(verb, "running"))
		return add_running(maker);
	if (!strcmp(verb, "fork"))
		return add_fork_or_exit(maker, EVENT_FORK);
	if (!strcmp(verb, "exit"))
		return add_fork_or_exit(maker, EVENT_EXIT);
	if (!strcmp(verb, "exec"))
		return add_exec(maker);
	if (!strcmp(verb, "hit"))
		return add_hits(maker, schema, source->kind);
	if (!strcmp(verb, "multiplexed")) {
		struct multiplexing *times = arena_new(&maker->run->arena, struct multiplexing);

		*times = (struct multiplexing){ index, number(maker, "enabled", 2000),
						number(maker, "running", 1000) };
		maker->totals.multiplexed = times;
		maker->totals.multiplexed_count = 1;
		return NULL;
	}
	if (!strcmp(verb, "pause")) {
		event = (struct event){ .type = EVENT_PAUSE,
					.cpu = -1,
					.parts = PART_DURATION,
					.duration = duration(maker, "for") };
	} else if (!strcmp(verb, "lost")) {
		event.type = EVENT_LOST;
		event.lost.cause = number(maker, "cause", LOSS_RING);
		event.lost.count = number(maker, "n", 1);
		event.lost.before = number(maker, "before", 0);
	} else if (!strcmp(verb, "note")) {
		event = (struct event){ .type = EVENT_NOTE, .cpu = -1 };
		event.note = arena_bytes(&maker->arena, bytes_of_string(text(maker, "text", "")));
	} else if (strcmp(verb, "throttle")) {
		return error_new("unknown verb '%s'", verb);
	}
	return add_events(maker, &event, 1);
}

int main(void)
{
	/* Small segments, so that even a short script gives the readers' threads work. */
	struct writer_options options = {
		.fd = STDOUT_FILENO, .name = "stdout", .level = 1, .segment_size = 4 * KiB
	};
	struct maker maker = { .writer = trace_writer_create(&options) };
	AUTO_FREE char *line = NULL;
	struct error *error = NULL;

	for (size_t size = 0; !error && getline(&line, &size, stdin) > 0;) {
		line[strcspn(line, "\n")] = 0;
		strings_split(&maker.words, line, ' ');
		vec_for_each(word, &maker.words)
			unescape(*word);
		error = obey(&maker, maker.words.items[0]);
		strings_deinit(&maker.words);
	}
	error = error ?: end_run(&maker);
	trace_writer_destroy(maker.writer);
	if (!error)
		return 0;
	message_error(error);
	return 1;
}
