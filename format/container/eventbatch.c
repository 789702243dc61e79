#include "format/container/eventbatch.h"

#include "format/base/prefetch.h"

#define PREFETCH_NODES 6

void event_batch_destroy(struct event_batch *batch)
{
	if (!batch)
		return;
	definitions_deinit(&batch->definitions);
	vec_deinit(&batch->contexts);
	vec_deinit(&batch->rows);
	vec_deinit(&batch->details);
	free(batch);
}

static struct arena *arena_of(struct batch_builder *builder)
{
	return &builder->batch->definitions.arena;
}

/* The copy that the batch has of an object, which begins with its handle; or NULL. */
static const void *recall(const struct batch_builder *builder, enum record_kind kind,
			  const void *object)
{
	const struct handle *handle = object;

	return handle ? map_get_pointer(&builder->copies[kind], handle->id) : NULL;
}

static void *duplicate(struct batch_builder *builder, enum record_kind kind, const void *object,
		       size_t size, uint64_t id)
{
	struct handle *copy = memcpy(arena_alloc(arena_of(builder), size), object, size);

	if (copy->id)
		map_put_pointer(&builder->copies[kind], copy->id, copy);
	copy->id = id;
	return copy;
}

/* A shallow copy of @object, with the next id of the batch's @table. */
#define define(builder, kind, table, object)                                                   \
	({                                                                                     \
		struct definitions *all = &(builder)->batch->definitions;                      \
		void *made =                                                                   \
			duplicate(builder, kind, object, sizeof(*(object)), all->table.count); \
		vec_push(&all->table, made);                                                   \
		made;                                                                          \
	})

/* Cut as a trace would have it. */
static const char *copy_name(struct batch_builder *builder, const char *name)
{
	const size_t length = strnlen(name, NAME_MAX_SIZE + 1);
	char *copy = arena_string(arena_of(builder), bytes_of(name, MIN(length, NAME_MAX_SIZE)));

	if (length > NAME_MAX_SIZE)
		memset(copy + NAME_MAX_SIZE - 3, '.', 3);
	return copy;
}

static const struct schema *copy_schema(struct batch_builder *builder, const struct schema *schema)
{
	const struct schema *known = recall(builder, RECORD_SCHEMA, schema);

	if (known || !schema)
		return known;

	struct schema *copy = define(builder, RECORD_SCHEMA, schemas, schema);

	copy->name = copy_name(builder, schema->name);
	copy->detail = arena_bytes(arena_of(builder), schema->detail);
	return copy;
}

static const struct task *copy_task(struct batch_builder *builder, const struct task *task)
{
	const struct task *known = recall(builder, RECORD_TASK, task);

	if (known || !task)
		return known;

	struct task *copy = define(builder, RECORD_TASK, tasks, task);

	copy->comm = copy_name(builder, task->comm);
	return copy;
}

static const struct cgroup *copy_cgroup(struct batch_builder *builder, const struct cgroup *cgroup)
{
	const struct cgroup *known = recall(builder, RECORD_CGROUP, cgroup);

	if (known || !cgroup)
		return known;

	struct cgroup *copy = define(builder, RECORD_CGROUP, cgroups, cgroup);

	copy->path = copy_name(builder, cgroup->path);
	return copy;
}

static const struct module *copy_module(struct batch_builder *builder, const struct module *module)
{
	const struct module *known = recall(builder, RECORD_MODULE, module);

	if (known || !module)
		return known;

	struct module *copy = define(builder, RECORD_MODULE, modules, module);

	copy->path = copy_name(builder, module->path);
	copy->build_id = arena_bytes(arena_of(builder), module->build_id);
	return copy;
}

