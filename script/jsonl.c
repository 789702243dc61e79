/* --format jsonl: one JSON object for each event. */
#include <sys/wait.h>

#include "format/base/json.h"
#include "script/sink.h"
#include "script/snippets.h"

struct jsonl {
	const struct script_options *options;
	struct payloads *payloads;
	struct buf *out;
	uint64_t segment;
	struct snippets contexts, frames;
};

static void format_context(struct buf *out, const struct event *event)
{
	const struct task *task = event->task;

	buf_printf(out, "{\"type\":\"%s\"", event_type_name(event->type));
	json_string(out, "host", event->run->host);
	json_unsigned(out, "run", event->run->number);
	json_signed(out, "pid", task ? task->pid : -1);
	json_signed(out, "tid", task ? task->tid : -1);
	json_string(out, "comm", task ? task->comm : NAME_UNKNOWN);
	if (event->cpu >= 0)
		json_signed(out, "cpu", event->cpu);
	if (event->cgroup)
		json_string(out, "cgroup", event->cgroup->path);
	if (event->schema)
		json_string(out, "event", event->schema->name);
	if (event->flags & EVENT_LATE)
		json_bool(out, "late", true);
	if (event->flags & EVENT_UNVERIFIED)
		json_bool(out, "unverified", true);
	if (event->flags & EVENT_RESTATED)
		json_bool(out, "restated", true);
	if (event->flags & EVENT_INTERIM)
		json_bool(out, "interim", true);
}

static void format_frame(struct buf *out, const struct frame *frame)
{
	buf_puts(out, "{\"sym\":");
	text_json(out, bytes_of_string(frame_symbol_name(frame)));
	json_string(out, "dso", module_name(frame->module));
	json_address(out, "offset", frame->offset);
	if (frame->file && frame->line) {
		json_string(out, "file", frame->file);
		json_unsigned(out, "line", frame->line);
	}
	if (frame->is_inlined)
		json_bool(out, "inlined", true);
	buf_putc(out, '}');
}

static void put_stack(struct jsonl *jsonl, const struct stack *stack)
{
	struct buf *out = jsonl->out;

	buf_puts(out, ",\"stack\":[");
	stack_for_each(node, stack) {
		size_t start = out->size;

		if (!snippets_copy(&jsonl->frames, node->frame->handle.id, out)) {
			format_frame(out, node->frame);
			snippets_keep(&jsonl->frames, node->frame->handle.id, out, start);
		}
		if (node->caller)
			buf_putc(out, ',');
	}
	if (stack->cut)
		buf_puts(out, ",{\"sym\":\"" NAME_TRUNCATED "\",\"dso\":\"" NAME_UNKNOWN
			      "\",\"offset\":\"0x0\"}");
	buf_putc(out, ']');
	if (stack->cut)
		json_string(out, "stack_cut", stack_cut_name(stack->cut));
}

static void put_peer(struct jsonl *jsonl, const struct event *event)
{
	const struct task *task = event->peer.task;
	struct buf *out = json_key(jsonl->out, kind_peer_name(event->type));

	buf_puts(out, "{\"pid\":");
	buf_signed(out, task ? task->pid : -1);
	json_signed(out, "tid", task ? task->tid : -1);
	json_string(out, "comm", task ? task->comm : NAME_UNKNOWN);
	if (event->peer.stack)
		put_stack(jsonl, event->peer.stack);
	buf_putc(out, '}');
}

static void put_result(struct buf *out, const struct event *event)
{
	int status = (int)event->ret;

	if (!event_has_result(event)) {
		buf_puts(json_key(out, "ret"), "null");
	} else if (event->type != EVENT_EXIT) {
		json_signed(out, "ret", event->ret);
	} else if (WTERMSIG(status)) {
		json_unsigned(out, "signal", WTERMSIG(status));
		json_bool(out, "core", WCOREDUMP(status));
	} else {
		json_unsigned(out, "status", WEXITSTATUS(status));
	}
}

/* The members that an event of any kind may have, and the end of its line. */
static void put_parts(struct jsonl *jsonl, const struct event *event)
{
	struct buf *out = jsonl->out;

	if (event->parts & PART_RESULT || event_is(event, KIND_FUNCTION))
		put_result(out, event);
	if (event_is_interval(event) && event_has_duration(event))
		json_unsigned(out, "duration", event->duration);
	else if (event_is_interval(event))
		buf_puts(json_key(out, "duration"), "null");
	/* A syscall says these in its result and its payload. */
	if (event_is_interval(event) && !event_is(event, KIND_CALL)) {
		if (event->flags & EVENT_UNFINISHED)
			json_bool(out, "unfinished", true);
		if (event->flags & EVENT_SYNTHESIZED)
			json_bool(out, "began_earlier", true);
	}
	if (event->parts & PART_PEER)
		put_peer(jsonl, event);
	if (event->stack)
		put_stack(jsonl, event->stack);
	buf_puts(out, "}\n");
}

