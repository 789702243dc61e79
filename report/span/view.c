#include "report/span/view.h"

#include "format/span/lines.h"
#include "report/span/print.h"
#include "report/times.h"

#define DEFAULT_SLOWEST 3

static size_t count_slowest(const struct options *options)
{
	if (options->has_slowest)
		return options->slowest;
	return options->style.format == FORMAT_CSV ? 0 : DEFAULT_SLOWEST;
}

/* JSON has the slowest spans of each row, and the other formats those of all rows together. */
static struct slow_spans choose_slowest(const struct span_rows *rows, const struct style *style)
{
	struct slow_spans chosen = { 0 };

	if (style->format != FORMAT_JSON)
		return span_rows_slowest(rows);
	for (size_t i = 0; i < MIN(rows->sums.rows.count, SPAN_ROWS_EXPLAINED); i++)
		vec_for_each(slow, &rows->sums.rows.items[i]->slowest)
			vec_push(&chosen, *slow);
	return chosen;
}

static void print(const struct job *job, const struct span_rows *rows,
		  const struct slow_spans *slowest)
{
	const struct style *style = &job->options->style;
	struct payload_options shown = span_payload_options(job->options->reader.warner);
	struct span_printer printer = { rows, style, payloads_create(&shown), job->output };
	const struct trace_summary *summary = job_begin_output(job);

	notices_print(&rows->notices, summary, style, job->output);
	if (style->format == FORMAT_JSON)
		span_print_json(&printer, SPAN_ROWS_EXPLAINED);
	else if (style->format != FORMAT_CSV)
		span_print_text(&printer, slowest);
	else if (rows->slowest)
		span_print_steps(&printer, slowest);
	else
		span_print_table(&printer);
	payloads_destroy(printer.payloads);
	output_flush(job->output);
	if (slowest->count)
		trace_ask_for(summary, SOURCE_SCHED, "the critical paths follow no waits");
}

struct error *view_spans(const struct job *job)
{
	struct options *options = job->options;
	AUTO(span_rows_deinit)
	struct span_rows rows = { &options->span, &options->keys,
				  .slowest = count_slowest(options) };

	TRY(span_search_prepare(&options->reader));
	TRY(span_rows_read(&rows, &options->reader, job->reader));

	struct slow_spans slowest = choose_slowest(&rows, &options->style);
	struct error *error =
		slow_spans_explain(&slowest, &options->reader, &rows.timeline, SIZE_MAX);

	if (!error)
		print(job, &rows, &slowest);
	vec_deinit(&slowest);
	return error;
}
