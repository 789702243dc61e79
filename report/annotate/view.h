/* kt-report --annotate. */
#pragma once

#include "report/annotate/annotation.h"
#include "report/view.h"

struct error *view_annotate(const struct job *job);

/* "work in app: 812 samples of cpu-clock, 61.20% of all". Not escaped. */
void annotation_print_title(struct buf *out, const struct annotation *annotation);

/*
 * Each adds its columns to an empty @table, and then the rows that have at least @percent_limit.
 * For people, a table with a limit of 0 has a row for each of the annotation's, and one before each
 * line that is @after_gap.
 */
void annotation_line_table(const struct annotation *annotation, double percent_limit,
			   struct table *table);
void annotation_instruction_table(const struct annotation *annotation, double percent_limit,
				  struct table *table);
