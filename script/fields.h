/* The columns of the text format, and -F, which chooses them. */
#pragma once

#include "format/base/error.h"
#include "format/model/run.h"

/* In the order in which they are printed. */
enum field {
	FIELD_HOST = 1 << 0,
	FIELD_RUN = 1 << 1,
	FIELD_COMM = 1 << 2,
	FIELD_PID = 1 << 3,
	FIELD_TID = 1 << 4,
	FIELD_CPU = 1 << 5,
	FIELD_TOD = 1 << 6,
	FIELD_TIME = 1 << 7,
	FIELD_PERIOD = 1 << 8,
	FIELD_EVENT = 1 << 9,
	FIELD_TRACE = 1 << 10,
	FIELD_CGROUP = 1 << 11,
	FIELD_IP = 1 << 12,
	FIELD_SYM = 1 << 13,
	FIELD_SYMOFF = 1 << 14,
	FIELD_DSO = 1 << 15,
	FIELD_DSOFF = 1 << 16,
	FIELD_SRCLINE = 1 << 17,
};

#define FIELDS_OF_FRAME \
	(FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE)

/* The result is (the default without @removed) with @added. A plain list removes everything. */
struct field_edit {
	uint32_t added, removed;
};

/* All zeroes keeps the defaults. */
struct field_choice {
	struct field_edit samples, traced;
};

/* One -F: "[hw:|sw:|trace:]comm,tid,..." or "+pid,-period,...". */
struct error *field_choice_add(struct field_choice *choice, const char *text);

/* Whether -F said anything about events of this kind. */
bool field_choice_is_made(const struct field_choice *choice, enum source_kind kind);

/* The fields that all events of @run have by default. */
uint32_t fields_of_run(const struct run *run);

/* From those, the fields of the events of @source; with NULL, of records about tasks. */
uint32_t field_choice_apply(const struct field_choice *choice, uint32_t fields,
			    const struct source *source);
