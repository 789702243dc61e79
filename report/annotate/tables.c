/* The rows of an annotation as tables. */
#include "report/annotate/view.h"

#include <inttypes.h>

#include "format/base/io.h"
#include "report/times.h"

#define TAB_WIDTH 4

static bool has_callees(const struct annotation *annotation)
{
	return annotation->cost.total.samples != annotation->cost.self.samples;
}

static bool is_shown(const struct annotation *annotation, struct cost cost, double percent_limit)
{
	return percent_of(cost.self.period, annotation->cost.self.period) >= percent_limit ||
	       percent_of(cost.total.period, annotation->cost.total.period) >= percent_limit;
}

static void add_cost_columns(const struct annotation *annotation, struct table *table)
{
	table_column(table, annotation->cost.self.samples ? "Self" : NULL, "percent", ALIGN_RIGHT);
	table_column(table, NULL, "samples", ALIGN_RIGHT);
	table_column(table, NULL, "period", ALIGN_RIGHT);
	table_column(table, has_callees(annotation) ? "Total" : NULL, "total_percent", ALIGN_RIGHT);
	table_column(table, NULL, "total_samples", ALIGN_RIGHT);
	table_column(table, NULL, "total_period", ALIGN_RIGHT);
}

/* People find the rows that matter more quickly where the others are blank. */
static void add_weight(struct table *table, struct weight part, struct weight whole)
{
	if (!part.samples && style_is_for_people(table->style))
		table_skip(table);
	else
		table_percent(table, part.period, whole.period);
	table_number(table, part.samples);
	table_number(table, part.period);
}

static void add_cost(const struct annotation *annotation, struct table *table, struct cost cost)
{
	add_weight(table, cost.self, annotation->cost.self);
	add_weight(table, cost.total, annotation->cost.total);
}

static void add_text(struct table *table, const char *text)
{
	if (text || style_is_for_people(table->style))
		table_text(table, text ? text : "");
	else
		table_unknown(table);
}

static void print_place(struct buf *out, const struct source_step *place)
{
	if (place->line && place->file)
		buf_printf(out, "%s:%" PRIu32, path_base(place->file), place->line);
	else
		buf_puts(out, "?");
}

/* One cell for people, and two for programs. */
static void add_place_columns(struct table *table)
{
	table_column(table, "Line", NULL, ALIGN_LEFT);
	table_column(table, NULL, "file", ALIGN_LEFT);
	table_column(table, NULL, "line", ALIGN_RIGHT);
}

static void add_place(struct table *table, const char *label, const struct source_step *place)
{
	const bool is_known = place && place->line && place->file;

	table_text(table, label);
	add_text(table, is_known ? place->file : NULL);
	if (is_known)
		table_number(table, place->line);
	else
		table_unknown(table);
}

static void expand_tabs(struct buf *out, const char *text)
{
	for (const size_t start = out->size; *text; text++) {
		if (*text != '\t')
			buf_putc(out, *text);
		else
			buf_printf(out, "%*s", (int)(TAB_WIDTH - (out->size - start) % TAB_WIDTH),
				   "");
	}
}

static void print_source(struct buf *out, const struct line_row *row)
{
	const char *text = row->text ? row->text : "";

	if (row->depth) {
		buf_printf(out, "%*s\\_ %s: ", (int)(TAB_WIDTH + 2 * row->depth), "",
			   row->place.function ? row->place.function : NAME_UNKNOWN);
		text += strspn(text, " \t");
	}
	expand_tabs(out, text);
}

static void add_line(const struct annotation *annotation, const struct line_row *row,
		     struct table *table)
{
	AUTO_BUF struct buf label = { 0 };
	AUTO_BUF struct buf source = { 0 };

