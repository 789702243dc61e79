/* --where and named fields, on events that the test makes. */
#include <inttypes.h>

#include "format/payload/fields.h"
#include "format/query/where.h"
#include "tests/unit/support.h"

enum {
	AT_SIZE,
	AT_DELTA,
	AT_NAME,
	AT_STATE,
	AT_PID,
};

static const struct value_name states[] = { { 0, "idle" }, { 1, "very busy" } };
static const struct named_field fields[] = {
	[AT_SIZE] = { "size", VALUE_UNSIGNED, .unit = UNIT_BYTES },
	[AT_DELTA] = { "delta", .type = VALUE_SIGNED },
	[AT_NAME] = { "name", VALUE_TEXT, .flags = FIELD_IS_ARGUMENT | FIELD_IS_PRIVATE },
	[AT_STATE] = { "state", VALUE_CHOICE, .name_count = 2, .names = states },
	[AT_PID] = { "pid", VALUE_SIGNED, .flags = FIELD_IS_ARGUMENT },
};
static const struct field_list list = { fields, ARRAY_SIZE(fields) };

struct rig {
	struct buf detail, data;
	struct schema schema;
	struct task task, waker;
	struct field_values values;
	struct event event;
	struct field_reader reader;
};

static void store(struct rig *rig)
{
	rig->data.size = 0;
	field_values_encode(&list, &rig->values, &rig->data);
	rig->event.data = buf_bytes(&rig->data);
}

static int set_up(void **state)
{
	struct rig *rig = mem_new(struct rig);

	field_list_encode(&list, &rig->detail);
	rig->schema = (struct schema){ .name = "job", .detail = buf_bytes(&rig->detail) };
	rig->task = (struct task){ .pid = 10, .tid = 11, .comm = "app" };
	rig->waker = (struct task){ .pid = 20, .tid = 21, .comm = "db" };
	rig->event = (struct event){ EVENT_WAIT,
				     .cpu = -1,
				     .schema = &rig->schema,
				     .task = &rig->task,
				     .parts = PART_DURATION | PART_PEER,
				     .duration = 1500 * NSEC_PER_USEC,
				     .peer.task = &rig->waker };
	field_set_number(&rig->values, AT_SIZE, UINT64_MAX);
	field_set_number(&rig->values, AT_DELTA, -1);
	field_set_text(&rig->values, AT_NAME, bytes_of("a\"*\0\n/z", 7));
	field_set_number(&rig->values, AT_STATE, 1);
	field_set_number(&rig->values, AT_PID, 99);
	store(rig);
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	field_reader_deinit(&rig->reader);
	buf_deinit(&rig->detail);
	buf_deinit(&rig->data);
	free(rig);
	return 0;
}

static enum truth judge(struct rig *rig, const char *text, enum field_scope scope)
{
	AUTO(where_deinit) struct where where = { 0 };

	assert_ok(where_add(&where, "--where", text));
	return where_holds(&where, &rig->reader, &rig->event, scope);
}

static void expect(struct rig *rig, const char *text, bool holds)
{
	if (judge(rig, text, SCOPE_EVENT) != (holds ? TRUTH_YES : TRUTH_NO))
		fail_msg("%s should %shold", text, holds ? "" : "not ");
}

