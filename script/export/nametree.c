#include "script/export/nametree.h"

#include "format/base/text.h"
#include "format/model/stable.h"
#include "format/profile/order.h"

/* The key that @label would have without its qualifier. */
static struct bytes bare_key(const struct nametree *tree, uint32_t label)
{
	const char *key = intern_text(&tree->labels, label);

	return bytes_of(key,
			1 + strlen(key + 1) + 1 + (tree->tells_namesakes ? sizeof(uint32_t) : 0));
}

static const char *qualifier_of(const struct nametree *tree, uint32_t label)
{
	return intern_text(&tree->labels, label) + bare_key(tree, label).size;
}

static void put_key(const struct nametree *tree, enum name_kind kind, struct bytes text,
		    uint32_t module, struct buf *key)
{
	buf_putc(key, kind);
	text_plain(key, text.size ? text : bytes_of_string(NAME_UNKNOWN));
	buf_putc(key, 0);
	if (tree->tells_namesakes)
		buf_put(key, &module, sizeof(module));
}

static uint32_t add_name(struct nametree *tree, struct bytes key, uint32_t hash, uint32_t module)
{
	bool added;
	uint32_t label = intern_add_hashed(&tree->labels, key, hash, &added);
	struct name *name = vec_slot(&tree->names, label);

	if (added)
		*name = (struct name){ .kind = key.data[0], .module = module };
	else if (name->module != module)
		name->module = 0;
	if (added && *qualifier_of(tree, label)) {
		const uint64_t bare = hash_bytes(bare_key(tree, label));

		map_put(&tree->namesakes, bare, map_get(&tree->namesakes, bare) + 1);
	}
	return label;
}

void nametree_print_name(const struct nametree *tree, uint32_t label, struct buf *out)
{
	const struct bytes bare = bare_key(tree, label);
	const char *qualifier = qualifier_of(tree, label);

	buf_puts(out, (const char *)bare.data + 1);
	if (*qualifier &&
	    (map_get(&tree->namesakes, hash_bytes(bare)) > 1 || intern_find(&tree->labels, bare)))
		buf_puts(out, qualifier);
}

static enum name_kind kind_of(const struct frame *frame)
{
	if (frame_in_kernel(frame))
		return NAME_KERNEL;
	return frame->module->kind == MODULE_JIT ? NAME_JIT : NAME_USER;
}

static uint32_t add_module(struct module_names *names, const struct module *module)
{
	uint32_t *id = vec_slot(&names->ids, module->handle.id);

	if (!*id)
		*id = intern_string(&names->names, module_name(module));
	return *id;
}

static void make_frame_key(void *context, const struct frame *frame, struct buf *key)
{
	struct nametree *tree = context;
	const struct symbol *symbol = frame->symbol;
	const enum name_kind kind = kind_of(frame);
	/* The module of JIT code is its process, which is no reason to split a function. */
	const uint32_t module =
		kind == NAME_USER ? add_module(&tree->key_modules, frame->module) : 0;

	tree->text.size = 0;
	if (frame->bounds && !tree->comparable) {
		bounds_print(&tree->text, frame->bounds);
		put_key(tree, kind, buf_bytes(&tree->text), module, key);
	} else if (!symbol) {
		const char *name = module_name(frame->module);

		buf_printf(&tree->text, *name == '[' ? "%s" : "[%s]", name);
		put_key(tree, kind, buf_bytes(&tree->text), module, key);
	} else {
		struct bytes text = bytes_of_string(symbol->name);

		if (tree->comparable && kind != NAME_JIT)
			text.size = stable_name_length(symbol->name);
		put_key(tree, kind, text, module, key);
		if (symbol->qualifier && tree->tells_namesakes)
			text_plain(key, bytes_of_string(symbol->qualifier));
	}
}

