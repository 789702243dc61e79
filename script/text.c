/* --format text: the layout of perf script, which many other tools parse. */
#include <ctype.h>
#include <inttypes.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/reading.h"
#include "format/payload/signal.h"
#include "script/selection.h"
#include "script/sink.h"
#include "script/snippets.h"

#define COMM_WIDTH 16
#define ADDRESS_WIDTH 16
#define EVENT_MAX_WIDTH 64

/* How the events of one source are printed. */
struct columns {
	uint32_t fields;
	struct snippets *frames; /* formatted with these fields */
	bool stacks;		 /* a line for each frame, then an empty line */
	bool own_layout;	 /* the payload may print the whole line */
};

struct text {
	const struct script_options *options;
	struct payloads *payloads;
	struct buf *out;

	/* Of the current run. */
	VEC(struct columns) columns; /* by source */
	struct columns records;	     /* for events that are not measured */
	size_t event_width;

	uint64_t segment;
	struct snippets leads, names; /* by context: what comes before the time, and the event */
	/* Fields can differ between samples and other events, with stacks or without. */
	struct snippets frames[4];
};

static void put_plain(struct buf *out, const char *text)
{
	text_plain(out, bytes_of_string(text));
}

/* Moves what @out holds from @start on to the right, so that it ends at column @width. */
static void align_right(struct buf *out, size_t start, size_t width)
{
	size_t size = out->size - start;
	size_t fill = width - MIN(width, text_width(bytes_of(out->data + start, size)));

	buf_repeat(out, ' ', fill);
	memmove(out->data + start + fill, out->data + start, size);
	memset(out->data + start, ' ', fill);
}

static void format_comm(struct buf *out, const struct task *task, size_t width)
{
	size_t start = out->size;

	if (task && *task->comm)
		put_plain(out, task->comm);
	else
		buf_printf(out, ":%d", task ? task->tid : -1);
	align_right(out, start, width);
	buf_putc(out, ' ');
}

