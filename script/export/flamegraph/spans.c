#include "script/export/flamegraph/spans.h"

#include "format/base/json.h"
#include "format/span/lines.h"
#include "script/export/flamegraph/data.h"
#include "script/selection.h"

#define SLOWEST_LISTED 100

/* The waits, runs and samples that are held for critical paths, at 64 bytes or less each. */
#define PATH_EVENTS_MOST 1000000

static void add_span(void *context, const struct span *span)
{
	struct page_spans *spans = context;
	const char *name =
		span_spec_is_pair(spans->spec) ? spans->spec->text : span->event.schema->name;

	if (spans->spec == &spans->calls &&
	    (!event_is(&span->event, KIND_FUNCTION) ||
	     !selection_passes(spans->lanes->options, &span->event)))
		return;
	spans->counts[span->outcome]++;
	if (span->outcome != SPAN_WHOLE)
		return;

	uint32_t id = intern_string(&spans->names, name);

	slow_spans_offer(vec_slot(&spans->by_name, id - 1), intern_text(&spans->names, id), span,
			 SLOWEST_LISTED);
	/* A call is in its lane already. */
	if (span->end || !event_is(&span->event, KIND_FUNCTION))
		lanes_add_span(spans->lanes, span, name);
}

/* A function that is slower than the others would otherwise fill the list. */
static void take_turns_by_name(struct page_spans *spans)
{
	struct slow_spans *slowest = &spans->slowest;

	for (size_t rank = 0; rank < SLOWEST_LISTED && slowest->count < SLOWEST_LISTED; rank++) {
		struct slow_spans turn = { 0 };

		vec_for_each(of_name, &spans->by_name)
			if (rank < of_name->count)
				vec_push(&turn, of_name->items[rank]);
		slow_spans_sort(&turn);
		for (size_t i = 0; i < turn.count && slowest->count < SLOWEST_LISTED; i++)
			vec_push(slowest, turn.items[i]);
		vec_deinit(&turn);
	}
	slow_spans_sort(slowest);
}

static uint64_t total_duration(const struct slow_spans *spans)
{
	uint64_t total = 0;

	vec_for_each(slow, spans)
		total = add_saturating(total, (*slow)->start.duration);
	return total;
}

/*
 * Gives the paths of fewer spans if they cover too many events. A span that takes most of their
 * time goes first, as a call of main() does; otherwise the quicker half goes.
 */
static struct error *explain(struct page_spans *spans)
{
	struct slow_spans left = spans->slowest;

	while (left.count) {
		TRY(slow_spans_explain(&left, &spans->inputs, &spans->timeline, PATH_EVENTS_MOST));
		if (spans->timeline.size <= PATH_EVENTS_MOST)
			break;
		timeline_deinit(&spans->timeline);
		spans->timeline = (struct timeline){ 0 };
		if (left.items[0]->start.duration > total_duration(&left) / 4) {
			left.items++;
			left.count--;
		} else {
			left.count /= 2;
		}
	}
	return NULL;
}

static void name_calls(struct span_spec *spec, const struct trace_summary *summary)
{
	struct strings *names = &spec->names[SPAN_START];

	vec_for_each(run, &summary->runs)
		vec_for_each(source, &(*run)->sources)
			if (source_is(source, KIND_FUNCTION) &&
			    !strings_contain(names, source->name))
				strings_add(names, source->name);
	if (names->count)
		spec->text = strings_join(names, ",");
}

struct error *page_spans_find(struct page_spans *spans, const struct trace_summary *summary)
{
	static const struct search_ops ops = { .add = add_span };
	const struct script_options *options = spans->lanes->options;

