/* The arguments of an SDT probe in a trace: a schema's detail, and an event's data. */
#pragma once

#include "format/base/buf.h"

#define PROBE_ARGS_MAX 12

/* The numbers of both enums are the format's. */
enum probe_type {
	PROBE_INT,
	PROBE_UINT,
	PROBE_HEX,
	PROBE_FLOAT,
	PROBE_STR,
	PROBE_TYPES,
};

enum probe_state {
	PROBE_VALUE, /* of a PROBE_STR: the pointer, which was not followed */
	PROBE_UNREADABLE,
	PROBE_STRING,
	PROBE_STRING_CUT,
	PROBE_STRING_UNREADABLE,
	PROBE_STATES,
};

struct probe_arg {
	enum probe_type type;
	uint8_t size; /* 1, 2, 4 or 8; a float has 4 or 8 */
};

struct probe_signature {
	size_t count;
	struct probe_arg args[PROBE_ARGS_MAX];
};

struct probe_value {
	enum probe_state state;
	uint64_t bits; /* a PROBE_INT is extended by its sign, all else by zeroes */
	struct bytes string;
};

/* As --sdt-args spells it. */
const char *probe_type_name(enum probe_type type);

void probe_signature_encode(struct buf *out, const struct probe_signature *signature);

/* Returns NULL, or what is wrong with @detail. */
const char *probe_signature_decode(struct bytes detail, struct probe_signature *signature);

/* Appends one argument to an event's data. Bits beyond the size of @arg are ignored. */
void probe_value_encode(struct buf *out, struct probe_arg arg, const struct probe_value *value);

/* Fills a value for each argument. From the first malformed one on, they are unreadable. */
void probe_values_decode(const struct probe_signature *signature, struct bytes data,
			 struct probe_value values[PROBE_ARGS_MAX]);

/* Appends @data with pointers in place of its strings, as --no-payload would have recorded it. */
void probe_strip(struct bytes data, struct buf *out);
