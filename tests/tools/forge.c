/*
 * forge <SCRIPT >TRACE: writes a trace whose every number a test has chosen.
 *
 * A line is a verb and KEY=VALUE words; %XX in a value is a byte. A frame is unescaped once more.
 *
 *   source    name kind, and a tracepoint's format (a file), for the next run. The kinds are clock,
 *             flat (a clock without stacks), samples, hits, sdt, syscalls, offcpu and sched.
 *   run       host kernel cpu label note flags status salvaged start command, an arg for each
 *             further word of that, and events=NAME/KIND,... for more sources. source_flags is
 *             added to every source's. With pair (its number), also pairing (the id), side (0 for
 *             the baseline) and together=1. A part of a recording takes part (its number), after
 *             (how long after the start of the recording it starts) and continued=1.
 *             Each line of events ends a chunk, and segments are tiny, unless buffered=1.
 *   flush     ends a chunk
 *   task      any keys, as defaults for the events that follow
 *   pause     at for
 *   counter   name value unit (1 nanoseconds, 2 bytes) enabled running
 *   hit       event (an index) n period comm pid tid cpu cgroup cut, and stack=FRAME;... from the
 *             root, where FRAME is [MODULE!]NAME[^QUALIFIER][+OFFSET]; the name ? is no symbol,
 *             and the module k is the kernel. A syscall also takes name, ret, bytes, unfinished,
 *             and fd with its path, and a tracepoint takes data, in hex.
 *   lost      event n cause before
 *   multiplexed  event enabled running, once in a run
 *   throttle  event
 *   note      text
 *   running   for
 *   wait      cause blocked runnable object address syscall ended_by stack unfinished synthesized,
 *             and waker (a tid) with waker_pid, waker_comm and waker_stack. It finds its source.
 *   fork      ppid ptid
 *   exec      argv=WORD,...; with synthesized=1 or rename=1, a COMM that is no exec
 *   exit      ppid, and status as wait() gives it
 *
 * The last five take comm, pid, tid, serial, cpu and cgroup too. Times have units, as in 1.5ms.
 * Any event takes flags and at (from the start of the run, which is at 1 s), and a hit takes for.
 * Those five, and a hit with for, start by default where the thread's last such event ended, unless
 * untimed=1. Events with a time are sorted by their end, so a script may go thread by thread. Other
 * events are 1 ms apart.
 *
 * A line with tabs is a short form, whose values go by position and in which \xNN is a byte.
 * forge/line.c says what each stands for.
 *
 *   samples NAME
 *   tracepoint NAME FORMAT-FILE
 *   run HOST [ARGUMENT...]           starts at 100 s
 *   task PID TID COMM
 *   sample SOURCE PERIOD [FRAME...]  outermost first: NAME, k:NAME in the kernel, ? for no name,
 *                                    and ! before them all for a stack that was cut
 *   hit SOURCE HEX
 *   fork PID TID                     the task's parent
 *   lost COUNT
 *   note TEXT
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/cli/message.h"
#include "format/container/writer.h"
#include "format/payload/syscall/call.h"
#include "format/payload/wait.h"
#include "tests/tools/forge/stack.h"

struct forge {
	struct line line;
	struct trace_writer *writer;
	struct run *run, *next_run;
	VEC(struct bytes) formats, next_formats; /* of each source */
	struct run_totals totals;
	bool buffered;
	struct intern symbols;	 /* of the short form's frames */
	struct arena arena;	 /* for the events that are not written yet */
	VEC(struct event) timed; /* written when the run ends */
	struct map clocks;	 /* by tid: where its last event ended */
};

/* By their end. Until they are written, @segment is the place in the script. */
static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	int order = COMPARE(a->time + a->duration, b->time + b->duration);

	return order ? order : COMPARE(a->segment, b->segment);
}

static struct error *end_run(struct forge *forge)
{
	if (!forge->run)
		return NULL;
	vec_sort(&forge->timed, compare_events);
	vec_for_each(event, &forge->timed) {
		event->segment = 0;
		forge->totals.end_time = MAX(forge->totals.end_time, event_interval(event).last);
		TRY(trace_writer_add(forge->writer, event));
	}
	TRY(trace_writer_end_run(forge->writer, &forge->totals));
	vec_deinit(&forge->timed);
	map_deinit(&forge->clocks);
	run_destroy(take(forge->run));
	return NULL;
}

