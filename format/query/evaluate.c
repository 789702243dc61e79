/* Evaluates --where. A comparison holds if any value of its field does; with none, it does not. */
#include <fnmatch.h>

#include "format/query/where.h"

/* Enough for any number, and for most paths without a call of the allocator. */
#define SHORT_TEXT 256

struct test {
	struct visitor visitor;
	enum condition_op op;
	struct value right;
	struct buf kept; /* the text of @right, if that came from a field */
	bool seen, holds;
};

/* fnmatch() ends at a NUL, so it sees each as this byte, which only a wildcard matches. */
#define NUL_STAND_IN '\1'

static bool glob_matches(const char *glob, struct bytes text)
{
	char room[SHORT_TEXT];
	AUTO_FREE char *long_copy = text.size < sizeof(room) ? NULL : mem_alloc(text.size + 1);
	char *copy = long_copy ? long_copy : room;

	for (size_t i = 0; i < text.size; i++)
		copy[i] = text.data[i] ? (char)text.data[i] : NUL_STAND_IN;
	copy[text.size] = 0;
	return !fnmatch(glob, copy, 0);
}

static bool texts_agree(const struct test *test, struct bytes text)
{
	if (test->op == OP_MATCHES)
		return glob_matches((const char *)test->right.text.data, text);
	return test->op == OP_EQUAL && bytes_equal(text, test->right.text);
}

/* Against text, a number is its names, or else its digits. */
static bool compare_as_text(const struct test *test, const struct value *value)
{
	if (value->type == VALUE_TEXT || value->text.size)
		return texts_agree(test, value->text);

	AUTO_BUF struct buf digits = { 0 };

	value_print_number(&digits, value);
	return texts_agree(test, buf_bytes(&digits));
}

static bool compare_numbers(enum condition_op op, long double left, long double right)
{
	switch (op) {
	case OP_LESS:
		return left < right;
	case OP_AT_MOST:
		return left <= right;
	case OP_GREATER:
		return left > right;
	case OP_AT_LEAST:
		return left >= right;
	default:
		return left == right;
	}
}

static bool compare(const struct test *test, const struct value *value)
{
	if (test->op == OP_IS_SET)
		return value->type == VALUE_TEXT ? value->text.size : value_magnitude(value) != 0;
	if (test->right.type == VALUE_TEXT)
		return compare_as_text(test, value);
	return value->type != VALUE_TEXT &&
	       compare_numbers(test->op, value_magnitude(value), value_magnitude(&test->right));
}

static void accept_left(struct visitor *visitor, const struct value *value)
{
	struct test *test = container_of(visitor, struct test, visitor);

	test->seen = true;
	test->holds = test->holds || compare(test, value);
}

/* Of a field on the right, the first value counts. */
static void accept_right(struct visitor *visitor, const struct value *value)
{
	struct test *test = container_of(visitor, struct test, visitor);

	if (test->seen)
		return;
	test->seen = true;
	test->right = *value;
	buf_put(&test->kept, value->text.data, value->text.size);
	test->right.text = buf_bytes(&test->kept);
}

static bool run_test(const struct condition *condition, struct field_reader *reader,
		     const struct event *event)
{
	struct test test = { .op = condition->op, .right = condition->literal };

	if (condition->other) {
		test.visitor.accept = accept_right;
		field_ref_visit(condition->other, reader, event, &test.visitor);
		if (!test.seen)
			return false;
		test.seen = false;
	}
	test.visitor.accept = accept_left;
	test.visitor.wants_text = test.right.type == VALUE_TEXT || test.op == OP_IS_SET;
	field_ref_visit(condition->field, reader, event, &test.visitor);
	if (condition->other)
		buf_deinit(&test.kept);
	return test.seen && test.holds != condition->negated;
}

static enum truth evaluate(const struct condition *condition, struct field_reader *reader,
			   const struct event *event, enum field_scope scope)
{
	if (condition->op == OP_NOT)
		return TRUTH_YES - evaluate(condition->operands, reader, event, scope);
	if (condition->operands) {
		enum truth decisive = condition->op == OP_ANY ? TRUTH_YES : TRUTH_NO;
		enum truth truth = TRUTH_YES - decisive;

		for (const struct condition *operand = condition->operands;
		     operand && truth != decisive; operand = operand->next) {
			enum truth part = evaluate(operand, reader, event, scope);

			if (part == decisive || part == TRUTH_MAYBE)
				truth = part;
		}
		return truth;
	}
	if (field_ref_scope(condition->field) > scope ||
	    (condition->other && field_ref_scope(condition->other) > scope))
		return TRUTH_MAYBE;
	return run_test(condition, reader, event) ? TRUTH_YES : TRUTH_NO;
}

enum truth where_holds(const struct where *where, struct field_reader *reader,
		       const struct event *event, enum field_scope scope)
{
	return where->root ? evaluate(where->root, reader, event, scope) : TRUTH_YES;
}
