#include "format/symbols/dynamic.h"

#include "format/symbols/elflimits.h"

#define SEGMENTS_MAX_COUNT 1024
#define DYNAMIC_MAX_SIZE (64 * KiB)

static Elf_Data *read_at(const struct elf_file *file, uint64_t offset, uint64_t size, Elf_Type type)
{
	if (!size || size > ELF_TABLES_MAX_SIZE / 2 || offset > file->size ||
	    !elf_limits_backed(file, size))
		return NULL;
	return elf_getdata_rawchunk(file->elf, (int64_t)offset, size, type);
}

/* Up to @size bytes at @address, as far as its segment goes; or NULL. */
static Elf_Data *read_mapped(const struct elf_file *file, uint64_t address, uint64_t size,
			     Elf_Type type)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++) {
		const uint64_t within = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && within < segment.p_filesz)
			return read_at(file, segment.p_offset + within,
				       MIN(size, segment.p_filesz - within), type);
	}
	return NULL;
}

static Elf_Data *read_entries(const struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC)
			return read_at(file, segment.p_offset,
				       MIN(segment.p_filesz, DYNAMIC_MAX_SIZE), ELF_T_DYN);
	return NULL;
}

/* 0 if there is no such entry. */
static uint64_t value_of(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

struct dynamic_symbols dynamic_symbols_find(const struct elf_file *file)
{
	/*
	 * No entry gives the size of the symbols, but every linker puts one of these right after.
	 */
	static const int64_t followers[] = { DT_STRTAB, DT_HASH,   DT_GNU_HASH,
					     DT_VERSYM, DT_VERDEF, DT_VERNEED };
	Elf_Data *entries = read_entries(file);
	const uint64_t start = value_of(entries, DT_SYMTAB);
	uint64_t end = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(followers); i++) {
		const uint64_t address = value_of(entries, followers[i]);

		if (address > start)
			end = MIN(end, address);
	}

	const Elf_Data *strings = read_mapped(file, value_of(entries, DT_STRTAB),
					      value_of(entries, DT_STRSZ), ELF_T_BYTE);

	if (!start || end == UINT64_MAX || !strings)
		return (struct dynamic_symbols){ 0 };
	return (struct dynamic_symbols){ read_mapped(file, start, end - start, ELF_T_SYM),
					 bytes_of(strings->d_buf, strings->d_size) };
}
