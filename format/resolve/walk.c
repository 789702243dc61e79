#include "format/resolve/walk.h"

#include <linux/perf_event.h>

#include "format/base/cursor.h"

void walker_init(struct walker *walker, const struct origin *origin)
{
	*walker = (struct walker){ .origin = origin, .kernel = kernel_create(origin) };
	image_init(&walker->unknown, MODULE_UNKNOWN, NAME_UNKNOWN, (struct bytes){ 0 });
	image_init(&walker->anonymous, MODULE_JIT, "[jit]", (struct bytes){ 0 });
	walker->nodes = mem_zalloc(STACK_MAX_DEPTH, sizeof(*walker->nodes));
}

void walker_deinit(struct walker *walker)
{
	kernel_destroy(walker->kernel);
	image_deinit(&walker->unknown);
	image_deinit(&walker->anonymous);
	vec_deinit(&walker->sites);
	free(walker->nodes);
}

static struct site *nameless_site(struct image *image, uint64_t address, bool is_return)
{
	return image_find_site(image, address, is_return) ?:
		       image_add_site(image, address, is_return, NULL);
}

/* NULL if no code is mapped there. */
static struct site *mapped_site(struct walker *walker, uint64_t address, bool is_return)
{
	struct process *process = walker->thread->process;
	const struct mapping *mapping = space_find(&process->space, address - is_return);

	if (!mapping)
		return NULL;
	if (!mapping->binary)
		return nameless_site(&walker->anonymous, address, is_return);

	uint64_t offset = address - mapping->start + mapping->offset;

	return image_find_site(&mapping->binary->image, offset, is_return) ?:
		       binary_add_site(mapping->binary, offset, is_return, process->pid,
				       mapping->start, mapping->end);
}

static struct site *leaf_site(struct walker *walker, enum raw_mode mode, uint64_t address)
{
	if (mode == RAW_MODE_KERNEL)
		return kernel_site(walker->kernel, address, false);
	return (mode == RAW_MODE_USER ? mapped_site(walker, address, false) : NULL) ?:
		       nameless_site(&walker->unknown, address, false);
}

static enum stack_cut walk_user_chain(struct walker *walker, struct bytes chain)
{
	struct cursor in = cursor_over(chain);

	vec_push(&walker->sites, leaf_site(walker, RAW_MODE_USER, cursor_u64(&in)));
	for (uint64_t address; (address = cursor_u64(&in));) {
		struct site *site = mapped_site(walker, address, true);

		if (!site && walker->thread->process->complete)
			return CUT_BAD_FRAME;
		vec_push(&walker->sites, site ?: nameless_site(&walker->unknown, address, true));
	}
	return CUT_NONE;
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

static enum stack_cut walk_all(struct walker *walker, const struct raw_stack *stack)
{
	const struct chain chain = chain_split(stack);
	enum stack_cut cut = CUT_NONE;

	for (struct cursor in = cursor_over(chain.kernel); cursor_left(&in);)
		vec_push(&walker->sites,
			 kernel_site(walker->kernel, cursor_u64(&in), walker->sites.count));
	if (!walker->sites.count && stack->mode != RAW_MODE_NONE &&
	    (stack->mode != RAW_MODE_USER || !chain.user.size))
		vec_push(&walker->sites, leaf_site(walker, stack->mode, stack->ip));
	if (chain.user.size)
		cut = walk_user_chain(walker, chain.user);
	return cut ?: chain.full ? CUT_DEPTH : CUT_NONE;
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
	walker->time = raw->time;
	walker->sites.count = 0;
	kernel_refresh(walker->kernel, raw->time);
	image_trim(&walker->unknown);
	image_trim(&walker->anonymous);
	if (whole)
		cut = walk_all(walker, &raw->stack);
	else if (raw->stack.mode != RAW_MODE_NONE)
		vec_push(&walker->sites, leaf_site(walker, raw->stack.mode, raw->stack.ip));
	return link_nodes(walker, cut);
}
