/* Writes the values of the page's data, which is JSON inside a script element. */
#pragma once

#include "format/base/intern.h"
#include "format/base/output.h"

/* Starts the next item of the array that is open. */
struct buf *data_next_item(struct output *output);

/* A JSON string with no '<' in it, which could end the element around it. */
void data_put_string(struct buf *out, const char *string);

/* The member @key, an array of @strings in the order of their ids. */
void data_put_interned(struct output *output, const char *key, const struct intern *strings);

/*
 * A table of integers, as a string: base64 of gzip of signed varints. Those are the numbers of rows
 * and of columns, and then each column: 1 if it holds the differences between rows, and its values.
 */
struct packed_table {
	const char *key;
	size_t rows;
	unsigned columns;
	uint32_t differenced; /* a bit for each such column */
	int64_t (*value)(const void *context, size_t row, unsigned column);
	const void *context;
};

void data_put_table(struct output *output, const struct packed_table *table);

/* A sum as a value of a table. */
static inline int64_t data_sum(uint64_t sum)
{
	return (int64_t)MIN(sum, INT64_MAX);
}
