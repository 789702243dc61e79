/* The rows of --waits, in words and as a table. */
#include "report/times.h"
#include "report/waits.h"

void wait_row_what(const struct wait_row *row, struct buf *out)
{
	buf_printf(out, "%s%s%s", row->sleeper.cause, *row->object ? " " : "", row->object);
}

void wait_row_where(const struct wait_row *row, struct buf *out)
{
	if (*row->sym)
		buf_printf(out, "in %s%s", row->sym, row->other_syms ? ", ..." : "");
	if (*row->sleeper.caller)
		buf_printf(out, " under %s", row->sleeper.caller);
}

void wait_row_ending(const struct wait_row *row, struct buf *out)
{
	const struct waker *waker = &row->waker;
	bool preempted = !strcmp(row->sleeper.cause, wait_cause_name(WAIT_PREEMPTED));

	if (*waker->comm)
		buf_printf(out, "%s %s", preempted ? "by" : "woken by", waker->comm);
	else if (!strcmp(waker->ended_by, wait_ender_name(ENDER_TIMER)))
		buf_puts(out, "woken by a timer");
	else if (!strcmp(waker->ended_by, wait_ender_name(ENDER_INTERRUPT)))
		buf_puts(out, "woken by an interrupt");
	else if (!strcmp(waker->ended_by, "unfinished"))
		buf_puts(out, "still waiting");
	if (*waker->sym)
		buf_printf(out, " in %s", waker->sym);
}

/* People read a row as a sentence, and programs get its parts. */
static void add_columns(const struct keyset *keys, struct table *table)
{
	static const char *const parts[] = { "cause",	 "object",     "sym",	   "caller",
					     "ended_by", "waker_comm", "waker_sym" };
	bool has_comm = keyset_find(keys, "comm") >= 0;

	table_column(table, "Time", "time", ALIGN_RIGHT);
	keyset_add_columns(keys, table);
	table_column(table, "For", NULL, ALIGN_LEFT);
	table_column(table, "Where", NULL, ALIGN_LEFT);
	table_column(table, "Ended", NULL, ALIGN_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		table_column(table, NULL, parts[i], ALIGN_LEFT);
	table_column(table, "Count", "count", ALIGN_RIGHT);
	table_column(table, "Max", "max", ALIGN_RIGHT);
	table_column(table, "Threads", "threads", ALIGN_RIGHT);
	table_column(table, has_comm ? NULL : "Command", has_comm ? NULL : "comm", ALIGN_LEFT);
	table_column(table, "Idle", "idle", ALIGN_LEFT);
	table_column(table, NULL, "queued", ALIGN_RIGHT);
}

static void add_words(struct table *table, const struct wait_row *row,
		      void (*words)(const struct wait_row *, struct buf *))
{
	AUTO_BUF struct buf text = { 0 };

	words(row, &text);
	table_text(table, buf_string(&text));
}

static const char *or_unknown(const char *name)
{
	return *name ? name : NAME_UNKNOWN;
}

static void add_row(const struct keyset *keys, const struct wait_row *row, struct table *table)
{
	bool people = style_is_for_people(table->style);
	AUTO_FREE char *comm =
		mem_printf("%s%s", row->comm, people && row->other_comms ? ", ..." : "");

	table_time(table, row->time);
	keyset_add_cells(keys, row->sleeper.key, table);
	add_words(table, row, wait_row_what);
	add_words(table, row, wait_row_where);
	add_words(table, row, wait_row_ending);
	table_text(table, row->sleeper.cause);
	table_text(table, row->object);
	table_text(table, or_unknown(row->sym));
	table_text(table, row->sleeper.caller);
	table_text(table, row->waker.ended_by);
	table_text(table, or_unknown(row->waker.comm));
	table_text(table, or_unknown(row->waker.sym));
	table_number(table, row->count);
	table_time(table, row->max);
	table_number(table, row->threads);
	table_text(table, comm);
	if (people)
		table_text(table, row->sleeper.idle ? "idle" : "");
	else
		table_bool(table, row->sleeper.idle);
	table_number(table, row->queued);
}

void waits_print(const struct waits *waits, double percent_limit, const struct style *style,
		 struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	uint64_t held_up = waits->time - waits->idle_time;

	add_columns(waits->keys, &table);
	/* Idle time must not push a row that leads under the limit. */
	vec_for_each(row, &waits->rows)
		if (percent_of(row->time, row->leads ? held_up : waits->time) >= percent_limit)
			add_row(waits->keys, row, &table);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"waits\": ");
	style_remark(style, &output->buf, "Waits: threads were held up for %s, and idle for %s",
		     time_text(held_up).text, time_text(waits->idle_time).text);
	style_remark(style, &output->buf, "%s", "");
	table_print(&table, output);
}
