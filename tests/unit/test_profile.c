/* The stack merger, against sums that are kept by the text of each stack. */
#include "format/base/buf.h"
#include "format/base/intern.h"
#include "format/profile/merger.h"
#include "format/profile/order.h"
#include "tests/unit/support.h"

#define FRAMES 12
#define STACKS 300
#define TOPS 3
#define LETTERS 4

/* The definitions of a segment. Ids are the same in every one, and mean other things. */
struct definitions {
	struct frame frames[FRAMES];
	struct stack stacks[STACKS];
};

/* Labels are letters: capitals for tops, and ! for the root of a cut stack. */
static uint32_t label_frame(UNUSED void *context, const struct frame *frame)
{
	return 'a' + frame->offset;
}

static uint32_t label_name(UNUSED void *context, UNUSED const char *name, UNUSED bool in_kernel)
{
	return '!';
}

static uint32_t same_label(const void *context, uint32_t node)
{
	return ((const struct call_tree *)context)->nodes.items[node].label;
}

static int compare_labels(const void *tree, uint32_t a, uint32_t b)
{
	return COMPARE(same_label(tree, a), same_label(tree, b));
}

static void define(struct definitions *definitions, unsigned *seed)
{
	for (uint32_t i = 0; i < FRAMES; i++)
		definitions->frames[i] =
			(struct frame){ .handle.id = i + 1, .offset = rand_r(seed) % LETTERS };
	for (uint32_t i = 0; i < STACKS; i++) {
		const struct stack *caller = i < 5 ? NULL : &definitions->stacks[rand_r(seed) % i];

		definitions->stacks[i] = (struct stack){
			.handle.id = i + 1,
			.cut = caller ? caller->cut : i % 2,
			.frame = &definitions->frames[rand_r(seed) % FRAMES],
			.caller = caller,
		};
	}
}

static uint32_t intern_stack(struct intern *texts, char top, const struct stack *leaf)
{
	AUTO_BUF struct buf text = { 0 };

	stack_for_each(stack, leaf)
		buf_putc(&text, (char)label_frame(NULL, stack->frame));
	buf_printf(&text, "%s%c", leaf->cut ? "!" : "", top);
	return intern_add(texts, buf_bytes(&text), NULL);
}

static uint32_t find_node(const struct intern *texts, const struct call_tree *tree, uint32_t node)
{
	AUTO_BUF struct buf text = { 0 };

	for (; node; node = tree->nodes.items[node].parent)
		buf_putc(&text, (char)same_label(tree, node));
	return intern_find(texts, buf_bytes(&text));
}

static void check_order(struct call_tree *tree)
{
	AUTO_FREE uint32_t *order = call_tree_order(
		tree, &(struct sibling_order){ .compare = compare_labels, .context = tree });
	size_t count = 0;

	for (uint32_t previous = 0; order[count]; previous = order[count++]) {
		uint32_t parent = tree->nodes.items[order[count]].parent, sibling = 0;

		for (; previous != parent; previous = tree->nodes.items[previous].parent) {
			assert_int_not_equal(previous, 0);
			sibling = previous;
		}
		assert_true(same_label(tree, sibling) < same_label(tree, order[count]));
	}
	assert_int_equal(count + 1, tree->nodes.count);
}

static void trees_of_two_threads_merge_to_the_sum_of_each_stack(UNUSED void **state)
{
	AUTO(intern_deinit) struct intern texts = { 0 };
	struct call_tree trees[2] = { 0 };
	struct labeller labeller = { label_frame, label_name, NULL };
	struct stack_merger mergers[2] = {
		{ .tree = &trees[0], .labeller = labeller },
		{ .tree = &trees[1], .labeller = labeller, .tops_in_turn = true },
	};
	VEC(uint64_t) expected = { 0 };
	unsigned seed = 1;
	uint64_t total = 0, found = 0;

	for (uint64_t segment = 1; segment <= 8; segment++) {
		struct stack_merger *merger = &mergers[segment % 2];
		struct definitions definitions;

		define(&definitions, &seed);
		for (int i = 0; i < 2000; i++) {
			char top = (char)('A' + rand_r(&seed) % TOPS);
			struct event event = { .type = EVENT_SAMPLE, .segment = segment };
			uint64_t period = 1 + rand_r(&seed) % 1000;

			event.stack = &definitions.stacks[rand_r(&seed) % STACKS];

			uint32_t node = stack_merger_add_event(
				merger, call_tree_child(merger->tree, 0, top), &event);

			call_tree_add_weight(merger->tree, node, (struct weight){ 1, period });
			*vec_slot(&expected, intern_stack(&texts, top, event.stack)) += period;
			total += period;
		}
	}
	free(call_tree_merge(&trees[0], &trees[1], same_label, &trees[1]));
	call_tree_finish(&trees[0]);
	for (uint32_t node = 0; node < trees[0].nodes.count; node++) {
		uint32_t id = find_node(&texts, &trees[0], node);

		assert_int_equal(call_tree_self(&trees[0], node).period, expected.items[id]);
		found += id != 0;
	}
	assert_int_equal(found, intern_count(&texts));
	assert_int_equal(call_tree_total(&trees[0], 0).period, total);
	check_order(&trees[0]);
	for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
		stack_merger_deinit(&mergers[i]);
		call_tree_deinit(&trees[i]);
	}
	vec_deinit(&expected);
}

static const char *text_of(const void *texts, uint32_t node)
{
	return intern_text(texts, 1 + node % intern_count(texts));
}

static int compare_descending(UNUSED const void *context, uint32_t a, uint32_t b)
{
	return COMPARE(b, a);
}

/*
 * So many siblings are sorted by radix, and they tie at each depth at which that changes its ways.
 */
static void many_siblings_come_in_the_order_of_strcmp(UNUSED void **state)
{
	static const int prefixes[] = { 0, 7, 8, 16, 300 };
	const uint32_t siblings = 20000;
	AUTO(intern_deinit) struct intern texts = { 0 };
	AUTO(call_tree_deinit) struct call_tree tree = { 0 };
	unsigned seed = 1;

	for (int i = 0; i < 3000; i++) {
		AUTO_BUF struct buf text = { 0 };

		buf_printf(&text, "%*s", prefixes[i % ARRAY_SIZE(prefixes)], "");
		for (int left = rand_r(&seed) % 12; left; left--)
			buf_putc(&text, "\1a\xff"[rand_r(&seed) % 3]);
		intern_add(&texts, buf_bytes(&text), NULL);
	}
	for (uint32_t label = 1; label <= siblings; label++)
		call_tree_child(&tree, 0, label);

	AUTO_FREE uint32_t *order = call_tree_order(
		&tree, &(struct sibling_order){ text_of, compare_descending, &texts });

	for (uint32_t i = 1; i < siblings; i++) {
		const int by_text =
			strcmp(text_of(&texts, order[i - 1]), text_of(&texts, order[i]));

		assert_true(order[i] && (by_text < 0 || (!by_text && order[i - 1] > order[i])));
	}
	assert_int_equal(order[siblings], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(trees_of_two_threads_merge_to_the_sum_of_each_stack),
		cmocka_unit_test(many_siblings_come_in_the_order_of_strcmp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
