#include "format/span/chains.h"

#include "format/model/ownframe.h"

void own_chains_deinit(struct own_chains *chains)
{
	intern_deinit(&chains->functions);
	map_deinit(&chains->numbers);
	vec_deinit(&chains->links);
	vec_deinit(&chains->by_stack);
	vec_deinit(&chains->pending);
}

uint32_t own_chains_extend(struct own_chains *chains, uint32_t caller, const char *function)
{
	struct chain_link link = { caller, intern_string(&chains->functions, function) };

	/* Direct recursion, and a run of frames without names, are one link. */
	if (caller && chains->links.items[caller].function == link.function)
		return caller;

	uint64_t key = map_key(link.caller, link.function);
	uint32_t chain = map_get(&chains->numbers, key);

	if (!chain) {
		chain = chains->numbers.count + 1;
		map_put(&chains->numbers, key, chain);
		*vec_slot(&chains->links, chain) = link;
	}
	return chain;
}

/* Reduces the nodes of @stack that are new in this segment, from the root down. */
static uint32_t reduce(struct own_chains *chains, const struct stack *stack)
{
	for (; stack && !*vec_slot(&chains->by_stack, stack->handle.id); stack = stack->caller)
		vec_push(&chains->pending, stack);

	uint32_t chain = stack ? chains->by_stack.items[stack->handle.id] - 1 : 0;

	for (; chains->pending.count; chains->pending.count--) {
		stack = vec_last(&chains->pending);
		if (frame_is_own(stack->frame))
			chain = own_chains_extend(chains, chain, frame_symbol_name(stack->frame));
		chains->by_stack.items[stack->handle.id] = chain + 1;
	}
	return chain;
}

uint32_t own_chains_add(struct own_chains *chains, const struct event *event,
			const struct stack *stack)
{
	if (!stack)
		return 0;
	if (chains->segment != event->segment) {
		chains->segment = event->segment;
		chains->by_stack.count = 0;
	}

	uint32_t chain = reduce(chains, stack);

	return chain ? chain :
		       own_chains_extend(chains, 0, frame_symbol_name(stack_own_frame(stack)));
}

struct place own_chains_place(const struct own_chains *chains, uint32_t chain)
{
	struct place place = { 0 };

	for (size_t depth = 0; chain && depth < PLACE_DEPTH;
	     chain = chains->links.items[chain].caller) {
		const char *name =
			intern_text(&chains->functions, chains->links.items[chain].function);

		if (!depth || strcmp(name, NAME_UNKNOWN))
			place.functions[depth++] = name;
	}
	return place;
}

static bool samples_cpu(const struct source *source)
{
	return source->kind == SOURCE_SAMPLES && !(source->flags & SOURCE_OFF_CPU) &&
	       (source->flags & SOURCE_NANOSECONDS || source->frequency);
}

uint64_t sample_cpu_time(const struct event *event)
{
	if (event->type != EVENT_SAMPLE)
		return 0;

	const struct source *own = event_source(event);

	vec_for_each(source, &event->run->sources) {
		if (!samples_cpu(source))
			continue;
		if (source != own)
			return 0;
		return source->flags & SOURCE_NANOSECONDS ? event->period :
							    NSEC_PER_SEC / source->frequency;
	}
	return 0;
}
