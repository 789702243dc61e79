#include "format/symbols/elflimits.h"

#include "format/base/cursor.h"
#include "format/base/io.h"

#define DWARF_MAX_SIZE (UINT64_C(16384) * MiB)

typedef bool section_test(const struct elf_file *file, const GElf_Shdr *header);

bool elf_limits_backed(const struct elf_file *file, uint64_t size)
{
	uint64_t needed = (size - MIN(size, ELF_SLACK)) / 2;

	return needed <= file->size && (file->memory || file_has_data(file->fd, needed));
}

static bool is_string_table(UNUSED const struct elf_file *file, const GElf_Shdr *header)
{
	return header->sh_type == SHT_STRTAB;
}

static bool is_table(const struct elf_file *file, const GElf_Shdr *header)
{
	static const char *const prefixes[] = { ".symtab",    ".dynsym",      ".dynamic",
						".note",      ".eh_frame",    ".debug_frame",
						".gnu_debug", ".zdebug_frame" };
	const char *name = elf_file_section_name(file, header);

	if (header->sh_type == SHT_STRTAB || header->sh_type == SHT_SYMTAB ||
	    header->sh_type == SHT_DYNSYM ||
	    (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

static bool is_dwarf(const struct elf_file *file, const GElf_Shdr *header)
{
	return strstr(elf_file_section_name(file, header), "debug_");
}

/* Moves to the next section that has content and passes @test. */
static bool next_section(const struct elf_file *file, section_test *test, Elf_Scn **scn,
			 GElf_Shdr *header)
{
	while ((*scn = elf_nextscn(file->elf, *scn)))
		if (gelf_getshdr(*scn, header) && header->sh_type != SHT_NOBITS &&
		    header->sh_size && test(file, header))
			return true;
	return false;
}

/* The size is taken from libelf's own copy, so that it cannot change before it is used. */
static uint64_t expanded_size(const struct elf_file *file, section_test *test, Elf_Scn *scn,
			      const GElf_Shdr *header)
{
	GElf_Chdr compression;
	uint64_t size = 0;

	if (header->sh_flags & SHF_COMPRESSED && gelf_getchdr(scn, &compression))
		size = compression.ch_size;
	if (test == is_string_table || !strstr(elf_file_section_name(file, header), "zdebug"))
		return size;
	/* libdw would expand it twice, and the second size cannot be seen yet. */
	if (size)
		return UINT64_MAX;

	/* GNU's older form: "ZLIB", and the size in big-endian. */
	const Elf_Data *data = elf_getdata(scn, NULL);

	if (data && data->d_buf && data->d_size >= 12 && !memcmp(data->d_buf, "ZLIB", 4))
		memcpy(&size, (const char *)data->d_buf + 4, sizeof(size));
	return be64toh(size);
}

/* Sums are bounded, not single sizes: any number of sections can share the same bytes. */
static const char *check_sizes(const struct elf_file *file, section_test *test, uint64_t most,
			       const char *too_large)
{
	uint64_t stored = 0, packed = 0, expanded = 0;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; next_section(file, test, &scn, &header);) {
		if (add_saturating(header.sh_offset, header.sh_size) > file->size)
			return "one of its tables reaches past the end of the file";
		stored = add_saturating(stored, header.sh_size);
	}
	if (!elf_limits_backed(file, stored))
		return "its tables claim far more bytes than the file really holds";
	if (stored > most)
		return too_large;
	for (Elf_Scn *scn = NULL; next_section(file, test, &scn, &header);) {
		uint64_t size = expanded_size(file, test, scn, &header);

		packed += size ? header.sh_size : 0;
		expanded = add_saturating(expanded, size);
	}
	if (expanded > ELF_SLACK + packed * ELF_MAX_COMPRESSION)
		return "its compressed sections would grow more than 64-fold";
	return stored - packed + expanded > most ? too_large : NULL;
}

static bool ends_in_nul(const struct elf_file *file, Elf_Scn *scn, const GElf_Shdr *header)
{
	GElf_Chdr compression;
	uint8_t room;

	if (header->sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(scn, &compression) &&
		       elf_strptr(file->elf, elf_ndxscn(scn), compression.ch_size - 1);

	struct bytes last = elf_file_read(file, header->sh_offset + header->sh_size - 1, &room, 1);

	return last.size && !*last.data;
}

/* For every string, libelf searches back from the end of the table to a NUL. */
static const char *check_string_ends(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; next_section(file, is_string_table, &scn, &header);)
		if (!ends_in_nul(file, scn, &header))
			return "one of its string tables does not end in a NUL";
	return NULL;
}

const char *elf_limits_check_tables(const struct elf_file *file)
{
	const char *too_large = "its tables take more than 1 GiB";
	/* The names of the other sections are in one of the string tables. */
	const char *problem = check_sizes(file, is_string_table, ELF_TABLES_MAX_SIZE, too_large);

	if (!problem)
		problem = check_string_ends(file);
	if (!problem)
		problem = check_sizes(file, is_table, ELF_TABLES_MAX_SIZE, too_large);
	return problem;
}

const char *elf_limits_check_dwarf(const struct elf_file *file)
{
	return check_sizes(file, is_dwarf, DWARF_MAX_SIZE, "its DWARF takes more than 16 GiB");
}
