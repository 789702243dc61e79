#include "report/annotate/hits.h"

struct weighed_stack {
	const struct stack *stack;
	struct weight weight;
};

struct stacks {
	struct weighed_stack *items; /* by id */
	size_t count, capacity;
};

struct tally {
	VEC(struct stacks) sources;
};

/* What a commit knows of one of the segment's frames. */
struct frame_cost {
	const struct frame *frame;
	struct cost cost;
};

struct frame_costs {
	struct frame_cost *items; /* by id */
	size_t count, capacity;
};

static void add(UNUSED const void *context, void *own, const struct event *event)
{
	struct tally *tally = own;

	if (event->type != EVENT_SAMPLE)
		return;

	struct stacks *stacks = vec_slot(&tally->sources, event->schema->source);
	struct weighed_stack *slot = vec_slot(stacks, event->stack ? event->stack->handle.id : 0);

	slot->stack = event->stack;
	weight_add(&slot->weight, (struct weight){ 1, event_weight(event) });
}

/* Charges each stack to its innermost frame in each function. */
static void charge_frames(const struct stacks *stacks, struct frame_costs *frames)
{
	VEC(const struct stack *) last_stacks = { 0 }; /* that charged each symbol, by its id */

	vec_for_each(slot, stacks) {
		bool innermost = true;

		stack_for_each(node, slot->stack) {
			const struct symbol *function = frame_function(node->frame);

			if (node->frame->is_inlined)
				continue;
			if (function &&
			    *vec_slot(&last_stacks, function->handle.id) != slot->stack) {
				struct frame_cost *charged =
					vec_slot(frames, node->frame->handle.id);

				last_stacks.items[function->handle.id] = slot->stack;
				charged->frame = node->frame;
				weight_add(&charged->cost.total, slot->weight);
				if (innermost)
					weight_add(&charged->cost.self, slot->weight);
			}
			innermost = false;
		}
	}
	vec_deinit(&last_stacks);
}

static const char *keep(struct hits *hits, const char *text)
{
	return text ? intern_text(&hits->texts, intern_string(&hits->texts, text)) : NULL;
}

/* The collection keeps one copy of each string, so their addresses tell modules apart. */
struct start {
	const void *path, *build_id;
	uint64_t offset;
};

static void note_start(struct hits *hits, const struct hit_function *function)
{
	const struct start start = { function->module.path, function->module.build_id.data,
				     function->symbol.start };
	bool added;

	intern_add(&hits->starts, bytes_of(&start, sizeof(start)), &added);
	if (added)
		vec_push(&hits->named, function);
}

const struct hit_function *hits_named_at(const struct hits *hits, const struct module *module,
					 uint64_t offset)
{
	const struct start start = { module->path, module->build_id.data, offset };
	const uint32_t id = intern_find(&hits->starts, bytes_of(&start, sizeof(start)));

	return id ? hits->named.items[id - 1] : NULL;
}

static uint32_t find_function(struct hits *hits, const struct symbol *symbol, const struct run *run)
{
	const struct module *module = symbol->module;
	const uint32_t build = intern_add(&hits->texts, module->build_id, NULL);
	const uint64_t key[] = { intern_string(&hits->texts, module->path), build, symbol->start,
				 symbol->size, intern_string(&hits->texts, symbol->name) };
	bool added;
	const uint32_t id = intern_add(&hits->function_keys, bytes_of(key, sizeof(key)), &added);

	if (added) {
		struct hit_function *function = arena_new(&hits->arena, struct hit_function);

		*function =
			(struct hit_function){ .module = *module, .symbol = *symbol, .run = run };
		function->module.path = keep(hits, module->path);
		function->module.build_id = intern_key(&hits->texts, build);
		function->symbol.module = &function->module;
		function->symbol.name = keep(hits, symbol->name);
		function->symbol.qualifier = keep(hits, symbol->qualifier);
		vec_push(&hits->functions, function);
		if (strcmp(symbol->name, NAME_UNKNOWN) != 0)
			note_start(hits, function);
	}
	return id - 1;
}

