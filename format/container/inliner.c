#include "format/container/inliner.h"

#include "format/base/intern.h"

/* A small segment can ask for billions of nodes. Past this many, stacks are cut to one frame. */
#define NODES_MAX_COUNT (16 * MiB)

/* What one recorded frame becomes: the functions inlined at it, innermost first, then itself. */
struct expansion {
	size_t count;
	struct frame *frames;
};

struct inliner {
	const struct source_request *request;

	/* Of the current segment. */
	struct arena arena;
	VEC(struct expansion) expansions; /* by the id of a recorded frame */
	VEC(const struct stack *) stacks; /* by the id of a recorded stack */
	struct map shortened; /* the nodes of shortened stacks, by caller and recorded frame */
	struct intern symbol_keys;
	VEC(struct symbol *) symbols;
	uint32_t frame_count, stack_count;

	VEC(const struct stack *) pending;
};

struct inliner *inliner_create(const struct source_request *request)
{
	if (!request->wants && !request->max_stack)
		return NULL;

	struct inliner *inliner = mem_new(struct inliner);

	inliner->request = request;
	return inliner;
}

void inliner_reset(struct inliner *inliner)
{
	if (!inliner)
		return;
	arena_deinit(&inliner->arena);
	vec_deinit(&inliner->expansions);
	vec_deinit(&inliner->stacks);
	map_deinit(&inliner->shortened);
	intern_deinit(&inliner->symbol_keys);
	vec_deinit(&inliner->symbols);
	inliner->frame_count = inliner->stack_count = 0;
}

void inliner_destroy(struct inliner *inliner)
{
	if (!inliner)
		return;
	inliner_reset(inliner);
	vec_deinit(&inliner->pending);
	free(inliner);
}

static const struct symbol *keep_symbol(struct inliner *inliner, struct symbol symbol)
{
	const uint64_t key[] = { (uintptr_t)symbol.module, symbol.start, symbol.size,
				 (uintptr_t)symbol.name, (uintptr_t)symbol.qualifier };
	const uint32_t id = intern_add(&inliner->symbol_keys, bytes_of(key, sizeof(key)), NULL);
	struct symbol **slot = vec_slot(&inliner->symbols, id);

	if (!*slot) {
		*slot = arena_new(&inliner->arena, struct symbol);
		**slot = symbol;
		(*slot)->handle.id = id;
	}
	return *slot;
}

/* As in perf, an inlined function has the range of the function that it is in. */
static struct symbol inlined_symbol(const struct frame *frame, const struct source_step *step)
{
	const struct symbol *host = frame_function(frame);

	return (struct symbol){ .module = frame->module,
				.start = host ? host->start : frame->offset - frame->is_return,
				.size = host ? host->size : 1,
				.name = step->function ? step->function : NAME_UNKNOWN,
				.qualifier = step->qualifier };
}

/* Debug information that was missing when the trace was made may be at hand now. */
static const struct source_trail *find_trail(const struct inliner *inliner,
					     const struct frame *frame)
{
	const struct source_request *request = inliner->request;

	if (frame->trail && frame->trail->count)
		return frame->trail;

	const struct source_trail *found = request->find(request->context, frame);

	return found && (found->count || !frame->trail) ? found : frame->trail;
}

static struct expansion expand_frame(struct inliner *inliner, const struct frame *frame)
{
	const uint32_t wants = inliner->request->wants;
	const struct source_trail *trail = wants ? find_trail(inliner, frame) : NULL;
	const size_t steps = trail ? trail->count : 0;
	const size_t count = steps && wants & WANT_INLINES ? steps : 1;
	struct frame *frames = arena_alloc(&inliner->arena, count * sizeof(*frames));

	for (size_t i = 0; i < count; i++) {
		struct frame *made = &frames[i];

		*made = *frame;
		made->handle.id = ++inliner->frame_count;
		made->is_inlined = i + 1 < count;
		made->trail = made->is_inlined ? NULL : trail;
		if (made->is_inlined) {
			made->symbol =
				keep_symbol(inliner, inlined_symbol(frame, &trail->steps[i]));
			made->bounds = NULL;
		} else if (frame_function(frame)) {
			frame_set_function(made, keep_symbol(inliner, *frame_function(frame)));
		}
		if (steps && trail->steps[i].line) {
			made->file = trail->steps[i].file;
			made->line = trail->steps[i].line;
		}
	}
	return (struct expansion){ count, frames };
}

static const struct stack *push_frames(struct inliner *inliner, const struct stack *caller,
				       const struct frame *frame, uint8_t root_cut)
{
	struct expansion *expansion = vec_slot(&inliner->expansions, frame->handle.id);
	uint8_t cut = caller ? caller->cut : root_cut;

	if (!expansion->count)
		*expansion = expand_frame(inliner, frame);

	const bool exhausted = inliner->stack_count > NODES_MAX_COUNT;

	if (exhausted || (caller && caller->depth + expansion->count > STACK_MAX_DEPTH)) {
		caller = NULL;
		cut = CUT_DEPTH;
	}
	for (size_t i = exhausted ? 1 : expansion->count; i--;) {
		struct stack *stack = arena_new(&inliner->arena, struct stack);

		*stack = (struct stack){ .handle.id = ++inliner->stack_count,
					 .depth = caller ? caller->depth + 1 : 1,
					 .cut = cut,
					 .frame = &expansion->frames[i],
					 .caller = caller };
		caller = stack;
	}
	return caller;
}

/* As in perf, the frames beyond the limit are ignored, and the rest does not count as cut. */
static const struct stack *shorten_stack(struct inliner *inliner, const struct stack *stack)
{
	const struct stack *done = NULL;

	for (; inliner->pending.count < inliner->request->max_stack; stack = stack->caller)
		vec_push(&inliner->pending, stack);
	while (inliner->pending.count) {
		const struct frame *frame = inliner->pending.items[--inliner->pending.count]->frame;
		const uint64_t key = map_key(done ? done->handle.id : 0, frame->handle.id);
		const struct stack *known = map_get_pointer(&inliner->shortened, key);

		done = known ? known : push_frames(inliner, done, frame, CUT_NONE);
		if (!known)
			map_put_pointer(&inliner->shortened, key, done);
		if (inliner->stack_count > NODES_MAX_COUNT)
			inliner->pending.count = MIN(inliner->pending.count, 1);
	}
	return done;
}

static const struct stack *expand_stack(struct inliner *inliner, const struct stack *stack)
{
	const uint32_t max_stack = inliner->request->max_stack;
	const struct stack *done = NULL;

	if (stack && max_stack && stack->depth > max_stack) {
		const struct stack **shortened = vec_slot(&inliner->stacks, stack->handle.id);

		if (!*shortened)
			*shortened = shorten_stack(inliner, stack);
		return *shortened;
	}
	for (; stack && !(done = *vec_slot(&inliner->stacks, stack->handle.id));
	     stack = stack->caller)
		vec_push(&inliner->pending, stack);
	while (inliner->pending.count) {
		stack = inliner->pending.items[--inliner->pending.count];
		done = push_frames(inliner, done, stack->frame, stack->cut);
		inliner->stacks.items[stack->handle.id] = done;
	}
	return done;
}

void inliner_apply(struct inliner *inliner, struct event *event)
{
	event->stack = expand_stack(inliner, event->stack);
	if (event->parts & PART_PEER)
		event->peer.stack = expand_stack(inliner, event->peer.stack);
}
