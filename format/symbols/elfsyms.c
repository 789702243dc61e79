#include "format/symbols/elfsyms.h"

#include <limits.h>
#include <lzma.h>

#define DEBUGDATA_MAX_SIZE (256 * MiB)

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

static void read_tables(const struct elf_file *file, struct symtab *table)
{
	/* Entries can share one long string, so the file's size is no bound. */
	const size_t names_max_size = 1024 * MiB;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
			/* The low bit of an address marks Thumb code. */
			uint64_t start = symbol.st_value -
					 (file->machine == EM_ARM ? symbol.st_value % 2 : 0);

			if (names_code(file, &symbol) && table->names.held < names_max_size)
				symtab_add(table, start, symbol.st_size,
					   elf_symbol_name(file, &header, &symbol),
					   rank_of(&symbol));
		}
	}
}

static bool unpack_xz(struct bytes packed, struct buf *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, DEBUGDATA_MAX_SIZE, 0);

	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	while (status == LZMA_OK && out->size < DEBUGDATA_MAX_SIZE) {
		stream.avail_out = 64 * KiB;
		stream.next_out = buf_room(out, stream.avail_out);
		status = lzma_code(&stream, LZMA_FINISH);
		out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

/* MiniDebugInfo: a compressed ELF file with the symbols that .dynsym lacks. */
static void read_debugdata(const struct elf_file *file, struct symtab *table)
{
	struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");
	AUTO_BUF struct buf image = { 0 };

	if (!packed.size || !unpack_xz(packed, &image))
		return;

	AUTO_ELF struct elf_file *inner = elf_file_from_bytes(buf_bytes(&image));

	if (inner)
		read_tables(inner, table);
}

void elf_symbols_read(const struct elf_file *file, struct symtab *table)
{
	read_tables(file, table);
	read_debugdata(file, table);
}
