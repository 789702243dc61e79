/*
 * Named fields: the payload of any kind of event that has none of its own. A schema lists fields
 * with their types and units, and an event holds the values of some of them. docs/format-fields.md
 * has the bytes.
 */
#pragma once

#include "format/payload/payload.h"

#define FIELDS_MAX 64
#define FIELD_NAMES_MAX 4096 /* of the values of one field */

/* The numbers are the format's. */
enum field_flag {
	FIELD_IS_ARGUMENT = 1 << 0, /* JSON has it in "args", and not beside the time */
	FIELD_IS_PRIVATE = 1 << 1,  /* --no-payload leaves it out */
};

struct value_name {
	int64_t value;
	const char *name;
};

struct named_field {
	const char *name;
	enum value_type type;
	enum unit unit;
	uint32_t flags;
	uint32_t name_count;
	const struct value_name *names;
};

struct field_list {
	const struct named_field *fields;
	size_t count;
};

/* The values of one event, by the index of the field. Only those that are present count. */
struct field_values {
	uint64_t present; /* a bit for each */
	struct field_slot {
		uint64_t number;
		struct bytes text;
	} slots[FIELDS_MAX];
};

static inline bool field_is_present(const struct field_values *values, size_t index)
{
	return values->present >> index & 1;
}

static inline void field_set_number(struct field_values *values, size_t index, uint64_t number)
{
	values->present |= UINT64_C(1) << index;
	values->slots[index].number = number;
}

static inline void field_set_text(struct field_values *values, size_t index, struct bytes text)
{
	values->present |= UINT64_C(1) << index;
	values->slots[index].text = text;
}

/* Appends a schema's detail. */
void field_list_encode(const struct field_list *list, struct buf *out);

/* Appends an event's data. */
void field_values_encode(const struct field_list *list, const struct field_values *values,
			 struct buf *out);

/* Texts point into @data. False, with the values before the fault, if that is malformed. */
bool field_values_decode(const struct field_list *list, struct bytes data,
			 struct field_values *values);

enum field_group {
	FIELDS_ARGUMENTS = 1 << 0,
	FIELDS_OTHERS = 1 << 1,
};

/* Appends NAME=VALUE for the fields of @groups. @layout is the payload's. */
void fields_put_text(void *layout, const struct event *event, uint32_t groups, struct buf *out);

/* Whether the event has a value for the field @name. */
bool fields_have(void *layout, const struct event *event, const char *name);

extern const struct payload_ops fields_payload;
/* The same, with a line in the layout of syscalls. */
extern const struct payload_ops signal_payload, uring_payload;
