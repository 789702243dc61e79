/* Tracepoint payloads, from formats and records that are sound, short, hostile or random. */
#include "format/payload/payload.h"
#include "format/payload/tracepoint/tracenames.h"
#include "tests/unit/support.h"

static const char fields[] =
	"name: demo\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:int delta;\toffset:12;\tsize:4;\tsigned:1;\n"
	"\tfield:void * where;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u64 big;\toffset:24;\tsize:8;\tsigned:0;\n"
	"\tfield:u16 pair[2];\toffset:32;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:36;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc u32[] list;\toffset:40;\tsize:4;\tsigned:0;\n"
	"\tfield:unsigned int zero;\toffset:44;\tsize:4;\tsigned:0;\n\nprint fmt: ";

static const char sound[] = "\x07\0\0\0\x01\0\0\0"
			    "full\xfe\xff\xff\xff"
			    "\x34\x12\0\0\0\0\0\0"
			    "\xff\xff\xff\xff\xff\xff\xff\xff"
			    "\x01\0\x02\0\x30\0\x04\0"
			    "\x08\0\x08\0\0\0\0\0"
			    "/\033a\0\x05\0\0\0\x06\0\0\0";

#define SOUND bytes_of(sound, sizeof(sound) - 1)
#define PLAIN                                                                               \
	"comm=full delta=-2 where=0x1234 big=18446744073709551615 pair=[1,2] path=/\\x1ba " \
	"list=[5,6] zero=0"

struct bench {
	struct payload_options options;
	struct payloads *payloads;
	struct run *run;
	struct buf format, out;
	struct schema schema;
	struct event event;
};

static int bench_create(void **state)
{
	struct bench *bench = *state = mem_new(struct bench);

	bench->payloads = payloads_create(&bench->options);
	bench->run = run_create();
	run_add_source(bench->run, (struct source){ .kind = SOURCE_TRACEPOINT, .name = "a:b" });
	bench->schema = (struct schema){ .handle.id = 1, .name = "a:b" };
	bench->event =
		(struct event){ EVENT_TRACEPOINT, .schema = &bench->schema, .run = bench->run };
	return 0;
}

static int bench_destroy(void **state)
{
	struct bench *bench = *state;

	payloads_destroy(bench->payloads);
	run_destroy(bench->run);
	buf_deinit(&bench->format);
	buf_deinit(&bench->out);
	free(bench);
	return 0;
}

static void use_format(struct bench *bench, const char *start, const char *print)
{
	bench->format.size = 0;
	buf_printf(&bench->format, "%s%s\n", start, print);
	bench->schema.detail = buf_bytes(&bench->format);
	bench->event.segment++;
}

/* From a copy of the exact size, so that a sanitizer sees a read past its end. */
static const char *show(struct bench *bench, struct bytes record, bool json)
{
	AUTO_FREE uint8_t *copy = mem_dup(record.data, record.size);

	bench->out.size = 0;
	bench->event.data = bytes_of(copy, record.size);
	(json ? payloads_json : payloads_text)(bench->payloads, &bench->event, &bench->out);
	bench->event.data = bytes_of(NULL, 0);
	return buf_string(&bench->out);
}

static const char *const good[][2] = {
	{ "\"%s %d %s\\n\", REC->comm, REC->delta, __get_str(path)", "full -2 /\\x1ba" },
	{ "\"%ps %u\", REC->where, REC->pair[1]", "0x1234 2" },
	{ "\"%d\", REC->zero ? 10 / REC->zero : 3", "3" },
	{ "\"%s\", __print_hex(REC->pair, 4)", "01 00 02 00" },
	{ "\"%s\", __print_flags(REC->pair[0], \"|\", { 1, \"A\" }, { 2, \"B\" })", "A" },
	{ "\"%s\", __print_symbolic(REC->zero, { 0, \"NONE\" })", "NONE" },
	{ "\"100%% %*s|\", REC->zero + 6, REC->comm", "100%   full|" },
	/* libtraceevent gets these wrong. */
	{ "\"[%c%c%2c] %d\", REC->big ? 'F' : ' ', REC->zero ? 'S' : ' ', 65, REC->delta",
	  "[F  A] -2" },
	{ "\"%d\", REC->pair[0] ^ 3", "2" },
	{ "\"%u\", ((u32 *)__get_rel_dynamic_array(list))[1]", "6" },
};

static void print_formats_are_followed(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		use_format(*state, fields, good[i][0]);
		assert_string_equal(show(*state, SOUND, false), good[i][1]);
	}
	use_format(*state, fields, "\"%s\", __print_array(REC->pair, 2, 2)");

	/* Newer versions of libtraceevent print an array as the kernel does. */
	const char *array = show(*state, SOUND, false);

	assert_string_equal(array, *array == '{' ? "{0x1,0x2}" : "1 2");
}

