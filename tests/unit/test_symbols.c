/* Symbol tables, demangling, kallsyms, JIT maps, and ELF files that are not what they claim. */
#include <fcntl.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/cfi.h"
#include "format/symbols/debuginfo.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/jitmap.h"
#include "format/symbols/kallsyms.h"
#include "format/symbols/plt.h"
#include "tests/unit/support.h"

static const char *name_or_none(const struct symtab_entry *entry)
{
	return entry ? entry->name : "none";
}

static void a_table_finds_the_innermost_symbol_and_never_the_nearest(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		AUTO(symtab_deinit) struct symtab table = { 0 };
		uint64_t starts[20], sizes[20];

		for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
			starts[i] = random_below(&seed, 200);
			sizes[i] = random_below(&seed, i % 5 ? 8 : 60);
			symtab_add(&table, starts[i], sizes[i], bytes_of_string("f"), RANK_LOCAL);
		}
		symtab_finish(&table);
		for (uint64_t address = 0; address < 270; address++) {
			const struct symtab_entry *found = symtab_find(&table, address);
			uint64_t start = 0, size = 0;

			for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
				if (address - starts[i] < sizes[i] &&
				    (!size || starts[i] > start ||
				     (starts[i] == start && sizes[i] < size))) {
					start = starts[i];
					size = sizes[i];
				}
			}
			assert_int_equal(found ? found->start : 0, start);
			assert_int_equal(found ? found->size : 0, size);
		}
	}
}

static void the_public_alias_is_chosen(void **state UNUSED)
{
	AUTO(symtab_deinit) struct symtab table = { 0 };

	symtab_add(&table, 16, 8, bytes_of_string("local_name"), RANK_LOCAL);
	symtab_add(&table, 16, 8, bytes_of_string("__libc_malloc"), RANK_GLOBAL);
	symtab_add(&table, 16, 8, bytes_of_string("malloc"), RANK_WEAK);
	symtab_finish(&table);
	assert_string_equal(name_or_none(symtab_find(&table, 23)), "malloc");
}

static void names_are_demangled_without_parameters_or_hashes(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "_ZN3foo3barEi", "foo::bar" },
		{ "_Z3maxIiET_S0_S0_", "max<int>" },
		{ "_ZN3foo3barEi@plt", "foo::bar@plt" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "_ZN3app25gr$uf6$$udf$e$LT$a..B$GT$17h0123456789abcdefE", "app::größe<a::B>" },
		{ "_ZN3app9_$u1f980$17h0123456789abcdefE", "app::🦀" },
		{ "_Z", "_Z" },
		{ "_ZN3foo", "_ZN3foo" },
		{ "i", "i" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUF struct buf name = { 0 };

		demangle(&name, cases[i][0]);
		assert_string_equal(buf_string(&name), cases[i][1]);
	}
}

static void overloads_differ_in_their_parameters_and_their_parts_do_not(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "_Z4worki", "(int)" },
		{ "_Z4worki.cold", "(int)" },
		{ "_ZNK3foo3barEd", "(double) const" },
		{ "_Z3maxIiET_S0_S0_", "(int, int)" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "" },
		{ "work", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUF struct buf name = { 0 };
		AUTO_BUF struct buf parameters = { 0 };

		demangle_function(&name, &parameters, cases[i][0]);
		assert_string_equal(buf_string(&parameters), cases[i][1]);
	}
}