static struct error *add_source(struct forge *forge, const char *name, const char *kind,
				const char *format_path)
{
	struct source source = { SOURCE_SAMPLES, SOURCE_NANOSECONDS, 4000, .name = name };
	AUTO_BUF struct buf format = { 0 };
	int errnum =
		format_path ? file_read(AT_FDCWD, format_path, SCHEMA_DETAIL_MAX_SIZE, &format) : 0;

	if (errnum)
		return error_errno(errnum, "%s", format_path);
	if (!strcmp(kind, "clock"))
		source.flags |= SOURCE_STACKS;
	else if (!strcmp(kind, "samples"))
		source = (struct source){
			SOURCE_SAMPLES,
			SOURCE_STACKS | (ends_with(name, "-clock") ? SOURCE_NANOSECONDS : 0),
			.name = name
		};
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
	vec_push(&forge->next_formats, arena_bytes(&forge->next_run->arena, buf_bytes(&format)));
	run_add_source(forge->next_run, source);
	return NULL;
}

/* Makes the next run, with the sources that this line adds to it, the current one. */
static struct error *advance_run(struct forge *forge)
{
	AUTO(strings_deinit) struct strings events = { 0 };
	const char *list =
		line_text(&forge->line, "events", forge->next_formats.count ? "" : "cpu-clock");

	TRY(end_run(forge));
	if (*list)
		strings_split(&events, list, ',');
	vec_for_each(event, &events) {
		char *kind = *event;
		const char *name = strsep(&kind, "/");

		TRY(add_source(forge, name, kind ? kind : "clock", NULL));
	}
	forge->run = forge->next_run;
	forge->next_run = run_create();
	vec_deinit(&forge->formats);
	forge->formats = forge->next_formats;
	memset(&forge->next_formats, 0, sizeof(forge->next_formats));
	return NULL;
}

static struct error *begin_run(struct forge *forge)
{
	TRY(advance_run(forge));

	struct run *run = forge->run;
	const char *command = line_text(&forge->line, "command", "kt-record ./app");

	run->flags = line_number(&forge->line, "flags", 0);
	run->start_time = line_text(&forge->line, "start", NULL) ?
				  line_duration(&forge->line, "start") :
				  NSEC_PER_SEC;
	run->wall_time = 1700000000 * NSEC_PER_SEC;
	run->host = arena_strdup(&run->arena, line_text(&forge->line, "host", "alpha"));
	run->kernel = arena_strdup(&run->arena, line_text(&forge->line, "kernel", "6.1"));
	run->cpu_model = arena_strdup(&run->arena, line_text(&forge->line, "cpu", "Model A"));
	if (*command)
		strings_split(&run->command, command, ' ');
	vec_for_each(word, &forge->line.words)
		if (word_value(*word, "arg"))
			strings_add(&run->command, word_value(*word, "arg"));
	if (line_text(&forge->line, "label", NULL))
		strings_add(&run->labels, line_text(&forge->line, "label", ""));
	if (line_text(&forge->line, "note", NULL))
		strings_add(&run->notes, line_text(&forge->line, "note", ""));
	if (line_text(&forge->line, "pair", NULL))
		run->pairing =
			(struct pairing){ .id = line_number(&forge->line, "pairing", 1),
					  .number = line_number(&forge->line, "pair", 0),
					  .side = line_number(&forge->line, "side", PAIR_BASELINE),
					  .mode = line_number(&forge->line, "together",
							      PAIR_TURNS) };
	vec_for_each(source, &run->sources)
		source->flags |= line_number(&forge->line, "source_flags", 0);
	if (line_number(&forge->line, "part", 0))
		run->part = (struct run_part){
			.recording = run->id + 1,
			.number = line_number(&forge->line, "part", 0),
			.recording_start = run->start_time - line_duration(&forge->line, "after")
		};
	forge->totals = (struct run_totals){ .end_time = run->start_time,
					     .exit_status = line_number(&forge->line, "status", 0),
					     .continued = line_number(&forge->line, "continued", 0),
					     .salvaged = line_number(&forge->line, "salvaged", 0) };
	forge->buffered = line_number(&forge->line, "buffered", 0);
	/* With tiny segments, even a short script gives the readers' threads work. */
	if (!forge->writer)
		forge->writer = trace_writer_create(
			&(struct writer_options){ .fd = STDOUT_FILENO,
						  .name = "stdout",
						  .level = 1,
						  .segment_size = forge->buffered ? 0 : 4 * KiB });
	return trace_writer_begin_run(forge->writer, run);
}

static const struct task *make_task(struct forge *forge, int32_t pid, int32_t tid, uint64_t serial,
				    const char *comm)
{
	struct task *task = arena_new(&forge->arena, struct task);

	*task = (struct task){ .pid = pid, .tid = tid, serial, arena_strdup(&forge->arena, comm) };
	return task;
}

