#include "format/span/keeper.h"

enum kept_kind {
	KEPT_TASK,
	KEPT_CGROUP,
	KEPT_SCHEMA,
	KEPT_MODULE,
	KEPT_FRAME,
	KEPT_CONTEXT,
};

/* What tells a definition from the others of its kind. */
struct identity {
	uint64_t numbers[7];
	const char *name; /* may be NULL */
	struct bytes bytes;
};

/* A stack of one frame. */
struct kept_frame {
	struct stack stack;
	struct frame frame;
	struct symbol symbol;
};

void keeper_deinit(struct keeper *keeper)
{
	intern_deinit(&keeper->identities);
	vec_deinit(&keeper->copies);
	arena_deinit(&keeper->arena);
	buf_deinit(&keeper->scratch);
	vec_deinit(&keeper->contexts);
	vec_deinit(&keeper->tasks);
	vec_deinit(&keeper->frames);
}

/* The @size bytes that belong to @identity. If they are @added, the caller fills them. */
static void *find_copy(struct keeper *keeper, enum kept_kind kind, struct identity identity,
		       size_t size, bool *added)
{
	struct buf *key = &keeper->scratch;

	key->size = 0;
	buf_putc(key, kind);
	for (size_t i = 0; i < ARRAY_SIZE(identity.numbers); i++)
		buf_varint(key, identity.numbers[i]);
	buf_blob(key, identity.bytes);
	if (identity.name)
		buf_puts(key, identity.name);

	void **copy =
		vec_slot(&keeper->copies, intern_add(&keeper->identities, buf_bytes(key), added));

	if (*added)
		*copy = arena_alloc(&keeper->arena, size);
	return *copy;
}

static void enter_segment(struct keeper *keeper, const struct event *event)
{
	if (likely(keeper->segment == event->segment))
		return;
	keeper->segment = event->segment;
	keeper->contexts.count = keeper->tasks.count = keeper->frames.count = 0;
}

const struct task *keeper_task(struct keeper *keeper, const struct event *event,
			       const struct task *task)
{
	if (!task)
		return NULL;
	enter_segment(keeper, event);

	const struct task **known = vec_slot(&keeper->tasks, task->handle.id);

	if (*known)
		return *known;

	struct identity identity = { { task->pid, task->tid, task->serial }, .name = task->comm };
	bool added;
	struct task *copy = find_copy(keeper, KEPT_TASK, identity, sizeof(*copy), &added);

	if (added) {
		*copy = *task;
		copy->comm = arena_strdup(&keeper->arena, task->comm);
	}
	return *known = copy;
}

static const struct cgroup *keep_cgroup(struct keeper *keeper, const struct cgroup *cgroup)
{
	if (!cgroup)
		return NULL;

	struct identity identity = { { cgroup->inode }, .name = cgroup->path };
	bool added;
	struct cgroup *copy = find_copy(keeper, KEPT_CGROUP, identity, sizeof(*copy), &added);

	if (added) {
		*copy = *cgroup;
		copy->path = arena_strdup(&keeper->arena, cgroup->path);
	}
	return copy;
}

static const struct schema *keep_schema(struct keeper *keeper, const struct event *event)
{
	const struct schema *schema = event->schema;
	struct identity identity = { { schema->source, event->type },
				     schema->name,
				     schema->detail };
	bool added;
	struct schema *copy = find_copy(keeper, KEPT_SCHEMA, identity, sizeof(*copy), &added);

	if (added)
		*copy = (struct schema){ .handle.id = ++keeper->schema_count,
					 .source = schema->source,
					 .name = arena_strdup(&keeper->arena, schema->name),
					 .detail = arena_bytes(&keeper->arena, schema->detail) };
	return copy;
}

static const struct module *keep_module(struct keeper *keeper, const struct module *module)
{
	struct identity identity = { { module->kind, module->flags },
				     module->path,
				     module->build_id };
	bool added;
	struct module *copy = find_copy(keeper, KEPT_MODULE, identity, sizeof(*copy), &added);

	if (added) {
		*copy = *module;
		copy->handle.id = ++keeper->module_count;
		copy->path = arena_strdup(&keeper->arena, module->path);
		copy->build_id = arena_bytes(&keeper->arena, module->build_id);
	}
	return copy;
}

static const struct stack *keep_innermost(struct keeper *keeper, const struct stack *stack)
{
	if (!stack)
		return NULL;

	const struct frame *frame = stack->frame;
	const struct stack **known = vec_slot(&keeper->frames, frame->handle.id);

	if (*known)
		return *known;

	const struct module *module = keep_module(keeper, frame->module);
	struct identity identity = { { module->handle.id, frame->offset, frame->is_return },
				     .name = frame_symbol_name(frame) };
	bool added;
	struct kept_frame *copy = find_copy(keeper, KEPT_FRAME, identity, sizeof(*copy), &added);

	if (added) {
		copy->stack = (struct stack){ .depth = 1, .frame = &copy->frame };
		copy->frame = (struct frame){ .handle.id = ++keeper->frame_count,
					      .is_return = frame->is_return,
					      .module = module,
					      .offset = frame->offset };
	}
	if (added && frame->symbol) {
		copy->symbol = *frame->symbol;
		copy->symbol.module = module;
		copy->symbol.name = arena_strdup(&keeper->arena, frame->symbol->name);
		copy->symbol.qualifier = NULL;
		copy->frame.symbol = &copy->symbol;
	}
	return *known = &copy->stack;
}

static const struct event *keep_context(struct keeper *keeper, const struct event *event)
{
	const struct schema *schema = keep_schema(keeper, event);
	const struct task *task = keeper_task(keeper, event, event->task);
	const struct cgroup *cgroup = keep_cgroup(keeper, event->cgroup);
	struct identity identity = { .numbers = { event->run->number, event->flags, event->cpu,
						  (uintptr_t)schema, (uintptr_t)task,
						  (uintptr_t)cgroup } };
	bool added;
	struct event *copy = find_copy(keeper, KEPT_CONTEXT, identity, sizeof(*copy), &added);

	if (added)
		*copy = (struct event){ .schema = schema,
					.task = task,
					.cgroup = cgroup,
					.context = ++keeper->context_count };
	return copy;
}

void keeper_copy(struct keeper *keeper, const struct event *event, struct event *copy)
{
	enter_segment(keeper, event);

	const struct event **context = vec_slot(&keeper->contexts, event->context);

	if (unlikely(!*context))
		*context = keep_context(keeper, event);
	*copy = *event;
	copy->segment = 0;
	copy->context = (*context)->context;
	copy->schema = (*context)->schema;
	copy->task = (*context)->task;
	copy->cgroup = (*context)->cgroup;
	copy->stack = keep_innermost(keeper, event->stack);
	copy->peer = (struct peer){ .task = keeper_task(keeper, event, event->peer.task) };
}
