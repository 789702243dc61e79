/* Where the fields of a tracepoint's record lie, from the text of its format file. */
#pragma once

#include "format/base/arena.h"
#include "format/base/error.h"
#include "format/base/vec.h"

/* The kernel keeps a record's size, and the places within it, in 16 bits. */
#define RECORD_MAX_SIZE 65535
#define LAYOUT_MAX_FIELDS 1024

enum field_place {
	PLACE_FIXED,	/* at @offset */
	PLACE_TAIL,	/* from @offset to the end of the record */
	PLACE_DATA_LOC, /* @offset holds a length and a position in the record */
	PLACE_REL_LOC,	/* ... a position after the field itself */
};

struct record_field {
	const char *name, *type;
	enum field_place place;
	uint32_t offset, size;
	uint32_t item_size; /* 1, 2, 4 or 8 */
	bool is_array, is_string, is_signed, is_address;
	bool is_function; /* an address that the print format shows as a symbol */
	bool is_common;	  /* one of those that start every record */
};

struct record_layout {
	VEC(struct record_field) fields;
	struct arena arena;
};

static inline bool is_word_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* @layout starts as all zeroes, and needs record_layout_deinit() after a failure too. */
struct error *record_layout_parse(struct record_layout *layout, struct bytes format);
void record_layout_deinit(struct record_layout *layout);

/* The bytes of @field, or false if they are not all within @record. */
bool record_field_locate(const struct record_field *field, struct bytes record,
			 struct bytes *value);

/* Item @index of such bytes, with its sign extended if the field has one. */
uint64_t record_field_item(const struct record_field *field, struct bytes value, size_t index);
