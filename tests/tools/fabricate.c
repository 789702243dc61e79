/*
 * fabricate < SCRIPT > TRACE: writes a trace whose every number a test has chosen.
 *
 * A line is a verb and KEY=VALUE words; %XX in a value is a byte. A frame is unescaped once more.
 *
 *   run       host kernel cpu label note flags status salvaged, and events=NAME/KIND,... where
 *             KIND is clock, flat (a clock without stacks), hits, sdt or syscalls
 *   hit       event (an index) n period comm pid tid cpu cgroup cut, and stack=FRAME;... from the
 *             root, where FRAME is [MODULE!]NAME[+OFFSET]; the name ? is no symbol, and the
 *             module k is the kernel. A syscall also takes name, ret, bytes and unfinished.
 *   lost      event n cause
 *   multiplexed  event enabled running, once in a run
 *   throttle  event
 *   note      text
 */
#include <stdio.h>
#include <unistd.h>

#include "format/base/intern.h"
#include "format/base/parse.h"
#include "format/cli/message.h"
#include "format/container/writer.h"
#include "format/payload/syscall/signature.h"

struct maker {
	struct trace_writer *writer;
	struct run *run;
	struct run_totals totals;
	struct strings words;
	struct arena arena; /* for one line */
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

static struct error *end_run(struct maker *maker)
{
	if (!maker->run)
		return NULL;
	TRY(trace_writer_end_run(maker->writer, &maker->totals));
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
	strings_split(&events, text(maker, "events", "cpu-clock"), ',');
	vec_for_each(event, &events)
		add_source(run, *event);
	maker->totals = (struct run_totals){ .end_time = run->start_time,
					     .exit_status = number(maker, "status", 0),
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

static const struct stack *make_stack(struct maker *maker)
{
	char *frames = arena_strdup(&maker->arena, text(maker, "stack", ""));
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

static struct error *add_events(struct maker *maker, struct event *event, int64_t count)
{
	while (count--) {
		event->time = maker->totals.end_time += NSEC_PER_MSEC;
		TRY(trace_writer_add(maker->writer, event));
	}
	return trace_writer_flush(maker->writer);
}

static struct error *add_hits(struct maker *maker, struct schema *schema, enum source_kind kind)
{
	AUTO_BUF struct buf detail = { 0 };
	int32_t pid = number(maker, "pid", 100), tid = number(maker, "tid", pid);
	struct task task = { .pid = pid, .tid = tid, .serial = tid, text(maker, "comm", "app") };
	struct cgroup cgroup = { .inode = 1, .path = text(maker, "cgroup", NULL) };
	struct event event = {
		.type = (enum event_type)kind,
		.flags = number(maker, "unfinished", 0) ? EVENT_UNFINISHED : 0,
		.cpu = number(maker, "cpu", -1),
		.schema = schema,
		.task = &task,
		.cgroup = cgroup.path ? &cgroup : NULL,
		.stack = make_stack(maker),
		.period = number(maker, "period", kind == SOURCE_SAMPLES ? 250000 : 1),
		.ret = number(maker, "ret", 0),
	};

	if (kind == SOURCE_SYSCALLS) {
		struct shape result = { SHAPE_NUMBER, .size = 8 };
		struct signature signature = { .abi = "x86_64", .result = &result };

		signature.flags = number(maker, "bytes", 0) ? SIGNATURE_COUNTS_BYTES : 0;
		signature_encode(&signature, &detail);
		schema->detail = buf_bytes(&detail);
	}
	return add_events(maker, &event, number(maker, "n", 1));
}

static struct error *obey(struct maker *maker, const char *verb)
{
	if (!strcmp(verb, "run"))
		return begin_run(maker);

	size_t index = number(maker, "event", 0);

	if (!maker->run || index >= maker->run->sources.count)
		return error_new("'%s' needs a run that has the event", verb);

	const struct source *source = &maker->run->sources.items[index];
	struct schema schema = { .source = index, .name = text(maker, "name", source->name) };
	struct event event = { .type = EVENT_THROTTLE, .cpu = -1, .schema = &schema };

	if (!strcmp(verb, "hit"))
		return add_hits(maker, &schema, source->kind);
	if (!strcmp(verb, "multiplexed")) {
		struct multiplexing *times = arena_new(&maker->run->arena, struct multiplexing);

		*times = (struct multiplexing){ index, number(maker, "enabled", 2000),
						number(maker, "running", 1000) };
		maker->totals.multiplexed = times;
		maker->totals.multiplexed_count = 1;
		return NULL;
	}
	if (!strcmp(verb, "lost")) {
		event.type = EVENT_LOST;
		event.lost.cause = number(maker, "cause", LOSS_RING);
		event.lost.count = number(maker, "n", 1);
	} else if (!strcmp(verb, "note")) {
		event = (struct event){ .type = EVENT_NOTE, .cpu = -1 };
		event.note = bytes_of_string(text(maker, "text", ""));
	} else if (strcmp(verb, "throttle")) {
		return error_new("unknown verb '%s'", verb);
	}
	return add_events(maker, &event, 1);
}

int main(void)
{
	/* Small segments, so that even a short script gives the readers' threads work. */
	struct writer_options options = { STDOUT_FILENO, "stdout", 1, .segment_size = 4 * KiB };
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
		arena_deinit(&maker.arena);
	}
	error = error ?: end_run(&maker);
	trace_writer_destroy(maker.writer);
	if (!error)
		return 0;
	message_error(error);
	return 1;
}
