/* --span for programs, as JSON or CSV. A path is a list here: the steps that have no parts. */
#include <inttypes.h>

#include "format/base/json.h"
#include "report/span/print.h"
#include "report/times.h"

struct steps {
	const struct path_step **items;
	size_t count, capacity;
};

static void collect_leaves(const struct path_step *step, struct steps *leaves)
{
	vec_for_each(part, &step->parts) {
		if ((*part)->parts.count)
			collect_leaves(*part, leaves);
		else if ((*part)->duration)
			vec_push(leaves, *part);
	}
}

static int compare_steps(const void *left, const void *right)
{
	const struct path_step *a = *(const struct path_step *const *)left;
	const struct path_step *b = *(const struct path_step *const *)right;

	return a->duration != b->duration ? COMPARE(b->duration, a->duration) :
					    COMPARE(a->start, b->start);
}

/* The longest first. */
static struct steps leaves_of(const struct slow_span *slow)
{
	struct steps leaves = { 0 };

	collect_leaves(&slow->path.root, &leaves);
	vec_sort(&leaves, compare_steps);
	return leaves;
}

static const char *symbol_of(const struct place *place)
{
	return place->functions[0] ? place->functions[0] : NAME_UNKNOWN;
}

static bool has_cause(const struct path_step *step)
{
	return step->state == STATE_BLOCKED || step->cause != WAIT_OTHER;
}

/* JSON. */

static void put_callers(struct buf *out, const char *key, const struct place *place)
{
	buf_putc(json_key(out, key), '[');
	for (size_t i = 1; i < PLACE_DEPTH && place->functions[i]; i++) {
		buf_puts(out, i > 1 ? "," : "");
		text_json(out, bytes_of_string(place->functions[i]));
	}
	buf_putc(out, ']');
}

/* Leaves the object open. */
static void begin_step(struct buf *out, const struct path_step *step)
{
	buf_printf(out, "{\"tid\":%d", step->task->tid);
	json_signed(out, "pid", step->task->pid);
	json_string(out, "comm", step->task->comm);
	json_string(out, "state", thread_state_name(step->state));
	json_string(out, "sym", symbol_of(&step->place));
	put_callers(out, "callers", &step->place);
	json_unsigned(out, "duration", step->duration);
	json_unsigned(out, "time", step->start);
	if (has_cause(step))
		json_string(out, "cause", wait_cause_name(step->cause));
	if (step->state == STATE_BLOCKED) {
		json_string(out, "object", step->object);
		json_string(out, "ended_by", wait_ender_name(step->ended_by));
	}
	if (!step->peer)
		return;
	json_signed(out, "waker_tid", step->peer->tid);
	json_string(out, "waker_comm", step->peer->comm);
	json_string(out, "waker_sym", symbol_of(&step->peer_place));
	put_callers(out, "waker_callers", &step->peer_place);
}

/* The waits from the span's own down to @step. Returns whether there are any. */
static bool put_waits(struct buf *out, const struct path_step *step)
{
	bool any = step->parent && put_waits(out, step->parent);

	if (step->state != STATE_BLOCKED)
		return any;
	buf_puts(out, any ? "," : "");
	begin_step(out, step);
	buf_putc(out, '}');
	return true;
}

static void put_path(const struct span_printer *printer, const struct slow_span *slow)
{
	struct buf *out = &printer->output->buf;
	struct steps leaves = leaves_of(slow);

	buf_putc(json_key(out, "path"), '[');
	for (size_t i = 0; i < leaves.count && output_drain(printer->output); i++) {
		buf_puts(out, i ? ",\n    " : "\n    ");
		begin_step(out, leaves.items[i]);
		buf_putc(json_key(out, "via"), '[');
		put_waits(out, leaves.items[i]->parent);
		buf_puts(out, "]}");
	}
	buf_putc(out, ']');
	vec_deinit(&leaves);
}

static void put_event(const struct span_printer *printer, const struct event *event)
{
	struct buf *out = &printer->output->buf;

	json_signed(out, "tid", event->task->tid);
	json_signed(out, "pid", event->task->pid);
	json_string(out, "comm", event->task->comm);
	json_string(out, "event", event->schema->name);
	if (event->type == EVENT_SAMPLE)
		buf_puts(json_key(out, "args"), "{}");
	payloads_json(printer->payloads, event, out);
	if (event_has_result(event))
		json_signed(out, "ret", event->ret);
}

static void put_slow_span(const struct span_printer *printer, const struct slow_span *slow)
{
	struct buf *out = &printer->output->buf;

	buf_printf(out, "\n   {\"time\":%" PRIu64, slow->start.time);
	json_unsigned(out, "duration", slow->start.duration);
	json_unsigned(out, "run", slow->start.run->number);
	put_event(printer, &slow->start);
	if (slow->end.schema) {
		buf_printf(json_key(out, "end"), "{\"time\":%" PRIu64,
			   event_interval(&slow->end).last);
		put_event(printer, &slow->end);
		buf_putc(out, '}');
	}
	for (enum thread_state state = 0; state < THREAD_STATES; state++) {
		if (run_has_thread_states(slow->start.run))
			json_unsigned(out, thread_state_name(state), slow->path.times[state]);
		else
			buf_puts(json_key(out, thread_state_name(state)), "null");
	}
	put_path(printer, slow);
	buf_putc(out, '}');
}

