#include "format/container/definitions.h"

#define EACH_TABLE(apply, definitions)          \
	do {                                    \
		apply(&(definitions)->schemas); \
		apply(&(definitions)->tasks);   \
		apply(&(definitions)->cgroups); \
		apply(&(definitions)->modules); \
		apply(&(definitions)->symbols); \
		apply(&(definitions)->frames);  \
		apply(&(definitions)->stacks);  \
		apply(&(definitions)->texts);   \
	} while (0)

#define table_reset(table)             \
	do {                           \
		(table)->count = 0;    \
		vec_push(table, NULL); \
	} while (0)

/* Gives @object the next id, unless reading it failed. */
#define table_add(table, object, in)                          \
	do {                                                  \
		if (cursor_ok(in)) {                          \
			(object)->handle.id = (table)->count; \
			vec_push(table, object);              \
		}                                             \
	} while (0)

void definitions_reset(struct definitions *definitions)
{
	arena_deinit(&definitions->arena);
	EACH_TABLE(table_reset, definitions);
	vec_deinit(&definitions->code);
	vec_deinit(&definitions->late_keys);
	map_deinit(&definitions->late_symbols);
	definitions->newest_frame = definitions->late_symbol_count = 0;
}

void definitions_deinit(struct definitions *definitions)
{
	arena_deinit(&definitions->arena);
	EACH_TABLE(vec_deinit, definitions);
	vec_deinit(&definitions->late_keys);
	map_deinit(&definitions->late_symbols);
	vec_deinit(&definitions->code);
}

int32_t int32_get(struct cursor *in)
{
	int64_t value = cursor_svarint(in);

	if (value != (int32_t)value)
		cursor_fail(in, "a pid or a CPU number is out of range");
	return (int32_t)value;
}

static const char *read_name(struct definitions *definitions, struct cursor *in)
{
	return arena_string(&definitions->arena, name_get(in));
}

static struct bytes read_blob(struct definitions *definitions, struct cursor *in, size_t most,
			      const char *problem)
{
	return arena_bytes(&definitions->arena, cursor_take(in, cursor_bounded(in, most, problem)));
}

static void read_schema(struct definitions *definitions, struct cursor *in)
{
	struct schema *schema = arena_new(&definitions->arena, struct schema);

	schema->source = cursor_bounded(in, UINT32_MAX, "a schema belongs to no source");
	schema->name = read_name(definitions, in);
	schema->detail =
		read_blob(definitions, in, SCHEMA_DETAIL_MAX_SIZE, "a schema is larger than 1 MiB");
	table_add(&definitions->schemas, schema, in);
}

static void read_task(struct definitions *definitions, struct cursor *in)
{
	struct task *task = arena_new(&definitions->arena, struct task);

	task->serial = cursor_varint(in);
	task->pid = int32_get(in);
	task->tid = int32_get(in);
	task->comm = read_name(definitions, in);
	table_add(&definitions->tasks, task, in);
}

static void read_cgroup(struct definitions *definitions, struct cursor *in)
{
	struct cgroup *cgroup = arena_new(&definitions->arena, struct cgroup);

	cgroup->inode = cursor_varint(in);
	cgroup->path = read_name(definitions, in);
	table_add(&definitions->cgroups, cgroup, in);
}

static void read_module(struct definitions *definitions, struct cursor *in)
{
	struct module *module = arena_new(&definitions->arena, struct module);
	uint64_t kind = cursor_varint(in);

	module->kind = kind < MODULE_KINDS ? kind : MODULE_UNKNOWN;
	module->flags = cursor_varint(in);
	module->path = read_name(definitions, in);
	module->build_id =
		read_blob(definitions, in, BUILD_ID_MAX_SIZE, "a build-id is longer than 64 bytes");
	if (cursor_left(in))
		*vec_slot(&definitions->late_keys, definitions->modules.count) = cursor_varint(in);
	table_add(&definitions->modules, module, in);
}

static void read_symbol(struct definitions *definitions, struct cursor *in)
{
	struct symbol *symbol = arena_new(&definitions->arena, struct symbol);

	symbol->module = definition_get(&definitions->modules, in);
	symbol->start = cursor_varint(in);
	symbol->size = cursor_varint(in);
	symbol->name = read_name(definitions, in);
	if (cursor_left(in)) {
		const char *qualifier = read_name(definitions, in);

		symbol->qualifier = *qualifier ? qualifier : NULL;
	}
	if (!symbol->module)
		cursor_fail(in, "a symbol has no module");
	table_add(&definitions->symbols, symbol, in);
	symbol->handle.id += definitions->late_symbol_count;
}

static const struct symbol *late_symbol(struct definitions *definitions,
					const struct module *module, const struct late_name *name)
{
	struct symbol *symbol = map_get_pointer(&definitions->late_symbols, name->start);

	if (symbol && symbol->module == module && symbol->size == name->size &&
	    symbol->name == name->name)
		return symbol;
	symbol = arena_new(&definitions->arena, struct symbol);
	*symbol = (struct symbol){ .handle.id = definitions->symbols.count +
						definitions->late_symbol_count++,
				   .module = module,
				   .start = name->start,
				   .size = name->size,
				   .name = name->name };
	map_put_pointer(&definitions->late_symbols, name->start, symbol);
	return symbol;
}

