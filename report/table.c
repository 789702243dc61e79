#include "report/table.h"

#include <math.h>

#include "format/base/text.h"

/* A longer cell pushes its own row out of line, and not the whole table off the screen. */
#define COLUMN_MAX_WIDTH 80

/* To find its widths, aligned text holds up to this many rows. It makes more than that twice. */
#define HELD_ROWS_MAX 65536

void style_escape(const struct style *style, struct buf *out, const char *text)
{
	static void (*const escape[])(struct buf *, struct bytes) = {
		[FORMAT_TEXT] = text_plain,
		[FORMAT_JSON] = text_json,
		[FORMAT_CSV] = text_csv,
		[FORMAT_MARKDOWN] = text_markdown,
	};

	escape[style->format](out, bytes_of_string(text));
}

void style_remark(const struct style *style, struct buf *out, const char *format, ...)
{
	if (style->quiet || !style_is_for_people(style))
		return;

	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	if (style->presenter) {
		style->presenter->remark(style->presenter->context, text);
	} else if (style->format == FORMAT_TEXT) {
		buf_puts(out, *text ? "# " : "#");
		style_escape(style, out, text);
		buf_putc(out, '\n');
	} else if (*text) {
		style_escape(style, out, text);
		buf_puts(out, "\n\n");
	}
}

void json_strings(struct buf *out, const struct strings *strings)
{
	buf_putc(out, '[');
	for (size_t i = 0; i < strings->count; i++) {
		buf_puts(out, i ? ", " : "");
		text_json(out, bytes_of_string(strings->items[i]));
	}
	buf_putc(out, ']');
}

void percent_print(struct buf *out, uint64_t part, uint64_t whole, unsigned width)
{
	uint64_t hundredths = (uint64_t)rint(fmin(percent_of(part, whole) * 100, 1e18));

	buf_decimal_padded(out, hundredths / 100, width > 3 ? width - 3 : 0, ' ');
	buf_putc(out, '.');
	buf_decimal_padded(out, hundredths % 100, 2, '0');
	buf_putc(out, '%');
}

void table_deinit(struct table *table)
{
	vec_deinit(&table->columns);
	vec_deinit(&table->cells);
	buf_deinit(&table->text);
}

void table_column(struct table *table, const char *title, const char *name,
		  enum alignment alignment)
{
	const char *heading = style_is_for_people(table->style) ? title : name;

	vec_push(&table->columns,
		 (struct column){ heading, alignment, heading ? strlen(heading) : 0 });
}

static struct column *next_column(const struct table *table)
{
	return &table->columns.items[table->next_column];
}

/* Makes a cell of the text that was added since @start. */
static void end_cell(struct table *table, size_t start)
{
	struct column *column = next_column(table);
	struct cell cell = { .start = start };

	if (!column->heading)
		table->text.size = start;
	cell.size = table->text.size - start;
	if (cell.size && table->style->format == FORMAT_TEXT) {
		cell.width = text_width(bytes_of(table->text.data + start, cell.size));
		column->width = MAX(column->width, MIN(cell.width, COLUMN_MAX_WIDTH));
	}
	vec_push(&table->cells, cell);
	if (++table->next_column == table->columns.count)
		table->next_column = 0;
}

/* As in perf, a separator inside a name becomes dots, so that every line splits alike. */
static void hide_separators(char *text, const char *separator)
{
	size_t size = strlen(separator);

	for (char *at = text; (at = strstr(at, separator)); at += size)
		memset(at, strchr(separator, '.') ? '_' : '.', size);
}

void table_text(struct table *table, const char *text)
{
	size_t start = table->text.size;

	if (next_column(table)->heading)
		style_escape(table->style, &table->text, text);
	if (table->style->separator)
		hide_separators(buf_string(&table->text) + start, table->style->separator);
	end_cell(table, start);
}

void table_number(struct table *table, uint64_t number)
{
	size_t start = table->text.size;

	if (next_column(table)->heading)
		buf_decimal(&table->text, number);
	end_cell(table, start);
}

void table_signed(struct table *table, int64_t number)
{
	size_t start = table->text.size;

	buf_signed(&table->text, number);
	end_cell(table, start);
}

void table_bool(struct table *table, bool value)
{
	if (style_is_for_people(table->style))
		table_text(table, value ? "yes" : "no");
	else
		table_raw(table, bytes_of_string(value ? "true" : "false"));
}

void table_real(struct table *table, double number, int decimals)
{
	size_t start = table->text.size;

	if (isfinite(number))
		buf_printf(&table->text, "%.*f", decimals, number);
	else if (table->style->format == FORMAT_JSON)
		buf_puts(&table->text, "null");
	end_cell(table, start);
}

void table_percent(struct table *table, uint64_t part, uint64_t whole)
{
	const struct style *style = table->style;
	size_t start = table->text.size;
	bool aligned = style->format == FORMAT_TEXT && !style->separator;

	percent_print(&table->text, part, whole, aligned ? 7 : 0);
	if (!style_is_for_people(style))
		table->text.size--;
	end_cell(table, start);
}

void table_raw(struct table *table, struct bytes text)
{
	size_t start = table->text.size;

	buf_put(&table->text, text.data, text.size);
	end_cell(table, start);
}

void table_skip(struct table *table)
{
	end_cell(table, table->text.size);
}

/* What goes before the first cell of a line, between cells, and after the last. */
struct punctuation {
	const char *open, *between, *close;
};

