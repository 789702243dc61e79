#include "script/inliner.h"

#include "format/symbols/source.h"

/* What one recorded frame becomes: the functions inlined at it, innermost first, then itself. */
struct expansion {
	size_t count;
	struct frame *frames;
};

struct inliner {
	struct source_finder *finder;
	bool inlines, lines;
	struct event event;

	/* Of the current segment. */
	uint64_t segment;
	struct arena arena;
	VEC(struct expansion) expansions; /* by the id of a recorded frame */
	VEC(const struct stack *) stacks; /* by the id of a recorded stack */
	struct intern symbol_keys;
	VEC(struct symbol *) symbols;
	uint32_t frame_count, stack_count;

	VEC(const struct stack *) pending;
};

struct inliner *inliner_create(const struct script_options *options)
{
	const bool lines =
		(options->fields.samples.added | options->fields.traced.added) & FIELD_SRCLINE;

	if (!lines && !options->inlines)
		return NULL;

	struct inliner *inliner = mem_new(struct inliner);

	inliner->finder = source_finder_create(options->reading.symfs, &options->reading.warner);
	inliner->inlines = options->inlines;
	inliner->lines = lines;
	return inliner;
}

static void forget_segment(struct inliner *inliner)
{
	arena_deinit(&inliner->arena);
	vec_deinit(&inliner->expansions);
	vec_deinit(&inliner->stacks);
	intern_deinit(&inliner->symbol_keys);
	vec_deinit(&inliner->symbols);
	inliner->frame_count = inliner->stack_count = 0;
}

void inliner_destroy(struct inliner *inliner)
{
	if (!inliner)
		return;
	forget_segment(inliner);
	vec_deinit(&inliner->pending);
	source_finder_destroy(inliner->finder);
	free(inliner);
}

/* As in perf, an inlined function has the range of the symbol that it is in. */
static const struct symbol *symbol_for(struct inliner *inliner, const struct frame *frame,
				       const char *name)
{
	const struct symbol *host = frame->symbol;
	const struct symbol wanted = { .module = frame->module,
				       .start = host ? host->start :
						       frame->offset - frame->is_return,
				       .size = host ? host->size : 1,
				       .name = name };
	const uint64_t key[] = { (uintptr_t)wanted.module, wanted.start, (uintptr_t)name };
	const uint32_t id = intern_add(&inliner->symbol_keys, bytes_of(key, sizeof(key)), NULL);
	struct symbol **slot = vec_slot(&inliner->symbols, id);

	if (!*slot) {
		*slot = arena_new(&inliner->arena, struct symbol);
		**slot = wanted;
		(*slot)->handle.id = id;
	}
	return *slot;
}

static struct expansion expand_frame(struct inliner *inliner, const struct frame *frame)
{
	const struct source_trail *trail = source_finder_find(inliner->finder, frame);
	const size_t count = trail && inliner->inlines ? trail->count : 1;
	struct frame *frames = arena_alloc(&inliner->arena, count * sizeof(*frames));

	for (size_t i = 0; i < count; i++) {
		const struct source_step step = trail ? trail->steps[i] : (struct source_step){ 0 };
		const bool is_inlined = i + 1 < count;
		const char *name = is_inlined	 ? step.function ?: NAME_UNKNOWN :
				   frame->symbol ? frame->symbol->name :
						   NULL;

		frames[i] = *frame;
		frames[i].handle = (struct handle){ .id = ++inliner->frame_count };
		frames[i].is_inlined = is_inlined;
		frames[i].symbol = name ? symbol_for(inliner, frame, name) : NULL;
		if (inliner->lines && step.line) {
			frames[i].file = step.file;
			frames[i].line = step.line;
		}
	}
	return (struct expansion){ count, frames };
}

static const struct stack *push_frames(struct inliner *inliner, const struct stack *caller,
				       const struct stack *node)
{
	struct expansion *expansion = vec_slot(&inliner->expansions, node->frame->handle.id);
	uint8_t cut = caller ? caller->cut : node->cut;

	if (!expansion->count)
		*expansion = expand_frame(inliner, node->frame);
	if (caller && caller->depth + expansion->count > STACK_MAX_DEPTH) {
		caller = NULL;
		cut = CUT_DEPTH;
	}
	for (size_t i = expansion->count; i--;) {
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

static const struct stack *expand_stack(struct inliner *inliner, const struct stack *stack)
{
	const struct stack *done = NULL;

	for (; stack && !(done = *vec_slot(&inliner->stacks, stack->handle.id));
	     stack = stack->caller)
		vec_push(&inliner->pending, stack);
	while (inliner->pending.count) {
		stack = inliner->pending.items[--inliner->pending.count];
		done = push_frames(inliner, done, stack);
		inliner->stacks.items[stack->handle.id] = done;
	}
	return done;
}

const struct event *inliner_apply(struct inliner *inliner, const struct event *event)
{
	if (!event->stack)
		return event;
	if (inliner->segment != event->segment) {
		inliner->segment = event->segment;
		forget_segment(inliner);
	}
	inliner->event = *event;
	inliner->event.stack = expand_stack(inliner, event->stack);
	return &inliner->event;
}