static void harmful_print_formats_give_plain_fields(void **state)
{
	static const char *const harmful[] = {
		"\"%d\", REC->delta / REC->zero",
		"\"%d\", REC->delta % (u8)256",
		"\"%d\", 1 / 0",
		"\"%s\", __print_symbolic(REC->zero, { 1 / 0, \"A\" })",
		"\"%d\", REC->pair[2]",
		"\"%d\", REC->pair[REC->big]",
		"\"%s\", __print_hex(REC->pair, REC->delta)",
		"\"%s\", __print_array(REC->pair, 1000000, 8)",
		"\"%*s\", REC->delta, REC->comm",
		"\"%2000000000d\", REC->delta",
		"\"%u\", ((u32 *)__get_rel_dynamic_array(list))[2]",
		"\"%pI6c\", REC->pair",
		"\"%pM\", REC->delta + 1",
		"\"%n\", REC->where",
		"\"%d %d\", REC->delta",
		"\"%d\", REC->missing",
		"\"%s\", __get_str(delta)",
		"\"%s\", helper(REC->delta)",
		"\"unended",
		"",
	};
	AUTO_BUF struct buf deep = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(harmful); i++) {
		use_format(*state, fields, harmful[i]);
		assert_string_equal(show(*state, SOUND, false), PLAIN);
	}
	buf_puts(&deep, "\"%d\", ");
	buf_repeat(&deep, '(', 60000);
	use_format(*state, fields, buf_string(&deep));
	assert_string_equal(show(*state, SOUND, false), PLAIN);
}

static void json_has_types(void **state)
{
	use_format(*state, fields, "");
	assert_string_equal(show(*state, SOUND, true),
			    ",\"args\":{\"comm\":\"full\",\"delta\":-2,\"where\":\"0x1234\","
			    "\"big\":18446744073709551615,\"pair\":[1,2],\"path\":\"/\\u001ba\","
			    "\"list\":[5,6],\"zero\":0}");
}

static void fields_outside_the_record_are_unreadable(void **state)
{
	use_format(*state, fields, good[0][0]);
	for (size_t size = 0; size < SOUND.size; size++)
		assert_non_null(strstr(show(*state, bytes_of(sound, size), false), "<unreadable>"));
	assert_non_null(strstr(show(*state, bytes_of(sound, 50), true),
			       "\"list\":null,\"zero\":0},\"unreadable\":[\"path\",\"list\"]"));
	assert_string_equal(show(*state, SOUND, false), good[0][1]);
}

static void functions_have_the_names_that_follow_the_record(void **state)
{
	struct bench *bench = *state;
	AUTO_BUF struct buf data = { 0 };

	buf_put(&data, SOUND.data, SOUND.size);
	trace_names_add(&data, (struct trace_name){ 1, 1, "decoy" });
	trace_names_add(&data, (struct trace_name){ 0x1234, 0x1200, "tick" });
	trace_names_end(&data, SOUND.size);
	bench->event.flags = EVENT_NAMED;
	use_format(bench, fields, "\"%ps %pS %ps\", REC->where, REC->where, REC->big");
	assert_string_equal(show(bench, buf_bytes(&data), false),
			    "tick tick+0x34 0xffffffffffffffff");
	use_format(bench, fields, "\"%%, %*s %pS\", 1, odd(\",\", 2), (void *)(REC->where)");
	assert_non_null(strstr(show(bench, buf_bytes(&data), false), " where=tick+0x34 big=1844"));
	for (data.size = 0; data.size < SOUND.size; data.size++)
		assert_non_null(strstr(show(bench, buf_bytes(&data), false), "<unreadable>"));
	bench->event.flags = 0;
}

static void data_without_a_format_is_hex(void **state)
{
	use_format(*state, "\tfield:int a;\toffset:-4;\tsize:4;\n", "");
	assert_string_equal(show(*state, bytes_of_string("AB"), false), "raw=4142");
	assert_string_equal(show(*state, bytes_of_string("AB"), true),
			    ",\"args\":{},\"raw\":\"4142\"");
}

static void mutate_format(struct bench *bench, uint64_t *seed)
{
	static const char marks[] = "()[]{},;:?/%*-.\"\\ 019spx";
	size_t from = random_below(seed, 4) ? strlen(fields) : 0;

	use_format(bench, fields, good[random_below(seed, ARRAY_SIZE(good))][0]);
	for (uint64_t edits = 1 + random_below(seed, 3); edits; edits--)
		bench->format.data[from + random_below(seed, bench->format.size - from)] =
			marks[random_below(seed, sizeof(marks))];
}

static void mutations_give_one_line_of_text(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 150; round++) {
		uint8_t record[sizeof(sound)];

		mutate_format(*state, &seed);
		memcpy(record, sound, sizeof(record));
		for (int edit = 0; edit < 16; edit++) {
			for (const char *at =
				     show(*state, bytes_of(record, sizeof(record)), edit % 4 == 3);
			     *at; at++)
				assert_true((uint8_t)*at >= ' ');
			record[8 + random_below(&seed, sizeof(record) - 8)] = random_next(&seed);
		}
	}
}

/* libtraceevent loses a token of some malformed formats that it accepts: once for each format. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so\n";
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(print_formats_are_followed),
		cmocka_unit_test(harmful_print_formats_give_plain_fields),
		cmocka_unit_test(json_has_types),
		cmocka_unit_test(fields_outside_the_record_are_unreadable),
		cmocka_unit_test(functions_have_the_names_that_follow_the_record),
		cmocka_unit_test(data_without_a_format_is_hex),
		cmocka_unit_test(mutations_give_one_line_of_text),
	};

	return cmocka_run_group_tests(tests, bench_create, bench_destroy);
}
