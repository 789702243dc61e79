/*
 * A walk of a large tree would wait for memory at each branch. So a node's place is computed from
 * the sizes of subtrees, in passes along the array. That also does without the tree's links, which
 * would double its size.
 */
#include "format/profile/order.h"

#include "format/base/radix.h"

/* Siblings that share more bytes than this are compared in pairs, which bounds the recursion. */
#define RADIX_MAX_DEPTH 256

#define PREFETCH_DISTANCE 16

/* A node that is not an only child. */
struct sibling {
	uint64_t key; /* for radix_sort(): first its parent, then eight bytes of its text */
	const char *text;
	uint32_t node, size; /* of its subtree */
};

struct siblings {
	struct sibling *items;
	size_t count, capacity;
};

static int compare_siblings(const void *left, const void *right, void *argument)
{
	const struct sibling *a = left, *b = right;
	const struct sibling_order *order = argument;
	const int by_text = strcmp(a->text, b->text);

	return by_text ? by_text : order->compare(order->context, a->node, b->node);
}

/* The first eight bytes of @text, padded with NULs, as a number that sorts as they do. */
static uint64_t text_key(const char *text)
{
	uint64_t key = 0;

	for (size_t i = 0; i < sizeof(key); i++) {
		key = key << 8 | (uint8_t)*text;
		text += *text != 0;
	}
	return key;
}

/* How many of the @count items have the key of the first. */
static size_t run_length(const struct sibling *items, size_t count)
{
	size_t length = 1;

	while (length < count && items[length].key == items->key)
		length++;
	return length;
}

/* Sorts siblings whose texts agree in their first @depth bytes. */
static void sort_siblings(struct sibling *items, size_t count, size_t depth,
			  const struct sibling_order *order)
{
	if (count < RADIX_MIN_COUNT || depth > RADIX_MAX_DEPTH) {
		qsort_r(items, count, sizeof(*items), compare_siblings, (void *)order);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(items[MIN(i + PREFETCH_DISTANCE, count - 1)].text + depth);
		items[i].key = text_key(items[i].text + depth);
	}
	radix_sort(items, count, sizeof(*items));
	for (size_t i = 0, length; i < count; i += length) {
		const bool has_ended = !(items[i].key & 0xff);

		length = run_length(items + i, count - i);
		if (length > 1)
			sort_siblings(items + i, length,
				      has_ended ? SIZE_MAX : depth + sizeof(items->key), order);
	}
}

/* By node, the number of nodes in its subtree. */
static uint32_t *subtree_sizes(const struct call_tree *tree)
{
	uint32_t *sizes = mem_zalloc(tree->nodes.count, sizeof(*sizes));

	for (size_t node = tree->nodes.count; node-- > 1;)
		sizes[tree->nodes.items[node].parent] += ++sizes[node];
	sizes[0]++;
	return sizes;
}

/* By node, how far after its parent it comes. */
static uint32_t *find_distances(const struct call_tree *tree, const struct sibling_order *order)
{
	uint32_t *numbers = subtree_sizes(tree); /* each gives way to the node's distance */
	struct siblings all = { 0 };

	for (size_t node = tree->nodes.count; node-- > 1;) {
		const uint32_t parent = tree->nodes.items[node].parent;

		if (numbers[node] + 1 != numbers[parent])
			vec_push(&all, (struct sibling){ parent, "", node, numbers[node] });
		numbers[node] = 1;
	}
	numbers[0] = 0;
	for (size_t i = 0; order->text && i < all.count; i++)
		all.items[i].text = order->text(order->context, all.items[i].node);
	if (all.count)
		radix_sort(all.items, all.count, sizeof(*all.items));
	for (size_t first = 0, end; first < all.count; first = end) {
		end = first + run_length(all.items + first, all.count - first);
		sort_siblings(all.items + first, end - first, 0, order);
		for (size_t i = first, distance = 1; i < end; distance += all.items[i++].size) {
			__builtin_prefetch(
				all.items[MIN(i + PREFETCH_DISTANCE, all.count - 1)].text);
			numbers[all.items[i].node] = distance;
		}
	}
	vec_deinit(&all);
	return numbers;
}

uint32_t *call_tree_order(struct call_tree *tree, const struct sibling_order *order)
{
	id_table_deinit(&tree->jumps);

	AUTO_FREE uint32_t *places = find_distances(tree, order);
	uint32_t *nodes = mem_zalloc(tree->nodes.count + 1, sizeof(*nodes));

	for (size_t node = 1; node < tree->nodes.count; node++) {
		places[node] += places[tree->nodes.items[node].parent];
		nodes[places[node] - 1] = node;
	}
	return nodes;
}
