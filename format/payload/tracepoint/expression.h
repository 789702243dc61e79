/* The numbers of a print format: compiled from libtraceevent's tree, evaluated for each record. */
#pragma once

#include <endian.h>
#include <event-parse.h>

#include "format/payload/tracepoint/tracefields.h"

#define EXPRESSION_MAX_DEPTH 64

struct compilation {
	struct tep_event *event;
	struct arena *arena; /* owns all that is compiled, which does not refer to @event */
};

/* The printing of one record, which is known to hold every field of its format. */
struct evaluation {
	struct bytes record;
	bool failed;	     /* by a zero divisor, an index out of range or the like */
	bool needs_escaping; /* something other than printable ASCII was written */
};

enum operation {
	OP_FAIL, /* what could not be compiled: it harms only the records that reach it */
	OP_CONSTANT,
	OP_LOAD,
	OP_ITEM,
	OP_LENGTH,
	OP_CHOOSE,

	/* These depend on @left and @right alone. A unary operator has 0 on its left. */
	OP_NOT,
	OP_COMPLEMENT,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_BOTH,
	OP_EITHER,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_LESS_OR_EQUAL,
	OP_GREATER,
	OP_GREATER_OR_EQUAL,
};

struct expression {
	enum operation operation;
	uint32_t offset, size;		  /* of OP_LOAD; OP_ITEM has the size only */
	uint64_t constant;		  /* of OP_CONSTANT */
	const struct record_field *array; /* of OP_ITEM, whose index is @right, and of OP_LENGTH */
	const struct expression *condition, *left, *right;
};

/* Never NULL. @depth is that of @arg in its tree. */
const struct expression *expression_compile(const struct compilation *compilation,
					    const struct tep_print_arg *arg, unsigned depth);

/* The field that REC->x, __get_str(x) or one of their kin names. NULL if @arg is none of these. */
const struct tep_format_field *expression_field(const struct compilation *compilation,
						const struct tep_print_arg *arg);

/* Where the bytes of that field lie. NULL also for REC->x of a field that only holds a location. */
const struct record_field *expression_array(const struct compilation *compilation,
					    const struct tep_print_arg *arg);

const struct tep_print_arg *expression_without_casts(const struct tep_print_arg *arg);

/* The two branches of @arg, or NULL if it is not a `?:`. */
const struct tep_print_arg_op *expression_branches(const struct tep_print_arg *arg);

struct record_field record_field_from_tep(const struct tep_format_field *field);

struct bytes evaluation_bytes(struct evaluation *evaluation, const struct record_field *array);

/* An unsigned number of 1, 2, 4 or 8 bytes. */
static inline uint64_t load_le(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	switch (size) {
	case 8:
		memcpy(&value, at, 8);
		break;
	case 4:
		memcpy(&value, at, 4);
		break;
	case 2:
		memcpy(&value, at, 2);
		break;
	default:
		memcpy(&value, at, 1);
	}
	return le64toh(value);
}

uint64_t expression_compute(const struct expression *expression, struct evaluation *evaluation);

/* expression_compute(), without a call for the usual leaves. */
static inline uint64_t expression_value(const struct expression *expression,
					struct evaluation *evaluation)
{
	if (expression->operation == OP_LOAD)
		return load_le(evaluation->record.data + expression->offset, expression->size);
	if (expression->operation == OP_CONSTANT)
		return expression->constant;
	return expression_compute(expression, evaluation);
}
