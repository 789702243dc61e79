/*
 * A walker's recent unwindings, so that a stack which repeats is unwound once in each job.
 *
 * A program makes its syscalls from few places. Their copies of the stack always differ, but in
 * variables that unwinding never looks at. So the unwinder lists the words that it has depended on,
 * and a later walk that agrees in each of those, in the same address space, takes the same result.
 */
#pragma once

#include "format/base/arena.h"
#include "format/resolve/unwind.h"

#define MEMO_SLOTS 64

struct walk;

/* All zeroes is an empty one. */
struct memo {
	struct memo_entry *slots[MEMO_SLOTS]; /* by pc and stack pointer; lists, newest first */

	/* Of the walk in progress. */
	struct memo_entry **slot; /* NULL if it is not for the memo */
	struct unwind_inputs inputs;
};

/* Gives @walk the result of an earlier one, if that is sure to be its own. @arch may be NULL. */
bool memo_recall(struct memo *memo, struct walk *walk, const struct arch *arch);

/* Otherwise it is made between these two. @walk and @arena must last until memo_clear(). */
void memo_watch(struct memo *memo, struct unwinder *unwinder);
void memo_add(struct memo *memo, const struct walk *walk, struct arena *arena);

void memo_clear(struct memo *memo);
void memo_deinit(struct memo *memo);
