#include "format/span/search.h"

#include <inttypes.h>

#include "format/query/selector.h"

#define SOURCES_NAMED 12 /* in a message */

/* A time in which events of one kind of source may be missing. */
struct loss {
	uint32_t run;
	enum source_kind kind;
	struct time_range time;
};

struct span_search {
	const struct span_spec *spec;
	const struct reader_options *inputs;
	const struct search_ops *ops; /* NULL in a pass that only looks for losses */
	void *context;

	struct matcher *matcher;
	bool by_thread;
	VEC(struct loss) losses;
	VEC(struct time_ranges) run_gaps; /* by the number of a run */
	struct time_ranges gaps;	  /* of the current run; borrowed */

	struct filter filter; /* the inputs' own, but not deferred */
	struct selector selector;
	VEC(uint8_t) verdicts; /* by context: an enum truth plus 1 */
	uint64_t selected;

	struct reader_options again;
	struct trace_reader *second_reader;
};

struct error *span_search_prepare(struct reader_options *inputs)
{
	inputs->filter.deferred = true;
	return reader_options_spool(inputs);
}

struct reader_options span_search_rereading(const struct reader_options *inputs)
{
	return (struct reader_options){ .paths = inputs->paths,
					.spools = inputs->spools,
					.symfs = inputs->symfs,
					.progress = inputs->progress };
}

struct span_search *span_search_create(const struct span_spec *spec,
				       const struct reader_options *inputs)
{
	struct span_search *search = mem_new(struct span_search);

	search->spec = spec;
	search->inputs = inputs;
	search->filter = inputs->filter;
	search->filter.deferred = false;
	return search;
}

void span_search_destroy(struct span_search *search)
{
	if (!search)
		return;
	matcher_destroy(search->matcher);
	vec_deinit(&search->losses);
	vec_for_each(gaps, &search->run_gaps)
		vec_deinit(gaps);
	vec_deinit(&search->run_gaps);
	selector_deinit(&search->selector);
	vec_deinit(&search->verdicts);
	trace_reader_close(search->second_reader);
	free(search);
}

static bool passes_filter(struct span_search *search, const struct span *span)
{
	struct event event = span->event;
	uint8_t *verdict = vec_slot(&search->verdicts, event.context);

	search->selector.fields.fallback = span->end;
	if (!*verdict)
		*verdict = 1 + selector_judge_context(&search->selector, &event);
	return selector_passes(&search->selector, &event, *verdict - 1);
}

static void select_span(void *context, const struct span *span)
{
	struct span_search *search = context;

	if (!search->ops || !passes_filter(search, span))
		return;
	search->selected += span->outcome == SPAN_WHOLE;
	search->ops->add(search->context, span);
}

static void note_loss(struct span_search *search, const struct event *event)
{
	struct loss loss = { event->run->number, event_source(event)->kind, event_interval(event) };
	struct loss *last = search->losses.count ? &vec_last(&search->losses) : NULL;

	loss.time.first -=
		MIN(loss.time.first, add_saturating(event->lost.before, LOSS_NOTICE_DELAY));
	loss.time.last = add_saturating(loss.time.last, event->lost.after);
	if (last && last->run == loss.run && last->kind == loss.kind &&
	    last->time.first <= loss.time.first && loss.time.first <= last->time.last)
		last->time.last = MAX(last->time.last, loss.time.last);
	else
		vec_push(&search->losses, loss);
}

/* @first is the summary of the first pass, whose runs know where --time lies in them. */
static struct error *read_spans(struct span_search *search, struct trace_reader *reader,
				const struct trace_summary *first)
{
	struct matcher_options options = { .spec = search->spec,
					   .gaps = &search->gaps,
					   .by_thread = search->by_thread,
					   .sink = { select_span, search } };
	void (*observe)(void *, const struct event *) = search->ops ? search->ops->observe : NULL;

	matcher_destroy(search->matcher);
	search->matcher = matcher_create(&options);
	selector_deinit(&search->selector);
	search->selector = (struct selector){ .filter = &search->filter };
	search->verdicts.count = search->losses.count = search->selected = 0;
	for (;;) {
		const struct event *event;

		TRY(trace_reader_next(reader, &event));
		if (!event || event->run->number > first->runs.count)
			return NULL;
		if (event->type == EVENT_RUN_BEGIN) {
			search->gaps = *vec_slot(&search->run_gaps, event->run->number);
			selector_begin(&search->selector,
				       first->runs.items[event->run->number - 1]);
		} else if (event->type == EVENT_LOST && event->schema) {
			note_loss(search, event);
		}
		if (observe)
			observe(search->context, event);
		matcher_add(search->matcher, event);
	}
}

