/* One value from inside an event, as queries and sort keys see it, whatever kind it came from. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/intern.h"

/* The numbers of both enums are the format's. */
enum value_type {
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_ADDRESS,
	VALUE_TEXT,
	VALUE_CHOICE, /* a number that stands for its name */
	VALUE_REAL,   /* only a probe has these */
};

enum unit {
	UNIT_NONE,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
	UNITS,
};

struct value {
	enum value_type type;
	enum unit unit;
	uint64_t number; /* two's complement if it is signed */
	double real;
	/* Of a number: its name or names, as in O_RDWR|O_CREAT. Empty if it has none. */
	struct bytes text;
};

static inline struct value value_of_text(struct bytes text)
{
	return (struct value){ VALUE_TEXT, .text = text };
}

/* A long double holds every 64-bit integer exactly, on x86-64 and on aarch64. */
static inline long double value_magnitude(const struct value *value)
{
	if (value->type == VALUE_REAL)
		return value->real;
	return value->type == VALUE_SIGNED ? (long double)(int64_t)value->number : value->number;
}

/* Appends a number in decimal and an address in hex, whatever names they have. */
void value_print_number(struct buf *out, const struct value *value);

/* With the fewest digits that give the same number back; or "nan", "inf" or "-inf". */
void real_print(struct buf *out, double real, bool single);

/*
 * Takes the values of a field. There are none if the event lacks the field. A list gives itself as
 * text and then each item, and a member of a list of structs gives a value for each struct.
 */
struct visitor {
	void (*accept)(struct visitor *visitor, const struct value *value);
	/* Otherwise the names of numbers and the text of whole lists may be left out. */
	bool wants_text;
	struct buf *scratch; /* where such text is made */
};

/*
 * A field is named by a path: a list of words that ends in NULL, such as "iov", "iov_len". A word
 * of digits picks one item of a list, from 0.
 */
bool path_word_is_index(const char *word, uint64_t *index);

#define IDENTIFIER_MAX_SIZE 128

/*
 * A name in a schema's detail. It is an identifier, and so needs no escaping wherever it is shown.
 */
const char *identifier_get(struct cursor *in);
