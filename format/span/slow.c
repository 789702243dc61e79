#include "format/span/slow.h"

#include "format/span/clocks.h"
#include "format/span/search.h"

static void slow_span_destroy(struct slow_span *slow)
{
	critical_path_deinit(&slow->path);
	buf_deinit(&slow->data);
	free(slow);
}

void slow_spans_deinit(struct slow_spans *slowest)
{
	vec_for_each(slow, slowest)
		slow_span_destroy(*slow);
	vec_deinit(slowest);
}

static struct slow_span *slow_span_create(const char *name, const struct span *span)
{
	struct slow_span *slow = mem_new(struct slow_span);

	*slow = (struct slow_span){ .start = span->event,
				    .thread = span_thread(span),
				    .name = name };
	if (span->end)
		slow->end = *span->end;
	buf_room(&slow->data, 1);
	buf_put(&slow->data, slow->start.data.data, slow->start.data.size);
	buf_put(&slow->data, slow->end.data.data, slow->end.data.size);
	slow->start.data.data = slow->data.data;
	slow->end.data.data = slow->data.data + slow->start.data.size;
	return slow;
}

void slow_spans_offer(struct slow_spans *slowest, const char *name, const struct span *span,
		      size_t most)
{
	size_t at = slowest->count;

	while (at && slowest->items[at - 1]->start.duration < span->event.duration)
		at--;
	if (at == most)
		return;
	if (slowest->count == most)
		slow_span_destroy(slowest->items[--slowest->count]);
	vec_push(slowest, NULL);
	for (size_t i = slowest->count - 1; i > at; i--)
		slowest->items[i] = slowest->items[i - 1];
	slowest->items[at] = slow_span_create(name, span);
}

static int compare_slow_spans(const void *left, const void *right)
{
	const struct event *a = &(*(struct slow_span *const *)left)->start;
	const struct event *b = &(*(struct slow_span *const *)right)->start;

	return a->duration != b->duration ? COMPARE(b->duration, a->duration) :
					    COMPARE(a->time, b->time);
}

void slow_spans_sort(struct slow_spans *spans)
{
	vec_sort(spans, compare_slow_spans);
}

static bool tells_of_threads(const struct run *run)
{
	return run_has_source(run, SOURCE_SCHED) || run_has_source(run, SOURCE_SAMPLES);
}

static struct error *fill_timeline(struct timeline *timeline, const struct reader_options *options,
				   size_t most_events)
{
	struct trace_reader *reader;
	const struct event *event;
	struct error *error;

	TRY(trace_reader_open(options, &reader));
	while (!(error = trace_reader_next(reader, &event)) && event &&
	       timeline->size <= most_events)
		if (event->task &&
		    time_ranges_overlap(&options->filter.focus, event_interval(event)))
			timeline_add(timeline, event);
	trace_reader_close(reader);
	timeline_sort(timeline);
	return error;
}

struct error *slow_spans_explain(const struct slow_spans *spans,
				 const struct reader_options *inputs, struct timeline *timeline,
				 size_t most_events)
{
	struct reader_options options = span_search_rereading(inputs);
	struct time_ranges *focus = &options.filter.focus;

	vec_for_each(slow, spans)
		if (tells_of_threads((*slow)->start.run))
			time_ranges_add(focus, event_interval(&(*slow)->start));

	struct error *error = focus->count ? fill_timeline(timeline, &options, most_events) : NULL;

	vec_deinit(focus);
	if (error || timeline->size > most_events)
		return error;
	vec_for_each(item, spans) {
		struct slow_span *slow = *item;

		critical_path_find(&slow->path, timeline, slow->start.run, slow->thread,
				   event_interval(&slow->start));
	}
	return NULL;
}
