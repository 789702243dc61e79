/* The code objects that the BPF programs have sent, and the frames that refer to them. */
#pragma once

#include <pthread.h>

#include "bpf/python.h"
#include "format/base/buf.h"
#include "format/resolve/script.h"

struct python_codes {
	uint64_t seed; /* the resolver's */

	pthread_mutex_t lock; /* for these two */
	struct map by_id;
	size_t bytes;

	/* The tracking thread's own. */
	struct map sites; /* by code and instruction */
	struct site_store store;
	const struct site *unknown;
	VEC(struct script_step) steps;
};

void python_codes_init(struct python_codes *codes, uint64_t seed);
void python_codes_deinit(struct python_codes *codes);

/* Drain thread. A piece may come more than once. */
void python_codes_add(struct python_codes *codes, const struct python_piece *piece);

/* Tracking thread. Turns python_items into a raw_stack.script, valid until the next call. */
struct bytes python_codes_resolve(struct python_codes *codes, struct bytes items);
