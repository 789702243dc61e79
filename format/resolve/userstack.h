/* The user part of a stack: from a copy of its memory, or from the kernel's frame-pointer chain. */
#pragma once

#include "format/resolve/walk.h"

/* The site of the instruction at @address, in [unknown] if nothing is mapped there. */
const struct site *user_leaf(struct walker *walker, uint64_t address);

/* Whether the code just before @landing is a direct call of the function that @callee is in. */
bool user_returned_from(struct walker *walker, uint64_t landing, const struct site *callee);

/* Both add to the walker's sites. @chain, which may be empty, leads on where the copy cannot. */
enum stack_cut user_stack_unwind(struct walker *walker, struct unwinder *unwinder,
				 struct bytes chain);

/* @unwinder, which may be NULL, fills in the innermost callers that the chain skips. */
enum stack_cut user_stack_follow(struct walker *walker, struct bytes chain,
				 struct unwinder *unwinder);
