#include "format/container/dictionary.h"

#define RECENT_NODE_BITS 14

void dictionary_forget_handles(struct dictionary *dictionary)
{
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->by_handle); i++)
		map_clear(&dictionary->by_handle[i]);
	if (!dictionary->recent_nodes)
		dictionary->recent_nodes =
			mem_zalloc(1 << RECENT_NODE_BITS, sizeof(*dictionary->recent_nodes));
	dictionary->epoch++;
}

void dictionary_reset(struct dictionary *dictionary)
{
	dictionary_forget_handles(dictionary);
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->known); i++)
		intern_clear(&dictionary->known[i]);
	map_clear(&dictionary->other_nodes);
	dictionary->nodes.count = 0;
	dictionary->newest_frame = 0;
	intern_clear(&dictionary->texts);
	map_clear(&dictionary->coded);
	dictionary->code_size = 0;
}

void dictionary_deinit(struct dictionary *dictionary)
{
	buf_deinit(&dictionary->records);
	buf_deinit(&dictionary->frames);
	buf_deinit(&dictionary->trails);
	buf_deinit(&dictionary->stacks);
	intern_deinit(&dictionary->texts);
	map_deinit(&dictionary->coded);
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->known); i++)
		intern_deinit(&dictionary->known[i]);
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->by_handle); i++)
		map_deinit(&dictionary->by_handle[i]);
	free(dictionary->recent_nodes);
	map_deinit(&dictionary->other_nodes);
	vec_deinit(&dictionary->nodes);
	buf_deinit(&dictionary->scratch);
	vec_deinit(&dictionary->path);
}

/* 0 unless the object has been seen under this handle. */
static uint32_t recall(const struct dictionary *dictionary, enum record_kind kind,
		       const struct handle *handle)
{
	return map_get(&dictionary->by_handle[kind], handle->id);
}

static uint32_t remember(struct dictionary *dictionary, enum record_kind kind,
			 const struct handle *handle, uint32_t id)
{
	if (handle->id)
		map_put(&dictionary->by_handle[kind], handle->id, id);
	return id;
}

static struct buf *begin(struct dictionary *dictionary)
{
	dictionary->scratch.size = 0;
	return &dictionary->scratch;
}

/* The encoded definition, in the scratch buffer, is its own key. */
static uint32_t define(struct dictionary *dictionary, enum record_kind kind,
		       const struct handle *handle)
{
	struct bytes body = buf_bytes(&dictionary->scratch);
	bool added;
	uint32_t id = intern_add(&dictionary->known[kind], body, &added);

	if (added && kind == RECORD_FRAMES)
		buf_put(&dictionary->frames, body.data, body.size);
	else if (added)
		record_put(&dictionary->records, kind, body);
	return remember(dictionary, kind, handle, id);
}

uint32_t dictionary_schema(struct dictionary *dictionary, const struct schema *schema)
{
	const uint32_t id = schema ? recall(dictionary, RECORD_SCHEMA, &schema->handle) : 0;

	if (id || !schema)
		return id;

	struct buf *body = begin(dictionary);

	buf_varint(body, schema->source);
	name_put(body, schema->name);
	buf_blob(body, schema->detail);
	return define(dictionary, RECORD_SCHEMA, &schema->handle);
}

uint32_t dictionary_task(struct dictionary *dictionary, const struct task *task)
{
	const uint32_t id = task ? recall(dictionary, RECORD_TASK, &task->handle) : 0;

	if (id || !task)
		return id;

	struct buf *body = begin(dictionary);

	buf_varint(body, task->serial);
	buf_svarint(body, task->pid);
	buf_svarint(body, task->tid);
	name_put(body, task->comm);
	return define(dictionary, RECORD_TASK, &task->handle);
}