/* An event with what every verb about a task takes. */
static struct event make_event(struct forge *forge, enum event_type type)
{
	int32_t pid = line_number(&forge->line, "pid", 100),
		tid = line_number(&forge->line, "tid", pid);
	struct cgroup *cgroup = arena_new(&forge->arena, struct cgroup);

	cgroup->inode = 1;
	cgroup->path = arena_strdup(&forge->arena, line_text(&forge->line, "cgroup", ""));
	return (struct event){
		.type = type,
		.flags = line_number(&forge->line, "flags", 0) |
			 (line_number(&forge->line, "unfinished", 0) ? EVENT_UNFINISHED : 0) |
			 (line_number(&forge->line, "synthesized", 0) ? EVENT_SYNTHESIZED : 0),
		.cpu = line_number(&forge->line, "cpu", -1),
		.task = make_task(forge, pid, tid, line_number(&forge->line, "serial", tid),
				  line_text(&forge->line, "comm", "app")),
		.cgroup = *cgroup->path ? cgroup : NULL,
		.stack = parse_stack(&forge->line, "stack", &forge->arena, &forge->symbols),
	};
}

/* A loss, a note or the like, which has a task only if the script gives it one. */
static struct event make_notice(struct forge *forge, enum event_type type)
{
	if (line_text(&forge->line, "pid", NULL))
		return make_event(forge, type);
	return (struct event){ .type = type, .cpu = -1 };
}

/* Writes @count of the event now, each a millisecond after the last. */
static struct error *add_untimed(struct forge *forge, struct event *event, int64_t count)
{
	while (count--) {
		event->time = forge->totals.end_time += NSEC_PER_MSEC;
		TRY(trace_writer_add(forge->writer, event));
	}
	return forge->buffered ? NULL : trace_writer_flush(forge->writer);
}

static struct error *add_timed(struct forge *forge, struct event *event)
{
	if (line_number(&forge->line, "untimed", 0))
		return add_untimed(forge, event, 1);

	uint32_t tid = event->task ? event->task->tid : 0;
	bool placed = line_text(&forge->line, "at", NULL);
	uint64_t start = forge->run->start_time;

	for (int64_t count = event->task ? line_number(&forge->line, "n", 1) : 1; count--;
	     placed = false) {
		event->time = placed ? start + line_duration(&forge->line, "at") :
				       MAX(start, map_get(&forge->clocks, tid));
		event->segment = forge->timed.count;
		vec_push(&forge->timed, *event);
		map_put(&forge->clocks, tid, event->time + event->duration);
	}
	return NULL;
}

static struct error *add_events(struct forge *forge, struct event *event, int64_t count)
{
	if (line_text(&forge->line, "at", NULL) || line_text(&forge->line, "for", NULL))
		return add_timed(forge, event);
	return add_untimed(forge, event, count);
}

static void describe_call(struct forge *forge, struct schema *schema, struct event *event)
{
	AUTO_BUF struct buf detail = { 0 }, data = { 0 };
	struct shape result = { SHAPE_NUMBER, .size = 8 };
	struct shape descriptor = { SHAPE_NUMBER, .size = 4, .style = STYLE_DESCRIPTOR };
	struct signature signature = { .abi = "x86_64", .result = &result };
	struct piece path = { .bytes = bytes_of_string(line_text(&forge->line, "path", "")) };

	signature.flags = line_number(&forge->line, "bytes", 0) ? SIGNATURE_COUNTS_BYTES : 0;
	if (path.bytes.size || line_text(&forge->line, "fd", NULL)) {
		signature.parameters[signature.count++] = (struct parameter){ "fd", &descriptor };
		call_encode(&(struct call){ .count = 1,
					    .args = { line_number(&forge->line, "fd", 3) } },
			    &data);
	}
	if (path.bytes.size)
		piece_encode(&path, &data);
	signature_encode(&signature, &detail);
	schema->detail = arena_bytes(&forge->arena, buf_bytes(&detail));
	event->data = arena_bytes(&forge->arena, buf_bytes(&data));
}

static struct error *add_hits(struct forge *forge, struct schema *schema, enum source_kind kind)
{
	struct event event = make_event(forge, (enum event_type)kind);

