/* The containers, the encodings and the escaping, mostly against simple models. */
#include "format/base/cursor.h"
#include "format/base/intern.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "tests/unit/support.h"

static void map_agrees_with_an_array(UNUSED void **state)
{
	AUTO(map_deinit) struct map map = { 0 };
	uint64_t seed = 1, model[300] = { 0 };
	size_t count = 0;

	for (size_t step = 1; step < 100000; step++) {
		uint64_t index = random_below(&seed, ARRAY_SIZE(model)), key = index << 40;

		assert_int_equal(map_get(&map, key), model[index]);
		count -= !!model[index];
		model[index] = random_below(&seed, 2) * step;
		count += !!model[index];
		if (model[index])
			map_put(&map, key, step);
		else
			map_remove(&map, key);
		assert_int_equal(map.count, count);
	}
	map_for_each(entry, &map)
		count -= entry->value == model[entry->key >> 40];
	assert_int_equal(count, 0);
}

static void intern_numbers_by_first_sight(UNUSED void **state)
{
	AUTO(intern_deinit) struct intern intern = { 0 };
	bool added;

	for (uint32_t i = 0; i < 20000; i++) {
		uint32_t key = i % 5000;

		assert_int_equal(intern_add(&intern, bytes_of(&key, sizeof(key)), &added), key + 1);
		assert_int_equal(added, i < 5000);
	}
	assert_int_equal(intern_find(&intern, bytes_of_string("absent")), 0);
	assert_string_equal(intern_text(&intern, intern_string(&intern, "word")), "word");
}

static void numbers_round_trip_and_never_overrun(UNUSED void **state)
{
	uint64_t seed = 2;

	for (unsigned i = 0; i < 5000; i++) {
		AUTO_BUF struct buf buf = { 0 };
		uint64_t value = random_next(&seed) >> i % 64;

		buf_varint(&buf, value);
		buf_svarint(&buf, (int64_t)-value);

		struct cursor whole = cursor_over(buf_bytes(&buf));
		struct cursor cut = cursor_over(bytes_of(buf.data, buf.size - 1));

		assert_int_equal(cursor_varint(&whole), value);
		assert_int_equal(cursor_svarint(&whole), -value);
		assert_true(cursor_ok(&whole) && !cursor_left(&whole));
		cursor_varint(&cut);
		assert_int_equal(cursor_svarint(&cut), 0);
		assert_false(cursor_ok(&cut));
	}

	struct cursor wide =
		cursor_over(bytes_of_string("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"));
	struct cursor array = cursor_over(bytes_of_string("12345678"));

	cursor_varint(&wide);
	cursor_take_array(&array, UINT64_C(1) << 61, 8);
	assert_false(cursor_ok(&wide) || cursor_ok(&array));
}

static void assert_text(void (*escape)(struct buf *, struct bytes), const char *text,
			const char *wanted)
{
	AUTO_BUF struct buf out = { 0 };

	escape(&out, bytes_of_string(text));
	assert_string_equal(buf_string(&out), wanted);
}

static void text_stays_text(UNUSED void **state)
{
	assert_text(text_plain, "a\n\033[2J\xff\xc3\xa9", "a\\n\\x1b[2J\\xff\xc3\xa9");
	assert_text(text_plain, "\xc2\x9b\xc0\xaf\xed\xa0\x80",
		    "\\xc2\\x9b\\xc0\\xaf\\xed\\xa0\\x80");
	assert_text(text_json, "\"\\\n\x01\xff", "\"\\\"\\\\\\n\\u0001\\uf7ff\"");
	assert_text(text_json, "\xef\x9f\xbf", "\"\\uf7ef\\uf79f\\uf7bf\"");
	assert_text(text_csv, "=1+1", "'=1+1");
	assert_text(text_csv, " @a,\"b\"", "\"' @a,\"\"b\"\"\"");
	assert_text(text_html, "<a href='x'>&", "&lt;a href=&#39;x&#39;&gt;&amp;");
	assert_text(text_markdown, "a|[b](c)<i>", "a\\|\\[b\\](c)&lt;i&gt;");
}

static void no_control_byte_gets_through(UNUSED void **state)
{
	void (*const escapes[])(struct buf *, struct bytes) = { text_plain, text_json, text_csv,
								text_html, text_markdown };
	uint64_t seed = 3;

	for (size_t i = 0; i < 20000; i++) {
		AUTO_BUF struct buf out = { 0 };
		uint64_t text = random_next(&seed);

		escapes[i % ARRAY_SIZE(escapes)](&out, bytes_of(&text, sizeof(text)));
		for (size_t at = 0; at < out.size; at++)
			assert_true(out.data[at] >= ' ' && out.data[at] != 0x7f &&
				    out.data[at] < 0xf5);
	}
}

static void parsing_is_strict(UNUSED void **state)
{
	static const char *const bad[] = {
		"", " 1", "1 ", "-1", "0x", "1e3", "18446744073709551616"
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_unsigned(bad[i], &value) || parse_seconds(bad[i], &value));
	assert_true(parse_unsigned("010", &value) && value == 10);
	assert_true(parse_seconds("18000000000.000000001", &value) &&
		    value == UINT64_C(18000000000000000001));
	assert_false(parse_seconds("1.0000000001", &value));
}

static void numbers_agree_with_printf(UNUSED void **state)
{
	uint64_t power = 1;

	for (unsigned i = 0; i < 64 * 4; i++, power *= i % 4 ? 1 : 10) {
		/* Around each power of ten and of two. */
		uint64_t value = (i & 2 ? power : UINT64_C(1) << i / 4) - (i & 1);
		AUTO_BUF struct buf ours = { 0 }, theirs = { 0 };

		buf_decimal_padded(&ours, value, i % 23, '0');
		buf_printf(&theirs, "%0*llu", (int)(i % 23), (unsigned long long)value);
		buf_hex(&ours, value);
		buf_printf(&theirs, "%llx", (unsigned long long)value);
		assert_string_equal(buf_string(&ours), buf_string(&theirs));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_agree_with_printf),
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(intern_numbers_by_first_sight),
		cmocka_unit_test(numbers_round_trip_and_never_overrun),
		cmocka_unit_test(text_stays_text),
		cmocka_unit_test(no_control_byte_gets_through),
		cmocka_unit_test(parsing_is_strict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
