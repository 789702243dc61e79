#include "format/symbols/elfsyms.h"

#include <limits.h>
#include <lzma.h>

#include "format/base/cursor.h"
#include "format/base/prefetch.h"
#include "format/symbols/dynamic.h"
#include "format/symbols/elflimits.h"

#define DEBUGDATA_MAX_SIZE (256 * MiB)
#define NAMES_MAX_SIZE (512 * MiB)
#define NAMES_MAX_SHARING 8

/* Names lie in their table in no order, so each is a cache miss unless it is fetched ahead. */
#define PREFETCH_DISTANCE 16
#define NAMES_TOO_LARGE "the names of its symbols take more than 512 MiB, or 8 times their tables"

/* Assembly often leaves the type out, and the size too. */
static bool names_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF)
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

/* For a symbol without a size: how much of its section follows it. 0 if it names no function. */
static uint64_t room_after(const struct elf_file *file, const GElf_Sym *symbol, struct bytes name)
{
	/*
	 * Arm's marks of code and data, the assembler's labels, and the linker's ends of sections.
	 */
	static const char *const marks[] = {
		"$", ".L", "__start_", "__stop_", "__etext", "_etext"
	};
	GElf_Shdr section;

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (starts_with((const char *)name.data, marks[i]))
			return 0;
	if (GELF_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN && memchr(name.data, '.', name.size))
		return 0; /* annobin's notes */
	if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
	    symbol->st_value - section.sh_addr >= section.sh_size)
		return 0;
	return section.sh_addr + section.sh_size - symbol->st_value;
}

static void add_symbol(const struct elf_file *file, const GElf_Sym *symbol, struct bytes name,
		       const char *source, struct symtab *table)
{
	/* The low bit of an address marks Thumb code. */
	const bool thumb = file->machine == EM_ARM && GELF_ST_TYPE(symbol->st_info) != STT_OBJECT &&
			   symbol->st_value % 2;
	const size_t before = table->entries.count;

	symtab_add(table, symbol->st_value - thumb,
		   symbol->st_size ? symbol->st_size : room_after(file, symbol, name), name,
		   rank_of(symbol));
	if (table->entries.count == before)
		return;
	vec_last(&table->entries).unsized = !symbol->st_size;
	vec_last(&table->entries).place = source;
}

static const char *read_table(const struct elf_file *file, const struct section *section,
			      symbol_filter *wanted, struct symtab *table)
{
	Elf_Data *data = elf_getdata(section->scn, NULL);
	size_t budget = elf_symbol_names_budget(file, &section->header);
	const char *source = NULL; /* local symbols follow the name of their file */
	const char *names = elf_strptr(file->elf, section->header.sh_link, 0);
	GElf_Sym symbol, ahead;

	/* Growing would copy the entries, and room that is not used costs nothing. */
	if (data && wanted == names_code)
		vec_reserve(&table->entries,
			    table->entries.count + data->d_size / sizeof(Elf64_Sym));
	for (int i = 0; i < INT_MAX - PREFETCH_DISTANCE && gelf_getsym(data, i, &symbol); i++) {
		const bool is_file = GELF_ST_TYPE(symbol.st_info) == STT_FILE;

		if (names && gelf_getsym(data, i + PREFETCH_DISTANCE, &ahead))
			prefetch_range(names + ahead.st_name, CACHE_LINE_SIZE);
		if (!is_file && !wanted(file, &symbol))
			continue;

		struct bytes name = elf_symbol_name(file, &section->header, &symbol);

		if (name.size > budget)
			return NAMES_TOO_LARGE;
		budget -= name.size;
		if (is_file)
			source = name.size ? arena_string(&table->names, name) : NULL;
		else
			add_symbol(file, &symbol, name, source, table);
	}
	return NULL;
}

/* For a file without section headers. */
static const char *read_dynamic(const struct elf_file *file, symbol_filter *wanted,
				struct symtab *table)
{
	const struct dynamic_symbols found = dynamic_symbols_find(file);
	size_t budget = MIN(ELF_SLACK + NAMES_MAX_SHARING * found.strings.size, NAMES_MAX_SIZE);
	GElf_Sym symbol;

	for (int i = 0; i < INT_MAX && gelf_getsym(found.symbols, i, &symbol); i++) {
		struct cursor in = cursor_over(found.strings);

		if (!symbol.st_size || !wanted(file, &symbol))
			continue;
		cursor_take(&in, symbol.st_name);

		const struct bytes name = bytes_of_string(cursor_cstring(&in));

		if (name.size > budget || !cursor_ok(&in))
			return cursor_ok(&in) ? NAMES_TOO_LARGE :
						"its dynamic symbols are malformed";
		budget -= name.size;
		add_symbol(file, &symbol, name, NULL, table);
	}
	return NULL;
}

static const char *read_tables(const struct elf_file *file, symbol_filter *wanted,
			       struct symtab *table)
{
	if (file->refusal)
		return file->refusal;
	if (elf_file_section_count(file) <= 1)
		return read_dynamic(file, wanted, table);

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

	/* The file within .gnu_debugdata does not stay open. */
	table->borrows = false;
	if (!problem)
		problem = read_debugdata(file, table);
	if (problem)
		table->entries.count = before;
	return problem;
}

const char *elf_symbols_borrow(const struct elf_file *file, struct symtab *table)
{
	table->borrows = true;
	return elf_symbols_read(file, table);
}

void elf_variables_read(const struct elf_file *file, struct symtab *table)
{
	const size_t before = table->entries.count;

	if (read_tables(file, names_variable, table))
		table->entries.count = before;
}
