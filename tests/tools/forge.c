/*
 * forge <DESCRIPTION >TRACE: makes a trace whose every value a test knows. Each line is a word and
 * its fields, between tabs. In a field, \xNN is a byte.
 *
 *	samples NAME			adds a source with stacks to the next run
 *	tracepoint NAME FORMAT-FILE	... or a tracepoint
 *	run HOST [ARGUMENT...]		starts that run
 *	task PID TID COMM		whose events follow
 *	sample SOURCE PERIOD [FRAME...]	outermost first: NAME, k:NAME in the kernel, ? for no
 *					name, and ! before them all for a stack that was cut
 *	hit SOURCE HEX			a tracepoint's record
 *	fork PID TID			the task's parent
 *	lost COUNT
 *	note TEXT
 *	flush				ends a chunk
 *
 * Events are a millisecond apart, from 100.001 s.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/cli/message.h"
#include "format/container/writer.h"

#define START (100 * NSEC_PER_SEC)

struct forge {
	struct trace_writer *writer;
	struct run *run; /* the next one */
	bool running;
	uint64_t time;
	VEC(struct schema) schemas, next_schemas;
	struct task task;
	struct module user, kernel;
	struct intern symbols;
	struct arena arena, scratch;
};

static uint8_t hex_byte(const char *digits)
{
	return strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16);
}

static const char *next_field(char **rest)
{
	char *field = strsep(rest, "\t"), *to = field;

	if (!field)
		return "";
	for (const char *from = field; *from; to++) {
		bool escape = starts_with(from, "\\x") && from[2] && from[3];

		*to = escape ? hex_byte(from + 2) : *from;
		from += escape ? 4 : 1;
	}
	*to = 0;
	return field;
}

static uint64_t next_number(char **rest)
{
	return strtoull(next_field(rest), NULL, 10);
}

static struct error *add_source(struct forge *forge, enum source_kind kind, char *rest)
{
	struct source source = { .kind = kind, .name = next_field(&rest) };
	AUTO_BUF struct buf format = { 0 };
	int errnum = rest ? file_read(AT_FDCWD, rest, SCHEMA_DETAIL_MAX_SIZE, &format) : 0;

	if (errnum)
		return error_errno(errnum, "%s", rest);
	source.flags = kind == SOURCE_SAMPLES ? SOURCE_STACKS : 0;
	source.flags |= ends_with(source.name, "-clock") ? SOURCE_NANOSECONDS : 0;
	vec_push(&forge->next_schemas,
		 (struct schema){
			 .source = run_add_source(forge->run, source),
			 .name = arena_strdup(&forge->arena, source.name),
			 .detail = arena_bytes(&forge->arena, buf_bytes(&format)),
		 });
	return NULL;
}

static struct error *end_run(struct forge *forge)
{
	struct run_totals totals = { .end_time = forge->time };

	return forge->running ? trace_writer_end_run(forge->writer, &totals) : NULL;
}

static struct error *begin_run(struct forge *forge, char *rest)
{
	TRY(end_run(forge));

	struct run *run = forge->run;

	run->host = next_field(&rest);
	run->start_time = forge->time = START;
	run->wall_time = 1700000000 * NSEC_PER_SEC;
	strings_add(&run->labels, "build=42");
	while (rest)
		strings_add(&run->command, next_field(&rest));
	TRY(trace_writer_begin_run(forge->writer, run));
	run_destroy(run);
	forge->run = run_create();
	forge->running = true;
	vec_deinit(&forge->schemas);
	forge->schemas = forge->next_schemas;
	memset(&forge->next_schemas, 0, sizeof(forge->next_schemas));
	return NULL;
}

/* The Nth name to appear starts at 0x100 * N, and its frames are 0x10 into it. */
static const struct frame *make_frame(struct forge *forge, const char *name)
{
	struct frame *frame = arena_new(&forge->scratch, struct frame);
	struct symbol *symbol = arena_new(&forge->scratch, struct symbol);
	bool in_kernel = starts_with(name, "k:");

	symbol->module = frame->module = in_kernel ? &forge->kernel : &forge->user;
	symbol->name = name + (in_kernel ? 2 : 0);
	symbol->size = 0x100;
	symbol->start = symbol->size * intern_string(&forge->symbols, name);
	symbol->start += in_kernel ? 0xffffffff81000000 : 0;
	frame->offset = symbol->start + 0x10;
	frame->symbol = strcmp(name, "?") ? symbol : NULL;
	return frame;
}

