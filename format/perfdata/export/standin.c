#include "format/perfdata/export/standin.h"

#include <elf.h>

/* Symbols start past the headers, as they do in a real file. */
#define TEXT_START 4096

enum section {
	SECTION_NULL,
	SECTION_TEXT,
	SECTION_SYMBOLS,
	SECTION_NAMES,
	SECTIONS
};

/* The string table starts with the sections' names, 8 bytes to each. */
static const char section_names[SECTIONS][8] = { "", ".text", ".symtab", ".strtab" };

uint64_t standin_add(struct standin *standin, const struct symbol *symbol)
{
	AUTO_BUF struct buf key = { 0 };
	bool added;

	buf_varint(&key, symbol->start);
	buf_varint(&key, symbol->size);
	buf_puts(&key, symbol->name);

	uint32_t id = intern_add(&standin->symbols, buf_bytes(&key), &added);
	uint64_t *offset = vec_slot(&standin->offsets, id);

	if (!added)
		return *offset;

	Elf64_Sym entry = {
		.st_name = sizeof(section_names) + standin->names.size,
		.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = SECTION_TEXT,
		.st_value = TEXT_START + standin->size,
		.st_size = standin_extent(symbol),
	};

	buf_put(&standin->table, &entry, sizeof(entry));
	buf_put(&standin->names, symbol->name, strlen(symbol->name) + 1);
	standin->size += entry.st_size;
	return *offset = entry.st_value;
}

/* As they lie in the file. The symbols follow, and then the names. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	Elf64_Shdr sections[SECTIONS];
	Elf64_Sym no_symbol;
};

static Elf64_Ehdr file_header(void)
{
	return (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct headers, segment),
		.e_shoff = offsetof(struct headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = SECTION_NAMES,
	};
}

void standin_image(const struct standin *standin, struct buf *out)
{
	struct headers headers = {
		.file = file_header(),
		/* Readers take offsets to addresses through the part that is said to be in the
		   file. */
		.segment = { .p_type = PT_LOAD,
			     .p_flags = PF_R | PF_X,
			     .p_filesz = TEXT_START + standin->size,
			     .p_memsz = TEXT_START + standin->size,
			     .p_align = TEXT_START },
		.sections[SECTION_TEXT] = { .sh_type = SHT_PROGBITS,
					    .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					    .sh_addr = TEXT_START,
					    .sh_offset = TEXT_START,
					    .sh_size = standin->size },
		.sections[SECTION_SYMBOLS] = { .sh_type = SHT_SYMTAB,
					       .sh_offset = offsetof(struct headers, no_symbol),
					       .sh_size = sizeof(Elf64_Sym) + standin->table.size,
					       .sh_link = SECTION_NAMES,
					       .sh_info = 1,
					       .sh_entsize = sizeof(Elf64_Sym) },
		.sections[SECTION_NAMES] = { .sh_type = SHT_STRTAB,
					     .sh_offset = sizeof(headers) + standin->table.size,
					     .sh_size =
						     sizeof(section_names) + standin->names.size },
	};

	for (size_t i = 0; i < SECTIONS; i++)
		headers.sections[i].sh_name = i * sizeof(section_names[0]);
	buf_put(out, &headers, sizeof(headers));
	buf_put(out, standin->table.data, standin->table.size);
	buf_put(out, section_names, sizeof(section_names));
	buf_put(out, standin->names.data, standin->names.size);
}

void standin_deinit(struct standin *standin)
{
	intern_deinit(&standin->symbols);
	vec_deinit(&standin->offsets);
	buf_deinit(&standin->table);
	buf_deinit(&standin->names);
}
