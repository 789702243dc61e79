/* Signatures, calls and their printing on well-formed and on mangled bytes; settings; latencies. */
#include "tests/unit/support.h"

#include <unistd.h>

#include "format/payload/syscall/pointee.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/syscall.h"
#include "record/syscall/catalog.h"
#include "record/syscall/table.h"
#include "report/latency.h"
#include "script/syscall/settings.h"

static int make_catalog(void **state)
{
	struct btf *btf = btf__load_vmlinux_btf() ?: btf__new_empty();
	struct subset all = { 0 };
	struct catalog_options options = { .btf = btf, .subset = &all, .policy.bytes = 32 };

	assert_ok(catalog_create(&options, (struct catalog **)state));
	btf__free(btf);
	unsetenv("HOME");
	return 0;
}

static int free_catalog(void **state)
{
	catalog_destroy(*state);
	return 0;
}

static void every_signature_survives_a_round_trip(void **state)
{
	const struct catalog *catalog = *state;
	size_t count = 0;

	for (uint32_t kind = 0; kind < KINDS; kind++) {
		const struct schema *schema = &catalog->entries[kind].schema;
		AUTO(arena_deinit) struct arena arena = { 0 };
		AUTO_BUF struct buf again = { 0 };
		struct signature signature;

		if (!schema->name)
			continue;
		assert_ok(signature_parse(schema->detail, &arena, &signature));
		signature_encode(&signature, &again);
		assert_true(bytes_equal(schema->detail, buf_bytes(&again)));
		assert_int_equal(signature_counts_bytes(schema->detail),
				 signature.flags & SIGNATURE_COUNTS_BYTES);
		count++;
	}
	assert_true(count > 380);
}

static void every_variant_belongs_to_a_call(void **state)
{
	const struct catalog *catalog = *state;
	size_t count = 0;

	for (const struct syscall_variant *variant = syscall_variants; variant->name; variant++) {
		count++;
		for (size_t i = 0; i < variant->count; i++)
			assert_int_equal(variant->values[i] & ~variant->mask, 0);
		if (variant[1].name && !strcmp(variant->name, variant[1].name))
			assert_true(variant->selector == variant[1].selector &&
				    variant->mask == variant[1].mask);
	}
	assert_non_null(catalog->entries[KIND_VARIANTS + count - 1].schema.name);
}

static void random_call(uint64_t *seed, uint32_t count, struct buf *out)
{
	struct call call = { .count = count };
	uint8_t bytes[200];

	for (uint32_t i = 0; i < count; i++)
		call.args[i] = random_next(seed) >> random_below(seed, 64);
	call_encode(&call, out);
	for (uint32_t slot = 0; slot <= SLOT_RESULT; slot++) {
		for (uint32_t i = random_below(seed, 4), depth = 0; i; i--) {
			size_t size = random_below(seed, sizeof(bytes));

			for (size_t at = 0; at < size; at++)
				bytes[at] = random_next(seed) >> (56 + random_below(seed, 8));
			piece_encode(&(struct piece){ depth, random_below(seed, 3), false,
						      depth ? 8 * random_below(seed, 5) : slot,
						      bytes_of(bytes, size) },
				     out);
			depth = random_below(seed, depth + 2);
		}
	}
}

/* Strings are closed, and brackets outside them match. */
static bool is_balanced(struct bytes json)
{
	char open[64];
	size_t depth = 0;
	bool quoted = false;

	for (size_t i = 0; i < json.size; i++) {
		char byte = json.data[i];

		if (byte == '"')
			quoted = !quoted;
		else if (quoted)
			i += byte == '\\';
		else if (byte == '[' || byte == '{')
			open[depth++] = byte;
		else if ((byte == ']' || byte == '}') && (!depth || open[--depth] + 2 != byte))
			return false;
	}
	return !depth && !quoted;
}

static void print_both_ways(void *printing, void *layout, struct bytes data)
{
	struct event event = { .type = EVENT_SYSCALL, .parts = PART_RESULT, .data = data };
	AUTO_BUF struct buf text = { 0 }, json = { 0 };
	struct json_args args = { .out = &json };

	syscall_payload.text(printing, layout, &event, &text);
	for (size_t i = 0; i < text.size; i++)
		assert_true(text.data[i] >= ' ' && text.data[i] != 0x7f);
	syscall_payload.json(printing, layout, &event, &args);
	assert_true(is_balanced(buf_bytes(&json)) && is_balanced(buf_bytes(&args.beside)));
	buf_deinit(&args.truncated);
	buf_deinit(&args.unreadable);
	buf_deinit(&args.beside);
}

