/* --span for people, as text or Markdown. */
#include "format/base/text.h"
#include "format/span/lines.h"
#include "report/span/print.h"
#include "report/times.h"

#define ROWS_DETAILED 3
#define BAR_WIDTH 40
#define INDENTS_SHOWN 12

void span_table_add_columns(const struct span_rows *rows, struct table *table)
{
	static const char *const numbers[][2] = {
		{ "Count", "count" },	{ "Total", "time" }, { NULL, "min" },
		{ "Median", "median" }, { "P99", "p99" },    { "Max", "max" },
		{ "Nested", "nested" }, { NULL, "joined" },  { "Unmatched", "unmatched" },
		{ "Lost", "lost" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		table_column(table, numbers[i][0], numbers[i][1], ALIGN_RIGHT);
	table_column(table, span_spec_is_pair(rows->spec) ? NULL : "Event", "name", ALIGN_LEFT);
	keyset_add_columns(rows->keys, table);
}

void span_table_add_cells(const struct span_row *row, struct table *table)
{
	static const unsigned percents[] = { 0, 50, 99, 100 };

	table_number(table, row->counts[SPAN_WHOLE]);
	table_time(table, row->time);
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		if (row->latencies.count)
			table_time(table, latencies_quantile(&row->latencies, percents[i]));
		else
			table_unknown(table);
	}
	table_number(table, row->nested);
	table_number(table, row->joined);
	table_number(table, row->counts[SPAN_UNMATCHED]);
	table_number(table, row->counts[SPAN_LOST]);
	table_text(table, row->name);
	keyset_add_cells(row->keys, row->key, table);
}

void span_print_table(const struct span_printer *printer)
{
	AUTO_TABLE struct table table = { .style = printer->style };

	span_table_add_columns(printer->rows, &table);
	vec_for_each(row, &printer->rows->sums.rows)
		span_table_add_cells(*row, &table);
	table_print(&table, printer->output);
}

#define remark(printer, ...) style_remark((printer)->style, &(printer)->output->buf, __VA_ARGS__)

/* The name of a row and the values of its keys. */
static const char *describe_row(struct buf *out, const struct span_row *row)
{
	buf_puts(out, row->name);
	for (size_t i = 0; i < row->keys->count; i++) {
		const struct key_value *value = keyset_value(row->keys, row->key, i);

		if (value)
			buf_printf(out, ", %s", value->label);
	}
	return buf_string(out);
}

static void print_histogram(const struct span_printer *printer, const struct span_row *row)
{
	AUTO_TABLE struct table table = { .style = printer->style };
	AUTO_BUF struct buf text = { 0 };
	uint64_t most = 0;

	remark(printer, "Durations of %s", describe_row(&text, row));
	table_column(&table, "From", NULL, ALIGN_RIGHT);
	table_column(&table, "Count", NULL, ALIGN_RIGHT);
	table_column(&table, "Distribution", NULL, ALIGN_LEFT);
	for (unsigned i = 0; i < MAGNITUDES; i++)
		most = MAX(most, row->histogram[i]);
	for (unsigned i = magnitude_of(row->latencies.least);
	     i <= magnitude_of(row->latencies.greatest); i++) {
		text.size = 0;
		buf_repeat(&text, '=', howmany(row->histogram[i] * BAR_WIDTH, MAX(most, 1)));
		table_time(&table, magnitude_least(i));
		table_number(&table, row->histogram[i]);
		table_text(&table, buf_string(&text));
	}
	table_print(&table, printer->output);
}

static void print_functions(const struct span_printer *printer, const struct span_row *row)
{
	AUTO_TABLE struct table table = { .style = printer->style };
	struct contrast_rows functions = { 0 };

	span_row_functions(printer->rows, row, &functions);
	table_column(&table, "Slow %", NULL, ALIGN_RIGHT);
	table_column(&table, "Typical %", NULL, ALIGN_RIGHT);
	table_column(&table, "Function", NULL, ALIGN_LEFT);
	vec_for_each(function, &functions) {
		table_real(&table, function->slow, 1);
		table_real(&table, function->typical, 1);
		table_text(&table, function->function);
	}
	if (functions.count) {
		remark(printer,
		       "Functions with more of the time in slow spans (%s and up) than in typical ones",
		       time_text(magnitude_least(span_row_slow_magnitude(row))).text);
		table_print(&table, printer->output);
	}
	vec_deinit(&functions);
}

static void add_line(void *context, const struct path_line *line)
{
	struct table *table = context;
	AUTO_BUF struct buf text = { 0 };

	table_time(table, line->duration);
	table_percent(table, line->duration, line->whole);
	if (line->step)
		buf_printf(&text, "%s %d", line->step->task->comm, line->step->task->tid);
	table_text(table, buf_string(&text));
	text.size = 0;
	for (unsigned i = 0; i < MIN(line->depth, INDENTS_SHOWN); i++)
		buf_puts(&text, ". ");
	buf_puts(&text, line->text);
	table_text(table, buf_string(&text));
}

static void print_event(const struct span_printer *printer, const char *label,
			const struct event *event)
{
	AUTO_BUF struct buf text = { 0 };

	if (event->schema)
		remark(printer, "  %-5s  %s", label,
		       span_event_line(&text, printer->payloads, event));
}

static void print_slow_span(const struct span_printer *printer, const struct slow_span *slow,
			    size_t rank)
{
	AUTO_TABLE struct table table = { .style = printer->style };
	AUTO_BUF struct buf text = { 0 };
	const struct event *start = &slow->start;
	const uint64_t *times = slow->path.times;

	text_seconds(&text, start->time, 6);
	remark(printer, "Slowest %zu: %s at %s, in %s %d", rank, time_text(start->duration).text,
	       buf_string(&text), start->task->comm, start->task->tid);
	print_event(printer, slow->end.schema ? "start" : "event", start);
	print_event(printer, "end", &slow->end);
	text.size = 0;
	for (enum thread_state state = 0; state < THREAD_STATES; state++)
		if (state != STATE_UNKNOWN || times[state])
			buf_printf(&text, "%s%s %s", state ? ", " : "", thread_state_name(state),
				   time_text(times[state]).text);
	if (run_has_thread_states(start->run))
		remark(printer, "  %s", buf_string(&text));
	table_column(&table, "Time", NULL, ALIGN_RIGHT);
	table_column(&table, "Share", NULL, ALIGN_RIGHT);
	table_column(&table, "Thread", NULL, ALIGN_LEFT);
	table_column(&table, "Critical path", NULL, ALIGN_LEFT);
	path_lines(&slow->path, add_line, &table);
	remark(printer, "%s", "");
	table_print(&table, printer->output);
}

void span_print_text(const struct span_printer *printer, const struct slow_spans *slowest)
{
	const struct span_rows *rows = printer->rows;
	const char *pairing = span_search_pairing(rows->search);
	uint64_t lost = 0;

	remark(printer, "Spans of %s%s%s", rows->spec->text, pairing ? ", paired by " : "",
	       pairing ? pairing : "");
	remark(printer, "%s", "");
	span_print_table(printer);
	vec_for_each(row, &rows->sums.rows)
		lost += (*row)->counts[SPAN_LOST];
	if (lost)
		remark(printer,
		       "A long span is the likeliest to meet a loss, so the slowest may be among the lost");
	for (size_t i = 0, detailed = 0; i < rows->sums.rows.count && detailed < ROWS_DETAILED;
	     i++) {
		const struct span_row *row = rows->sums.rows.items[i];

		if (row->latencies.count < 2)
			continue;
		detailed++;
		print_histogram(printer, row);
		print_functions(printer, row);
	}
	for (size_t i = 0; i < slowest->count; i++)
		print_slow_span(printer, slowest->items[i], i + 1);
}
