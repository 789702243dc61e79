#include "format/resolve/walk.h"

#include <linux/perf_event.h>

#include "format/base/cursor.h"
#include "format/resolve/fingerprint.h"
#include "format/resolve/script.h"
#include "format/resolve/trim.h"
#include "format/resolve/userstack.h"
#include "format/resolve/variable.h"

void walker_clear(struct walker *walker)
{
	arena_clear(&walker->stacks);
	site_store_clear(&walker->scratch);
	memo_clear(&walker->memo);
	walker->unknown = NULL;
}

void walker_deinit(struct walker *walker)
{
	arena_deinit(&walker->stacks);
	site_store_deinit(&walker->scratch);
	memo_deinit(&walker->memo);
	vec_deinit(&walker->wanted);
	vec_deinit(&walker->sites);
	vec_deinit(&walker->stack_pointers);
}

void walker_want(struct walker *walker, struct binary *binary, struct mapper mapper)
{
	vec_for_each(wanted, &walker->wanted)
		if (wanted->binary == binary)
			return;
	vec_push(&walker->wanted, (struct wanted_binary){ binary, mapper });
}

static struct module *plain_module(struct walker *walker, enum module_kind kind, const char *path)
{
	struct module *module = arena_new(&walker->scratch.arena, struct module);

	*module = (struct module){ .kind = kind, .path = path };
	module_seal(module, walker->origin->seed);
	return module;
}

const struct module *walker_module(struct walker *walker, const struct binary *binary)
{
	const struct module *module = &binary->content.module;

	return binary->identified ? module : plain_module(walker, MODULE_FILE, module->path);
}

const struct site *walker_unknown_site(struct walker *walker, uint64_t address, bool is_return)
{
	if (!walker->unknown)
		walker->unknown = plain_module(walker, MODULE_UNKNOWN, NAME_UNKNOWN);
	return site_create(&walker->scratch, walker->unknown, address, is_return, NULL);
}

static const struct site *leaf_site(struct walker *walker, enum raw_mode mode, uint64_t address)
{
	if (mode == RAW_MODE_KERNEL)
		return kernel_site(walker->walk->kernel, address, false);
	if (mode == RAW_MODE_USER)
		return user_leaf(walker, address);
	return walker_unknown_site(walker, address, false);
}

struct chain {
	struct bytes kernel, user;
	bool full; /* it is as long as the kernel lets one be */
};

static struct chain chain_split(const struct raw_stack *stack)
{
	struct chain chain = { 0 };
	struct bytes other = { 0 }, *part = &other;

	if (stack->mode == RAW_MODE_KERNEL)
		part = &chain.kernel;
	else if (stack->mode == RAW_MODE_USER)
		part = &chain.user;
	part->data = stack->chain.data;
	for (struct cursor in = cursor_over(stack->chain); cursor_left(&in) >= 8;) {
		uint64_t word = cursor_u64(&in);

		if (word < PERF_CONTEXT_MAX) {
			part->size += 8;
			continue;
		}
		if (word == PERF_CONTEXT_KERNEL)
			part = &chain.kernel;
		else
			part = word == PERF_CONTEXT_USER ? &chain.user : &other;
		*part = bytes_of(in.at, 0);
	}
	chain.full = stack->chain_limit &&
		     (chain.kernel.size + chain.user.size) / 8 >= stack->chain_limit;
	/* The interrupt of a precise sample in user code can land in the kernel. */
	if (stack->mode == RAW_MODE_USER)
		chain.kernel.size = 0;
	return chain;
}

static uint64_t first_address(struct bytes chain)
{
	struct cursor in = cursor_over(chain);

	return cursor_u64(&in);
}

bool raw_stack_starts_in_kernel(const struct raw_stack *stack)
{
	if (stack->mode != RAW_MODE_NONE)
		return stack->mode != RAW_MODE_USER;
	return chain_split(stack).kernel.size;
}