	spans->spec = &options->span;
	spans->inputs = options->reading;
	if (!options->span.text) {
		name_calls(&spans->calls, summary);
		spans->spec = &spans->calls;
		spans->inputs.warner = (struct warner){ 0 };
		spans->read_once =
			spans->calls.text && (options->max_events != UINT64_MAX ||
					      !reader_options_can_reread(&options->reading));
		if (!spans->calls.text || spans->read_once)
			return NULL;
	}
	/* Pipes have been copied by now, and the main pass has given the reader's warnings. */
	spans->inputs.filter.deferred = true;
	spans->quiet_inputs = spans->inputs;
	spans->quiet_inputs.warner = (struct warner){ 0 };
	spans->quiet_inputs.idle = NULL;
	TRY(trace_reader_open(&spans->quiet_inputs, &spans->reader));
	spans->search = span_search_create(spans->spec, &spans->inputs);
	TRY(span_search_run(spans->search, spans->reader, &ops, spans));
	take_turns_by_name(spans);
	return explain(spans);
}

static void put_line(void *context, const struct path_line *line)
{
	const struct path_step *step = line->step;
	struct buf *out = data_next_item(context);
	AUTO_FREE char *thread =
		step ? mem_printf("%s %d", step->task->comm, step->task->tid) : mem_strdup("");

	buf_printf(out, "{\"depth\":%u", line->depth);
	json_unsigned(out, "duration", line->duration);
	json_string(out, "state", thread_state_name(step ? step->state : STATE_UNKNOWN));
	data_put_string(json_key(out, "thread"), thread);
	data_put_string(json_key(out, "text"), line->text);
	buf_putc(out, '}');
}

static void put_event(struct payloads *payloads, const struct event *event, struct output *output)
{
	AUTO_BUF struct buf text = { 0 };

	if (event->schema)
		data_put_string(data_next_item(output), span_event_line(&text, payloads, event));
}

static void put_slow_span(const struct page_spans *spans, struct payloads *payloads,
			  const struct slow_span *slow, struct output *output)
{
	const struct event *start = &slow->start;
	struct buf *out = data_next_item(output);

	buf_puts(out, "{\"name\":");
	data_put_string(out, slow->name);
	json_unsigned(out, "thread",
		      page_threads_of_task(spans->lanes->threads, start->run, start->task));
	json_signed(out, "time", lanes_time(start->run, start->time));
	json_unsigned(out, "duration", start->duration);
	buf_putc(json_key(out, "events"), '[');
	put_event(payloads, start, output);
	put_event(payloads, &slow->end, output);
	buf_putc(out, ']');
	/* A path that was looked for has a root. */
	if (slow->path.root.task) {
		buf_putc(json_key(out, "states"), '[');
		for (enum thread_state state = 0;
		     state < THREAD_STATES && run_has_thread_states(start->run); state++)
			buf_decimal(data_next_item(output), slow->path.times[state]);
		buf_puts(out, "],\"path\":[");
		path_lines(&slow->path, put_line, output);
		buf_putc(out, ']');
	}
	buf_putc(out, '}');
}

void page_spans_put(const struct page_spans *spans, struct output *output)
{
	struct payload_options shown = span_payload_options(spans->inputs.warner);
	struct payloads *payloads = payloads_create(&shown);
	struct buf *out = &output->buf;

	json_bool(out, "readOnce", spans->read_once);
	json_unsigned(out, "spanCount", spans->counts[SPAN_WHOLE]);
	json_unsigned(out, "spansUnmatched", spans->counts[SPAN_UNMATCHED]);
	json_unsigned(out, "spansLost", spans->counts[SPAN_LOST]);
	buf_putc(json_key(out, "slowest"), '[');
	vec_for_each(slow, &spans->slowest)
		put_slow_span(spans, payloads, *slow, output);
	buf_putc(out, ']');
	payloads_destroy(payloads);
}

void page_spans_deinit(struct page_spans *spans)
{
	vec_deinit(&spans->slowest);
	vec_for_each(of_name, &spans->by_name)
		slow_spans_deinit(of_name);
	vec_deinit(&spans->by_name);
	intern_deinit(&spans->names);
	timeline_deinit(&spans->timeline);
	span_search_destroy(spans->search);
	trace_reader_close(spans->reader);
	span_spec_deinit(&spans->calls);
}