static void any_bytes_print_as_one_safe_line(void **state)
{
	const struct catalog *catalog = *state;
	uint64_t seed = 1;
	size_t refused = 0, printed = 0;
	void *printing;

	printing = syscall_payload.create(&(struct payload_options){ 0 });
	for (unsigned round = 0; round < 40 * KINDS; round++) {
		const struct catalog_entry *entry = &catalog->entries[round % KINDS];
		struct schema schema = entry->schema;
		AUTO_BUF struct buf data = { 0 };
		void *layout;

		if (!schema.name)
			continue;

		AUTO_FREE uint8_t *detail = mem_dup(schema.detail.data, schema.detail.size);

		if (round / KINDS % 2)
			detail[random_below(&seed, schema.detail.size)] = random_below(&seed, 20);
		schema.detail.data = detail;

		struct error *error = syscall_payload.parse(printing, &schema, &layout);

		refused += !!error;
		printed += !error;
		error_free(error);
		if (!layout)
			continue;
		random_call(&seed, entry->count, &data);
		print_both_ways(printing, layout, buf_bytes(&data));
		print_both_ways(printing, layout,
				bytes_of(data.data, random_below(&seed, data.size)));
		syscall_payload.release(layout);
	}
	syscall_payload.destroy(printing);
	assert_true(refused > 1000 && printed > 8000);
}

static struct error *parse_with(const struct shape *target)
{
	static const struct shape number = { .kind = SHAPE_NUMBER, .size = 4 };
	struct shape pointer = { .kind = SHAPE_POINTER, .size = 8, .inner = target };
	struct signature signature = { 0, "abi", 0, &number, 1, { { "name", &pointer } } };
	AUTO(arena_deinit) struct arena arena = { 0 };
	AUTO_BUF struct buf detail = { 0 };

	signature_encode(&signature, &detail);
	return signature_parse(buf_bytes(&detail), &arena, &signature);
}

static void types_that_could_explode_are_refused(UNUSED void **state)
{
	struct shape nested[SIGNATURE_MAX_NESTING + 1] = { { .kind = SHAPE_NUMBER, .size = 1 } };
	struct member members[] = { { "a", nested, 0, 0 }, { "b", nested, 8, 0 } };
	struct shape pair = { .kind = SHAPE_STRUCT, .size = 2, .count = 2, .members = members };

	for (size_t i = 1; i < ARRAY_SIZE(nested); i++)
		nested[i] =
			(struct shape){ .kind = SHAPE_ARRAY, .size = 1, .inner = &nested[i - 1] };
	assert_ok(parse_with(&nested[SIGNATURE_MAX_NESTING - 1]));
	assert_error(parse_with(&nested[SIGNATURE_MAX_NESTING]), "nested more than 16");
	assert_ok(parse_with(&pair));
	members[1].bit_offset = 0;
	assert_error(parse_with(&pair), "misplaced");
	members[0].name = "\033[2J";
	assert_error(parse_with(&pair), "not an identifier");
}

static void rules_that_could_explode_are_refused(UNUSED void **state)
{
	static const struct shape number = { .kind = SHAPE_NUMBER, .size = 1 };
	static const struct member member = { "a", &number, 0, 0 };
	struct shape chain[2 * SIGNATURE_MAX_NESTING];
	struct shape_rule rules[ARRAY_SIZE(chain)] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(chain); i++) {
		rules[i].instead = i ? &chain[i - 1] : NULL;
		chain[i] = (struct shape){ .kind = SHAPE_STRUCT,
					   .size = 1,
					   .count = 1,
					   .members = &member,
					   .rule_count = 1,
					   .rules = &rules[i] };
	}
	assert_ok(parse_with(&chain[ARRAY_SIZE(chain) - 2]));
	assert_error(parse_with(&chain[ARRAY_SIZE(chain) - 1]), "nested more than 32");
	rules[1].instead = &number;
	assert_error(parse_with(&chain[1]), "rule is malformed");
	rules[0].hidden = 1;
	assert_error(parse_with(chain), "rule is malformed");
	rules[0] = (struct shape_rule){ .subject = SUBJECT_MEMBER + 1 };
	assert_error(parse_with(chain), "rule is malformed");
}

static void stripping_keeps_the_registers_alone(UNUSED void **state)
{
	struct call call = { CALL_HAS_ERROR, "EPERM", "No", 2, { 7, UINT64_MAX }, { 0 } }, read;
	AUTO_BUF struct buf data = { 0 };

	call_encode(&call, &data);
	piece_encode(&(struct piece){ .bytes = bytes_of_string("secret") }, &data);
	require(call_parse(call_strip(buf_bytes(&data)), &read));
	assert_int_equal(read.pieces.size, 0);
	assert_string_equal(read.error_name, "EPERM");
	assert_memory_equal(read.args, call.args, sizeof(call.args));
	assert_int_equal(call_strip(bytes_of_string("\007secret")).size, 0);
}