static void put_measured(struct jsonl *jsonl, const struct event *event)
{
	struct buf *out = jsonl->out;
	size_t start = out->size;

	if (!snippets_copy(&jsonl->contexts, event->context, out)) {
		format_context(out, event);
		snippets_keep(&jsonl->contexts, event->context, out, start);
	}
	json_unsigned(out, "time", event->time);
	if (event->type == EVENT_SAMPLE ||
	    (event->period != 1 && !event_is(event, KIND_CALL | KIND_WEIGHS_TIME)))
		json_unsigned(out, "period", event->period);
	payloads_json(jsonl->payloads, event, out);
}

static void put_argv(struct buf *out, struct bytes words)
{
	struct cursor in = cursor_over(words);

	buf_putc(json_key(out, "argv"), '[');
	while (cursor_left(&in)) {
		buf_puts(out, cursor_offset(&in) ? "," : "");
		text_json(out, bytes_of_string(cursor_cstring(&in)));
	}
	buf_putc(out, ']');
}

static void put_mmap(struct buf *out, const struct event *event)
{
	const struct module *module = event->mmap.module;

	json_string(out, "path", module->path);
	json_address(out, "start", event->mmap.start);
	json_unsigned(out, "size", event->mmap.size);
	json_address(out, "offset", event->mmap.offset);
	json_unsigned(out, "prot", event->mmap.prot);
	if (module->build_id.size && !(module->flags & MODULE_CONTENT_ID)) {
		buf_putc(json_key(out, "build_id"), '"');
		buf_hex_bytes(out, module->build_id);
		buf_putc(out, '"');
	}
}

static void put_record(struct buf *out, const struct event *event)
{
	format_context(out, event);
	json_unsigned(out, "time", event->time);
	json_bool(out, "synthesized", event->flags & EVENT_SYNTHESIZED);
	switch (event->type) {
	case EVENT_FORK:
	case EVENT_EXIT:
		json_signed(out, "ppid", event->parent.pid);
		json_signed(out, "ptid", event->parent.tid);
		break;
	case EVENT_COMM:
		json_bool(out, "exec", event->flags & EVENT_EXEC);
		if (event->data.size)
			put_argv(out, event->data);
		break;
	case EVENT_MMAP:
		put_mmap(out, event);
		break;
	case EVENT_CGROUP:
		json_string(out, "path", event->cgroup ? event->cgroup->path : NAME_UNKNOWN);
		json_unsigned(out, "id", event->cgroup ? event->cgroup->inode : 0);
		break;
	case EVENT_LOST:
		json_unsigned(out, "count", event->lost.count);
		json_string(out, "cause", loss_cause_name(event->lost.cause));
		break;
	case EVENT_NOTE:
		text_json(json_key(out, "text"), event->note);
		break;
	default:
		break;
	}
}

/* Only the end marker tells of multiplexing, so these lines follow the events of their run. */
static void put_multiplexing(struct buf *out, const struct run *run)
{
	for (size_t i = 0; i < run->totals.multiplexed_count; i++) {
		const struct multiplexing *times = &run->totals.multiplexed[i];

		buf_puts(out, "{\"type\":\"multiplexed\"");
		json_string(out, "host", run->host);
		json_unsigned(out, "run", run->number);
		json_unsigned(out, "time", run->totals.end_time);
		buf_puts(out, ",\"pid\":-1,\"tid\":-1");
		json_string(out, "comm", NAME_UNKNOWN);
		json_string(out, "event", run->sources.items[times->source].name);
		json_unsigned(out, "enabled", times->enabled);
		json_unsigned(out, "running", times->running);
		buf_puts(out, "}\n");
	}
}

static struct error *jsonl_add(void *sink, const struct event *event)
{
	struct jsonl *jsonl = sink;

	if (event->type == EVENT_RUN_END && script_shows(jsonl->options, EVENT_LOST))
		put_multiplexing(jsonl->out, event->run);
	if (!event_is_measured(event) && !script_shows(jsonl->options, event->type))
		return NULL;
	if (jsonl->segment != event->segment) {
		jsonl->segment = event->segment;
		snippets_clear(&jsonl->contexts);
		snippets_clear(&jsonl->frames);
	}
	if (event_is_measured(event))
		put_measured(jsonl, event);
	else
		put_record(jsonl->out, event);
	put_parts(jsonl, event);
	return NULL;
}

static struct error *jsonl_create(const struct sink_setup *setup, void **sink)
{
	struct jsonl *jsonl = mem_new(struct jsonl);

	jsonl->options = setup->options;
	jsonl->payloads = setup->payloads;
	jsonl->out = &setup->output->buf;
	*sink = jsonl;
	return NULL;
}

static void jsonl_destroy(void *sink)
{
	struct jsonl *jsonl = sink;

	snippets_deinit(&jsonl->contexts);
	snippets_deinit(&jsonl->frames);
	free(jsonl);
}

const struct sink_ops jsonl_sink = {
	.name = "jsonl",
	.create = jsonl_create,
	.add = jsonl_add,
	.destroy = jsonl_destroy,
};