static uint32_t label_frame(void *context, const struct frame *frame)
{
	struct nametree *tree = context;
	const struct frame_key *key = frame_keys_get(&tree->frame_keys, frame);
	const uint32_t coming = frame_keys_ahead(&tree->frame_keys, 1)->guess;

	if (coming)
		__builtin_prefetch(&tree->names.items[coming]);
	return add_name(tree, buf_bytes(&key->bytes), key->hash,
			add_module(&tree->modules, frame->module));
}

static uint32_t label_name(void *context, const char *name, bool in_kernel)
{
	struct nametree *tree = context;
	struct buf *key = &tree->text;

	key->size = 0;
	put_key(tree, in_kernel ? NAME_KERNEL : NAME_OTHER, bytes_of_string(name), 0, key);
	return add_name(tree, buf_bytes(key), hash_bytes(buf_bytes(key)), 0);
}

void nametree_init(struct nametree *tree, const struct trace_reader *reader, bool comparable)
{
	*tree = (struct nametree){
		.comparable = comparable,
		.merger = { .tree = &tree->calls, .labeller = { label_frame, label_name, tree } },
		.frame_keys = { .reader = reader,
				.table = &tree->labels,
				.make = make_frame_key,
				.context = tree },
	};
	vec_push(&tree->calls.nodes, (struct call_node){ 0 });
}

static void module_names_deinit(struct module_names *names)
{
	intern_deinit(&names->names);
	vec_deinit(&names->ids);
}

void nametree_deinit(struct nametree *tree)
{
	stack_merger_deinit(&tree->merger);
	call_tree_deinit(&tree->calls);
	vec_deinit(&tree->names);
	intern_deinit(&tree->labels);
	frame_keys_deinit(&tree->frame_keys);
	module_names_deinit(&tree->modules);
	module_names_deinit(&tree->key_modules);
	map_deinit(&tree->namesakes);
	buf_deinit(&tree->text);
	vec_deinit(&tree->tops);
}

static uint32_t add_other(struct nametree *tree, uint32_t parent, const char *name)
{
	return call_tree_child(&tree->calls, parent, label_name(tree, name, false));
}

uint32_t nametree_add(struct nametree *tree, const struct event *event)
{
	if (tree->segment != event->segment) {
		tree->segment = event->segment;
		tree->tops.count = tree->modules.ids.count = tree->key_modules.ids.count = 0;
		frame_keys_begin_segment(&tree->frame_keys);
	}

	uint32_t *top = vec_slot(&tree->tops, event->context);

	if (!*top) {
		*top = add_other(tree, 0, event_source(event)->name);
		tree->names.items[tree->calls.nodes.items[*top].label].is_sampled =
			event->type == EVENT_SAMPLE && !event_weighs_time(event);
		if (!tree->comparable)
			*top = add_other(tree, *top, event->task->comm);
	}
	return stack_merger_add_event(&tree->merger, *top, event);
}

/* Events are not sorted by name. */
static const char *sorting_text(const void *context, uint32_t node)
{
	const struct nametree *tree = context;

	return tree->calls.nodes.items[node].parent ? nametree_text(tree, node) : "";
}

static int compare_siblings(const void *context, uint32_t a, uint32_t b)
{
	const struct nametree *tree = context;
	const uint32_t label_a = tree->calls.nodes.items[a].label;
	const uint32_t label_b = tree->calls.nodes.items[b].label;
	const struct name *left = &tree->names.items[label_a], *right = &tree->names.items[label_b];

	/* Events are otherwise in the order in which they were first seen. */
	if (!tree->calls.nodes.items[a].parent) {
		if (tree->samples_first && left->is_sampled != right->is_sampled)
			return COMPARE(right->is_sampled, left->is_sampled);
		return COMPARE(a, b);
	}
	if (left->kind != right->kind)
		return COMPARE(left->kind, right->kind);

	const int order = strcmp(qualifier_of(tree, label_a), qualifier_of(tree, label_b));

	return order ? order : COMPARE(left->module, right->module);
}

uint32_t *nametree_order(struct nametree *tree)
{
	id_table_deinit(&tree->labels.ids);
	return call_tree_order(&tree->calls,
			       &(struct sibling_order){ sorting_text, compare_siblings, tree });
}