	event.schema = schema;
	event.period = line_number(&forge->line, "period", kind == SOURCE_SAMPLES ? 250000 : 1);
	event.ret = line_number(&forge->line, "ret", 0);
	event.duration = line_duration(&forge->line, "for");
	if (event.duration)
		event.parts = PART_DURATION;
	if (kind == SOURCE_SYSCALLS)
		describe_call(forge, schema, &event);
	if (line_text(&forge->line, "data", NULL)) {
		char *hex = arena_strdup(&forge->arena, line_text(&forge->line, "data", ""));

		event.data = bytes_of(hex, unescape(hex, ""));
	}
	return add_events(forge, &event, line_number(&forge->line, "n", 1));
}

static struct wait make_wait(const struct forge *forge)
{
	struct wait wait = { .blocked = line_duration(&forge->line, "blocked"),
			     .runnable = line_duration(&forge->line, "runnable"),
			     .object = bytes_of_string(line_text(&forge->line, "object", "")),
			     .address = line_number(&forge->line, "address", 0),
			     .syscall = bytes_of_string(line_text(&forge->line, "syscall", "")) };
	const char *ender = line_text(&forge->line, "ended_by",
				      line_text(&forge->line, "waker", NULL) ? "task" : "");

	for (enum wait_cause cause = 0; cause < WAIT_CAUSES; cause++)
		if (!strcmp(line_text(&forge->line, "cause", ""), wait_cause_name(cause)))
			wait.cause = cause;
	for (enum wait_ender each = 0; each < ENDERS; each++)
		if (!strcmp(ender, wait_ender_name(each)))
			wait.ended_by = each;
	return wait;
}

static struct error *add_wait(struct forge *forge)
{
	AUTO_BUF struct buf detail = { 0 }, data = { 0 };
	struct schema *schema = arena_new(&forge->arena, struct schema);
	struct event event = make_event(forge, EVENT_WAIT);
	struct wait wait = make_wait(forge);
	int32_t waker = line_number(&forge->line, "waker", -1);

	vec_for_each(source, &forge->run->sources)
		if (source->kind == SOURCE_SCHED)
			schema->source = source - forge->run->sources.items;
	field_list_encode(&wait_fields, &detail);
	wait_encode(&wait, &data);
	schema->name = "wait";
	schema->detail = arena_bytes(&forge->arena, buf_bytes(&detail));
	event.schema = schema;
	event.data = arena_bytes(&forge->arena, buf_bytes(&data));
	event.period = event.duration = wait.blocked + wait.runnable;
	event.peer.stack = parse_stack(&forge->line, "waker_stack", &forge->arena, &forge->symbols);
	if (waker >= 0)
		event.peer.task =
			make_task(forge, line_number(&forge->line, "waker_pid", event.task->pid),
				  waker, waker, line_text(&forge->line, "waker_comm", "app"));
	event.parts = PART_DURATION | (event.peer.task || event.peer.stack ? PART_PEER : 0);
	return add_timed(forge, &event);
}

static struct error *add_running(struct forge *forge)
{
	struct event event = make_event(forge, EVENT_RUNNING);

	event.parts = PART_DURATION;
	event.duration = line_duration(&forge->line, "for");
	return add_timed(forge, &event);
}

static struct error *add_fork_or_exit(struct forge *forge, enum event_type type)
{
	struct event event = make_event(forge, type);

	event.parent.pid = line_number(&forge->line, "ppid",
				       event.task->pid == event.task->tid ? 1 : event.task->pid);
	event.parent.tid = line_number(&forge->line, "ptid", event.parent.pid);
	event.parts = line_text(&forge->line, "status", NULL) ? PART_RESULT : 0;
	event.ret = line_number(&forge->line, "status", 0);
	return add_timed(forge, &event);
}

static struct error *add_exec(struct forge *forge)
{
	struct event event = make_event(forge, EVENT_COMM);
	char *argv = arena_strdup(&forge->arena, line_text(&forge->line, "argv", ""));

	if (!event.flags && !line_number(&forge->line, "rename", 0))
		event.flags = EVENT_EXEC;
	event.data = bytes_of(argv, *argv ? strlen(argv) + 1 : 0);
	while (strsep(&argv, ","))
		;
	return add_timed(forge, &event);
}

static struct error *add_counter(struct forge *forge)
{
	struct arena *arena = &forge->run->arena;
	size_t count = forge->totals.counter_count;
	struct run_counter *list = arena_alloc(arena, (count + 1) * sizeof(*list));

	for (size_t i = 0; i < count; i++)
		list[i] = forge->totals.counters[i];
	list[count] =
		(struct run_counter){ .name = arena_strdup(arena,
							   line_text(&forge->line, "name", "")),
				      .unit = line_number(&forge->line, "unit", COUNTER_IN_EVENTS),
				      .value = line_number(&forge->line, "value", 0),
				      .enabled = line_number(&forge->line, "enabled", 0),
				      .running = line_number(&forge->line, "running", 0) };
	forge->totals.counters = list;
	forge->totals.counter_count++;
	return NULL;
}

