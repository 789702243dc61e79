/*
 * What the members of a submission mean for each opcode of io_uring, and the events made of them.
 */
#pragma once

#include "bpf/uring.h"
#include "format/base/arena.h"
#include "format/payload/fields.h"
#include "format/resolve/raw.h"

#define OPERATION_MAX_FIELDS 16

struct operations {
	struct arena arena;
	struct operation {
		struct schema schema;
		uint8_t uses; /* enum uring_use */
		size_t count;
		struct named_field fields[OPERATION_MAX_FIELDS];
		uint8_t origins[OPERATION_MAX_FIELDS]; /* where the value of each comes from */
	} by_kind[URING_KINDS];
	struct buf data, path; /* of the latest event */
};

void operations_init(struct operations *operations, uint32_t source);
void operations_deinit(struct operations *operations);

/* @bytes hold at least a struct uring_record of a valid kind. */
void operations_decode(struct operations *operations, struct bytes bytes, struct raw_event *raw);
