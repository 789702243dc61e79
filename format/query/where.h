/* The language of --where: comparisons of an event's fields, joined by &&, || and !. */
#pragma once

#include "format/query/field.h"

/* Of parentheses and of !, counted together. */
#define WHERE_MAX_NESTING 64
#define WHERE_MAX_LENGTH (64 * KiB)

enum condition_op {
	OP_ANY, /* of the operands holds: || */
	OP_ALL,
	OP_NOT,
	OP_IS_SET, /* a field on its own: it has a value that is not 0 or empty */
	OP_EQUAL,
	OP_LESS,
	OP_AT_MOST,
	OP_GREATER,
	OP_AT_LEAST,
	OP_MATCHES,
};

struct condition {
	enum condition_op op;
	/* Of the first three operators: a list, through @next. */
	const struct condition *operands, *next;

	/* Of the others. @other is NULL if the right side is @literal. */
	const struct field_ref *field, *other;
	struct value literal; /* text is followed by a NUL */
	bool negated;	      /* != and !~ */
};

struct where {
	const struct condition *root; /* an OP_ALL of each that was added; NULL if none was */
	VEC(struct field_ref *) fields;
	struct arena arena;
};

/* Adds @text, the value of @option, to the conditions that must all hold. @where starts zeroed. */
struct error *where_add(struct where *where, const char *option, const char *text);
void where_deinit(struct where *where);

enum truth {
	TRUTH_NO,
	TRUTH_MAYBE,
	TRUTH_YES,
};

/* Reads only fields within @scope. With SCOPE_EVENT, the answer is never TRUTH_MAYBE. */
enum truth where_holds(const struct where *where, struct field_reader *reader,
		       const struct event *event, enum field_scope scope);
