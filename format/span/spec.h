/* What --span and --span-key ask for. */
#pragma once

#include "format/query/filter.h"

enum span_side {
	SPAN_START,
	SPAN_END,
	SPAN_SIDES,
};

/* All zeroes asks for nothing. */
struct span_spec {
	char *text;			  /* as it was typed */
	struct strings names[SPAN_SIDES]; /* globs; a single event has none for its end */
	VEC(const struct field_ref *) keys[SPAN_SIDES]; /* as many for each side */
};

/* "START..END" or "EVENT", each a comma list. */
struct error *span_spec_set_events(struct span_spec *spec, const char *text);

/* A comma list of NAME or START_NAME..END_NAME. @filter keeps the fields. */
struct error *span_spec_add_keys(struct span_spec *spec, const char *list, struct filter *filter);

/* Once the whole command line has been seen. */
struct error *span_spec_check(const struct span_spec *spec);

void span_spec_deinit(struct span_spec *spec);

static inline bool span_spec_is_pair(const struct span_spec *spec)
{
	return spec->names[SPAN_END].count;
}

/* Whether @name, of a schema or a source, is among those of @side. */
bool span_spec_names(const struct span_spec *spec, enum span_side side, const char *name);