static void comparisons_mean_what_they_say(void **state)
{
	static const char *const truths[] = {
		"event == 'job'",
		"size == 18446744073709551615 && size > 18446744073709551614",
		"size > delta && delta < 0 && -2 < delta && delta >= -1.5",
		"size > 4G",
		"duration == 1.5ms && duration > 1499us && duration < 1s && duration == 1500000",
		"name == \"a\\\"*\\x00\\n/z\"",
		"name ~ 'a?\\**z' && name !~ 'a'",
		"state == 'very busy' && state == 1 && state ~ 'very*' && state",
		"pid == 10 && arg:pid == 99 && tid ~ '1?' && comm != 'ap'",
		"waker.comm == 'db' && waker.tid == 21",
		"!(absent == 1) && !(absent != 1) && !absent && !cpu && !(ret == 0)",
		"pid == 10 || pid == 1 && pid == 2",
		"!!(pid==10)&&\n\t!(pid<10)",
	};
	static const char *const falsehoods[] = {
		"size == -1",	  "delta == 0xffffffffffffffff",
		"name == 'a\"*'", "name == 5",
		"name.x ~ '*'",	  "absent !~ 'x'",
		"size > absent",  "(pid == 10 || pid == 1) && pid == 2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(truths); i++)
		expect(*state, truths[i], true);
	for (size_t i = 0; i < ARRAY_SIZE(falsehoods); i++)
		expect(*state, falsehoods[i], false);
}

/* Appends an expression over the rig's fields, and returns whether C finds it true. */
static bool invent(struct rig *rig, uint64_t *seed, unsigned depth, struct buf *out)
{
	uint64_t form = random_below(seed, depth ? 5 : 2);

	if (form == 2) {
		buf_puts(out, "!");
		return !invent(rig, seed, depth - 1, out);
	}
	if (form > 2) {
		buf_puts(out, "(");
		bool left = invent(rig, seed, depth - 1, out);

		buf_puts(out, form == 3 ? " && " : "||");
		bool right = invent(rig, seed, depth - 1, out);

		buf_puts(out, ")");
		return form == 3 ? left && right : left || right;
	}

	static const char *const relations[] = { "<", "<=", "==", "!=", ">=", ">" };
	int64_t a = form ? (int64_t)rig->values.slots[AT_DELTA].number : rig->task.pid;
	int64_t b = (int64_t)random_below(seed, 7) - 3;
	const bool results[] = { (a < b), a <= b, a == b, a != b, a >= b, (a > b) };
	size_t relation = random_below(seed, ARRAY_SIZE(relations));

	buf_printf(out, "%s %s %" PRId64, form ? "delta" : "pid", relations[relation], b);
	return results[relation] && (!form || field_is_present(&rig->values, AT_DELTA));
}

static void random_expressions_agree_with_c_and_with_their_early_verdict(void **state)
{
	struct rig *rig = *state;
	uint64_t seed = 1;
	size_t decided_early = 0;

	for (int round = 0; round < 3000; round++) {
		AUTO_BUF struct buf text = { 0 };

		rig->task.pid = (int32_t)random_below(&seed, 3);
		rig->values.present = 0;
		if (random_below(&seed, 4))
			field_set_number(&rig->values, AT_DELTA, random_below(&seed, 7) - 3);
		store(rig);

		bool holds = invent(rig, &seed, 5, &text);
		enum truth early = judge(rig, buf_string(&text), SCOPE_TASK);

		expect(rig, buf_string(&text), holds);
		assert_int_not_equal(early, holds ? TRUTH_NO : TRUTH_YES);
		decided_early += early != TRUTH_MAYBE;
	}
	assert_in_range(decided_early, 500, 2500);
}

static void refuse(const char *text, const char *message)
{
	AUTO(where_deinit) struct where where = { 0 };

	assert_error(where_add(&where, "--where", text), message);
}

static void a_mistake_is_told_with_its_column(UNUSED void **state)
{
	refuse("", "column 1, its end: expected a field");
	refuse("ret = 1", "column 5, '= 1': equality is ==");
	refuse("ret < 0 and pid == 1", "column 9, 'and pid == 1': expected && or ||");
	refuse("(ret < 0", "column 9, its end: expected &&, || or )");
	refuse("comm == 'a", "column 9, ''a': this quote is not closed");
	refuse("comm == sshd", "column 9, 'sshd': text goes in quotes");
	refuse("event == a:b", "text goes in quotes");
	refuse("pid == '1'", "the field is a number");
	refuse("comm > 5", "the field is text");
	refuse("pid > 5ms", "the field is not a time");
	refuse("duration > 5M", "the field is a time");
	refuse("duration > 5sec", "column 12, '5sec': this is not a number");
	refuse("a < 'b'", "text is compared with");
	refuse("a ~ 5", "~ takes a glob");
	refuse("1 == 1", "expected a field");
	refuse("a..b", "is not a field's name");
	refuse("a == -9223372036854775809", "does not fit");
}

static void nesting_has_a_limit_and_a_chain_has_none(void **state)
{
	AUTO_BUF struct buf text = { 0 };

	buf_repeat(&text, '(', WHERE_MAX_NESTING);
	buf_puts(&text, "pid");
	buf_repeat(&text, ')', WHERE_MAX_NESTING);
	expect(*state, buf_string(&text), true);
	text.size = 0;
	buf_repeat(&text, '!', WHERE_MAX_NESTING + 1);
	refuse(buf_string(&text), "column 65, '!': parentheses and ! are nested deeper");
	for (text.size = 0; text.size < WHERE_MAX_LENGTH - 16;)
		buf_puts(&text, "pid==1||");
	buf_puts(&text, "pid==10");
	expect(*state, buf_string(&text), true);
	buf_repeat(&text, ' ', 16);
	refuse(buf_string(&text), "limit of 64 KiB");
}

static void named_fields_print_and_strip(void **state)
{
	struct rig *rig = *state;
	struct payloads *payloads = payloads_create(NULL);
	AUTO_BUF struct buf out = { 0 };

	payloads_text(payloads, &rig->event, &out);
	assert_string_equal(
		buf_string(&out),
		"size=18446744073709551615 delta=-1 name=\"a\\\"*\\x00\\n/z\" state=very busy pid=99");
	out.size = 0;
	payloads_strip(payloads, &rig->event);
	payloads_json(payloads, &rig->event, &out);
	assert_string_equal(
		buf_string(&out),
		",\"args\":{\"pid\":99},\"size\":18446744073709551615,\"delta\":-1,\"state\":\"very busy\"");
	out.size = 0;
	rig->event.data.size = 11;
	payloads_text(payloads, &rig->event, &out);
	assert_string_equal(buf_string(&out), "size=18446744073709551615 <malformed>");
	payloads_destroy(payloads);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(comparisons_mean_what_they_say, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			random_expressions_agree_with_c_and_with_their_early_verdict, set_up,
			tear_down),
		cmocka_unit_test(a_mistake_is_told_with_its_column),
		cmocka_unit_test_setup_teardown(nesting_has_a_limit_and_a_chain_has_none, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(named_fields_print_and_strip, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
