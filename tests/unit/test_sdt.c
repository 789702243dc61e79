#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/payload/sdt/probe.h"
#include "format/symbols/cache.h"
#include "record/sdt/libraries.h"
#include "tests/unit/support.h"

static void describe_operand(struct buf *out, const struct sdt_operand *operand)
{
	static const char *const uses[] = { "", ":lo12", ":tls" };

	buf_printf(out, "%c%d ", operand->is_float ? 'f' : "us"[operand->is_signed],
		   operand -> size);
	if (operand->kind == SDT_UNREADABLE) {
		buf_putc(out, '?');
		return;
	}
	buf_printf(out, "%s%lld", operand->kind == SDT_MEMORY ? "*" : "",
		   (long long)operand->offset);
	if (operand->symbol.size)
		buf_printf(out, "+%.*s%s", (int)operand->symbol.size, operand->symbol.data,
			   uses[operand->symbol_use]);
	if (operand->base != SDT_NO_REGISTER)
		buf_printf(out, "+r%d%s", operand->base, operand->base_shift ? ">>8" : "");
	if (operand->index != SDT_NO_REGISTER)
		buf_printf(out, "+r%d%s<<%d", operand->index,
			   !operand->index_32bit ? "" :
			   operand->index_signed ? "s" :
						   "u",
			   operand->index_shift);
	buf_printf(out, "%s%s", operand->from_thread ? "+tp" : "",
		   operand->address_32bit ? "/32" : "");
}

static void check(uint16_t machine, const char *text, const char *expected)
{
	AUTO_BUF struct buf out = { 0 };
	struct sdt_args args;

	sdt_args_parse(bytes_of_string(text), machine, &args);
	for (size_t i = 0; i < args.count; i++) {
		buf_puts(&out, i ? "; " : "");
		describe_operand(&out, &args.items[i]);
	}
	assert_string_equal(buf_string(&out), expected);
}

static void x86_operands(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "8@%rdi -4@%r10d  2@%r9w 1@%sil", "u8 0+r5; s4 0+r10; u2 0+r9; u1 0+r4" },
		{ "-1@%ah -4@%bl", "s1 0+r0>>8; s1 0+r3" },
		{ "-4@$-5 8@$0x10 8@$-1 4@$010", "s4 -5; u8 16; u8 -1; u4 8" },
		{ "-4@-20(%rbp) 8@(%rsp)", "s4 *-20+r6; u8 *0+r7" },
		{ "-4@8(%rdi,%rsi,4) 1@(%rax,%rdx)", "s4 *8+r5+r4<<2; u1 *0+r0+r1<<0" },
		{ "-4@table(,%rax,8) 4@(%eax)", "s4 *0+table+r0<<3; u4 *0+r0/32" },
		{ "8f@x.1(%rip) 4@4+x(%rip) 4@x-4(%rip)", "f8 *0+x.1; u4 *4+x; u4 *-4+x" },
		{ "8@$name+2 8@%fs:40 -4@%fs:v@tpoff", "u8 2+name; u8 *40+tp; s4 *0+v:tls+tp" },
		{ "%rax $3", "s8 0+r0; s8 3" },
		{ "8f@%xmm0 16f@(%rsp) 16@%rax 3@$1 -4@$1", "f8 ?; f8 ?; u8 ?; u8 ?; s4 1" },
		{ "8@16(%rip) 8@x@GOTPCREL(%rip) 8@%gs:0 8@a+b", "u8 ?; u8 ?; u8 ?; u8 ?" },
		{ "8@(%rax,%rbx,3) 8@(%rax 8@%r16 8@(%ax) 8@", "u8 ?; u8 ?; u8 ?; u8 ?; u8 ?" },
		{ "8@$99999999999999999999 -4@DWORD PTR [rbp-4] 1@%cl", "u8 ?; s4 ?; u1 0+r2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(EM_X86_64, cases[i][0], cases[i][1]);
	check(EM_386, "-4@8(%esp) 8@%eax", "s4 *8+r7/32; u8 ?");
	check(EM_386, "%ecx", "s4 0+r2/32");
	check(EM_RISCV, "8@a0 -4@5", "u8 ?; s4 ?");
}

static void aarch64_operands(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "8@x0 -4@w30 8@sp 8@xzr", "u8 0+r0; s4 0+r30; u8 0+r31; u8 0" },
		{ "-4@5 -4@-5 8@#16", "s4 5; s4 -5; u8 16" },
		{ "8@[sp, 16] -4@[x29, #-4] 8f@[x1]", "u8 *16+r31; s4 *-4+r29; f8 *0+r1" },
		{ "4@[x0, x1] 8@[x0, x1, lsl 3]", "u4 *0+r0+r1<<0; u8 *0+r0+r1<<3" },
		{ "4@[x0, w1, sxtw #2] 1@[x0,w2,uxtw]", "u4 *0+r0+r1s<<2; u1 *0+r0+r2u<<0" },
		{ "4@[x0, #:lo12:count+4]", "u4 *4+count:lo12+r0" },
		{ "[sp, 8] x1", "s8 *8+r31; s8 0+r1" },
		{ "8f@v0 8@x31 8@[x0, 8]! 8@[x0, x1, ror 2] 8@x2",
		  "f8 ?; u8 ?; u8 ?; u8 ?; u8 0+r2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(EM_AARCH64, cases[i][0], cases[i][1]);
}