static void put_histogram(struct buf *out, const struct span_row *row)
{
	const char *comma = "";

	buf_putc(json_key(out, "histogram"), '[');
	for (unsigned i = 0; i < MAGNITUDES; i++) {
		if (!row->histogram[i])
			continue;
		buf_printf(out, "%s{\"from\":%" PRIu64 ",\"count\":%" PRIu64 "}", comma,
			   magnitude_least(i), row->histogram[i]);
		comma = ",";
	}
	buf_putc(out, ']');
}

static void put_functions(struct buf *out, const struct span_rows *rows, const struct span_row *row)
{
	struct contrast_rows functions = { 0 };
	unsigned slow = span_row_slow_magnitude(row);

	if (slow < MAGNITUDES)
		json_unsigned(out, "slow_from", magnitude_least(slow));
	span_row_functions(rows, row, &functions);
	buf_putc(json_key(out, "functions"), '[');
	for (size_t i = 0; i < functions.count; i++) {
		buf_puts(out, i ? ",{\"sym\":" : "{\"sym\":");
		text_json(out, bytes_of_string(functions.items[i].function));
		buf_printf(out, ",\"slow\":%.2f,\"typical\":%.2f}", functions.items[i].slow,
			   functions.items[i].typical);
	}
	buf_putc(out, ']');
	vec_deinit(&functions);
}

static void put_row(const struct span_printer *printer, const struct span_row *row, bool explained)
{
	AUTO_TABLE struct table table = { .style = printer->style };
	struct buf *out = &printer->output->buf;

	span_table_add_columns(printer->rows, &table);
	span_table_add_cells(row, &table);
	table_print_row(&table, 0, out);
	out->size--; /* reopens the object */
	put_histogram(out, row);
	put_functions(out, printer->rows, row);
	buf_putc(json_key(out, "slowest"), '[');
	for (size_t i = 0; explained && i < row->slowest.count; i++) {
		buf_puts(out, i ? "," : "");
		put_slow_span(printer, row->slowest.items[i]);
	}
	buf_puts(out, "]}");
}

void span_print_json(const struct span_printer *printer, size_t explained)
{
	const struct span_rows *rows = printer->rows;
	const char *pairing = span_search_pairing(rows->search);
	struct buf *out = &printer->output->buf;

	if (pairing)
		json_string(out, "paired_by", pairing);
	buf_puts(out, ",\n \"spans\": [");
	for (size_t i = 0; i < rows->sums.rows.count && output_drain(printer->output); i++) {
		buf_puts(out, i ? ",\n  " : "\n  ");
		put_row(printer, rows->sums.rows.items[i], i < explained);
	}
	buf_putc(out, ']');
}

/* CSV. */

static void add_step_cells(struct table *table, const struct path_step *step)
{
	table_signed(table, step->task->tid);
	table_text(table, step->task->comm);
	table_text(table, thread_state_name(step->state));
	table_text(table, symbol_of(&step->place));
	table_number(table, step->duration);
	table_text(table, has_cause(step) ? wait_cause_name(step->cause) : "");
	table_text(table, step->object ? step->object : "");
	table_text(table, step->peer ? step->peer->comm : "");
}

static void add_span_cells(struct table *table, const struct slow_span *slow, const char *arguments)
{
	table_text(table, slow->name);
	table_number(table, slow->start.time);
	table_number(table, slow->start.duration);
	table_signed(table, slow->start.task->tid);
	table_text(table, arguments);
	for (enum thread_state state = 0; state < STATE_UNKNOWN; state++) {
		if (run_has_thread_states(slow->start.run))
			table_number(table, slow->path.times[state]);
		else
			table_unknown(table);
	}
}

void span_print_steps(const struct span_printer *printer, const struct slow_spans *slowest)
{
	static const char *const columns[] = {
		"rank",	   "name",     "span_time", "span_duration", "span_tid",   "args",
		"running", "runnable", "blocked",   "tid",	     "comm",	   "state",
		"sym",	   "duration", "cause",	    "object",	     "waker_comm",
	};
	AUTO_TABLE struct table table = { .style = printer->style };

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_column(&table, NULL, columns[i], ALIGN_LEFT);
	for (size_t i = 0; i < slowest->count; i++) {
		const struct slow_span *slow = slowest->items[i];
		struct steps leaves = leaves_of(slow);
		AUTO_BUF struct buf arguments = { 0 };

		payloads_text(printer->payloads, &slow->start, &arguments);
		vec_for_each(step, &leaves) {
			table_number(&table, i + 1);
			add_span_cells(&table, slow, buf_string(&arguments));
			add_step_cells(&table, *step);
		}
		vec_deinit(&leaves);
	}
	table_print(&table, printer->output);
}
