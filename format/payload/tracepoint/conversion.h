/* One conversion of a print format, such as "%-8s" or "%#010lx", applied as printf() would. */
#pragma once

#include "format/base/buf.h"

#define CONVERSION_MAX_WIDTH 4096
#define NO_PRECISION (-1)

enum conversion_star {
	STAR_NONE,
	STAR_WIDTH,
	STAR_PRECISION,
};

struct conversion {
	char letter; /* one of "cdiopsuxX" */
	bool left_aligned, zero_filled, alternate;
	uint8_t unused_bits;	   /* of 64, by the length modifier */
	enum conversion_star star; /* what an argument gives */
	int width, precision;
};

/* @at follows the '%'. Returns what follows the letter, or NULL if it is not supported. */
const char *conversion_parse(struct conversion *conversion, const char *at);

/* For the letters "diouxX". */
void conversion_put_number(const struct conversion *conversion, struct buf *out, uint64_t value);

/* Pads what @out holds from @start on to the conversion's width. */
void conversion_pad(const struct conversion *conversion, struct buf *out, size_t start);