static void a_bad_operand_spares_its_neighbours(UNUSED void **state)
{
	static const char *const pieces[] = { "%rax", "%fs:", "(",    ")", ",",	   "[",	    "]",
					      "x1",   "$",    "-",    "+", "4",	   "0x",    "sym",
					      "#",    "lsl",  "%rip", "%", "\xff", ":lo12:" };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		AUTO_BUF struct buf text = { 0 };
		bool arm = round % 2;
		struct sdt_args args;

		buf_puts(&text, "8@");
		for (uint64_t count = random_below(&seed, 8); count; count--)
			buf_puts(&text, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		buf_puts(&text, arm ? " -2@7" : " -2@$7");
		sdt_args_parse(buf_bytes(&text), arm ? EM_AARCH64 : EM_X86_64, &args);
		require(args.count == 2);
		require(args.items[0].size && args.items[0].size <= 8);
		require(args.items[1].kind == SDT_VALUE && args.items[1].offset == 7);
	}
}

static void put_note(struct buf *out, const char *owner, uint64_t address, struct bytes strings)
{
	buf_le(out, 8, 4);
	buf_le(out, 24 + strings.size, 4);
	buf_le(out, 3, 4);
	buf_put(out, owner, 8);
	buf_le(out, address, 8);
	buf_le(out, 0x2000, 8);
	buf_le(out, 0x3000, 8);
	buf_put(out, strings.data, strings.size);
	buf_repeat(out, 0, -out->size % 4);
}

#define STRINGS(text) bytes_of(text, sizeof(text))

static void notes_are_read_past_bad_ones(UNUSED void **state)
{
	AUTO(sdt_sites_deinit) struct sdt_sites sites = { 0 };
	AUTO_BUF struct buf notes = { 0 };

	put_note(&notes, "stapsdt", 1, STRINGS("app\0first\0-4@%eax"));
	put_note(&notes, "another", 2, STRINGS("app\0foreign\0"));
	put_note(&notes, "stapsdt", 3, bytes_of("app\0endless", 11));
	put_note(&notes, "stapsdt", 4, STRINGS("app\0last"));
	sdt_notes_parse(buf_bytes(&notes), 8, &sites);
	require(sites.list.count == 2);
	assert_int_equal(sites.rejected, 1);
	assert_string_equal(sites.list.items[0].name, "sdt_app:first");
	assert_string_equal(sites.list.items[0].args, "-4@%eax");
	assert_int_equal(sites.list.items[0].semaphore, 0x3000);
	assert_int_equal(sites.list.items[1].address, 4);

	for (size_t size = 0; size < notes.size - 4; size++) {
		AUTO(sdt_sites_deinit) struct sdt_sites cut = { 0 };
		AUTO_FREE void *exact = mem_dup(notes.data, size);

		sdt_notes_parse(bytes_of(exact, size), 8, &cut);
		assert_in_range(cut.list.count, 0, 1);
	}
}

static struct probe_value random_value(uint64_t *seed, struct probe_arg arg)
{
	struct probe_value value = {
		.state = random_below(seed, arg.type == PROBE_STR ? PROBE_STATES : PROBE_STRING)
	};
	uint64_t bits = random_next(seed) >> (64 - 8 * arg.size);
	uint64_t sign = arg.type == PROBE_INT ? UINT64_C(1) << (8 * arg.size - 1) : 0;

	if (value.state != PROBE_UNREADABLE)
		value.bits = (bits ^ sign) - sign;
	if (value.state == PROBE_STRING || value.state == PROBE_STRING_CUT)
		value.string = bytes_of("secret text", random_below(seed, 12));
	return value;
}

static void values_survive_encoding_and_lose_only_strings(UNUSED void **state)
{
	uint64_t seed = 2;

	for (int round = 0; round < 5000; round++) {
		struct probe_signature made = { .count = random_below(&seed, 13) }, read;
		struct probe_value values[PROBE_ARGS_MAX], got[PROBE_ARGS_MAX],
			bare[PROBE_ARGS_MAX];
		AUTO_BUF struct buf detail = { 0 };
		AUTO_BUF struct buf data = { 0 };
		AUTO_BUF struct buf stripped = { 0 };

		for (size_t i = 0; i < made.count; i++) {
			struct probe_arg *arg = &made.args[i];

			arg->type = random_below(&seed, PROBE_TYPES);
			arg->size = 8 >> random_below(&seed, arg->type == PROBE_FLOAT ? 2 : 4);
			values[i] = random_value(&seed, *arg);
			probe_value_encode(&data, *arg, &values[i]);
		}
		probe_signature_encode(&detail, &made);
		require(!probe_signature_decode(buf_bytes(&detail), &read));
		require(read.count == made.count);
		probe_strip(buf_bytes(&data), &stripped);
		probe_values_decode(&read, buf_bytes(&data), got);
		probe_values_decode(&read, buf_bytes(&stripped), bare);
		for (size_t i = 0; i < made.count; i++) {
			require(got[i].state == values[i].state && got[i].bits == values[i].bits);
			require(bytes_equal(got[i].string, values[i].string));
			require(bare[i].state <= PROBE_UNREADABLE &&
				bare[i].bits == values[i].bits);
		}
		require(!strstr(buf_string(&stripped), "secret"));
		if (made.count) {
			probe_values_decode(&read, bytes_of(data.data, data.size - 1), got);
			require(got[made.count - 1].state == PROBE_UNREADABLE);
		}
	}
}

