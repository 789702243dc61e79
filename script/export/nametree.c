#include "script/export/nametree.h"

#include "format/base/text.h"
#include "format/model/stable.h"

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

/* @qualifier may be NULL. */
static uint32_t add_name(struct nametree *tree, enum name_kind kind, struct bytes text,
			 const char *qualifier, uint32_t module)
{
	/* The module of JIT code is its process, which is no reason to split a function. */
	const uint32_t own_module = kind == NAME_USER ? module : 0;
	bool added;

	tree->key.size = 0;
	buf_putc(&tree->key, kind);
	text_plain(&tree->key, text.size ? text : bytes_of_string(NAME_UNKNOWN));
	buf_putc(&tree->key, 0);
	if (tree->tells_namesakes)
		buf_put(&tree->key, &own_module, sizeof(own_module));
	if (qualifier && tree->tells_namesakes)
		text_plain(&tree->key, bytes_of_string(qualifier));

	uint32_t label = intern_add(&tree->labels, buf_bytes(&tree->key), &added);
	struct name *name = vec_slot(&tree->names, label);

	if (added)
		*name = (struct name){ .kind = kind, .module = module };
	else if (name->module != module)
		name->module = 0;
	if (added && *qualifier_of(tree, label)) {
		const uint64_t hash = hash_bytes(bare_key(tree, label));

		map_put(&tree->namesakes, hash, map_get(&tree->namesakes, hash) + 1);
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

static uint32_t label_frame(void *context, const struct frame *frame)
{
	struct nametree *tree = context;
	const char *module = module_name(frame->module);
	uint32_t module_id = intern_string(&tree->modules, module);
	enum name_kind kind = kind_of(frame);

	if (frame->bounds && !tree->comparable) {
		AUTO_BUF struct buf text = { 0 };

		bounds_print(&text, frame->bounds);
		return add_name(tree, kind, buf_bytes(&text), NULL, module_id);
	}
	if (!frame->symbol) {
		AUTO_FREE char *text =
			*module == '[' ? mem_strdup(module) : mem_printf("[%s]", module);

		return add_name(tree, kind, bytes_of_string(text), NULL, module_id);
	}

	struct bytes text = bytes_of_string(frame->symbol->name);

	if (tree->comparable && kind != NAME_JIT)
		text.size = stable_name_length(frame->symbol->name);
	return add_name(tree, kind, text, frame->symbol->qualifier, module_id);
}

static uint32_t label_name(void *context, const char *name, bool in_kernel)
{
	return add_name(context, in_kernel ? NAME_KERNEL : NAME_OTHER, bytes_of_string(name), NULL,
			0);
}

void nametree_init(struct nametree *tree, bool comparable)
{
	*tree = (struct nametree){
		.comparable = comparable,
		.merger = { .tree = &tree->calls, .labeller = { label_frame, label_name, tree } },
	};
	vec_push(&tree->calls.nodes, (struct call_node){ 0 });
}

void nametree_deinit(struct nametree *tree)
{
	stack_merger_deinit(&tree->merger);
	call_tree_deinit(&tree->calls);
	vec_deinit(&tree->names);
	intern_deinit(&tree->labels);
	intern_deinit(&tree->modules);
	map_deinit(&tree->namesakes);
	buf_deinit(&tree->key);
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
		tree->tops.count = 0;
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

	int order = strcmp(nametree_text(tree, a), nametree_text(tree, b));

	if (order)
		return order;
	if (left->kind != right->kind)
		return COMPARE(left->kind, right->kind);
	order = strcmp(qualifier_of(tree, label_a), qualifier_of(tree, label_b));
	return order ? order : COMPARE(left->module, right->module);
}

uint32_t *nametree_order(struct nametree *tree)
{
	return call_tree_order(&tree->calls, compare_siblings, tree);
}
