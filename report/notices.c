#include "report/notices.h"

#include <inttypes.h>

#include "format/cli/message.h"
#include "report/times.h"

/* For people. JSON has them all. */
#define NOTES_SHOWN 20

/* Events that are missing from one source for one reason. */
struct gap {
	const char *source, *cause; /* no cause means throttling */
	uint64_t count;
};

/* What one segment holds, in the same form. */
static void tally_deinit(void *tally)
{
	notices_deinit(tally);
}

void notices_deinit(struct notices *notices)
{
	intern_deinit(&notices->notes);
	intern_deinit(&notices->gap_ids);
	vec_deinit(&notices->gaps);
}

static void add_gap(struct notices *notices, struct gap gap)
{
	AUTO_FREE char *key = mem_printf("%s %s", gap.cause ?: "", gap.source);
	struct gap *sum = vec_slot(&notices->gaps, intern_string(&notices->gap_ids, key) - 1);

	gap.count = add_saturating(gap.count, sum->count);
	*sum = gap;
}

static void add(UNUSED const void *context, void *tally, const struct event *event)
{
	struct notices *notices = tally;
	const char *source = event->schema ? event_source(event)->name : "task records";

	if (event->type == EVENT_NOTE)
		intern_add(&notices->notes, event->note, NULL);
	else if (event->type == EVENT_LOST)
		add_gap(notices, (struct gap){ source, loss_cause_name(event->lost.cause),
					       event->lost.count });
	else if (event->type == EVENT_THROTTLE)
		add_gap(notices, (struct gap){ source, NULL, 1 });
}

static void commit(void *context, void *tally, UNUSED const struct segment *segment)
{
	struct notices *all = context, *some = tally;

	vec_for_each(note, &some->notes.keys)
		intern_add(&all->notes, *note, NULL);
	vec_for_each(gap, &some->gaps)
		add_gap(all, *gap);
	intern_clear(&some->notes);
	intern_clear(&some->gap_ids);
	some->gaps.count = 0;
}

struct consumer notices_consumer(struct notices *notices)
{
	return (struct consumer){
		.context = notices,
		.traits = KIND_NOTICE,
		.tally_size = sizeof(struct notices),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

void notices_list_notes(const struct notices *notices, const struct trace_summary *summary,
			struct strings *list)
{
	AUTO(intern_deinit) struct intern notes = { 0 };

	vec_for_each(run, &summary->runs)
		vec_for_each(note, &(*run)->notes)
			intern_string(&notes, *note);
	vec_for_each(note, &notices->notes.keys)
		intern_add(&notes, *note, NULL);
	vec_for_each(note, &notes.keys)
		strings_add(list, (const char *)note->data);
}

bool trace_is_complete(const struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		if ((*run)->totals.salvaged)
			return false;
	return !summary->damage.count;
}

static void print_multiplexed_json(const struct shortfall *shortfall, const struct style *style,
				   struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };

	table_column(&table, NULL, "event", ALIGN_LEFT);
	table_column(&table, NULL, "enabled", ALIGN_RIGHT);
	table_column(&table, NULL, "running", ALIGN_RIGHT);
	vec_for_each(event, &shortfall->multiplexed) {
		table_text(&table, event->name);
		table_number(&table, event->enabled);
		table_number(&table, event->running);
	}
	buf_puts(&output->buf, ",\n \"multiplexed\": ");
	table_print(&table, output);
}

static void print_json(const struct notices *notices, const struct trace_summary *summary,
		       const struct style *style, struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(summary);

	buf_printf(&output->buf,
		   ", \"complete\": %s, \"lost\": %" PRIu64 ", \"throttled\": %" PRIu64
		   ",\n \"losses\": ",
		   trace_is_complete(summary) ? "true" : "false", shortfall.lost,
		   shortfall.throttles);
	table_column(&table, NULL, "event", ALIGN_LEFT);
	table_column(&table, NULL, "cause", ALIGN_LEFT);
	table_column(&table, NULL, "count", ALIGN_RIGHT);
	vec_for_each(gap, &notices->gaps) {
		if (!gap->cause)
			continue;
		table_text(&table, gap->source);
		table_text(&table, gap->cause);
		table_number(&table, gap->count);
	}
	table_print(&table, output);
	if (shortfall.multiplexed.count)
		print_multiplexed_json(&shortfall, style, output);
	if (trace_paused_time(summary))
		buf_printf(&output->buf, ",\n \"paused\": %" PRIu64, trace_paused_time(summary));
}

static void print_remarks(const struct notices *notices, const struct trace_summary *summary,
			  const struct style *style, struct buf *out)
{
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(summary);

	if (!trace_is_complete(summary))
		style_remark(style, out, "Incomplete: the trace was cut short or damaged");
	style_remark(style, out, "Total Lost Samples: %" PRIu64, trace_summary_lost(summary));
	vec_for_each(gap, &notices->gaps) {
		if (gap->cause)
			style_remark(style, out, "Lost: %" PRIu64 " of '%s' (%s)", gap->count,
				     gap->source, gap->cause);
		else
			style_remark(style, out, "Throttled: '%s', %" PRIu64 " time%s", gap->source,
				     gap->count, plural(gap->count));
	}
	vec_for_each(event, &shortfall.multiplexed)
		style_remark(style, out, "Multiplexed: '%s', counted for %.1f%% of the time",
			     event->name, multiplexed_percent(event));
	if (trace_paused_time(summary))
		style_remark(style, out, "Paused: %s, which no figure includes",
			     time_text(trace_paused_time(summary)).text);
}

void notices_print(const struct notices *notices, const struct trace_summary *summary,
		   const struct style *style, struct output *output)
{
	AUTO(strings_deinit) struct strings notes = { 0 };
	struct buf *out = &output->buf;

	notices_list_notes(notices, summary, &notes);
	if (style->format == FORMAT_JSON) {
		print_json(notices, summary, style, output);
		buf_puts(out, ",\n \"notes\": ");
		json_strings(out, &notes);
		return;
	}
	print_remarks(notices, summary, style, out);
	for (size_t i = 0; i < MIN(notes.count, NOTES_SHOWN); i++) {
		if (style->format == FORMAT_CSV && !style->quiet)
			message("note: %s", notes.items[i]);
		style_remark(style, out, "Note: %s", notes.items[i]);
	}
	if (notes.count > NOTES_SHOWN)
		style_remark(style, out, "Note: --format json lists %zu more",
			     notes.count - NOTES_SHOWN);
	style_remark(style, out, "%s", "");
}