bool raw_stack_has_user_part(const struct raw_stack *stack)
{
	return stack->mode == RAW_MODE_USER || stack->regs.size || chain_split(stack).user.size;
}

bool raw_stack_user_pc(const struct raw_stack *stack, const struct arch *arch, uint64_t *pc)
{
	const struct chain chain = chain_split(stack);
	struct unwinder unwinder;

	if (chain.user.size)
		*pc = first_address(chain.user);
	else if (unwinder_init(&unwinder, arch, stack, 0))
		*pc = unwinder_pc(&unwinder);
	else
		return false;
	return true;
}

/*
 * In the middle of exec and of exit a thread has no user stack, and neither has a worker that
 * the kernel runs inside a process. Their registers are leftovers.
 */
static bool has_user_stack(const struct walker *walker, uint64_t pc)
{
	const struct walk *walk = walker->walk;

	if (!walker->sites.count)
		return true;
	return pc && !walk->in_exec && (!walk->exited || walk->raw.memory.size);
}

static enum stack_cut walk_user(struct walker *walker, const struct raw_stack *stack,
				const struct chain *chain)
{
	struct unwinder unwinder;
	const bool has_registers = unwinder_init(&unwinder, walker->origin->arch, stack,
						 space_last_address(walker->walk->space));
	enum stack_cut cut;

	if (chain->user.size && !(stack->unwinds && has_registers)) {
		if (!has_user_stack(walker, first_address(chain->user)))
			return CUT_NONE;
		if (!walker->sites.count)
			walker->landing = first_address(chain->user);
		cut = user_stack_follow(walker, chain->user, has_registers ? &unwinder : NULL);
		if (cut && stack->shortened && !has_registers)
			return CUT_PRESSURE;
		return chain->full ? CUT_DEPTH : cut;
	}
	if (has_registers) {
		if (!has_user_stack(walker, unwinder_pc(&unwinder)))
			return CUT_NONE;
		if (!walker->sites.count)
			walker->landing = unwinder_pc(&unwinder);
		memo_watch(&walker->memo, &unwinder);
		cut = user_stack_unwind(walker, &unwinder, chain->user);
		return cut == CUT_COPY_ENDED && stack->shortened ? CUT_PRESSURE : cut;
	}
	if (stack->mode == RAW_MODE_USER && !walker->sites.count)
		vec_push(&walker->sites, user_leaf(walker, stack->ip));
	else if (!stack->regs.size)
		return CUT_NONE;
	if (stack->shortened)
		return CUT_PRESSURE;
	return stack->has_memory || stack->regs.size || stack->chain.size ? CUT_NO_RULE : CUT_NONE;
}

static enum stack_cut walk_all(struct walker *walker, const struct raw_stack *stack)
{
	const struct chain chain = chain_split(stack);

	walker->landing = chain.kernel.size ? first_address(chain.kernel) : stack->ip;
	for (struct cursor in = cursor_over(chain.kernel); cursor_left(&in);)
		vec_push(&walker->sites,
			 kernel_site(walker->walk->kernel, cursor_u64(&in), walker->sites.count));
	if (unlikely(stack->in_hook || stack->in_interrupt))
		trim_kernel_frames(walker);
	if (!walker->sites.count &&
	    (stack->mode == RAW_MODE_KERNEL || stack->mode == RAW_MODE_OTHER))
		vec_push(&walker->sites, leaf_site(walker, stack->mode, stack->ip));
	/* The frames that are missing lie between the kernel's and the user's. */
	const bool too_deep = chain.full && !chain.user.size;

	if (unlikely(too_deep || stack->deferred)) {
		if (!walker->sites.count)
			vec_push(&walker->sites, leaf_site(walker, stack->mode, stack->ip));
		return too_deep ? CUT_DEPTH : CUT_DEFERRED;
	}
	if (unlikely(walker->walk->outdated))
		return chain.user.size || stack->regs.size ? CUT_NO_BINARY : CUT_NONE;
	return walk_user(walker, stack, &chain);
}