static const struct symbol *copy_symbol(struct batch_builder *builder, const struct symbol *symbol)
{
	const struct symbol *known = recall(builder, RECORD_SYMBOL, symbol);

	if (known || !symbol)
		return known;

	struct symbol *copy = define(builder, RECORD_SYMBOL, symbols, symbol);

	copy->module = copy_module(builder, symbol->module);
	copy->name = copy_name(builder, symbol->name);
	copy->qualifier = symbol->qualifier ? copy_name(builder, symbol->qualifier) : NULL;
	return copy;
}

static const struct frame *copy_frame(struct batch_builder *builder, const struct frame *frame)
{
	const struct frame *known = recall(builder, RECORD_FRAMES, frame);

	if (known || !frame)
		return known;

	struct frame *copy = define(builder, RECORD_FRAMES, frames, frame);

	copy->symbol = copy_symbol(builder, frame->symbol);
	copy->bounds = copy_symbol(builder, frame->bounds);
	copy->module = copy_module(builder, frame->module);
	copy->trail = NULL;
	return copy;
}

static const struct stack *define_stack(struct batch_builder *builder, const struct stack *stack)
{
	const struct stack *caller = NULL;

	builder->path.count = 0;
	for (; stack && !(caller = recall(builder, RECORD_STACKS, stack)); stack = stack->caller)
		vec_push(&builder->path, stack);
	for (size_t i = builder->path.count; i--;) {
		const struct stack *node = builder->path.items[i];
		struct stack *copy = define(builder, RECORD_STACKS, stacks, node);

		copy->frame = copy_frame(builder, node->frame);
		copy->caller = caller;
		copy->depth = caller ? caller->depth + 1 : 1;
		caller = copy;
	}
	return caller;
}

static inline const struct stack *copy_stack(struct batch_builder *builder,
					     const struct stack *stack)
{
	const struct stack *known = recall(builder, RECORD_STACKS, stack);

	return likely(known || !stack) ? known : define_stack(builder, stack);
}

/*
 * Defining a stack is a chain of cache misses, each of which waits for the last. This takes each
 * step for all the stacks at once, so that their misses overlap. A round goes up by one caller.
 */
void batch_builder_expect(const struct batch_builder *builder, const struct stack **stacks,
			  size_t count)
{
	for (unsigned round = 0; count && round < PREFETCH_NODES; round++) {
		size_t missing = 0;

		for (size_t i = 0; i < count; i++)
			map_prefetch(&builder->copies[RECORD_STACKS], stacks[i]->handle.id);
		for (size_t i = 0; i < count; i++) {
			const struct stack *node = stacks[i];

			if (recall(builder, RECORD_STACKS, node))
				continue;
			prefetch_range(node->frame, sizeof(struct frame));
			__builtin_prefetch(node->caller);
			stacks[missing++] = node;
		}
		count = 0;
		for (size_t i = 0; i < missing; i++) {
			const struct stack *node = stacks[i];

			map_prefetch(&builder->copies[RECORD_FRAMES], node->frame->handle.id);
			__builtin_prefetch(node->frame->symbol);
			if (node->caller)
				stacks[count++] = node->caller;
		}
	}
}

/* 1 + the index of the context of @event. */
static uint32_t copy_context(struct batch_builder *builder, const struct event *event)
{
	const struct schema *schema = copy_schema(builder, event->schema);
	const struct task *task = copy_task(builder, event->task);
	const struct cgroup *cgroup = copy_cgroup(builder, event->cgroup);
	const int32_t cpu = MAX(event->cpu, -1);
	const uint64_t key[] = { (uintptr_t)schema, (uintptr_t)task, (uintptr_t)cgroup,
				 map_key(event->type, event->flags), map_key(cpu, event->parts) };
	bool added;
	const uint32_t id = intern_add(&builder->contexts, bytes_of(key, sizeof(key)), &added);

	if (added)
		vec_push(&builder->batch->contexts, (struct event){ .type = event->type,
								    .flags = event->flags,
								    .cpu = cpu,
								    .schema = schema,
								    .task = task,
								    .cgroup = cgroup,
								    .parts = event->parts });
	return id;
}

