#include "format/resolve/memo.h"

#include "format/resolve/fingerprint.h"
#include "format/resolve/walk.h"

/* How many stacks of one slot are tried. Callers whose frames have one size share a slot. */
#define MAX_TRIES 4

struct memo_entry {
	struct memo_entry *older;
	const struct walk *walk;
	size_t count;
	uint32_t inputs[];
};

/*
 * Whether its result follows from the unwinder's inputs alone, and those are words of 64 bits.
 * This leaves out samples, which have a chain and hardly ever repeat.
 */
static bool is_for_memo(const struct walk *walk, const struct arch *arch)
{
	const struct raw_stack *raw = &walk->raw;

	return raw->memory.size && !raw->chain.size && !raw->script.size && !walk->variable &&
	       !jit_view_is_dated(walk->jit) && arch && arch->word_size == 8 && !raw->regs_32bit;
}

static bool is_in_same_setting(const struct walk *a, const struct walk *b)
{
	return a->space == b->space && a->jit == b->jit && a->kernel == b->kernel &&
	       walk_conditions(a) == walk_conditions(b) && a->raw.ip == b->raw.ip &&
	       a->raw.regs_mask == b->raw.regs_mask && a->raw.regs.size == b->raw.regs.size &&
	       a->raw.memory.size == b->raw.memory.size;
}

static const uint8_t *input_at(const struct raw_stack *raw, uint32_t input)
{
	return input & INPUT_IN_REGS ? raw->regs.data + (input & ~INPUT_IN_REGS) :
				       raw->memory.data + input;
}

static bool matches(const struct memo_entry *entry, const struct walk *walk)
{
	if (!is_in_same_setting(entry->walk, walk))
		return false;
	for (size_t i = 0; i < entry->count; i++)
		if (memcmp(input_at(&entry->walk->raw, entry->inputs[i]),
			   input_at(&walk->raw, entry->inputs[i]), sizeof(uint64_t)))
			return false;
	return true;
}

static struct memo_entry **slot_of(struct memo *memo, const struct raw_stack *raw,
				   const struct arch *arch)
{
	struct cursor regs = cursor_over(raw->regs);

	cursor_take(&regs, raw_register_offset(raw, arch, arch->sp));
	return &memo->slots[(fingerprint(raw->ip, cursor_u64(&regs)) >> 32) % MEMO_SLOTS];
}

bool memo_recall(struct memo *memo, struct walk *walk, const struct arch *arch)
{
	memo->inputs.count = 0;
	memo->slot = is_for_memo(walk, arch) ? slot_of(memo, &walk->raw, arch) : NULL;

	const struct memo_entry *entry = memo->slot ? *memo->slot : NULL;

	for (int tries = 0; entry && tries < MAX_TRIES; tries++, entry = entry->older) {
		if (!matches(entry, walk))
			continue;
		walk->done = true;
		walk->stack = entry->walk->stack;
		walk->awaited = NULL;
		walk->contested = entry->walk->contested;
		walk->provisional = entry->walk->provisional;
		walk->warnings = entry->walk->warnings;
		return true;
	}
	return false;
}

void memo_watch(struct memo *memo, struct unwinder *unwinder)
{
	if (memo->slot)
		unwinder_list_inputs(unwinder, &memo->inputs);
}

void memo_add(struct memo *memo, const struct walk *walk, struct arena *arena)
{
	const size_t size = memo->inputs.count * sizeof(*memo->inputs.items);

	if (!size || !walk->done)
		return;

	struct memo_entry *entry = arena_alloc(arena, sizeof(*entry) + size);

	*entry = (struct memo_entry){ *memo->slot, walk, memo->inputs.count };
	memcpy(entry->inputs, memo->inputs.items, size);
	*memo->slot = entry;
}

void memo_clear(struct memo *memo)
{
	memset(memo->slots, 0, sizeof(memo->slots));
}

void memo_deinit(struct memo *memo)
{
	vec_deinit(&memo->inputs);
}
