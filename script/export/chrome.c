/* --format chrome: Trace Event JSON, for Perfetto and chrome://tracing. It streams. */
#include "format/base/intern.h"
#include "format/base/json.h"
#include "format/payload/wait.h"
#include "format/span/search.h"
#include "script/export/exports.h"
#include "script/snippets.h"

/* Above any real pid. The tasks of later runs are numbered from here, to keep them apart. */
#define FIRST_MADE_UP_ID (1 << 22)

struct chrome {
	const struct script_options *options;
	struct output *output;
	struct payloads *payloads;
	struct buf *out;
	bool started;
	uint32_t runs, next_id;
	uint64_t arrows, spans;
	struct map ids; /* the made-up ones, by run and pid or tid */

	/* Of the current run, by pid or tid. */
	struct map threads, processes;	      /* a hash of the name that was last written */
	struct map state_tracks, state_names; /* the made-up tid of each, and a hash as above */

	uint64_t segment;
	struct snippets frames;
	struct buf text;
};

static uint32_t id_for(struct chrome *chrome, int32_t real)
{
	if (chrome->runs == 1 && real > 0 && real < FIRST_MADE_UP_ID)
		return real;

	uint64_t key = map_key(chrome->runs, real);

	if (!map_get(&chrome->ids, key))
		map_put(&chrome->ids, key, chrome->next_id++);
	return map_get(&chrome->ids, key);
}

static void put_microseconds(struct buf *out, const char *key, uint64_t time)
{
	buf_decimal(json_key(out, key), time / NSEC_PER_USEC);
	buf_putc(out, '.');
	buf_decimal_padded(out, time % NSEC_PER_USEC, 3, '0');
}

/* A row of the viewer. */
struct track {
	uint32_t pid, tid;
};