/*
 * The id of an object that begins with its handle: 0 promises nothing, and UINT64_MAX is for NULL.
 */
static uint64_t id_of(const void *object)
{
	return object ? ((const struct handle *)object)->id : UINT64_MAX;
}

static struct error *check_context(const struct event *event, const struct run *run)
{
	const char *problem = event_problem(event, run);

	if (event->schema && event->schema->detail.size > SCHEMA_DETAIL_MAX_SIZE)
		problem = "its schema is larger than 1 MiB";
	if (problem)
		return error_new("cannot read a %s event: %s", event_type_name(event->type),
				 problem);
	return NULL;
}

static void begin_batch(struct batch_builder *builder)
{
	builder->batch = mem_new(struct event_batch);
	definitions_reset(&builder->batch->definitions);
	/* Growing would copy the rows, and room that is not used costs nothing. */
	vec_reserve(&builder->batch->rows, BATCH_MAX_ROWS);
}

/* Sets @index to that of the context of @event. */
static struct error *find_context(struct batch_builder *builder, const struct run *run,
				  const struct event *event, uint32_t *index)
{
	const uint64_t key[] = { id_of(event->schema), id_of(event->task), id_of(event->cgroup),
				 map_key(event->type, event->flags),
				 map_key(event->cpu, event->parts) };
	struct recent_context *recent = &builder->recent[(key[0] + (key[1] >> 1) + event->cpu) %
							 ARRAY_SIZE(builder->recent)];

	if (unlikely(!recent->id || !key[0] || !key[1] || !key[2] ||
		     memcmp(recent->key, key, sizeof(key)) != 0)) {
		TRY(check_context(event, run));
		if (!builder->batch)
			begin_batch(builder);
		memcpy(recent->key, key, sizeof(key));
		recent->id = copy_context(builder, event);
	}
	*index = recent->id - 1;
	return NULL;
}

/* Only the members that neither its context nor its row has are of use. */
static const struct event *copy_details(struct batch_builder *builder, const struct event *event)
{
	struct event *copy = arena_new(arena_of(builder), struct event);

	*copy = *event;
	copy->data = arena_bytes(arena_of(builder), event->data);
	copy->peer.task = copy_task(builder, event->peer.task);
	copy->peer.stack = copy_stack(builder, event->peer.stack);
	if (event->type == EVENT_MMAP)
		copy->mmap.module = copy_module(builder, event->mmap.module);
	if (event->type == EVENT_NOTE)
		copy->note = arena_bytes(arena_of(builder), event->note);
	return copy;
}

struct error *batch_builder_add(struct batch_builder *builder, const struct run *run,
				const struct event *event)
{
	uint32_t context;

	TRY(find_context(builder, run, event, &context));

	struct event_batch *batch = builder->batch;
	const struct stack *stack = copy_stack(builder, event->stack);
	const bool has_details = event->type != EVENT_SAMPLE || event->parts || event->data.size ||
				 event->period > UINT32_MAX;

	if (has_details)
		vec_push(&batch->details, copy_details(builder, event));
	vec_push(&batch->rows,
		 (struct batch_row){ event->time, stack, event->period, context, has_details });
	return NULL;
}

struct event_batch *batch_builder_take(struct batch_builder *builder)
{
	for (size_t i = 0; i < ARRAY_SIZE(builder->copies); i++)
		map_clear(&builder->copies[i]);
	intern_clear(&builder->contexts);
	memset(builder->recent, 0, sizeof(builder->recent));
	return take(builder->batch);
}

void batch_builder_deinit(struct batch_builder *builder)
{
	event_batch_destroy(builder->batch);
	for (size_t i = 0; i < ARRAY_SIZE(builder->copies); i++)
		map_deinit(&builder->copies[i]);
	intern_deinit(&builder->contexts);
	vec_deinit(&builder->path);
}
