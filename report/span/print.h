/* Presents the rows of --span. */
#pragma once

#include "report/span/rows.h"

struct span_printer {
	const struct span_rows *rows;
	const struct style *style;
	struct payloads *payloads;
	struct output *output;
};

/* The table of all rows, with no histograms or slowest spans. */
void span_print_table(const struct span_printer *printer);

/* For people: the table, the histograms and functions of the first rows, and then @slowest. */
void span_print_text(const struct span_printer *printer, const struct slow_spans *slowest);

/* The member "spans". The first @explained rows have their slowest spans. */
void span_print_json(const struct span_printer *printer, size_t explained);

/* For CSV: one row for each step of each of @slowest. */
void span_print_steps(const struct span_printer *printer, const struct slow_spans *slowest);

/* What the three have in common. */

/* The columns of span_print_table(), and one row's cells. */
void span_table_add_columns(const struct span_rows *rows, struct table *table);
void span_table_add_cells(const struct span_row *row, struct table *table);
