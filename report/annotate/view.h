/* kt-report --annotate. */
#pragma once

#include "report/annotate/annotation.h"
#include "report/notices.h"
#include "report/view.h"

struct error *view_annotate(const struct job *job);

/* What the view does after the scan. It fails if none of @found has code or lines. */
struct error *annotations_print(const struct job *job, const struct notices *notices,
				const struct annotations *found);

/*
 * Each adds its columns to an empty @table, and then the rows that have at least @percent_limit.
 * For people, a table with a limit of 0 has a row for each of the annotation's, and one before each
 * line that is @after_gap.
 */
void annotation_line_table(const struct annotation *annotation, double percent_limit,
			   struct table *table);
void annotation_instruction_table(const struct annotation *annotation, double percent_limit,
				  struct table *table);