static void a_name_that_expands_without_end_stays_mangled(void **state UNUSED)
{
	AUTO_BUF struct buf bomb = { 0 }, name = { 0 };

	/* Each argument is a template of the one before, twice. */
	buf_puts(&bomb, "_Z1fI1AIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buf_printf(&bomb, "S0_IS%c_S%c_E", *digit, *digit);
	buf_puts(&bomb, "Evv");
	demangle(&name, buf_string(&bomb));
	assert_string_equal(buf_string(&name), buf_string(&bomb));
}

static const char kallsyms_text[] = "0000000000000000 A fixed_percpu_data\n"
				    "ffffffff81000000 T _stext\n"
				    "ffffffff81000000 t startup\n"
				    "ffffffff81000040 t __do_sys_getpid\n"
				    "ffffffff81000040 T __x64_sys_getpid\n"
				    "ffffffff81000080 T schedule\n"
				    "ffffffff81000080 T __sched_text_start\n"
				    "ffffffff81000100 T _etext\n"
				    "ffffffff82000000 D jiffies\n"
				    "ffffffffc0001040 t ext4_last\t[ext4]\n"
				    "ffffffffc0001000 t ext4_first\t[ext4]\n"
				    "ffffffffc0001020 d ext4_data\t[ext4]\n"
				    "ffffffffc0900000 t bpf_prog_1_x\t[bpf]\n";

static struct kallsyms kallsyms_of(const char *text)
{
	struct temp_file file = temp_file_create(bytes_of_string(text));
	struct kallsyms kallsyms = { .fd = open(file.path, O_RDONLY) };

	temp_file_close(&file);
	return kallsyms;
}

static const char *kernel_name(struct kallsyms *kallsyms, uint64_t address)
{
	struct symtab_entry entry;

	return kallsyms_find(kallsyms, address, &entry) ? entry.name : "none";
}

static void kernel_names_end_with_its_code(void **state UNUSED)
{
	AUTO(kallsyms_deinit) struct kallsyms kallsyms = kallsyms_of(kallsyms_text);

	assert_string_equal(kernel_name(&kallsyms, 0xffffffff80ffffff), "none");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff8100003f), "startup");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000040), "__x64_sys_getpid");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff810000ff), "schedule");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000100), "none");
	assert_string_equal(kernel_name(&kallsyms, 0xffffffffc0001000), "none");
	assert_int_equal(kallsyms_address_of(&kallsyms, "_stext"), 0xffffffff81000000);
}

static void hidden_kernel_addresses_give_no_names(void **state UNUSED)
{
	AUTO(kallsyms_deinit)
	struct kallsyms kallsyms =
		kallsyms_of("0000000000000000 T _stext\n0000000000000000 T schedule\n");

	assert_string_equal(kernel_name(&kallsyms, 0xffffffff81000040), "none");
	assert_string_equal(kernel_name(&kallsyms, 0), "none");
}

static void module_names_end_with_their_module(void **state UNUSED)
{
	AUTO(kernel_parts_deinit) struct kernel_parts parts = { 0 };

	kernel_parts_parse(&parts, bytes_of_string(kallsyms_text),
			   bytes_of_string("ext4 4096 1 - Live 0xffffffffc0001000 (E)\n"));
	require(parts.count == 2);

	const struct symtab *ext4 = &parts.items[0].symbols, *bpf = &parts.items[1].symbols;

	assert_string_equal(parts.items[0].name, "[ext4]");
	assert_string_equal(name_or_none(symtab_find(ext4, 0xffffffffc000101f)), "ext4_first");
	assert_string_equal(name_or_none(symtab_find(ext4, 0xffffffffc0001020)), "none");
	assert_string_equal(name_or_none(symtab_find(ext4, 0xffffffffc0001fff)), "ext4_last");
	assert_string_equal(name_or_none(symtab_find(ext4, 0xffffffffc0002000)), "none");
	assert_string_equal(parts.items[1].name, "[bpf]");
	assert_string_equal(name_or_none(symtab_find(bpf, 0xffffffffc0900010)), "bpf_prog_1_x");
}

static const char *jit_name(const struct jitmap *map, uint64_t address, uint64_t time)
{
	bool settled;

	return name_or_none(jitmap_find(map, address, time, &settled));
}