/* The verbs that are about one source, which "event" gives. A loss may have none: -1. */
static struct error *obey_for_source(struct forge *forge, const char *verb)
{
	int64_t index = line_number(&forge->line, "event", 0);
	struct event event = make_notice(forge, EVENT_THROTTLE);
	bool lost = !strcmp(verb, "lost");

	if (!lost || index >= 0) {
		if ((size_t)index >= forge->run->sources.count)
			return error_new("'%s' needs a run that has the event", verb);

		const struct source *source = &forge->run->sources.items[index];
		struct schema *schema = arena_new(&forge->arena, struct schema);

		schema->source = index;
		schema->name =
			arena_strdup(&forge->arena, line_text(&forge->line, "name", source->name));
		schema->detail = forge->formats.items[index];
		if (!strcmp(verb, "hit"))
			return add_hits(forge, schema, source->kind);
		event.schema = schema;
	}
	if (!strcmp(verb, "multiplexed")) {
		struct multiplexing *times = arena_new(&forge->run->arena, struct multiplexing);

		*times = (struct multiplexing){ index, line_number(&forge->line, "enabled", 2000),
						line_number(&forge->line, "running", 1000) };
		forge->totals.multiplexed = times;
		forge->totals.multiplexed_count = 1;
		return NULL;
	}
	if (lost) {
		event.type = EVENT_LOST;
		event.lost.cause = line_number(&forge->line, "cause", LOSS_RING);
		event.lost.count = line_number(&forge->line, "n", 1);
		event.lost.before = line_number(&forge->line, "before", 0);
	} else if (strcmp(verb, "throttle")) {
		return error_new("unknown verb '%s'", verb);
	}
	return add_events(forge, &event, 1);
}

static struct error *obey(struct forge *forge, const char *verb)
{
	if (!strcmp(verb, "source"))
		return add_source(forge, line_text(&forge->line, "name", ""),
				  line_text(&forge->line, "kind", "clock"),
				  line_text(&forge->line, "format", NULL));
	if (!strcmp(verb, "run"))
		return begin_run(forge);
	if (!forge->run)
		return error_new("'%s' needs a run", verb);
	if (!strcmp(verb, "flush"))
		return trace_writer_flush(forge->writer);
	if (!strcmp(verb, "task")) {
		line_keep_as_defaults(&forge->line);
		return NULL;
	}
	if (!strcmp(verb, "counter"))
		return add_counter(forge);
	if (!strcmp(verb, "wait"))
		return add_wait(forge);
	if (!strcmp(verb, "running"))
		return add_running(forge);
	if (!strcmp(verb, "fork"))
		return add_fork_or_exit(forge, EVENT_FORK);
	if (!strcmp(verb, "exit"))
		return add_fork_or_exit(forge, EVENT_EXIT);
	if (!strcmp(verb, "exec"))
		return add_exec(forge);
	if (!strcmp(verb, "pause"))
		return add_events(forge,
				  &(struct event){ .type = EVENT_PAUSE,
						   .cpu = -1,
						   .parts = PART_DURATION,
						   .duration = line_duration(&forge->line, "for") },
				  1);
	if (!strcmp(verb, "note")) {
		struct event event = make_notice(forge, EVENT_NOTE);

		event.note = arena_bytes(&forge->arena,
					 bytes_of_string(line_text(&forge->line, "text", "")));
		return add_events(forge, &event, 1);
	}
	return obey_for_source(forge, verb);
}

static void forge_deinit(struct forge *forge)
{
	line_deinit(&forge->line);
	trace_writer_destroy(forge->writer);
	run_destroy(forge->run);
	run_destroy(forge->next_run);
	vec_deinit(&forge->formats);
	vec_deinit(&forge->next_formats);
	intern_deinit(&forge->symbols);
	arena_deinit(&forge->arena);
	vec_deinit(&forge->timed);
	map_deinit(&forge->clocks);
}

static struct error *obey_script(void)
{
	AUTO(forge_deinit) struct forge forge = { .next_run = run_create() };
	AUTO_FREE char *line = NULL;

	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		TRY(line_parse(&forge.line, line));
		TRY(obey(&forge, forge.line.words.items[0]));
		if (!forge.timed.count)
			arena_deinit(&forge.arena);
	}
	return end_run(&forge);
}

int main(void)
{
	struct error *error = obey_script();

	if (!error)
		return 0;
	message_error(error);
	return 1;
}