static void format_lead(struct buf *out, const struct event *event, const struct columns *columns)
{
	int32_t pid = event->task ? event->task->pid : -1;
	int32_t tid = event->task ? event->task->tid : -1;
	uint32_t fields = columns->fields;

	if (fields & FIELD_HOST) {
		put_plain(out, *event->run->host ? event->run->host : NAME_UNKNOWN);
		buf_putc(out, ' ');
	}
	if (fields & FIELD_RUN)
		buf_printf(out, "%u ", event->run->number);
	if (fields & FIELD_COMM)
		format_comm(out, event->task, columns->stacks ? 0 : COMM_WIDTH);
	if (fields & FIELD_PID && fields & FIELD_TID)
		buf_printf(out, "%5d/%-5d ", pid, tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		buf_printf(out, "%5d ", fields & FIELD_PID ? pid : tid);
	if (fields & FIELD_CPU && event->cpu >= 0)
		buf_printf(out, "[%03d] ", event->cpu);
}

static void put_time(const struct text *text, const struct event *event, uint32_t fields)
{
	const struct payload_options *options = &text->options->payload;

	if (fields & FIELD_TOD) {
		timestamp_put(text->out, event, TIME_STYLE_WALL, options->ns);
		buf_putc(text->out, ' ');
	}
	if (fields & FIELD_TIME) {
		timestamp_put(text->out, event, options->time_style, options->ns);
		buf_puts(text->out, ": ");
	}
}

/* On a line of its own. */
static void format_source_line(struct buf *out, const struct frame *frame)
{
	buf_puts(out, "\n  ");
	put_plain(out, frame->file ? path_base(frame->file) : "??");
	buf_printf(out, ":%u", frame->line);
}

static void format_frame(struct buf *out, const struct frame *frame, uint32_t fields)
{
	const bool is_script = frame->module->kind == MODULE_SCRIPT;
	size_t start = out->size;

	if (fields & FIELD_IP) {
		buf_hex(out, frame->offset);
		align_right(out, start, ADDRESS_WIDTH);
	}
	if (fields & FIELD_SYM) {
		buf_puts(out, out->size > start ? " " : "");
		put_plain(out, frame_symbol_name(frame));
	}
	if (fields & FIELD_SYMOFF && frame->symbol && !is_script) {
		buf_puts(out, "+0x");
		buf_hex(out, frame->offset - frame->symbol->start);
	}
	if (frame->is_inlined) {
		buf_puts(out, " (inlined)");
	} else if (fields & FIELD_DSO) {
		buf_puts(out, out->size > start ? " (" : "(");
		put_plain(out, frame->module->path);
		if (is_script)
			buf_printf(out, ":%u", frame->line);
		else if (fields & FIELD_DSOFF)
			buf_printf(out, "+0x%" PRIx64, frame->offset);
		buf_putc(out, ')');
	}
	if (fields & FIELD_SRCLINE)
		format_source_line(out, frame);
}

static void put_frame(struct buf *out, struct snippets *frames, const struct frame *frame,
		      uint32_t fields)
{
	size_t start = out->size;

	if (likely(snippets_copy(frames, frame->handle.id, out)))
		return;
	format_frame(out, frame, fields);
	snippets_keep(frames, frame->handle.id, out, start);
}

static void put_truncated_root(struct buf *out, uint32_t fields)
{
	const struct module module = { .path = NAME_UNKNOWN };
	const struct symbol symbol = { .name = NAME_TRUNCATED };
	const struct frame root = { .module = &module, .symbol = &symbol };

	buf_putc(out, '\t');
	format_frame(out, &root, (fields & (FIELD_IP | FIELD_DSO)) | FIELD_SYM);
	buf_putc(out, '\n');
}

/* Ends the line of @event. */
static void put_stack(struct text *text, const struct event *event, const struct columns *columns)
{
	struct buf *out = text->out;

	if (!columns->stacks && columns->fields & FIELDS_OF_FRAME && event->stack) {
		buf_putc(out, ' ');
		put_frame(out, columns->frames, event->stack->frame, columns->fields);
	}
	buf_putc(out, '\n');
	if (!columns->stacks)
		return;
	stack_for_each(node, event->stack) {
		buf_putc(out, '\t');
		put_frame(out, columns->frames, node->frame, columns->fields);
		buf_putc(out, '\n');
	}
	if (event->stack && event->stack->cut)
		put_truncated_root(out, columns->fields);
	buf_putc(out, '\n');
}

static void put_event_name(struct text *text, const struct event *event)
{
	struct buf *out = text->out;
	size_t start = out->size;

	if (snippets_copy(&text->names, event->context, out))
		return;
	put_plain(out, event->schema->name);
	align_right(out, start, text->event_width);
	buf_puts(out, ": ");
	snippets_keep(&text->names, event->context, out, start);
}

/* A syscall's payload shows these itself. */
static void put_parts(struct buf *out, const struct event *event)
{
	if (event_is(event, KIND_CALL))
		return;
	if (event_is_interval(event) && event_has_duration(event)) {
		buf_puts(out, " duration=");
		text_duration(out, event->duration);
		buf_puts(out, event->flags & EVENT_SYNTHESIZED ? " <began earlier>" : "");
		buf_puts(out, event->flags & EVENT_UNFINISHED ? " <unfinished>" : "");
	}
	if (event_has_result(event) && event_is_measured(event) && !event_is(event, KIND_FUNCTION))
		buf_printf(out, " ret=%" PRId64, event->ret);
	if (event->peer.task) {
		buf_printf(out, " %s=", kind_peer_name(event->type));
		put_plain(out, event->peer.task->comm);
		buf_printf(out, "/%d", event->peer.task->tid);
	}
}

static void put_columns(struct text *text, const struct event *event, const struct columns *columns)
{
	struct buf *out = text->out;
	size_t start = out->size;

	if (!snippets_copy(&text->leads, event->context, out)) {
		format_lead(out, event, columns);
		snippets_keep(&text->leads, event->context, out, start);
	}
	put_time(text, event, columns->fields);
	if (columns->fields & FIELD_PERIOD) {
		buf_decimal_padded(out, event->period, 10, ' ');
		buf_putc(out, ' ');
	}
	if (columns->fields & FIELD_EVENT)
		put_event_name(text, event);
	if (columns->fields & FIELD_TRACE && event->type != EVENT_SAMPLE) {
		payloads_text(text->payloads, event, out);
		put_parts(out, event);
	}
	if (columns->fields & FIELD_CGROUP) {
		buf_putc(out, ' ');
		put_plain(out, event->cgroup ? event->cgroup->path : NAME_UNKNOWN);
	}
}

static void put_measured(struct text *text, const struct event *event)
{
	const struct columns *columns = &text->columns.items[event->schema->source];

	if (text->segment != event->segment) {
		text->segment = event->segment;
		snippets_clear(&text->leads);
		snippets_clear(&text->names);
		for (size_t i = 0; i < ARRAY_SIZE(text->frames); i++)
			snippets_clear(&text->frames[i]);
	}
	if (!columns->own_layout || !payloads_line(text->payloads, event, text->out))
		put_columns(text, event, columns);
	put_stack(text, event, columns);
}

static void put_mmap(struct buf *out, const struct event *event)
{
	const struct module *module = event->mmap.module;
	uint32_t prot = event->mmap.prot;

	buf_printf(out, "MMAP2 %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, event->task->pid,
		   event->task->tid, event->mmap.start, event->mmap.size, event->mmap.offset);
	if (module->build_id.size && !(module->flags & MODULE_CONTENT_ID)) {
		buf_puts(out, " <");
		buf_hex_bytes(out, module->build_id);
		buf_putc(out, '>');
	}
	buf_printf(out, "]: %c%c%c%c ", prot & 1 ? 'r' : '-', prot & 2 ? 'w' : '-',
		   prot & 4 ? 'x' : '-', prot & 8 ? 's' : 'p');
	put_plain(out, module->path);
}

static void put_record_body(struct buf *out, const struct event *event)
{
	const struct task *task = event->task;

	switch (event->type) {
	case EVENT_FORK:
	case EVENT_EXIT:
		buf_printf(out, "%s(%d:%d):(%d:%d)", event->type == EVENT_FORK ? "FORK" : "EXIT",
			   task->pid, task->tid, event->parent.pid, event->parent.tid);
		break;
	case EVENT_COMM:
		buf_puts(out, event->flags & EVENT_EXEC ? "COMM exec: " : "COMM: ");
		put_plain(out, task->comm);
		buf_printf(out, ":%d/%d", task->pid, task->tid);
		break;
	case EVENT_MMAP:
		put_mmap(out, event);
		break;
	case EVENT_CGROUP:
		buf_printf(out, "CGROUP cgroup: %" PRIu64 " ",
			   event->cgroup ? event->cgroup->inode : 0);
		put_plain(out, event->cgroup ? event->cgroup->path : NAME_UNKNOWN);
		break;
	case EVENT_LOST:
		buf_printf(out, "LOST lost %" PRIu64 " (%s) ", event->lost.count,
			   loss_cause_name(event->lost.cause));
		put_plain(out, event->schema ? event->schema->name : "task records");
		break;
	case EVENT_THROTTLE:
		buf_puts(out, event->schema ? "THROTTLE " : "THROTTLE");
		put_plain(out, event->schema ? event->schema->name : "");
		break;
	case EVENT_NOTE:
		buf_puts(out, "NOTE ");
		text_plain(out, event->note);
		break;
	default:
		for (const char *name = event_type_name(event->type); *name; name++)
			buf_putc(out, toupper(*name));
	}
	put_parts(out, event);
}

static void put_record(struct text *text, const struct event *event)
{
	format_lead(text->out, event, &text->records);
	put_time(text, event, text->records.fields);
	buf_puts(text->out, "PERF_RECORD_");
	put_record_body(text->out, event);
	buf_putc(text->out, '\n');
}

static void put_exit(struct text *text, const struct event *event)
{
	exit_line(&text->options->payload, event, text->out);
	buf_puts(text->out, text->records.stacks ? "\n\n" : "\n");
}

static void begin_run(struct text *text, const struct run *run)
{
	const struct script_options *options = text->options;
	const uint32_t common = fields_of_run(run);

	text->columns.count = 0;
	text->event_width = 0;
	text->records =
		(struct columns){ .fields = field_choice_apply(&options->fields, common, NULL) };
	vec_for_each(source, &run->sources) {
		struct columns columns = { .fields = field_choice_apply(&options->fields, common,
									source) };

		columns.own_layout = source->kind != SOURCE_SAMPLES &&
				     !field_choice_is_made(&options->fields, source->kind);
		if (options->hide_stacks && columns.own_layout)
			columns.fields &= ~FIELDS_OF_FRAME;
		columns.stacks = source->flags & SOURCE_STACKS && !options->hide_stacks &&
				 columns.fields & FIELDS_OF_FRAME;
		columns.frames = &text->frames[2 * (source->kind == SOURCE_SAMPLES) +
					       !!(source->flags & SOURCE_STACKS)];
		vec_push(&text->columns, columns);
		text->records.stacks |= columns.stacks;
		text->event_width = MAX(text->event_width, strnlen(source->name, EVENT_MAX_WIDTH));
	}
	if (options->header)
		reading_print_header(text->out, run);
}

static struct error *text_add(void *sink, const struct event *event)
{
	struct text *text = sink;

	if (event_is_measured(event))
		put_measured(text, event);
	else if (event->type == EVENT_RUN_BEGIN)
		begin_run(text, event->run);
	else if (script_shows(text->options, event->type))
		put_record(text, event);
	else if (selection_tells_exit(text->options, event))
		put_exit(text, event);
	return NULL;
}

static struct error *text_create(const struct sink_setup *setup, void **sink)
{
	struct text *text = mem_new(struct text);

	text->options = setup->options;
	text->payloads = setup->payloads;
	text->out = &setup->output->buf;
	buf_grow(text->out, 1);
	*sink = text;
	return NULL;
}

static void text_destroy(void *sink)
{
	struct text *text = sink;

	vec_deinit(&text->columns);
	snippets_deinit(&text->leads);
	snippets_deinit(&text->names);
	for (size_t i = 0; i < ARRAY_SIZE(text->frames); i++)
		snippets_deinit(&text->frames[i]);
	free(text);
}

const struct sink_ops text_sink = {
	.name = "text",
	.create = text_create,
	.add = text_add,
	.destroy = text_destroy,
};
