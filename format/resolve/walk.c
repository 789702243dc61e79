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
	struct cursor first = cursor_over(chain->user);
	struct unwinder unwinder;
	const bool has_registers = unwinder_init(&unwinder, walker->origin->arch, stack);
	enum stack_cut cut;

	if (chain->user.size) {
		if (!has_user_stack(walker, stack, cursor_u64(&first)))
			return CUT_NONE;
		cut = user_stack_follow(walker, chain->user, has_registers ? &unwinder : NULL);
		return chain->full ? CUT_DEPTH : cut;
	}
	if (has_registers) {
		if (!has_user_stack(walker, stack, unwinder_pc(&unwinder)))
			return CUT_NONE;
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
	const struct chain chain = chain_split(stack);

	for (struct cursor in = cursor_over(chain.kernel); cursor_left(&in);)
		vec_push(&walker->sites,
			 kernel_site(walker->kernel, cursor_u64(&in), walker->sites.count));
	if (!walker->sites.count &&
	    (stack->mode == RAW_MODE_KERNEL || stack->mode == RAW_MODE_OTHER))
		vec_push(&walker->sites, leaf_site(walker, stack->mode, stack->ip));
	/* The frames that are missing lie between the kernel's and the user's. */
	if (chain.full && !chain.user.size)
		return CUT_DEPTH;
	if (unlikely(stack->deferred)) {
		if (!walker->sites.count)
			vec_push(&walker->sites, leaf_site(walker, stack->mode, stack->ip));
		return CUT_DEFERRED;
	}
	return walk_user(walker, stack, &chain);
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
	kernel_refresh(walker->kernel, raw->time);
	image_trim(&walker->unknown);
	if (thread->process->jit)
		jit_refresh(thread->process->jit);
	if (whole)
		cut = walk_all(walker, &raw->stack);
	else if (raw->stack.mode != RAW_MODE_NONE)
		vec_push(&walker->sites, leaf_site(walker, raw->stack.mode, raw->stack.ip));
	return link_nodes(walker, cut);
}