static bool in_one_function(const struct site *a, const struct site *b)
{
	return frame_function(&a->frame) && frame_function(&a->frame) == frame_function(&b->frame);
}

/*
 * A call chain starts where the interrupt landed, and a precise event's IP is some instructions
 * earlier. That skid may have crossed a call or a return.
 */
static void put_precise_leaf(struct walker *walker, const struct raw_stack *stack)
{
	const struct site *leaf = leaf_site(walker, stack->mode, stack->ip);
	const struct site **sites = walker->sites.items;
	const size_t count = walker->sites.count;
	const bool elsewhere = count && !in_one_function(leaf, sites[0]);

	if (elsewhere && count > 1 && in_one_function(leaf, sites[1])) {
		memmove(sites, sites + 1, --walker->sites.count * sizeof(*sites));
	} else if (!count || (elsewhere && stack->mode == RAW_MODE_USER &&
			      user_returned_from(walker, walker->landing, leaf))) {
		vec_push(&walker->sites, NULL);
		sites = walker->sites.items;
		memmove(sites + 1, sites, count * sizeof(*sites));
	}
	sites[0] = leaf;
}

static enum stack_cut walk_from_ip(struct walker *walker, const struct raw_stack *stack)
{
	const enum stack_cut cut = walk_all(walker, stack);

	if (unlikely(walker->landing != stack->ip) && stack->ip &&
	    (stack->mode == RAW_MODE_USER || stack->mode == RAW_MODE_KERNEL))
		put_precise_leaf(walker, stack);
	return unlikely(stack->script.size) ? script_interleave(walker, cut) : cut;
}

static void note_warnings(struct walker *walker, struct warnings *warnings)
{
	struct walk_warnings **end = &walker->walk->warnings;

	for (; *end; end = &(*end)->next)
		if ((*end)->warnings == warnings)
			return;
	*end = arena_new(&walker->scratch.arena, struct walk_warnings);
	(*end)->warnings = warnings;
}

static const struct stack *link_nodes(struct walker *walker, enum stack_cut cut)
{
	const size_t depth = MIN(walker->sites.count, STACK_MAX_DEPTH);

	if (!depth)
		return NULL;
	if (depth < walker->sites.count)
		cut = CUT_DEPTH;

	struct stack *nodes = arena_alloc(&walker->stacks, depth * sizeof(*nodes));
	uint64_t print = cut;

	for (size_t i = depth; i--;) {
		const struct site *site = walker->sites.items[i];

		print = fingerprint(print, site->frame.handle.id);
		nodes[i] = (struct stack){ .handle.id = print,
					   .cut = cut,
					   .frame = &site->frame,
					   .caller = i + 1 < depth ? &nodes[i + 1] : NULL };
		if (unlikely(site->warnings) && !site->warnings->given)
			note_warnings(walker, site->warnings);
	}
	return nodes;
}

void walker_walk(struct walker *walker, struct walk *walk)
{
	const struct raw_stack *raw = &walk->raw;
	const size_t scratch_sites = walker->scratch.count;
	enum stack_cut cut = CUT_NONE;

	if (memo_recall(&walker->memo, walk, walker->origin->arch))
		return;
	walk->awaited = NULL;
	walk->contested = false;
	walk->warnings = NULL;
	walker->walk = walk;
	walker->sites.count = walker->stack_pointers.count = 0;
	walker->recent = NULL;
	if (walk->whole)
		cut = walk_from_ip(walker, raw);
	else if (raw->mode != RAW_MODE_NONE)
		vec_push(&walker->sites, leaf_site(walker, raw->mode, raw->ip));
	if (walk->awaited && walker->origin->always_waits)
		return;
	walk->stack = link_nodes(walker, cut);
	if (unlikely(walk->variable))
		walk->variable_name = variable_name(walker, walk->variable);
	walk->provisional = walker->scratch.count != scratch_sites;
	walk->done = !walk->awaited;
	memo_add(&walker->memo, walk, &walker->stacks);
}
