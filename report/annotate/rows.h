/* Between the parts that make an annotation. */
#pragma once

#include "report/annotate/annotation.h"

/* A hit that belongs to the annotation, and its steps as far out as the annotated function. */
struct placed_hit {
	const struct hit *hit;
	const struct source_step *steps;
	size_t step_count;
};

struct placed_hits {
	struct placed_hit *items;
	size_t count, capacity;
};

/* The trail of @frame, from the trace or from debug information; NULL if it has no lines. */
const struct source_trail *annotator_trail(struct annotator *annotator, const struct frame *frame);

/* How many of the steps of @trail, which may be NULL, lie within the annotated function. */
size_t annotation_steps(const struct annotation *annotation, const struct source_trail *trail);

void annotation_add_lines(struct annotation *annotation, struct annotator *annotator,
			  const struct placed_hits *hits);

/* Sorts @hits. */
void annotation_add_instructions(struct annotation *annotation, struct annotator *annotator,
				 struct placed_hits *hits);

PRINTF_LIKE(2, 3) void annotation_warn(struct annotation *annotation, const char *format, ...);