static void strings_are_quoted_as_in_c(UNUSED void **state)
{
	static const struct {
		enum quoting quoting;
		const char *raw, *shown;
	} cases[] = {
		{ QUOTE_BYTES, "\1a\0011\18\t\177", "\"\\1a\\0011\\0018\\t\\177\"" },
		{ QUOTE_BYTES, "\303\251", "\"\\303\\251\"" },
		{ QUOTE_TEXT, "\303\251<\"", "\"\303\251<\\\"\"" },
		{ QUOTE_TEXT, "\342\200\256a\303\251\377", "\"\\342\\200\\256a\\303\\251\\377\"" },
		{ QUOTE_PATH, "/a>\"", "</a\\76\">" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUF struct buf out = { 0 };

		string_quote(&out, bytes_of_string(cases[i].raw), cases[i].quoting);
		assert_string_equal(buf_string(&out), cases[i].shown);
	}
}

static struct error *parse_settings(struct trace_settings *settings, const char *text)
{
	*settings = (struct trace_settings){ 0 };
	return trace_settings_parse(settings, bytes_of_string(text), "file", &(struct warner){ 0 });
}

static void settings_are_read_as_people_type_them(UNUSED void **state)
{
	AUTO_FREE char *long_lines = mem_printf(
		"[a]\nb = %0500d\n#%0500d\n[trace]\nshow_zeros=1\nargs_alignment=40", 0, 0);
	const char *const texts[] = {
		"[trace]\n\tshow_zeros = yes\n\targs_alignment = 40\n",
		"\357\273\277[trace]\r\nshow_zeros=true\r\nargs_alignment=40",
		"[trace]\rshow_zeros\302\240=\302\240true\rargs_alignment=40\r",
		"  [ TRACE ] # all\n  Show_Zeros : \"On\";why\n    args_alignment = 40#why\n",
		"[trace]\nshow_zeros\nargs_alignment=40\n[ui]\nshow_zeros=no\nshow_duration=1\n",
		"trace.show_zeros=1\nshow_duration=1\n[x]\nnot a pair\n[trace]\nargs_alignment=040\n",
		long_lines,
	};
	struct trace_settings settings;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_ok(parse_settings(&settings, texts[i]));
		assert_true(settings.show_zeros && !settings.show_duration);
		assert_int_equal(settings.args_alignment, 40);
	}
	assert_error(parse_settings(&settings, "[trace]\r\n\r\nshow_zeros=\r\n"), "file:3: ");
	assert_error(parse_settings(&settings, "[trace]\nargs_alignment=7x"), "file:2: ");
	assert_error(parse_settings(&settings, "[trace]\nshow_zeros yes"), "file:2: ");
	assert_error(parse_settings(&settings, "\n[trace\nshow_zeros=1"), "file:2: ");
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void quantiles_are_within_a_thousandth(UNUSED void **state)
{
	uint64_t seed = 2, times[3000];

	for (size_t count = 1; count < ARRAY_SIZE(times); count += count / 2 + 1) {
		struct latencies halves[2] = { 0 };

		for (size_t i = 0; i < count; i++) {
			times[i] = random_next(&seed) >> random_below(&seed, 64);
			latencies_add(&halves[random_below(&seed, 2)], times[i]);
		}
		latencies_merge(&halves[0], &halves[1]);
		qsort(times, count, sizeof(*times), compare_times);
		assert_int_equal(latencies_quantile(halves, 0), times[0]);
		assert_int_equal(latencies_quantile(halves, 100), times[count - 1]);
		for (unsigned percent = 1; percent < 100; percent += 7) {
			uint64_t exact = times[howmany(count * percent, 100) - 1];

			assert_in_range(latencies_quantile(halves, percent), exact - exact / 1000,
					exact);
		}
		latencies_deinit(&halves[0]);
		latencies_deinit(&halves[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_signature_survives_a_round_trip),
		cmocka_unit_test(every_variant_belongs_to_a_call),
		cmocka_unit_test(any_bytes_print_as_one_safe_line),
		cmocka_unit_test(types_that_could_explode_are_refused),
		cmocka_unit_test(rules_that_could_explode_are_refused),
		cmocka_unit_test(stripping_keeps_the_registers_alone),
		cmocka_unit_test(strings_are_quoted_as_in_c),
		cmocka_unit_test(settings_are_read_as_people_type_them),
		cmocka_unit_test(quantiles_are_within_a_thousandth),
	};

	return cmocka_run_group_tests(tests, make_catalog, free_catalog);
}