static const struct stack *make_stack(struct forge *forge, char *rest)
{
	const struct stack *stack = NULL;
	bool cut = rest && starts_with(rest, "!\t");

	if (cut)
		next_field(&rest);
	while (rest) {
		struct stack *callee = arena_new(&forge->scratch, struct stack);

		callee->cut = cut ? CUT_COPY_ENDED : CUT_NONE;
		callee->frame = make_frame(forge, next_field(&rest));
		callee->caller = stack;
		stack = callee;
	}
	return stack;
}

static struct error *add_event(struct forge *forge, const char *word, char *rest)
{
	struct event event = { .time = forge->time += NSEC_PER_MSEC, .task = &forge->task };
	AUTO_BUF struct buf data = { 0 };

	if (!strcmp(word, "sample") || !strcmp(word, "hit")) {
		uint64_t source = next_number(&rest);

		if (source >= forge->schemas.count)
			return error_new("no such source");
		event.schema = &forge->schemas.items[source];
	}
	if (!strcmp(word, "sample")) {
		event.type = EVENT_SAMPLE;
		event.period = next_number(&rest);
		event.stack = make_stack(forge, rest);
	} else if (!strcmp(word, "hit")) {
		for (const char *hex = next_field(&rest); hex[0] && hex[1]; hex += 2)
			buf_putc(&data, hex_byte(hex));
		event.type = EVENT_TRACEPOINT;
		event.period = 1;
		event.data = buf_bytes(&data);
	} else if (!strcmp(word, "fork")) {
		event.type = EVENT_FORK;
		event.parent.pid = next_number(&rest);
		event.parent.tid = next_number(&rest);
	} else if (!strcmp(word, "lost")) {
		event.type = EVENT_LOST;
		event.lost.count = next_number(&rest);
	} else if (!strcmp(word, "note")) {
		event.type = EVENT_NOTE;
		event.note = bytes_of_string(next_field(&rest));
	} else {
		return error_new("unknown word '%s'", word);
	}
	return trace_writer_add(forge->writer, &event);
}

static struct error *obey(struct forge *forge, char *rest)
{
	const char *word = next_field(&rest);

	arena_deinit(&forge->scratch);
	if (!strcmp(word, "samples"))
		return add_source(forge, SOURCE_SAMPLES, rest);
	if (!strcmp(word, "tracepoint"))
		return add_source(forge, SOURCE_TRACEPOINT, rest);
	if (!strcmp(word, "run"))
		return begin_run(forge, rest);
	if (!forge->running)
		return error_new("'%s' needs a run", word);
	if (!strcmp(word, "flush"))
		return trace_writer_flush(forge->writer);
	if (strcmp(word, "task"))
		return add_event(forge, word, rest);
	forge->task = (struct task){ .pid = next_number(&rest) };
	forge->task.serial = forge->task.tid = next_number(&rest);
	forge->task.comm = arena_strdup(&forge->arena, next_field(&rest));
	return NULL;
}

static void forge_deinit(struct forge *forge)
{
	trace_writer_destroy(forge->writer);
	run_destroy(forge->run);
	vec_deinit(&forge->schemas);
	vec_deinit(&forge->next_schemas);
	intern_deinit(&forge->symbols);
	arena_deinit(&forge->arena);
	arena_deinit(&forge->scratch);
}

int main(void)
{
	AUTO(forge_deinit)
	struct forge forge = {
		.task = { .comm = "" },
		.user = { .kind = MODULE_FILE, .path = "/opt/app" },
		.kernel = { .kind = MODULE_KERNEL, .path = "[kernel.kallsyms]" },
	};
	struct error *error = NULL;
	AUTO_FREE char *line = NULL;
	size_t room;

	forge.user.build_id = bytes_of_string("\x01\x23\x45\x67\x89\xab\xcd\xef");
	forge.run = run_create();
	forge.writer = trace_writer_create(
		&(struct writer_options){ .fd = STDOUT_FILENO, .name = "the trace", .level = 1 });
	while (!error && getline(&line, &room, stdin) > 0) {
		line[strcspn(line, "\n")] = 0;
		error = obey(&forge, line);
	}
	error = error ?: end_run(&forge);
	if (!error)
		return 0;
	message_error(error);
	return 1;
}
