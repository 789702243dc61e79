#include "format/symbols/elfsyms.h"

#include <limits.h>
#include <lzma.h>

#include "format/symbols/elflimits.h"

#define DEBUGDATA_MAX_SIZE (256 * MiB)
#define NAMES_MAX_SIZE (512 * MiB)
#define NAMES_MAX_SHARING 8

/* Assembly often leaves the type out, but gives a size. */
static bool names_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF || !symbol->st_size)
		return false;
	if (type == STT_NOTYPE)
		return gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
		       section.sh_flags & SHF_EXECINSTR;
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool names_variable(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr section;

	return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size &&
	       gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
	       section.sh_flags & SHF_WRITE;
}

typedef bool symbol_filter(const struct elf_file *file, const GElf_Sym *symbol);

static enum symbol_rank rank_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return binding == STB_WEAK ? RANK_WEAK : binding == STB_LOCAL ? RANK_LOCAL : RANK_GLOBAL;
}

struct bytes elf_symbol_name(const struct elf_file *file, const GElf_Shdr *table,
			     const GElf_Sym *symbol)
{
	const char *name = elf_strptr(file->elf, table->sh_link, symbol->st_name) ?: "";
	size_t size = strnlen(name, 64 * KiB);
	const char *version = memchr(name, '@', size);

	return bytes_of(name, version ? (size_t)(version - name) : size);
}

size_t elf_symbol_names_budget(const struct elf_file *file, const GElf_Shdr *table)
{
	GElf_Shdr strings = { 0 };

	/* This has libelf decompress the strings, so that the header has their true size. */
	if (elf_strptr(file->elf, table->sh_link, 0))
		gelf_getshdr(elf_getscn(file->elf, table->sh_link), &strings);
	return MIN(ELF_SLACK + NAMES_MAX_SHARING * (table->sh_size + strings.sh_size),
		   NAMES_MAX_SIZE);
}

/* A table of one type, of which a file has one at most. */
struct section {
	Elf_Scn *scn;
	GElf_Shdr header;
};

static struct section find_table(const struct elf_file *file, uint32_t type)
{
	struct section found = { 0 };

	while ((found.scn = elf_nextscn(file->elf, found.scn)))
		if (gelf_getshdr(found.scn, &found.header) && found.header.sh_type == type)
			return found;
	return (struct section){ 0 };
}

static int64_t count_globals(const struct section *section)
{
	const GElf_Shdr *header = &section->header;

	return header->sh_entsize ?
		       (int64_t)(header->sh_size / header->sh_entsize - header->sh_info) :
		       0;
}

static const char *read_table(const struct elf_file *file, const struct section *section,
			      symbol_filter *wanted, struct symtab *table)
{
	Elf_Data *data = elf_getdata(section->scn, NULL);
	size_t budget = elf_symbol_names_budget(file, &section->header);
	GElf_Sym symbol;

	for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
		if (!wanted(file, &symbol))
			continue;

		/* The low bit of an address marks Thumb code. */
		uint64_t thumb =
			file->machine == EM_ARM && wanted == names_code ? symbol.st_value % 2 : 0;
		struct bytes name = elf_symbol_name(file, &section->header, &symbol);

		if (name.size > budget)
			return "the names of its symbols take more than 512 MiB, or 8 times their tables";
		budget -= name.size;
		symtab_add(table, symbol.st_value - thumb, symbol.st_size, name, rank_of(&symbol));
	}
	return NULL;
}

static const char *read_tables(const struct elf_file *file, symbol_filter *wanted,
			       struct symtab *table)
{
	if (file->refusal)
		return file->refusal;

	const struct section all = find_table(file, SHT_SYMTAB);
	const struct section exported = find_table(file, SHT_DYNSYM);
	const char *problem = read_table(file, &all, wanted, table);

	/* Unless it was partly stripped, .symtab repeats all of .dynsym. */
	if (!problem && (!table->entries.count || count_globals(&all) < count_globals(&exported)))
		problem = read_table(file, &exported, wanted, table);
	return problem;
}

/* Returns LZMA_STREAM_END once all is unpacked, and LZMA_OK if it is larger than @most. */
static lzma_ret unpack_xz(struct bytes packed, size_t most, struct buf *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, DEBUGDATA_MAX_SIZE, 0);

	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	while (status == LZMA_OK && out->size < most) {
		stream.avail_out = 64 * KiB;
		stream.next_out = buf_room(out, stream.avail_out);
		status = lzma_code(&stream, LZMA_FINISH);
		out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status;
}

/* MiniDebugInfo: a compressed ELF file with the symbols that .dynsym lacks. */
static const char *read_debugdata(const struct elf_file *file, struct symtab *table)
{
	struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");
	size_t most = MIN(ELF_SLACK + packed.size * ELF_MAX_COMPRESSION, DEBUGDATA_MAX_SIZE);
	AUTO_BUF struct buf image = { 0 };

	if (!packed.size)
		return NULL;

	lzma_ret status = unpack_xz(packed, most, &image);

	if (status == LZMA_OK || status == LZMA_MEMLIMIT_ERROR)
		return "its .gnu_debugdata would grow past 256 MiB, or more than 64-fold";
	if (status != LZMA_STREAM_END)
		return NULL;

	AUTO_ELF struct elf_file *inner = elf_file_from_bytes(buf_bytes(&image));

	return inner ? read_tables(inner, names_code, table) : NULL;
}

const char *elf_symbols_read(const struct elf_file *file, struct symtab *table)
{
	const size_t before = table->entries.count;
	const char *problem = read_tables(file, names_code, table);

	if (!problem)
		problem = read_debugdata(file, table);
	if (problem)
		table->entries.count = before;
	return problem;
}

void elf_variables_read(const struct elf_file *file, struct symtab *table)
{
	const size_t before = table->entries.count;

	if (read_tables(file, names_variable, table))
		table->entries.count = before;
}