/* Returns whether there are any. */
static bool collect_gaps(struct span_search *search, const struct trace_summary *summary)
{
	uint32_t kinds = matcher_findings(search->matcher)->source_kinds;
	bool any = false;

	vec_for_each(loss, &search->losses) {
		if (kinds & UINT32_C(1) << (loss->kind % 32)) {
			time_ranges_add(vec_slot(&search->run_gaps, loss->run), loss->time);
			any = true;
		}
	}
	vec_for_each(damage, &summary->damage) {
		/* No span reaches across the end of a run. */
		if (!damage->run || damage->before == UINT64_MAX)
			continue;
		time_ranges_add(vec_slot(&search->run_gaps, damage->run->number),
				(struct time_range){ MIN(damage->after, damage->before),
						     MAX(damage->after, damage->before) });
		any = true;
	}
	return any;
}

/* Whether the trace lists a source that @side could have had events from. */
static bool could_have_met(const struct span_spec *spec, enum span_side side,
			   const struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		vec_for_each(source, &(*run)->sources)
			if (span_spec_names(spec, side, source->name) ||
			    (source_is(source, KIND_CALL) &&
			     !strchr(vec_last(&spec->names[side]), ':')))
				return true;
	return !summary->runs.count;
}

static void list_sources(struct buf *out, const struct trace_summary *summary)
{
	AUTO(intern_deinit) struct intern names = { 0 };

	vec_for_each(run, &summary->runs)
		vec_for_each(source, &(*run)->sources)
			intern_string(&names, source->name);
	for (uint32_t id = 1; id <= MIN(intern_count(&names), SOURCES_NAMED); id++)
		buf_printf(out, "%s%s", id > 1 ? ", " : "", intern_text(&names, id));
	buf_puts(out, intern_count(&names) > SOURCES_NAMED ? ", ..." : "");
}

static struct error *check_events(const struct span_search *search,
				  const struct trace_summary *summary)
{
	const struct span_findings *findings = matcher_findings(search->matcher);
	const struct span_spec *spec = search->spec;
	AUTO_BUF struct buf sources = { 0 };

	list_sources(&sources, summary);
	for (enum span_side side = 0; side < SPAN_SIDES; side++) {
		if (findings->met[side] || !spec->names[side].count)
			continue;

		const char *name = vec_last(&spec->names[side]);

		if (!could_have_met(spec, side, summary))
			return error_misuse("--span: '%s' was not recorded; the trace has %s", name,
					    buf_string(&sources));
		warner_say(&search->inputs->warner,
			   "--span: '%s' never occurred; the recording was of %s", name,
			   buf_string(&sources));
	}
	if (findings->timeless && !findings->whole)
		return error_misuse(
			"--span: '%s' has no duration; name a start and an end, as START..END",
			spec->text);
	if (findings->keyless)
		warner_say(
			&search->inputs->warner,
			"--span-key: %" PRIu64
			" starts and ends lack the field, and are left out; START_NAME..END_NAME names one for each end",
			findings->keyless);
	return NULL;
}

struct error *span_search_run(struct span_search *search, struct trace_reader *reader,
			      const struct search_ops *ops, void *context)
{
	const struct trace_summary *summary = trace_reader_summary(reader);

	search->ops = ops->restart ? ops : NULL;
	search->context = context;
	TRY(read_spans(search, reader, summary));
	TRY(check_events(search, summary));

	const struct span_findings *findings = matcher_findings(search->matcher);
	bool has_gaps = span_spec_is_pair(search->spec) && collect_gaps(search, summary);

	/* A program that answers nothing on a socket, as a filter in a pipeline, is no server. */
	search->by_thread = findings->off_sockets && !findings->whole;
	if (has_gaps || search->by_thread || !ops->restart) {
		if (ops->restart)
			ops->restart(context);
		search->ops = ops;
		search->again = span_search_rereading(search->inputs);
		TRY(trace_reader_open(&search->again, &search->second_reader));
		TRY(read_spans(search, search->second_reader, summary));
	}

	uint64_t whole = matcher_findings(search->matcher)->whole;

	if (whole && !search->selected) {
		AUTO_BUF struct buf times = { 0 };

		trace_summary_describe_times(&times, summary);
		warner_say(&search->inputs->warner,
			   "the filter matches none of the %" PRIu64 " span%s; %s", whole,
			   plural(whole), buf_string(&times));
	}
	return NULL;
}

const char *span_search_pairing(const struct span_search *search)
{
	if (!span_spec_is_pair(search->spec))
		return NULL;
	if (search->spec->keys[SPAN_START].count)
		return "key";
	return matcher_findings(search->matcher)->on_sockets ? "socket" : "thread";
}
