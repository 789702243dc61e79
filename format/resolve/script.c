#include "format/resolve/script.h"

#include "format/resolve/fingerprint.h"
#include "format/resolve/walk.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

const struct site *script_site_create(struct site_store *store, uint64_t seed,
				      const struct script_function *function, uint32_t line)
{
	struct module *module = arena_new(&store->arena, struct module);
	struct symtab_entry entry = { .start = function->first_line,
				      .size = function->last_line - function->first_line + 1 };

	module->kind = MODULE_SCRIPT;
	module->path = arena_strdup(&store->arena, function->file);
	module_seal(module, seed);
	if (function->name)
		entry.name = arena_strdup(&store->arena, function->name);

	struct site *site = site_create(store, module, line, false, entry.name ? &entry : NULL);

	frame_set_script_line(&site->frame);
	return site;
}

/* Merges two lists that are both innermost first. */
struct merger {
	struct walker *walker;
	size_t native_count; /* the walker's sites up to here are the input, and the rest the result
			      */
	size_t first_user;   /* the site that the first stack pointer belongs to */
	size_t next;	     /* the first site that is not in the result yet */
};

static struct script_step step_at(struct bytes script, size_t index)
{
	struct script_step step;

	memcpy(&step, script.data + index * sizeof(step), sizeof(step));
	return step;
}

static void take_native(struct merger *merger, size_t end)
{
	while (merger->next < end) {
		const struct site *site = merger->walker->sites.items[merger->next++];

		vec_push(&merger->walker->sites, site);
	}
}

/* The native frame that holds @address; or the count of them, if it lies beyond the last. */
static size_t find_by_address(const struct merger *merger, size_t from, uint64_t address)
{
	const uint64_t *pointers = merger->walker->stack_pointers.items;

	for (size_t i = from; i + 1 < merger->native_count; i++)
		if (pointers[i - merger->first_user] <= address &&
		    address < pointers[i + 1 - merger->first_user])
			return i;
	return merger->native_count;
}

static size_t find_by_name(const struct merger *merger, size_t from)
{
	for (size_t i = from; i < merger->native_count; i++)
		if (starts_with(frame_symbol_name(&merger->walker->sites.items[i]->frame),
				EVALUATOR))
			return i;
	return merger->native_count;
}

/*
 * Each run goes just inside the native call that interprets it. If the native stack was cut before
 * that call, the run goes after its last frame, which it called through frames that are missing.
 */
static enum stack_cut merge(struct merger *merger, struct bytes script, enum stack_cut cut)
{
	size_t from = merger->first_user;

	for (size_t first = 0, end = 0; end < script.size / sizeof(struct script_step); end++) {
		const struct script_step last = step_at(script, end);

		if (last.site)
			continue;

		const size_t place = last.cut ? find_by_name(merger, from) :
						find_by_address(merger, from, last.address);

		/* A whole stack without that call: the interpreter is just entering or leaving. */
		if (place < merger->native_count || cut) {
			take_native(merger, place);
			for (; first < end; first++)
				vec_push(&merger->walker->sites, step_at(script, first).site);
			if (last.cut)
				return last.cut;
			from = place + 1;
		}
		first = end + 1;
	}
	take_native(merger, merger->native_count);
	return cut;
}

enum stack_cut script_interleave(struct walker *walker, enum stack_cut cut)
{
	const size_t count = walker->sites.count, pointers = walker->stack_pointers.count;

	if (!pointers)
		return cut;
	/* A precise sample may have lost its innermost frame since it was unwound. */
	if (pointers > count) {
		walker->stack_pointers.count = count;
		memmove(walker->stack_pointers.items,
			walker->stack_pointers.items + pointers - count, count * sizeof(uint64_t));
	}

	struct merger merger = { walker, count, count - walker->stack_pointers.count, 0 };

	cut = merge(&merger, walker->walk->raw.script, cut);
	walker->sites.count -= count;
	memmove(walker->sites.items, walker->sites.items + count,
		walker->sites.count * sizeof(*walker->sites.items));
	return cut;
}
