#include "script/export/nametree.h"

#include "format/base/text.h"
#include "format/model/stable.h"

static uint32_t add_name(struct nametree *tree, enum name_kind kind, struct bytes text,
			 uint32_t module)
{
	bool added;

	tree->key.size = 0;
	buf_putc(&tree->key, kind);
	text_plain(&tree->key, text.size ? text : bytes_of_string(NAME_UNKNOWN));

	uint32_t label = intern_add(&tree->labels, buf_bytes(&tree->key), &added);
	struct name *name = vec_slot(&tree->names, label);

	if (added)
		*name = (struct name){ kind, intern_text(&tree->labels, label) + 1, module };
	else if (name->module != module)
		name->module = 0;
	return label;
}

static uint32_t label_frame(struct calltree *calls, const struct frame *frame)
{
	struct nametree *tree = container_of(calls, struct nametree, calls);
	const char *module = module_name(frame->module);
	uint32_t module_id = intern_string(&tree->modules, module);
	enum name_kind kind = frame_in_kernel(frame)		? NAME_KERNEL :
			      frame->module->kind == MODULE_JIT ? NAME_JIT :
								  NAME_USER;

	if (!frame->symbol) {
		AUTO_FREE char *text =
			*module == '[' ? mem_strdup(module) : mem_printf("[%s]", module);

		return add_name(tree, kind, bytes_of_string(text), module_id);
	}

	struct bytes text = bytes_of_string(frame->symbol->name);

	if (tree->comparable && kind != NAME_JIT)
		text.size = stable_name_length(frame->symbol->name);
	return add_name(tree, kind, text, module_id);
}

static uint32_t label_name(struct calltree *calls, const char *name, bool in_kernel)
{
	return add_name(container_of(calls, struct nametree, calls),
			in_kernel ? NAME_KERNEL : NAME_OTHER, bytes_of_string(name), 0);
}

void nametree_init(struct nametree *tree, bool comparable)
{
	*tree = (struct nametree){
		.comparable = comparable,
		.calls = { .label_frame = label_frame, .label_name = label_name },
	};
	vec_push(&tree->calls.nodes, (struct call_node){ 0 });
}

void nametree_deinit(struct nametree *tree)
{
	calltree_deinit(&tree->calls);
	vec_deinit(&tree->names);
	intern_deinit(&tree->labels);
	intern_deinit(&tree->modules);
	buf_deinit(&tree->key);
	vec_deinit(&tree->tops);
}

static uint32_t add_other(struct nametree *tree, uint32_t parent, const char *name)
{
	return calltree_child(&tree->calls, parent, label_name(&tree->calls, name, false));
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
		if (!tree->comparable)
			*top = add_other(tree, *top, event->task->comm);
	}
	return calltree_add(&tree->calls, *top, event);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct nametree *tree = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct call_node *nodes = tree->calls.nodes.items;

	if (nodes[a].parent != nodes[b].parent)
		return COMPARE(nodes[a].parent, nodes[b].parent);
	/* Events stay in the order in which they were first seen. */
	if (!nodes[a].parent)
		return COMPARE(a, b);
	return strcmp(nametree_name(tree, a)->text, nametree_name(tree, b)->text) ?:
		       COMPARE(nametree_name(tree, a)->kind, nametree_name(tree, b)->kind);
}

/* A node's place is after its parent and the whole subtrees of its earlier siblings. */
uint32_t *nametree_order(const struct nametree *tree)
{
	const struct call_node *nodes = tree->calls.nodes.items;
	size_t count = tree->calls.nodes.count;
	AUTO_FREE uint32_t *sorted = mem_zalloc(count, sizeof(*sorted));
	AUTO_FREE uint32_t *sizes = mem_zalloc(count, sizeof(*sizes));
	AUTO_FREE uint32_t *next_place = mem_zalloc(count, sizeof(*next_place));
	uint32_t *order = mem_zalloc(count, sizeof(*order));

	for (size_t node = count - 1; node; node--) {
		sorted[node - 1] = node;
		sizes[nodes[node].parent] += ++sizes[node];
	}
	qsort_r(sorted, count - 1, sizeof(*sorted), compare_siblings, (void *)tree);
	for (size_t i = 0; i + 1 < count; i++) {
		uint32_t node = sorted[i], place = next_place[nodes[node].parent];

		order[place] = node;
		next_place[node] = place + 1;
		next_place[nodes[node].parent] += sizes[node];
	}
	return order;
}