static void the_example_of_the_specification_holds(UNUSED void **state)
{
	const struct probe_signature signature = {
		3, { { PROBE_INT, 4 }, { PROBE_STR, 8 }, { PROBE_FLOAT, 8 } }
	};
	const struct probe_value values[] = {
		{ .state = PROBE_VALUE, .bits = 0xfffffffd },
		{ PROBE_STRING, 0x1000, bytes_of_string("hi") },
		{ .state = PROBE_UNREADABLE },
	};
	AUTO_BUF struct buf bytes = { 0 };
	AUTO_BUF struct buf hex = { 0 };

	probe_signature_encode(&bytes, &signature);
	for (size_t i = 0; i < signature.count; i++)
		probe_value_encode(&bytes, signature.args[i], &values[i]);
	buf_hex_bytes(&hex, buf_bytes(&bytes));
	assert_string_equal(buf_string(&hex), "03000404080308000502804002686901");
}

static void impossible_signatures_are_refused(UNUSED void **state)
{
	static const char *const details[] = { "",
					       "\x0d",
					       "\x01\x05\x08",
					       "\x01\x01\x03",
					       "\x01\x03\x02",
					       "\x01\x01\x10",
					       "\x02\x01\x08" };
	struct probe_signature signature;

	for (size_t i = 0; i < ARRAY_SIZE(details); i++)
		assert_non_null(probe_signature_decode(bytes_of_string(details[i]), &signature));
}

static void the_linker_cache_is_searched_within_bounds(UNUSED void **state)
{
	AUTO_BUF struct buf cache = { 0 };

	buf_puts(&cache, "glibc-ld.so.cache1.1");
	buf_le(&cache, 1, 4);
	buf_repeat(&cache, 0, 24 + 4);
	buf_le(&cache, 72 + strlen("/lib/"), 4);
	buf_le(&cache, 72, 4);
	buf_repeat(&cache, 0, 12);
	buf_put(&cache, "/lib/liba.so", sizeof("/lib/liba.so"));
	for (size_t size = 0; size <= cache.size; size++) {
		AUTO(strings_deinit) struct strings paths = { 0 };

		linker_cache_find(bytes_of(cache.data, size), "liba.so", &paths);
		linker_cache_find(bytes_of(cache.data, size), "libb.so", &paths);
		assert_int_equal(paths.count, size == cache.size);
		assert_int_equal(strings_contain(&paths, "/lib/liba.so"), size == cache.size);
	}
}

static void the_cache_gives_a_binary_back_by_its_id(UNUSED void **state)
{
	char folder[] = "/tmp/kt-cache-XXXXXX";
	AUTO_ELF struct elf_file *self = elf_file_open(AT_FDCWD, "/proc/self/exe");
	uint8_t room[CONTENT_ID_SIZE];

	require(self && mkdtemp(folder) && !setenv("KT_CACHE_DIR", folder, true));

	struct bytes id = cache_key(self, room);

	assert_null(cache_find_binary(id));
	assert_ok(cache_add(self, "/gone", &(struct sdt_sites){ 0 }, &(struct warner){ 0 }));

	AUTO_ELF struct elf_file *copy = cache_find_binary(id);

	require(copy && elf_file_has_id(copy, id));
	assert_null(cache_find_binary(bytes_of(id.data, id.size - 1)));
	require(!chmod(folder, 0770));
	assert_null(cache_find_binary(id));
	require(!chmod(folder, 0700));
	assert_ok(cache_purge());
	require(!rmdir(folder));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_operands),
		cmocka_unit_test(aarch64_operands),
		cmocka_unit_test(a_bad_operand_spares_its_neighbours),
		cmocka_unit_test(notes_are_read_past_bad_ones),
		cmocka_unit_test(values_survive_encoding_and_lose_only_strings),
		cmocka_unit_test(the_example_of_the_specification_holds),
		cmocka_unit_test(impossible_signatures_are_refused),
		cmocka_unit_test(the_linker_cache_is_searched_within_bounds),
		cmocka_unit_test(the_cache_gives_a_binary_back_by_its_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
