#include "format/container/dictionary.h"

void dictionary_reset(struct dictionary *dictionary)
{
	dictionary->epoch++;
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->known); i++)
		intern_clear(&dictionary->known[i]);
	map_clear(&dictionary->nodes);
	dictionary->depths.count = 0;
	dictionary->newest_frame = 0;
}

void dictionary_deinit(struct dictionary *dictionary)
{
	buf_deinit(&dictionary->records);
	buf_deinit(&dictionary->frames);
	buf_deinit(&dictionary->stacks);
	for (size_t i = 0; i < ARRAY_SIZE(dictionary->known); i++)
		intern_deinit(&dictionary->known[i]);
	map_deinit(&dictionary->nodes);
	vec_deinit(&dictionary->depths);
	buf_deinit(&dictionary->scratch);
	vec_deinit(&dictionary->path);
}

static bool memo_holds(const struct dictionary *dictionary, const struct handle *handle)
{
	return handle->memo.epoch == dictionary->epoch;
}

static uint32_t memo_set(const struct dictionary *dictionary, const struct handle *handle,
			 uint32_t id)
{
	((struct handle *)handle)->memo = (struct memo){ dictionary->epoch, id };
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
	return memo_set(dictionary, handle, id);
}

uint32_t dictionary_schema(struct dictionary *dictionary, const struct schema *schema)
{
	if (!schema || memo_holds(dictionary, &schema->handle))
		return schema ? schema->handle.memo.id : 0;

	struct buf *body = begin(dictionary);

	buf_varint(body, schema->source);
	name_put(body, schema->name);
	buf_blob(body, schema->detail);
	return define(dictionary, RECORD_SCHEMA, &schema->handle);
}

uint32_t dictionary_task(struct dictionary *dictionary, const struct task *task)
{
	if (!task || memo_holds(dictionary, &task->handle))
		return task ? task->handle.memo.id : 0;

	struct buf *body = begin(dictionary);

	buf_varint(body, task->serial);
	buf_svarint(body, task->pid);
	buf_svarint(body, task->tid);
	name_put(body, task->comm);
	return define(dictionary, RECORD_TASK, &task->handle);
}

uint32_t dictionary_cgroup(struct dictionary *dictionary, const struct cgroup *cgroup)
{
	if (!cgroup || memo_holds(dictionary, &cgroup->handle))
		return cgroup ? cgroup->handle.memo.id : 0;

	struct buf *body = begin(dictionary);

	buf_varint(body, cgroup->inode);
	name_put(body, cgroup->path);
	return define(dictionary, RECORD_CGROUP, &cgroup->handle);
}

uint32_t dictionary_module(struct dictionary *dictionary, const struct module *module)
{
	if (!module || memo_holds(dictionary, &module->handle))
		return module ? module->handle.memo.id : 0;

	struct buf *body = begin(dictionary);

	buf_varint(body, module->kind);
	buf_varint(body, module->flags);
	name_put(body, module->path);
	buf_blob(body,
		 bytes_of(module->build_id.data, MIN(module->build_id.size, BUILD_ID_MAX_SIZE)));
	return define(dictionary, RECORD_MODULE, &module->handle);
}

static uint32_t dictionary_symbol(struct dictionary *dictionary, const struct symbol *symbol)
{
	if (memo_holds(dictionary, &symbol->handle))
		return symbol->handle.memo.id;

	uint32_t module = dictionary_module(dictionary, symbol->module);
	struct buf *body = begin(dictionary);

	buf_varint(body, module);
	buf_varint(body, symbol->start);
	buf_varint(body, symbol->size);
	name_put(body, symbol->name);
	return define(dictionary, RECORD_SYMBOL, &symbol->handle);
}

static uint32_t dictionary_frame(struct dictionary *dictionary, const struct frame *frame)
{
	if (memo_holds(dictionary, &frame->handle))
		return frame->handle.memo.id;

	const struct symbol *symbol = frame->symbol;
	uint64_t owner = symbol ? dictionary_symbol(dictionary, symbol) :
				  dictionary_module(dictionary, frame->module);
	struct buf *body = begin(dictionary);

	buf_varint(body, owner << FRAME_BITS | (symbol ? FRAME_NAMED : 0) |
				 (frame->is_return ? FRAME_RETURN : 0));
	buf_varint(body, frame->offset - (symbol ? symbol->start : 0));
	return define(dictionary, RECORD_FRAMES, &frame->handle);
}

/* The node for @node's frame below @caller, which is 0 at the root. */
static uint32_t define_node(struct dictionary *dictionary, uint32_t caller,
			    const struct stack *node)
{
	uint32_t cut = MIN(node->cut, CALLER_BY_ID - CALLER_ROOT - 1);
	uint32_t code = caller ? CALLER_BY_ID - 1 + caller : CALLER_ROOT + cut;
	uint32_t frame = dictionary_frame(dictionary, node->frame);
	uint32_t id = map_get(&dictionary->nodes, map_key(code, frame));

	if (id)
		return id;

	bool follows = caller && caller == dictionary->depths.count;
	bool fresh = frame == dictionary->newest_frame + 1;

	buf_varint(&dictionary->stacks, follows ? CALLER_PREVIOUS : code);
	buf_varint(&dictionary->stacks, fresh ? 0 : frame);
	dictionary->newest_frame += fresh;
	vec_push(&dictionary->depths, caller ? dictionary->depths.items[caller - 1] + 1 : 1);
	map_put(&dictionary->nodes, map_key(code, frame), dictionary->depths.count);
	return dictionary->depths.count;
}

uint32_t dictionary_stack(struct dictionary *dictionary, const struct stack *stack)
{
	dictionary->path.count = 0;
	for (; stack && !memo_holds(dictionary, &stack->handle); stack = stack->caller)
		vec_push(&dictionary->path, stack);

	uint32_t id = stack ? stack->handle.memo.id : 0;

	if (dictionary->path.count + (id ? dictionary->depths.items[id - 1] : 0) > STACK_MAX_DEPTH)
		return 0;
	for (size_t i = dictionary->path.count; i--;) {
		const struct stack *node = dictionary->path.items[i];

		id = memo_set(dictionary, &node->handle, define_node(dictionary, id, node));
	}
	return id;
}
