/*
 * A call tree by the names of functions, for folded stacks and flame graphs. The root's children
 * are the events, theirs the commands, and theirs the outermost frames.
 */
#pragma once

#include "format/profile/merger.h"
#include "script/export/framekeys.h"

enum name_kind {
	NAME_USER,
	NAME_KERNEL,
	NAME_JIT,
	NAME_OTHER, /* no code: an event, a command, the root of a stack that was cut */
};

/*
 * The key of a label is the kind, the plain text and a NUL. Where namesakes are told apart, the
 * module's id in @key_modules and any plain qualifier follow.
 */
struct name {
	uint32_t module; /* in @modules; 0 if there is none, or more than one */
	uint8_t kind;	 /* enum name_kind */
	bool is_sampled; /* an event whose samples are taken on a CPU */
};

struct module_names {
	struct intern names;
	VEC(uint32_t) ids; /* in @names, by a module's id in the segment */
};

struct nametree {
	/* Makes trees of two builds alike: no commands, and no suffixes of a compiler's. */
	bool comparable;
	/* Keeps apart overloads, and namesakes in other modules. Set it after the init. */
	bool tells_namesakes;
	/* Puts sampled events before the others. Likewise. */
	bool samples_first;

	struct call_tree calls;
	struct stack_merger merger;
	VEC(struct name) names; /* by label */
	struct intern labels;
	struct frame_keys frame_keys;
	struct module_names modules;
	struct module_names key_modules; /* also of frames whose keys were made and never used */
	struct map namesakes; /* how many qualifiers a name has, by the hash of its kind and text */
	struct buf text;

	uint64_t segment;
	VEC(uint32_t) tops; /* by context */
};

void nametree_init(struct nametree *tree, const struct trace_reader *reader, bool comparable);
void nametree_deinit(struct nametree *tree);

/* The node that a measured event ends at. */
uint32_t nametree_add(struct nametree *tree, const struct event *event);

/* Appends the text of @label, and its qualifier if that tells it from another name in the tree. */
void nametree_print_name(const struct nametree *tree, uint32_t label, struct buf *out);

/*
 * After the last event: every node but the root, depth first with siblings by name, then a 0. The
 * caller frees it. Call nametree_print_name() before, if at all.
 */
uint32_t *nametree_order(struct nametree *tree);

static inline const char *nametree_text(const struct nametree *tree, uint32_t node)
{
	return intern_text(&tree->labels, tree->calls.nodes.items[node].label) + 1;
}
