/* The bodies of NAMES chunks, and the table that a reader makes of them. */
#pragma once

#include "format/base/intern.h"
#include "format/container/chunk.h"
#include "format/model/latename.h"

/* The bodies of one run's NAMES chunks together, and the frames that they name. */
#define LATE_NAMES_MAX_SIZE (256 * MiB)
#define LATE_NAMES_MAX_COUNT (1 << 22)

/* Appends the body of one chunk, with as many of the @count names as suit it. Returns how many. */
size_t late_names_encode(struct buf *out, const struct late_name *names, size_t count);

/* All zeroes is an empty table. Any thread may search one that is complete. */
struct late_names {
	struct intern places;	     /* of a key and an address */
	VEC(struct late_name) names; /* by the id of their place - 1 */
	struct intern texts;
	size_t size;
};

/* Adds the names in a chunk's body, or fails @in. */
void late_names_decode(struct late_names *table, struct cursor *in);

/* NULL if there is none. Accepts a NULL @table. Equal strings of one table have one address. */
const struct late_name *late_names_find(const struct late_names *table, uint64_t key,
					uint64_t address);

void late_names_deinit(struct late_names *table);
