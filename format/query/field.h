/* A field of an event, as a user names it in --where, in -s arg:NAME or in --sum. */
#pragma once

#include "format/payload/payload.h"

#define ARGUMENT_PREFIX "arg:"
#define FIELD_PATH_MAX 16 /* words */

/* How much must be known of an event to read a field. */
enum field_scope {
	SCOPE_TASK,    /* whose event it is; records about tasks have these too */
	SCOPE_CONTEXT, /* what all events of its context share */
	SCOPE_EVENT,
};

struct field_ref {
	char *name;  /* as it was typed */
	char *where; /* for messages: "--sum", "--where, at column 7" */
	/* NULL for an argument. One that has the name of a built-in field, as pid, is "arg:pid". */
	const struct builtin *builtin;
	struct strings path; /* followed by a NULL */
};

/* Reads fields on one thread. All zeroes is a new one. */
struct field_reader {
	struct payloads *payloads;
	struct buf scratch;
	/* Optional. It gives the fields that an event lacks, as a span's end does for its start. */
	const struct event *fallback;
};

void field_reader_deinit(struct field_reader *reader);

/* Whether @c can be part of a field's name. */
bool field_name_holds(char c);

struct error *field_ref_create(const char *name, const char *where, struct field_ref **result);
void field_ref_destroy(struct field_ref *field);

enum field_scope field_ref_scope(const struct field_ref *field);

/* Whether every event's value is of one known type and unit, which @model then has. */
bool field_ref_is_typed(const struct field_ref *field, struct value *model);

/* Sets the visitor's scratch, and gives it the values that @event has. */
void field_ref_visit(const struct field_ref *field, struct field_reader *reader,
		     const struct event *event, struct visitor *visitor);

/* Adds the names of the fields that a measured event, and others of its schema, can have. */
void field_names_add(struct field_reader *reader, const struct event *event, struct intern *names);

/* Fails, with the nearest names, unless @field is built in or among @names. */
struct error *field_ref_check(const struct field_ref *field, const struct intern *names);