static void a_reused_jit_address_has_the_name_of_its_time(void **state UNUSED)
{
	AUTO(jitmap_deinit) struct jitmap map = { 0 };
	const char *second =
		"bad line\n1000 ffffffffffffffff wraps\n0x1010 0x10 JS:*new a.js\n1000 20 unfini";

	jitmap_add(&map, bytes_of_string("1000 40 old\n"), (struct time_span){ 10, 20 });
	assert_int_equal(jitmap_add(&map, bytes_of_string(second), (struct time_span){ 50, 60 }),
			 strrchr(second, '\n') + 1 - second);
	assert_string_equal(jit_name(&map, 0x1010, 5), "old");
	assert_string_equal(jit_name(&map, 0x1010, 50), "old");
	assert_string_equal(jit_name(&map, 0x1010, 55), "none");
	assert_string_equal(jit_name(&map, 0x1010, 60), "JS:*new a.js");
	assert_string_equal(jit_name(&map, 0x1000, 55), "old");
	assert_string_equal(jit_name(&map, 0x1040, 60), "none");
}

static void the_latest_jit_line_wins_whatever_its_size(void **state UNUSED)
{
	AUTO(jitmap_deinit) struct jitmap map = { 0 };
	uint64_t seed = 2, starts[300], sizes[300];

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		starts[i] = random_below(&seed, 1 << 20);
		sizes[i] = 1 + random_below(&seed, 1 << random_below(&seed, 18));

		AUTO_FREE char *line = mem_printf("%lx %lx %zu\n", starts[i], sizes[i], i + 1);

		jitmap_add(&map, bytes_of_string(line), (struct time_span){ i, i + 1 });
	}
	for (int round = 0; round < 20000; round++) {
		size_t near = random_below(&seed, ARRAY_SIZE(starts)), latest = ARRAY_SIZE(starts);
		uint64_t address = starts[near] + random_below(&seed, sizes[near] + 2) - 1;

		while (latest && address - starts[latest - 1] >= sizes[latest - 1])
			latest--;
		assert_int_equal(strtoul(jit_name(&map, address, 1000), NULL, 10), latest);
	}
}

static void stubs_and_calls_are_decoded_for_each_processor(void **state UNUSED)
{
	const struct arch *x86 = arch_by_name("x86_64"), *arm = arch_by_name("aarch64");
	/* adrp x16, 0x20000; ldr x17, [x16, #8]; add x16, x16, #8; br x17; bl .-8 */
	const uint32_t code[] = { 0x90000110, 0xf9400611, 0x91002210, 0xd61f0220, 0x97fffffe };
	struct plt_stub stub = arm->decode_stub(bytes_of(code, sizeof(code)), 0x5f0);
	int64_t distance;

	assert_int_equal(stub.size, 16);
	assert_int_equal(stub.slot, 0x20008);
	assert_true(arm->decode_call(bytes_of(&code[4], 4), &distance));
	assert_int_equal(distance, -12);
	stub = x86->decode_stub(bytes_of("\xf3\x0f\x1e\xfa\xf2\xff\x25\x05\x20\0\0", 11), 0x1040);
	assert_int_equal(stub.size, 16);
	assert_int_equal(stub.slot, 0x3050);
	assert_int_equal(x86->decode_stub(bytes_of("\xff\x35\0\0\0\0", 6), 0x1040).size, 0);
}

/* Asks all that kt ever asks of a binary. Returns how many answers there were. */
static size_t read_everything(struct elf_file *file, bool with_lines)
{
	AUTO(symtab_deinit) struct symtab symbols = { 0 }, stubs = { 0 };
	AUTO(intern_deinit) struct intern store = { 0 };
	struct debuginfo *info = with_lines ? debuginfo_create(file, NULL) : NULL;
	struct extents functions = { 0 };
	struct cfi *cfi = cfi_create(file, NULL, &functions);
	size_t answers = 0;

	elf_symbols_read(file, &symbols);
	symtab_finish(&symbols);
	plt_read(file, &symbols, &stubs);
	vec_for_each(entry, &symbols.entries) {
		uint64_t address = entry->start + entry->size / 2;

		answers += cfi && cfi_find(cfi, address);
		answers += info && debuginfo_find(info, address, &store);
	}
	cfi_destroy(cfi);
	vec_deinit(&functions);
	debuginfo_destroy(info);
	return answers + stubs.entries.count;
}