uint32_t dictionary_cgroup(struct dictionary *dictionary, const struct cgroup *cgroup)
{
	const uint32_t id = cgroup ? recall(dictionary, RECORD_CGROUP, &cgroup->handle) : 0;

	if (id || !cgroup)
		return id;

	struct buf *body = begin(dictionary);

	buf_varint(body, cgroup->inode);
	name_put(body, cgroup->path);
	return define(dictionary, RECORD_CGROUP, &cgroup->handle);
}

uint32_t dictionary_module(struct dictionary *dictionary, const struct module *module)
{
	const uint32_t id = module ? recall(dictionary, RECORD_MODULE, &module->handle) : 0;

	if (id || !module)
		return id;

	struct buf *body = begin(dictionary);

	buf_varint(body, module->kind);
	buf_varint(body, module->flags & ~MODULE_NAMES_EXPECTED);
	name_put(body, module->path);
	buf_blob(body,
		 bytes_of(module->build_id.data, MIN(module->build_id.size, BUILD_ID_MAX_SIZE)));
	if (module->late_key) {
		buf_varint(body, module->late_key);
		dictionary->chunk_flags |= CHUNK_UNNAMED;
		dictionary->chunk_flags |=
			module->flags & MODULE_NAMES_EXPECTED ? CHUNK_NAMES_EXPECTED : 0;
	}
	return define(dictionary, RECORD_MODULE, &module->handle);
}

static uint32_t dictionary_symbol(struct dictionary *dictionary, const struct symbol *symbol)
{
	const uint32_t id = recall(dictionary, RECORD_SYMBOL, &symbol->handle);

	if (id)
		return id;

	uint32_t module = dictionary_module(dictionary, symbol->module);
	struct buf *body = begin(dictionary);

	buf_varint(body, module);
	buf_varint(body, symbol->start);
	buf_varint(body, symbol->size);
	name_put(body, symbol->name);
	if (symbol->qualifier)
		name_put(body, symbol->qualifier);
	return define(dictionary, RECORD_SYMBOL, &symbol->handle);
}

static uint32_t dictionary_text(struct dictionary *dictionary, const char *text)
{
	bool added = false;
	const uint32_t id =
		text ? intern_add(&dictionary->texts, bytes_of_string(text), &added) : 0;

	if (added) {
		name_put(begin(dictionary), text);
		record_put(&dictionary->records, RECORD_TEXT, buf_bytes(&dictionary->scratch));
	}
	return id;
}

static void define_code(struct dictionary *dictionary, uint32_t symbol,
			const struct function_code *code)
{
	if (map_get(&dictionary->coded, symbol))
		return;
	map_put(&dictionary->coded, symbol, true);
	dictionary->code_size += code->bytes.size;

	struct buf *body = begin(dictionary);

	buf_varint(body, symbol);
	buf_blob(body, code->bytes);
	buf_varint(body, code->machine);
	buf_varint(body, code->address);
	record_put(&dictionary->records, RECORD_CODE, buf_bytes(body));
}

static void define_trail(struct dictionary *dictionary, uint32_t frame,
			 const struct source_trail *trail)
{
	struct buf *out = &dictionary->trails;

	buf_varint(out, frame);
	buf_varint(out, trail->count);
	for (size_t i = 0; i < trail->count; i++) {
		const struct source_step *step = &trail->steps[i];
		const bool is_inlined = i + 1 < trail->count;

		buf_varint(out, dictionary_text(dictionary, is_inlined ? step->function : NULL));
		buf_varint(out, dictionary_text(dictionary, is_inlined ? step->qualifier : NULL));
		buf_varint(out, dictionary_text(dictionary, step->file));
		buf_varint(out, step->line);
	}
}