static const struct source_trail *keep_trail(struct hits *hits, const struct source_trail *trail)
{
	struct source_trail *kept =
		arena_alloc(&hits->arena, sizeof(*trail) + trail->count * sizeof(*trail->steps));

	for (; kept->count < trail->count; kept->count++) {
		const struct source_step *step = &trail->steps[kept->count];

		kept->steps[kept->count] =
			(struct source_step){ keep(hits, step->function),
					      keep(hits, step->qualifier), keep(hits, step->file),
					      step->line };
	}
	return kept;
}

static void add_hit(struct hits *hits, uint32_t event, const struct frame_cost *charged,
		    const struct run *run)
{
	const struct frame *frame = charged->frame;
	const uint32_t index = find_function(hits, frame_function(frame), run);
	struct hit_function *function = hits->functions.items[index];
	const uint64_t key[] = { index, event, frame->offset, frame->is_return };
	bool added;
	const uint32_t id = intern_add(&hits->hit_keys, bytes_of(key, sizeof(key)), &added);

	if (added) {
		*vec_slot(&hits->hit_indexes, id) = function->hits.count;
		vec_push(&function->hits, (struct hit){ .event = event,
							.frame = { .is_return = frame->is_return,
								   .module = &function->module,
								   .offset = frame->offset } });
		frame_set_function(&vec_last(&function->hits).frame, &function->symbol);
	}

	struct hit *hit = &function->hits.items[hits->hit_indexes.items[id]];

	cost_add(&hit->cost, charged->cost);
	if (!frame->trail)
		return;
	if (!hit->frame.trail && frame->trail->count)
		hit->frame.trail = keep_trail(hits, frame->trail);
	if (!function->code.bytes.size && frame->trail->code.bytes.size) {
		function->code = frame->trail->code;
		function->code.bytes = arena_bytes(&hits->arena, function->code.bytes);
	}
}

static void commit_source(struct hits *hits, const struct stacks *stacks, const struct run *run,
			  const struct source *source)
{
	const uint32_t id = intern_string(&hits->event_names, source->name);
	struct hit_event *event = vec_slot(&hits->events, id - 1);
	struct frame_costs frames = { 0 };

	event->name = intern_text(&hits->event_names, id);
	vec_for_each(slot, stacks)
		weight_add(&event->total, slot->weight);
	charge_frames(stacks, &frames);
	vec_for_each(charged, &frames)
		if (charged->frame)
			add_hit(hits, id - 1, charged, run);
	vec_deinit(&frames);
}

static void commit(void *context, void *own, const struct segment *segment)
{
	const struct run *run = segment_run(segment);
	struct tally *tally = own;

	for (size_t i = 0; i < tally->sources.count; i++) {
		struct stacks *stacks = &tally->sources.items[i];

		if (stacks->count)
			commit_source(context, stacks, run, &run->sources.items[i]);
		stacks->count = 0;
	}
}

static void tally_deinit(void *own)
{
	struct tally *tally = own;

	vec_for_each(stacks, &tally->sources)
		vec_deinit(stacks);
	vec_deinit(&tally->sources);
}

struct consumer hits_consumer(struct hits *hits)
{
	return (struct consumer){
		.context = hits,
		.traits = KIND_COUNTED,
		.tally_size = sizeof(struct tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

void hits_deinit(struct hits *hits)
{
	vec_for_each(function, &hits->functions)
		vec_deinit(&(*function)->hits);
	vec_deinit(&hits->functions);
	vec_deinit(&hits->events);
	intern_deinit(&hits->event_names);
	intern_deinit(&hits->function_keys);
	intern_deinit(&hits->hit_keys);
	intern_deinit(&hits->texts);
	vec_deinit(&hits->hit_indexes);
	intern_deinit(&hits->starts);
	vec_deinit(&hits->named);
	arena_deinit(&hits->arena);
}