static struct punctuation punctuation_of(const struct style *style)
{
	static const struct punctuation by_format[] = {
		[FORMAT_TEXT] = { "  ", "  ", "\n" },
		[FORMAT_JSON] = { "{", ", ", "}" },
		[FORMAT_CSV] = { "", ",", "\n" },
		[FORMAT_MARKDOWN] = { "| ", " | ", " |\n" },
	};

	if (style->separator)
		return (struct punctuation){ "", style->separator, "\n" };
	return by_format[style->format];
}

static bool is_aligned(const struct table *table)
{
	return table->style->format == FORMAT_TEXT && !table->style->separator;
}

static void print_cell(const struct table *table, const struct column *column, struct bytes text,
		       size_t width, struct buf *out)
{
	size_t padding = is_aligned(table) && width < column->width ? column->width - width : 0;

	if (table->style->format == FORMAT_JSON) {
		buf_putc(out, '"');
		buf_puts(out, column->heading);
		buf_puts(out, "\": ");
	}
	if (column->alignment == ALIGN_RIGHT)
		buf_repeat(out, ' ', padding);
	buf_put(out, text.data, text.size);
	if (column->alignment == ALIGN_LEFT)
		buf_repeat(out, ' ', padding);
}

static void end_line(const struct table *table, size_t start, struct buf *out)
{
	while (is_aligned(table) && out->size > start && out->data[out->size - 1] == ' ')
		out->size--;
	buf_puts(out, punctuation_of(table->style).close);
}

static void print_heading_line(const struct table *table, bool rule, struct buf *out)
{
	struct punctuation marks = punctuation_of(table->style);
	const char *before = table->style->format == FORMAT_TEXT ? "# " : marks.open;
	size_t start = out->size;

	vec_for_each(column, &table->columns) {
		if (!column->heading)
			continue;
		buf_puts(out, before);
		before = marks.between;
		if (!rule)
			print_cell(table, column, bytes_of_string(column->heading),
				   strlen(column->heading), out);
		else if (table->style->format == FORMAT_TEXT)
			buf_repeat(out, '.', column->width);
		else
			buf_puts(out, column->alignment == ALIGN_RIGHT ? "--:" : ":--");
	}
	end_line(table, start, out);
}

void table_print_heading(const struct table *table, struct buf *out)
{
	enum format format = table->style->format;

	if (format == FORMAT_JSON || (format == FORMAT_TEXT && table->style->quiet) ||
	    (format == FORMAT_CSV && table->continued))
		return;
	print_heading_line(table, false, out);
	if (format == FORMAT_MARKDOWN || is_aligned(table))
		print_heading_line(table, true, out);
	if (is_aligned(table))
		buf_puts(out, "#\n");
}

void table_print_row(const struct table *table, size_t row, struct buf *out)
{
	struct punctuation marks = punctuation_of(table->style);
	const char *before = "";
	size_t start = out->size;

	buf_puts(out, marks.open);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		const struct cell *cell = &table->cells.items[row * table->columns.count + i];

		if (!column->heading || (!cell->size && table->style->format == FORMAT_JSON))
			continue;
		buf_puts(out, before);
		before = marks.between;
		print_cell(table, column,
			   bytes_of(cell->size ? table->text.data + cell->start : NULL, cell->size),
			   cell->width, out);
	}
	end_line(table, start, out);
}

static void print_opening(const struct table *table, struct buf *out)
{
	table_print_heading(table, out);
	if (table->style->format == FORMAT_JSON)
		buf_putc(out, '[');
}

static void print_before_row(const struct table *table, size_t row, struct buf *out)
{
	if (table->style->format == FORMAT_JSON)
		buf_puts(out, row ? ",\n  " : "\n  ");
}

static void print_closing(const struct table *table, struct buf *out)
{
	if (table->style->format != FORMAT_CSV)
		buf_putc(out, table->style->format == FORMAT_JSON ? ']' : '\n');
}

void table_print(const struct table *table, struct output *output)
{
	size_t rows = table->cells.count / table->columns.count;

	if (table->style->presenter) {
		table->style->presenter->table(table->style->presenter->context, table);
		return;
	}
	print_opening(table, &output->buf);
	for (size_t row = 0; row < rows && output_drain(output); row++) {
		print_before_row(table, row, &output->buf);
		table_print_row(table, row, &output->buf);
	}
	print_closing(table, &output->buf);
}

/* The columns keep their widths. */
static void hold_only_row(struct table *table, const struct row_source *rows, size_t row)
{
	table->cells.count = table->text.size = 0;
	rows->add_cells(rows->context, row, table);
}

void table_stream(struct table *table, const struct row_source *rows, struct output *output)
{
	const bool is_json = table->style->format == FORMAT_JSON;
	const bool is_presented = table->style->presenter && !rows->print_more;
	const bool holds_all = is_presented || (is_aligned(table) && rows->count <= HELD_ROWS_MAX);
	struct buf *out = &output->buf;

	for (size_t row = 0; row < rows->count; row++) {
		if (holds_all)
			rows->add_cells(rows->context, row, table);
		else if (is_aligned(table))
			hold_only_row(table, rows, row);
	}
	if (is_presented) {
		table_print(table, output);
		return;
	}
	print_opening(table, out);
	for (size_t row = 0; row < rows->count && output_drain(output); row++) {
		if (!holds_all)
			hold_only_row(table, rows, row);
		print_before_row(table, row, out);
		table_print_row(table, holds_all ? row : 0, out);
		if (!rows->print_more)
			continue;
		out->size -= is_json; /* the closing brace */
		rows->print_more(rows->context, row);
		buf_puts(out, is_json ? "}" : "");
	}
	print_closing(table, out);
}