static uint32_t dictionary_frame(struct dictionary *dictionary, const struct frame *frame)
{
	const uint32_t id = recall(dictionary, RECORD_FRAMES, &frame->handle);

	if (id)
		return id;

	const struct symbol *symbol = frame_function(frame);
	uint64_t owner = symbol ? dictionary_symbol(dictionary, symbol) :
				  dictionary_module(dictionary, frame->module);
	struct buf *body = begin(dictionary);

	buf_varint(body, owner << FRAME_BITS | (symbol ? FRAME_NAMED : 0) |
				 (frame->is_return ? FRAME_RETURN : 0));
	buf_varint(body, frame->offset - (symbol ? symbol->start : 0));

	const uint32_t known = intern_count(&dictionary->known[RECORD_FRAMES]);
	const uint32_t defined = define(dictionary, RECORD_FRAMES, &frame->handle);

	if (frame->trail && defined > known) {
		if (symbol && frame->trail->code.bytes.size)
			define_code(dictionary, owner, &frame->trail->code);
		define_trail(dictionary, defined, frame->trail);
	}
	return defined;
}

/* The node for @node's frame below @caller, which is 0 at the root. */
static uint32_t define_node(struct dictionary *dictionary, uint32_t caller,
			    const struct stack *node)
{
	uint32_t cut = MIN(node->cut, CALLER_BY_ID - CALLER_ROOT - 1);
	uint32_t code = caller ? CALLER_BY_ID - 1 + caller : CALLER_ROOT + cut;
	uint32_t frame = dictionary_frame(dictionary, node->frame);
	struct dictionary_node *parent = caller ? &dictionary->nodes.items[caller - 1] : NULL;
	const uint32_t id = dictionary->nodes.count + 1;

	if (parent && parent->first_frame == frame)
		return parent->first_callee;
	if (parent && !parent->first_frame) {
		parent->first_frame = frame;
		parent->first_callee = id;
	} else {
		const uint32_t known = map_get(&dictionary->other_nodes, map_key(code, frame));

		if (known)
			return known;
		map_put(&dictionary->other_nodes, map_key(code, frame), id);
	}

	bool fresh = frame == dictionary->newest_frame + 1;

	buf_varint(&dictionary->stacks, caller && caller == id - 1 ? CALLER_PREVIOUS : code);
	buf_varint(&dictionary->stacks, fresh ? 0 : frame);
	dictionary->newest_frame += fresh;
	vec_push(&dictionary->nodes,
		 (struct dictionary_node){ .depth = parent ? parent->depth + 1 : 1 });
	return id;
}

static struct recent_node *recent_slot(const struct dictionary *dictionary,
				       const struct stack *node)
{
	const uint64_t hash = node->handle.id * UINT64_C(0x9e3779b97f4a7c15);

	return &dictionary->recent_nodes[hash >> (64 - RECENT_NODE_BITS)];
}

/* Fills the path with the nodes of @stack up to a recent one, and returns its id; or else 0. */
static uint32_t find_new_nodes(struct dictionary *dictionary, const struct stack *stack)
{
	dictionary->path.count = 0;
	for (; stack; stack = stack->caller) {
		const struct recent_node *recent = recent_slot(dictionary, stack);

		if (recent->handle == stack->handle.id && recent->epoch == dictionary->epoch)
			return recent->id;
		vec_push(&dictionary->path, stack);
		__builtin_prefetch(stack->frame);
	}
	return 0;
}

uint32_t dictionary_stack(struct dictionary *dictionary, const struct stack *stack)
{
	uint32_t id = find_new_nodes(dictionary, stack);

	if (dictionary->path.count + (id ? dictionary->nodes.items[id - 1].depth : 0) >
	    STACK_MAX_DEPTH)
		return 0;
	/* Start the cache misses of all the frames together. */
	vec_for_each(node, &dictionary->path)
		map_prefetch(&dictionary->by_handle[RECORD_FRAMES], (*node)->frame->handle.id);
	for (size_t i = dictionary->path.count; i--;) {
		const struct stack *node = dictionary->path.items[i];

		id = define_node(dictionary, id, node);
		if (node->handle.id)
			*recent_slot(dictionary, node) =
				(struct recent_node){ node->handle.id, dictionary->epoch, id };
	}
	return id;
}
