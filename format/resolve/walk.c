#include "format/resolve/walk.h"

#include <linux/perf_event.h>

#include "format/base/cursor.h"
#include "format/resolve/userstack.h"

void walker_init(struct walker *walker, const struct origin *origin, struct jits *jits)
{
	*walker =
		(struct walker){ .origin = origin, .jits = jits, .kernel = kernel_create(origin) };
	image_init(&walker->unknown, MODULE_UNKNOWN, NAME_UNKNOWN, (struct bytes){ 0 });
	walker->nodes = mem_zalloc(STACK_MAX_DEPTH, sizeof(*walker->nodes));
}

void walker_deinit(struct walker *walker)
{
	kernel_destroy(walker->kernel);
	image_deinit(&walker->unknown);
	vec_deinit(&walker->sites);
	free(walker->nodes);
}

static struct site *leaf_site(struct walker *walker, enum raw_mode mode, uint64_t address)
{
	if (mode == RAW_MODE_KERNEL)
		return kernel_site(walker->kernel, address, false);
	if (mode == RAW_MODE_USER)
		return user_leaf(walker, address);
	return image_nameless_site(&walker->unknown, address, false);
}

struct chain {
	struct bytes kernel, user;
	bool full; /* it is as long as the kernel lets one be */
};

static struct chain chain_split(const struct raw_stack *stack)
{
	struct chain chain = { 0 };
	struct bytes other = { 0 };
	struct bytes *part = stack->mode == RAW_MODE_KERNEL ? &chain.kernel :
			     stack->mode == RAW_MODE_USER   ? &chain.user :
							      &other;

	part->data = stack->chain.data;
	for (struct cursor in = cursor_over(stack->chain); cursor_left(&in) >= 8;) {
		uint64_t word = cursor_u64(&in);

		if (word < PERF_CONTEXT_MAX) {
			part->size += 8;
			continue;
		}
		part = word == PERF_CONTEXT_KERNEL ? &chain.kernel :
		       word == PERF_CONTEXT_USER   ? &chain.user :
						     &other;
		*part = bytes_of(in.at, 0);
	}
	chain.full = stack->chain_limit &&
		     (chain.kernel.size + chain.user.size) / 8 >= stack->chain_limit;
	return chain;
}

static uint64_t first_address(struct bytes chain)
{
	struct cursor in = cursor_over(chain);

	return cursor_u64(&in);
}

/*
 * In the middle of exec and of exit a thread has no user stack, and neither has a worker that
 * the kernel runs inside a process. Their registers are leftovers.
 */
static bool has_user_stack(struct walker *walker, const struct raw_stack *stack, uint64_t pc)
{
	struct process *process = walker->process;
	const bool in_kernel = walker->sites.count;

	if (unlikely(process->starting)) {
		if (in_kernel && !space_find(&process->space, pc))
			return false;
		process->starting = in_kernel;
	}
	return !in_kernel || (pc && (!walker->thread->exited || stack->memory.size));
}

static enum stack_cut walk_user(struct walker *walker, const struct raw_stack *stack,
				const struct chain *chain)
{
	struct unwinder unwinder;
	const bool has_registers = unwinder_init(&unwinder, walker->origin->arch, stack,
						 space_last_address(&walker->process->space));
	enum stack_cut cut;

	if (chain->user.size) {
		if (!has_user_stack(walker, stack, first_address(chain->user)))
			return CUT_NONE;
		if (!walker->sites.count)
			walker->landing = first_address(chain->user);
		cut = user_stack_follow(walker, chain->user, has_registers ? &unwinder : NULL);
		return chain->full ? CUT_DEPTH : cut;
	}
	if (has_registers) {
		if (!has_user_stack(walker, stack, unwinder_pc(&unwinder)))
			return CUT_NONE;
		if (!walker->sites.count)
			walker->landing = unwinder_pc(&unwinder);
		cut = user_stack_unwind(walker, &unwinder);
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
	struct chain chain = chain_split(stack);

	/* The interrupt of a precise sample in user code can land in the kernel. */
	if (stack->mode == RAW_MODE_USER)
		chain.kernel.size = 0;
	walker->landing = chain.kernel.size ? first_address(chain.kernel) : stack->ip;
	for (struct cursor in = cursor_over(chain.kernel); cursor_left(&in);)
		vec_push(&walker->sites,
			 kernel_site(walker->kernel, cursor_u64(&in), walker->sites.count));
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
	return walk_user(walker, stack, &chain);
}

static bool in_one_function(const struct site *a, const struct site *b)
{
	return a->frame.symbol && a->frame.symbol == b->frame.symbol;
}

/*
 * A call chain starts where the interrupt landed, and a precise event's IP is some instructions
 * earlier. That skid may have crossed a call or a return.
 */
static void put_precise_leaf(struct walker *walker, const struct raw_stack *stack)
{
	struct site *leaf = leaf_site(walker, stack->mode, stack->ip);
	struct site **sites = walker->sites.items;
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
	return cut;
}

static const struct stack *link_nodes(struct walker *walker, enum stack_cut cut)
{
	const size_t depth = MIN(walker->sites.count, STACK_MAX_DEPTH);
	struct stack *nodes = walker->nodes;
	size_t shared = 0;

	if (depth < walker->sites.count)
		cut = CUT_DEPTH;
	/* A site that was never used may lie where a freed one did. */
	for (size_t most = nodes->cut == cut ? MIN(depth, walker->depth) : 0; shared < most;
	     shared++) {
		const struct site *site = walker->sites.items[depth - 1 - shared];

		if (nodes[shared].frame != &site->frame || !site->used)
			break;
	}
	for (size_t i = shared; i < depth; i++) {
		struct site *site = walker->sites.items[depth - 1 - i];

		site->used = true;
		nodes[i] = (struct stack){ .cut = cut,
					   .frame = &site->frame,
					   .caller = i ? &nodes[i - 1] : NULL };
	}
	walker->depth = depth;
	return depth ? &nodes[depth - 1] : NULL;
}

const struct stack *walker_walk(struct walker *walker, const struct thread *thread,
				const struct raw_event *raw, bool whole)
{
	enum stack_cut cut = CUT_NONE;

	walker->thread = thread;
	walker->process = thread->process;
	walker->time = raw->time;
	walker->sites.count = 0;
	walker->contested = NULL;
	kernel_refresh(walker->kernel, raw->time);
	image_trim(&walker->unknown);
	if (thread->process->jit)
		jit_refresh(thread->process->jit);
	if (whole)
		cut = walk_from_ip(walker, &raw->stack);
	else if (raw->stack.mode != RAW_MODE_NONE)
		vec_push(&walker->sites, leaf_site(walker, raw->stack.mode, raw->stack.ip));
	return link_nodes(walker, cut);
}