static void apply_late_name(struct definitions *definitions, struct frame *frame)
{
	const uint64_t key = *vec_slot(&definitions->late_keys, frame->module->handle.id);
	const struct late_name *name =
		late_names_find(definitions->late_names, key, frame->offset - frame->is_return);

	if (!key || !name)
		return;
	frame_set_function(frame, late_symbol(definitions, frame->module, name));
	if (!name->file)
		return;

	struct source_trail *trail =
		arena_alloc(&definitions->arena, sizeof(*trail) + sizeof(*trail->steps));

	trail->count = 1;
	trail->steps[0] = (struct source_step){ .file = name->file, .line = name->line };
	frame->trail = trail;
}

static void read_frame(struct definitions *definitions, struct cursor *in)
{
	struct frame *frame = arena_new(&definitions->arena, struct frame);
	uint64_t code = cursor_varint(in);

	frame->is_return = code & FRAME_RETURN;
	frame->offset = cursor_varint(in);
	if (code & FRAME_NAMED)
		frame->symbol = definition_at(&definitions->symbols, code >> FRAME_BITS, in);
	else
		frame->module = definition_at(&definitions->modules, code >> FRAME_BITS, in);
	if (frame->symbol) {
		frame->module = frame->symbol->module;
		frame->offset += frame->symbol->start;
		frame_set_function(frame, frame->symbol);
	} else if (frame->module && definitions->late_names) {
		apply_late_name(definitions, frame);
	}
	if (!frame->module)
		cursor_fail(in, "a frame has no module");
	else
		frame_set_script_line(frame);
	table_add(&definitions->frames, frame, in);
}

static void read_stack(struct definitions *definitions, struct cursor *in)
{
	struct stack *stack = arena_new(&definitions->arena, struct stack);
	uint64_t code = varied_varint_get(in);
	bool root = code >= CALLER_ROOT && code < CALLER_BY_ID;
	uint64_t caller =
		code == CALLER_PREVIOUS ? definitions->stacks.count - 1 : code - (CALLER_BY_ID - 1);
	uint64_t frame = varied_varint_get(in) ?: ++definitions->newest_frame;

	stack->caller = definition_at(&definitions->stacks, root ? 0 : caller, in);
	stack->frame = definition_at(&definitions->frames, frame, in);
	stack->cut = stack->caller ? stack->caller->cut : code - CALLER_ROOT;
	stack->depth = stack->caller ? stack->caller->depth + 1 : 1;
	if (!root && !stack->caller)
		cursor_fail(in, "a stack has no root");
	if (stack->depth > STACK_MAX_DEPTH)
		cursor_fail(in, "a stack is deeper than the limit of 16384 frames");
	table_add(&definitions->stacks, stack, in);
}

static void read_code(struct definitions *definitions, struct cursor *in)
{
	const struct symbol *symbol = definition_get(&definitions->symbols, in);
	struct function_code code = {
		.bytes = read_blob(definitions, in, CODE_MAX_SIZE,
				   "a function's code is larger than 1 MiB"),
	};

	if (cursor_left(in)) {
		code.machine = cursor_bounded(in, UINT16_MAX, "an ELF machine is out of range");
		code.address = cursor_varint(in);
	}
	if (!symbol || code.bytes.size != symbol->size)
		cursor_fail(in, "code does not have the size of its symbol");
	else
		*vec_slot(&definitions->code, symbol->handle.id) = code;
}

static void read_trail(struct definitions *definitions, struct cursor *in)
{
	struct frame *frame = (struct frame *)definition_get(&definitions->frames, in);
	const size_t count = cursor_bounded(in, INLINE_MAX_DEPTH, "a trail has over 128 steps");
	struct source_trail *trail =
		arena_alloc(&definitions->arena, sizeof(*trail) + count * sizeof(*trail->steps));

	trail->count = count;
	for (struct source_step *step = trail->steps; step < trail->steps + count; step++) {
		step->function = definition_get(&definitions->texts, in);
		step->qualifier = definition_get(&definitions->texts, in);
		step->file = definition_get(&definitions->texts, in);
		step->line = cursor_bounded(in, UINT32_MAX, "a line number is out of range");
	}
	if (!frame) {
		cursor_fail(in, "a trail has no frame");
		return;
	}
	if (frame_function(frame) && !frame->is_return)
		trail->code = *vec_slot(&definitions->code, frame_function(frame)->handle.id);
	frame->trail = trail;
}

bool definitions_read(struct definitions *definitions, uint64_t kind, struct cursor *in)
{
	switch (kind) {
	case RECORD_SCHEMA:
		read_schema(definitions, in);
		return true;
	case RECORD_TASK:
		read_task(definitions, in);
		return true;
	case RECORD_CGROUP:
		read_cgroup(definitions, in);
		return true;
	case RECORD_MODULE:
		read_module(definitions, in);
		return true;
	case RECORD_SYMBOL:
		read_symbol(definitions, in);
		return true;
	case RECORD_FRAMES:
		while (cursor_left(in))
			read_frame(definitions, in);
		return true;
	case RECORD_STACKS:
		while (cursor_left(in))
			read_stack(definitions, in);
		return true;
	case RECORD_TEXT:
		vec_push(&definitions->texts, read_name(definitions, in));
		return true;
	case RECORD_TRAILS:
		while (cursor_left(in))
			read_trail(definitions, in);
		return true;
	case RECORD_CODE:
		read_code(definitions, in);
		return true;
	default:
		return false;
	}
}