static void begin_on_track(struct chrome *chrome, char phase, const char *name, struct track track)
{
	struct buf *out = chrome->out;

	buf_puts(out, chrome->started ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	buf_putc(out, phase);
	buf_putc(out, '"');
	json_string(out, "name", name);
	json_unsigned(out, "pid", track.pid);
	json_unsigned(out, "tid", track.tid);
	chrome->started = true;
}

static void begin_object(struct chrome *chrome, char phase, const char *name,
			 const struct task *task)
{
	struct track track = { 0 };

	if (task) {
		track.pid = id_for(chrome, task->pid);
		track.tid = id_for(chrome, task->tid);
	}
	begin_on_track(chrome, phase, name, track);
}

/* Where the viewer's number is not the real one, the name says what is. */
static void put_name(struct chrome *chrome, const char *kind, const struct event *event, int32_t id)
{
	struct buf *name = &chrome->text;

	name->size = 0;
	buf_puts(name, event->task->comm);
	if (chrome->runs > 1)
		buf_printf(name, " (%d on %s, run %u)", id, event->run->host, event->run->number);
	else if (id_for(chrome, id) != (uint32_t)id)
		buf_printf(name, " (%d)", id);
	begin_object(chrome, 'M', kind, event->task);
	buf_puts(chrome->out, ",\"args\":{\"name\":");
	text_json(chrome->out, buf_bytes(name));
	buf_puts(chrome->out, "}}");
}

static void name_task(struct chrome *chrome, const struct event *event)
{
	const struct task *task = event->task;
	uintptr_t hash = (hash_bytes(bytes_of_string(task->comm)) + task->pid * 2U) | 1;

	if (map_get(&chrome->threads, (uint32_t)task->tid) == hash)
		return;
	map_put(&chrome->threads, (uint32_t)task->tid, hash);
	if (task->pid == task->tid || !map_get(&chrome->processes, (uint32_t)task->pid)) {
		map_put(&chrome->processes, (uint32_t)task->pid, hash);
		put_name(chrome, "process_name", event, task->pid);
	}
	put_name(chrome, "thread_name", event, task->tid);
}

/* As part of a JSON string. */
static void format_frame(struct chrome *chrome, struct buf *out, const struct frame *frame)
{
	AUTO_BUF struct buf quoted = { 0 };
	AUTO_BUF struct buf bounds = { 0 };
	struct buf *text = &chrome->text;

	text->size = 0;
	if (frame->bounds)
		bounds_print(&bounds, frame->bounds);
	text_plain(text,
		   frame->bounds ? buf_bytes(&bounds) : bytes_of_string(frame_symbol_name(frame)));
	buf_puts(text, " (");
	text_plain(text, bytes_of_string(module_name(frame->module)));
	buf_putc(text, ')');
	text_json(&quoted, buf_bytes(text));
	buf_put(out, quoted.data + 1, quoted.size - 2);
}

/* One string, a frame to a line, which a viewer stores once however often it comes. */
static void put_stack(struct chrome *chrome, struct buf *out, const struct event *event,
		      const struct stack *stack)
{
	if (chrome->segment != event->segment) {
		chrome->segment = event->segment;
		snippets_clear(&chrome->frames);
	}
	buf_putc(out, '"');
	stack_for_each(node, stack) {
		size_t start = out->size;

		if (!snippets_copy(&chrome->frames, node->frame->handle.id, out)) {
			format_frame(chrome, out, node->frame);
			snippets_keep(&chrome->frames, node->frame->handle.id, out, start);
		}
		if (node->caller)
			buf_puts(out, "\\n");
	}
	buf_puts(out, stack->cut ? "\\n" NAME_TRUNCATED "\"" : "\"");
}

static void put_args(struct chrome *chrome, const struct event *event)
{
	buf_puts(chrome->out, ",\"args\":{");

	struct json_args *args = payloads_json_members(chrome->payloads, event, chrome->out);

	if (event->type == EVENT_SAMPLE) {
		text_json(json_args_key(args, "event"), bytes_of_string(event->schema->name));
		buf_decimal(json_args_key(args, "period"), event->period);
	} else if (event->flags & EVENT_UNFINISHED) {
		buf_puts(json_args_key(args, "unfinished"), "true");
	} else if (event_has_result(event)) {
		buf_signed(json_args_key(args, "ret"), event->ret);
	}
	if (event->stack &&
	    (event->type == EVENT_SAMPLE || event_source(event)->flags & SOURCE_STACKS))
		put_stack(chrome, json_args_key(args, "call_stack"), event, event->stack);
	if (event->peer.task) {
		text_json(json_args_key(args, "waker_comm"),
			  bytes_of_string(event->peer.task->comm));
		buf_signed(json_args_key(args, "waker_tid"), event->peer.task->tid);
	}
	if (event->peer.stack)
		put_stack(chrome, json_args_key(args, "waker_stack"), event, event->peer.stack);
	buf_puts(chrome->out, "}}");
}

static void put_measured(struct chrome *chrome, const struct event *event)
{
	bool by_leaf = event->type == EVENT_SAMPLE && event->stack;
	struct buf *out = chrome->out;

	name_task(chrome, event);
	begin_object(chrome, event_is_interval(event) ? 'X' : 'i',
		     by_leaf ? frame_symbol_name(event->stack->frame) : event->schema->name,
		     event->task);
	json_string(out, "cat", event_type_name(event->type));
	put_microseconds(out, "ts", event->time);
	if (event_is_interval(event))
		put_microseconds(out, "dur", event->duration);
	else
		json_string(out, "s", "t");
	put_args(chrome, event);
}

/*
 * The slices of one track must nest, and a stretch on a CPU can end in the middle of a syscall. So
 * the states of a thread have a track of their own.
 */
static struct track state_track(struct chrome *chrome, const struct event *event)
{
	const struct task *task = event->task;
	uint32_t tid = task->tid;

	name_task(chrome, event);
	if (!map_get(&chrome->state_tracks, tid))
		map_put(&chrome->state_tracks, tid, chrome->next_id++);

	struct track track = { id_for(chrome, task->pid), map_get(&chrome->state_tracks, tid) };

	if (map_get(&chrome->state_names, tid) == map_get(&chrome->threads, tid))
		return track;
	map_put(&chrome->state_names, tid, map_get(&chrome->threads, tid));
	chrome->text.size = 0;
	buf_printf(&chrome->text, "%s %d state", task->comm, task->tid);
	begin_on_track(chrome, 'M', "thread_name", track);
	buf_puts(chrome->out, ",\"args\":{\"name\":");
	text_json(chrome->out, buf_bytes(&chrome->text));
	buf_puts(chrome->out, "}}");
	return track;
}

static void begin_state(struct chrome *chrome, struct track track, const char *name,
			const char *state, uint64_t time, uint64_t duration)
{
	begin_on_track(chrome, 'X', name, track);
	json_string(chrome->out, "cat", state);
	put_microseconds(chrome->out, "ts", time);
	put_microseconds(chrome->out, "dur", duration);
}

static void put_running(struct chrome *chrome, const struct event *event)
{
	begin_state(chrome, state_track(chrome, event), "running", "running", event->time,
		    event->duration);
	buf_printf(chrome->out, ",\"args\":{\"cpu\":%d}}", event->cpu);
}

/* A viewer ties the start ('s') to the slice around it, and the finish ('f') to the next slice. */
static void put_arrow_end(struct chrome *chrome, char phase, struct track track, uint64_t time)
{
	begin_on_track(chrome, phase, "wake-up", track);
	json_string(chrome->out, "cat", "wakeup");
	json_unsigned(chrome->out, "id", chrome->arrows);
	put_microseconds(chrome->out, "ts", time);
	buf_putc(chrome->out, '}');
}

static void put_wait(struct chrome *chrome, const struct event *event)
{
	struct wait wait = wait_decode(event);
	struct track track = state_track(chrome, event);
	const struct task *waker = event->peer.task;
	const char *cause = wait_cause_name(wait.cause);
	uint64_t woken = add_saturating(event->time, wait.blocked);
	bool displaced = wait.cause == WAIT_PREEMPTED || wait.cause == WAIT_THROTTLED;

	if (wait.blocked) {
		begin_state(chrome, track, cause, "blocked", event->time, wait.blocked);
		put_args(chrome, event);
	}
	if (wait.runnable) {
		begin_state(chrome, track, displaced ? cause : "runnable", "runnable", woken,
			    wait.runnable);
		if (wait.blocked)
			buf_putc(chrome->out, '}');
		else
			put_args(chrome, event);
	}

	/* A waker outside the target has no track to start from. */
	uint32_t from = waker ? map_get(&chrome->state_tracks, (uint32_t)waker->tid) : 0;

	if (!from || displaced || event->flags & EVENT_UNFINISHED)
		return;
	chrome->arrows++;
	put_arrow_end(chrome, 's', (struct track){ id_for(chrome, waker->pid), from }, woken);
	put_arrow_end(chrome, 'f', track, event_interval(event).last);
}

/* A mark across every track, so that a gap is not taken for quiet. */
static void put_loss(struct chrome *chrome, const struct event *event)
{
	struct buf *out = chrome->out;

	begin_object(chrome, 'i', event_type_name(event->type), NULL);
	json_string(out, "cat", event_type_name(event->type));
	put_microseconds(out, "ts", event->time);
	buf_puts(out, ",\"s\":\"g\",\"args\":{\"event\":");
	text_json(out, bytes_of_string(event->schema ? event->schema->name : "task records"));
	if (event->type == EVENT_LOST)
		json_unsigned(out, "count", event->lost.count);
	buf_puts(out, "}}");
}

static struct error *chrome_add(void *sink, const struct event *event)
{
	struct chrome *chrome = sink;

	if (event->type == EVENT_WAIT) {
		put_wait(chrome, event);
	} else if (event->type == EVENT_RUNNING) {
		put_running(chrome, event);
	} else if (event_is_measured(event)) {
		put_measured(chrome, event);
	} else if (event->type == EVENT_LOST || event->type == EVENT_THROTTLE) {
		put_loss(chrome, event);
	} else if (event->type == EVENT_RUN_BEGIN) {
		chrome->runs++;
		map_clear(&chrome->threads);
		map_clear(&chrome->processes);
		map_clear(&chrome->state_tracks);
		map_clear(&chrome->state_names);
	}
	return NULL;
}

static void begin_span_end(struct chrome *chrome, char phase, const struct span *span,
			   uint64_t time)
{
	const char *name = span->end ? chrome->options->span.text : span->event.schema->name;

	begin_object(chrome, phase, name, span->event.task);
	json_string(chrome->out, "cat", "span");
	buf_puts(chrome->out, ",\"id2\":{\"local\":\"0x");
	buf_hex(chrome->out, chrome->spans);
	buf_puts(chrome->out, "\"}");
	put_microseconds(chrome->out, "ts", time);
}

/* The spans of one thread can overlap without nesting, so they are async events of its process. */
static void put_span(void *context, const struct span *span)
{
	struct chrome *chrome = context;
	struct event start = span->event;

	if (span->outcome != SPAN_WHOLE || !output_drain(chrome->output))
		return;
	chrome->runs = start.run->number;
	chrome->spans++;
	start.stack = NULL;
	begin_span_end(chrome, 'b', span, start.time);
	put_args(chrome, &start);
	begin_span_end(chrome, 'e', span, event_interval(&start).last);
	buf_putc(chrome->out, '}');
}

/* Pairing needs the events that the filters left out, and so a pass of its own. */
static struct error *put_spans(struct chrome *chrome)
{
	static const struct search_ops ops = { .add = put_span };
	struct reader_options inputs = chrome->options->reading;
	struct trace_reader *reader;

	TRY(span_search_prepare(&inputs));

	struct reader_options quiet = inputs;

	quiet.warner = (struct warner){ 0 };
	quiet.idle = NULL;
	TRY(trace_reader_open(&quiet, &reader));

	struct span_search *search = span_search_create(&chrome->options->span, &inputs);
	struct error *error = span_search_run(search, reader, &ops, chrome);

	span_search_destroy(search);
	trace_reader_close(reader);
	return error;
}

static struct error *chrome_finish(void *sink, UNUSED const struct trace_summary *summary)
{
	struct chrome *chrome = sink;

	if (chrome->options->span.text)
		TRY(put_spans(chrome));
	buf_puts(chrome->out, "\n]}\n");
	return NULL;
}

static struct error *chrome_create(const struct sink_setup *setup, void **sink)
{
	struct chrome *chrome = mem_new(struct chrome);

	chrome->options = setup->options;
	chrome->output = setup->output;
	chrome->payloads = setup->payloads;
	chrome->out = &setup->output->buf;
	chrome->next_id = FIRST_MADE_UP_ID;
	buf_puts(chrome->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	*sink = chrome;
	return NULL;
}

static void chrome_destroy(void *sink)
{
	struct chrome *chrome = sink;

	map_deinit(&chrome->ids);
	map_deinit(&chrome->threads);
	map_deinit(&chrome->processes);
	map_deinit(&chrome->state_tracks);
	map_deinit(&chrome->state_names);
	snippets_deinit(&chrome->frames);
	buf_deinit(&chrome->text);
	free(chrome);
}

const struct sink_ops chrome_sink = {
	.name = "chrome",
	.flags = SINK_ATOMIC | SINK_TIMELINE,
	.create = chrome_create,
	.add = chrome_add,
	.finish = chrome_finish,
	.destroy = chrome_destroy,
};
