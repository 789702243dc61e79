/* Finds where functions were inlined. Such calls pass no entry, so no probe sees them. */
#pragma once

#include "record/func/codefile.h"

/* All zeroes is an empty one. */
struct inlinings {
	struct intern events;
	VEC(size_t) counts; /* by the number in @events */
	struct map units;   /* that have been searched */
};

/* Counts the inlined calls that match @pattern in all the DWARF of @binaries. */
void inlinings_search_all(struct inlinings *inlinings, struct code_files *binaries,
			  const char *pattern);

/* Counts all those in the unit that @function was compiled in, unless that has been done. */
void inlinings_search_near(struct inlinings *inlinings, const struct function *function);

size_t inlinings_count(const struct inlinings *inlinings, const char *event);
void inlinings_deinit(struct inlinings *inlinings);