static struct buf sample_binary(void)
{
	struct buf image = { 0 };

	assert_int_equal(file_read(AT_FDCWD, KT_BUILD "/workloads/shapes", 16 * MiB, &image), 0);
	return image;
}

/* libelf 0.188 loses the content of a section when it finds the header invalid after reading it. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define forgive_leaks(on) ((on) ? __lsan_disable() : __lsan_enable())
#else
#define forgive_leaks(on) ((void)0)
#endif

static void a_damaged_binary_gives_fewer_answers_and_no_crash(void **state UNUSED)
{
	AUTO_BUF struct buf image = sample_binary();
	size_t answers = 0;

	forgive_leaks(true);
	for (uint64_t round = 0, seed = 3; round < 600; round++) {
		AUTO_FREE uint8_t *copy = mem_dup(image.data, image.size);

		for (int i = 0; i < 12; i++) {
			/* The headers are at both ends. */
			size_t at = random_below(&seed, i % 3 ? image.size : 2500);

			copy[i % 2 ? at : image.size - 1 - at] = random_next(&seed);
		}

		struct temp_file stored = temp_file_create(bytes_of(copy, image.size));
		AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, stored.path);

		answers += file ? read_everything(file, round % 2) : 0;
		temp_file_close(&stored);
	}
	forgive_leaks(false);
	assert_true(answers > 1000);
}

static void debug_strings_without_an_end_are_refused(void **state UNUSED)
{
	static const char *const sections[] = { ".debug_str", ".debug_line_str" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		AUTO_BUF struct buf image = sample_binary();
		AUTO_ELF struct elf_file *whole =
			elf_file_open(AT_FDCWD, KT_BUILD "/workloads/shapes");
		GElf_Shdr header;

		require(image.data && whole && elf_file_section(whole, sections[i], &header));
		image.data[header.sh_offset + header.sh_size - 1] = 'x';

		AUTO(temp_file_close) struct temp_file stored = temp_file_create(buf_bytes(&image));
		AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, stored.path);

		assert_null(debuginfo_create(file, NULL));
	}
}

static void a_binary_that_shrinks_while_it_is_read_is_no_bus_error(void **state UNUSED)
{
	AUTO_BUF struct buf image = sample_binary();
	size_t whole = 0;

	for (size_t lost = 0; lost < image.size; lost += 997) {
		struct temp_file stored = temp_file_create(buf_bytes(&image));
		AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, stored.path);

		require(file && !ftruncate(stored.fd, image.size - lost));

		size_t answers = read_everything(file, true);

		whole = lost ? whole : answers;
		assert_true(whole > 20 && answers <= whole);
		temp_file_close(&stored);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_finds_the_innermost_symbol_and_never_the_nearest),
		cmocka_unit_test(the_public_alias_is_chosen),
		cmocka_unit_test(names_are_demangled_without_parameters_or_hashes),
		cmocka_unit_test(overloads_differ_in_their_parameters_and_their_parts_do_not),
		cmocka_unit_test(a_name_that_expands_without_end_stays_mangled),
		cmocka_unit_test(kernel_names_end_with_its_code),
		cmocka_unit_test(hidden_kernel_addresses_give_no_names),
		cmocka_unit_test(module_names_end_with_their_module),
		cmocka_unit_test(a_reused_jit_address_has_the_name_of_its_time),
		cmocka_unit_test(the_latest_jit_line_wins_whatever_its_size),
		cmocka_unit_test(stubs_and_calls_are_decoded_for_each_processor),
		cmocka_unit_test(a_damaged_binary_gives_fewer_answers_and_no_crash),
		cmocka_unit_test(debug_strings_without_an_end_are_refused),
		cmocka_unit_test(a_binary_that_shrinks_while_it_is_read_is_no_bus_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
