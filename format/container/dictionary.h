/*
 * The writer's memory of what the current segment has defined. Each function returns the id of
 * an object, 0 for NULL, and appends its definition, and those that it rests on, if it is new.
 * Objects are the same if their content is, and are never changed.
 */
#pragma once

#include "format/base/intern.h"
#include "format/container/chunk.h"
#include "format/model/event.h"

/* A stack node. Most have one callee at most, which then needs no table. */
struct dictionary_node {
	uint32_t first_frame, first_callee; /* 0 until it has one */
	uint16_t depth;
};

struct dictionary {
	/* Definitions for the next chunk: whole records, and the entries of three more. */
	struct buf records, frames, trails, stacks;
	uint8_t chunk_flags; /* that those definitions call for */

	/* From the id of an object's handle to its id here, by record kind. */
	struct map by_handle[RECORD_FRAMES + 1];
	/*
	 * The same for stack nodes, but each has one slot and evicts what was there. A table of all
	 * would not fit in the CPU's cache, and most are never seen again.
	 */
	struct recent_node {
		uint64_t handle;
		uint32_t epoch, id;
	} * recent_nodes;
	uint32_t epoch;				/* recent nodes of any other are stale */
	struct intern known[RECORD_FRAMES + 1]; /* by record kind */
	VEC(struct dictionary_node) nodes;	/* by stack id - 1 */
	struct map other_nodes; /* (caller, frame) to stack id, for roots and later callees */
	uint32_t newest_frame;	/* the highest that a stack has used */

	struct intern texts;
	struct map coded; /* the ids of the symbols whose code is stored */
	size_t code_size; /* of them all */

	struct buf scratch;
	VEC(const struct stack *) path;
};

/* Starts a segment. Needed before first use of a zeroed dictionary too. */
void dictionary_reset(struct dictionary *dictionary);

/* The ids of handles have started again, and now stand for other objects. */
void dictionary_forget_handles(struct dictionary *dictionary);
void dictionary_deinit(struct dictionary *dictionary);

uint32_t dictionary_schema(struct dictionary *dictionary, const struct schema *schema);
uint32_t dictionary_task(struct dictionary *dictionary, const struct task *task);
uint32_t dictionary_cgroup(struct dictionary *dictionary, const struct cgroup *cgroup);
uint32_t dictionary_module(struct dictionary *dictionary, const struct module *module);

/* Also 0 for a stack deeper than STACK_MAX_DEPTH. */
uint32_t dictionary_stack(struct dictionary *dictionary, const struct stack *stack);