	print_place(&label, &row->place);
	buf_puts(&label, row->is_stale ? " !" : "");
	print_source(&source, row);
	add_cost(annotation, table, row->cost);
	add_place(table, buf_string(&label), &row->place);
	table_number(table, row->depth);
	add_text(table, row->depth ? row->place.function : annotation->name);
	table_bool(table, row->is_stale);
	table_text(table, buf_string(&source));
	add_text(table, row->text);
}

static void add_gap(struct table *table)
{
	for (const struct column *column = table->columns.items;
	     column < table->columns.items + table->columns.count; column++)
		table_text(table, column->heading && !strcmp(column->heading, "Line") ? "..." : "");
}

void annotation_line_table(const struct annotation *annotation, double percent_limit,
			   struct table *table)
{
	const bool with_context = style_is_for_people(table->style) && percent_limit <= 0;

	add_cost_columns(annotation, table);
	add_place_columns(table);
	table_column(table, NULL, "depth", ALIGN_RIGHT);
	table_column(table, NULL, "sym", ALIGN_LEFT);
	table_column(table, NULL, "stale", ALIGN_LEFT);
	table_column(table, "Source", NULL, ALIGN_LEFT);
	table_column(table, NULL, "text", ALIGN_LEFT);
	vec_for_each(row, &annotation->lines) {
		if (with_context && row->after_gap)
			add_gap(table);
		if (with_context ||
		    (row->cost.total.samples && is_shown(annotation, row->cost, percent_limit)))
			add_line(annotation, row, table);
	}
}

static void add_instruction(const struct annotation *annotation, const struct instruction_row *row,
			    struct table *table)
{
	const struct source_step *own = row->step_count ? &row->steps[row->step_count - 1] : NULL;
	const struct source_step *inlined = row->step_count > 1 ? row->steps : NULL;
	AUTO_BUF struct buf text = { 0 };

	add_cost(annotation, table, row->cost);
	buf_printf(&text, "%s%" PRIx64, style_is_for_people(table->style) ? "" : "0x",
		   row->address);
	table_text(table, buf_string(&text));
	text.size = 0;
	buf_hex_bytes(&text, row->bytes);
	add_text(table, row->text ? buf_string(&text) : NULL);

	text.size = 0;
	if (own)
		print_place(&text, own);
	if (inlined) {
		buf_puts(&text, " > ");
		print_place(&text, inlined);
	}
	add_place(table, buf_string(&text), own);
	add_text(table, inlined ? inlined->function : NULL);
	add_place(table, "", inlined);
	add_text(table, row->text);
}

void annotation_instruction_table(const struct annotation *annotation, double percent_limit,
				  struct table *table)
{
	/* CSV has one table for all the annotations, so each row says whose it is. */
	const bool is_csv = table->style->format == FORMAT_CSV;

	table_column(table, NULL, is_csv ? "event" : NULL, ALIGN_LEFT);
	table_column(table, NULL, is_csv ? "sym" : NULL, ALIGN_LEFT);
	table_column(table, NULL, is_csv ? "dso" : NULL, ALIGN_LEFT);
	add_cost_columns(annotation, table);
	table_column(table, annotation->has_code ? "Address" : "Offset", "address", ALIGN_RIGHT);
	table_column(table, NULL, "bytes", ALIGN_LEFT);
	add_place_columns(table);
	table_column(table, NULL, "inlined_sym", ALIGN_LEFT);
	table_column(table, NULL, NULL, ALIGN_LEFT);
	table_column(table, NULL, "inlined_file", ALIGN_LEFT);
	table_column(table, NULL, "inlined_line", ALIGN_RIGHT);
	table_column(table, annotation->has_code ? "Instruction" : NULL, "text", ALIGN_LEFT);
	vec_for_each(row, &annotation->instructions) {
		if (!is_shown(annotation, row->cost, percent_limit))
			continue;
		table_text(table, annotation->event->name);
		table_text(table, annotation->name);
		table_text(table, module_name(&annotation->function->module));
		add_instruction(annotation, row, table);
	}
}
