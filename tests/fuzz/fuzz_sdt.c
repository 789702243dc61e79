/* The SDT notes of an ELF file, and the same input as bare notes and as one site's operands. */
#include "format/symbols/sdtsyms.h"
#include "tests/fuzz/support.h"

static void parse_operands(struct bytes text)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64 };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct sdt_args args;

		sdt_args_parse(text, machines[i], &args);
		fuzz_require(args.count <= SDT_MAX_ARGS);
		for (size_t arg = 0; arg < args.count; arg++)
			fuzz_require(args.items[arg].size <= 8 &&
				     __builtin_popcount(args.items[arg].size) == 1);
	}
}

static void read_file(const struct elf_file *file)
{
	AUTO(sdt_symbols_deinit) struct sdt_symbols symbols = { .file = file, .path = "" };
	AUTO(sdt_sites_deinit) struct sdt_sites sites = { 0 };

	sdt_sites_read(file, &sites);
	vec_for_each(site, &sites.list) {
		struct sdt_args args;

		sdt_site_args(&symbols, site, &args);
		for (size_t arg = 0; arg < args.count; arg++)
			fuzz_require(args.items[arg].kind == SDT_UNREADABLE ||
				     !args.items[arg].symbol.size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = bytes_of(data, size);
	AUTO_ELF struct elf_file *file = elf_file_from_bytes(input);
	AUTO(sdt_sites_deinit) struct sdt_sites sites = { 0 };

	if (file)
		read_file(file);
	sdt_notes_parse(input, 4, &sites);
	sdt_notes_parse(input, 8, &sites);
	vec_for_each(site, &sites.list)
		parse_operands(bytes_of_string(site->args));
	parse_operands(input);
	return 0;
}
