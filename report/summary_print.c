/* The rows of --summary, as one screen of text or as a table. */
#include <inttypes.h>

#include "format/base/text.h"
#include "report/summary.h"
#include "report/times.h"

#define FIGURE_WIDTH 9
/* A longer name is cut where its detail would otherwise have no room. */
#define NAME_WIDTH 40

static const struct {
	const char *name, *heading;
} sections[SECTIONS] = {
	[SECTION_RAN] = { "ran", NULL },
	[SECTION_TIME] = { "time", NULL },
	[SECTION_HOTTEST] = { "hottest", "Hottest functions" },
	[SECTION_WAITS] = { "waits", "Longest waits" },
	[SECTION_CRITICAL] = { "critical", "Critical path" },
	[SECTION_SLOWEST] = { "slowest", "Slowest syscalls" },
	[SECTION_FAILING] = { "failing", "Failing syscalls" },
	[SECTION_MISSING] = { "missing", "Missing from the trace" },
	[SECTION_NEXT] = { "next", "Next" },
};

static void put_figure(struct buf *out, const struct summary_row *row)
{
	if (row->kind == FIGURE_TIME)
		buf_puts(out, time_text(row->figure).text);
	else if (row->kind == FIGURE_COUNT)
		buf_decimal(out, row->figure);
	else if (row->kind == FIGURE_SHARE)
		buf_printf(out, "%.1f%%", percent_of(row->figure, row->whole));
}

/* Appends @text, safe for a terminal and cut to @most columns. Returns how many it took. */
static size_t put_fitted(struct buf *out, const char *text, size_t most)
{
	AUTO_BUF struct buf plain = { 0 };

	text_plain(&plain, bytes_of_string(text));
	if (text_width(buf_bytes(&plain)) > most) {
		/* No character of any width takes more than four bytes. */
		plain.size = MIN(plain.size, 4 * most);
		while (plain.size && text_width(buf_bytes(&plain)) + 3 > most)
			while (--plain.size && (plain.data[plain.size] & 0xc0) == 0x80)
				;
		buf_repeat(&plain, '.', MIN(most, 3));
	}
	buf_put(out, plain.data, plain.size);
	return text_width(buf_bytes(&plain));
}

static size_t plain_width(const char *text)
{
	AUTO_BUF struct buf scratch = { 0 };

	return put_fitted(&scratch, text, SUMMARY_MAX_COLUMNS);
}

/* The width at which the details of a section line up, as far as all then fit. */
static size_t names_width(const struct summary *summary, enum summary_section section, size_t room)
{
	size_t names = 0, details = 0;

	vec_for_each(row, &summary->rows) {
		if (row->section != section)
			continue;
		names = MAX(names, plain_width(row->name));
		details = MAX(details, plain_width(row->detail));
	}
	return names + 2 + details <= room || names <= FIGURE_WIDTH ? names : 0;
}

static void print_row(const struct summary *summary, const struct summary_row *row, struct buf *out)
{
	AUTO_BUF struct buf figure = { 0 };
	size_t start = out->size;

	put_figure(&figure, row);
	if (figure.size)
		buf_printf(out, "%*s  ", FIGURE_WIDTH, buf_string(&figure));
	else if (sections[row->section].heading)
		buf_puts(out, "  ");

	size_t room = SUMMARY_MAX_COLUMNS - (out->size - start);
	size_t aligned = names_width(summary, row->section, room);
	size_t spare = room - MIN(room, plain_width(row->detail) + 2);
	/* A command that is cut cannot be typed, so it is its comment that gives way. */
	size_t most = row->section == SECTION_NEXT ? room - 2 : MAX(NAME_WIDTH, spare);
	size_t used = put_fitted(out, row->name, most);

	if (used && *row->detail) {
		buf_repeat(out, ' ', MAX(aligned, used) + 2 - used);
		used = MAX(aligned, used) + 2;
	}
	put_fitted(out, row->detail, room - used);
	buf_putc(out, '\n');
}

static void print_text(const struct summary *summary, struct buf *out)
{
	vec_for_each(row, &summary->rows) {
		const char *heading = sections[row->section].heading;

		if (row != summary->rows.items && row[-1].section != row->section)
			buf_printf(out, "\n%s", heading ? heading : "");
		if (row->section == SECTION_HOTTEST && row[-1].section != row->section) {
			buf_puts(out, ", by ");
			put_fitted(out, summary->hot_event, SUMMARY_MAX_COLUMNS / 2);
		}
		if (heading && row[-1].section != row->section)
			buf_putc(out, '\n');
		print_row(summary, row, out);
	}
}

static void add_cells(struct table *table, const struct summary_row *row)
{
	AUTO_BUF struct buf figure = { 0 };

	put_figure(&figure, row);
	table_text(table, sections[row->section].name);
	table_text(table, buf_string(&figure));
	for (enum figure_kind kind = FIGURE_TIME; kind <= FIGURE_SHARE; kind++) {
		if (kind != row->kind)
			table_skip(table);
		else if (kind == FIGURE_SHARE)
			table_percent(table, row->figure, row->whole);
		else
			table_number(table, row->figure);
	}
	table_text(table, row->name);
	table_text(table, row->detail);
}

void summary_print(const struct summary *summary, const struct style *style, struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };

	if (style->format == FORMAT_TEXT && !style->separator) {
		print_text(summary, &output->buf);
		return;
	}
	table_column(&table, "Section", "section", ALIGN_LEFT);
	table_column(&table, "Figure", NULL, ALIGN_RIGHT);
	table_column(&table, NULL, "time", ALIGN_RIGHT);
	table_column(&table, NULL, "count", ALIGN_RIGHT);
	table_column(&table, NULL, "percent", ALIGN_RIGHT);
	table_column(&table, "Name", "name", ALIGN_LEFT);
	table_column(&table, "Detail", "detail", ALIGN_LEFT);
	vec_for_each(row, &summary->rows)
		add_cells(&table, row);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"summary\": ");
	table_print(&table, output);
}
