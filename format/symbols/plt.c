/*
 * Linkers order and size the stubs as they please. So each is decoded for the slot that it jumps
 * through, and the relocation of that slot gives the name.
 */
#include "format/symbols/plt.h"

#include <limits.h>

#include "format/base/map.h"
#include "format/symbols/arch.h"
#include "format/symbols/elfsyms.h"

#define PLT_MAX_SIZE (1 * MiB)
#define STUB_ALIGNMENT 4
#define TARGET_MAX_SIZE (4 * KiB)

struct plt {
	const struct elf_file *file;
	const struct arch *arch;
	const struct symtab *known;
	struct map stub_of; /* from a slot to the address of its stub */
	struct map size_of; /* from a slot to the size of its stub */
};

static void find_stubs(struct plt *plt, const char *name)
{
	GElf_Shdr header;

	if (!elf_file_section(plt->file, name, &header) || header.sh_size > PLT_MAX_SIZE)
		return;

	const struct bytes code = elf_file_section_bytes(plt->file, name);

	for (size_t at = 0; at < code.size;) {
		uint64_t address = header.sh_addr + at;
		struct plt_stub stub =
			plt->arch->decode_stub(bytes_of(code.data + at, code.size - at), address);

		if (stub.size && address) {
			map_put(&plt->stub_of, stub.slot, address);
			map_put(&plt->size_of, stub.slot, MIN(stub.size, code.size - at));
		}
		at += stub.size ?: STUB_ALIGNMENT;
	}
}

/* A symbol table that relocations refer to. */
struct symbols {
	GElf_Shdr header;
	Elf_Data *data; /* may be NULL */
};

static struct bytes target_of(const struct plt *plt, const struct symbols *symbols,
			      const GElf_Rela *relocation)
{
	const int index = GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol;

	if (index && gelf_getsym(symbols->data, index, &symbol))
		return elf_symbol_name(plt->file, &symbols->header, &symbol);

	/* One of the file's own indirect functions, known by the address of its resolver. */
	const struct symtab_entry *own = symtab_find(plt->known, relocation->r_addend);

	return bytes_of_string(
		!index && own && own->start == (uint64_t)relocation->r_addend ? own->name : "");
}

static void name_stubs(struct plt *plt, Elf_Data *relocations, Elf_Scn *scn, struct symtab *stubs)
{
	struct symbols symbols = { 0 };
	AUTO_BUF struct buf name = { 0 };
	GElf_Rela relocation;

	if (gelf_getshdr(scn, &symbols.header) &&
	    (symbols.header.sh_type == SHT_DYNSYM || symbols.header.sh_type == SHT_SYMTAB))
		symbols.data = elf_getdata(scn, NULL);
	else
		symbols.header = (GElf_Shdr){ 0 };

	const size_t budget = elf_symbol_names_budget(plt->file, &symbols.header);

	for (int i = 0; i < INT_MAX && gelf_getrela(relocations, i, &relocation); i++) {
		const uint64_t slot = relocation.r_offset, stub = map_get(&plt->stub_of, slot);

		if (!stub)
			continue;

		struct bytes target = target_of(plt, &symbols, &relocation);

		map_remove(&plt->stub_of, slot);
		if (!target.size || target.size > TARGET_MAX_SIZE || stubs->names.held > budget)
			continue;
		name.size = 0;
		buf_put(&name, target.data, target.size);
		buf_puts(&name, PLT_SUFFIX);
		symtab_add(stubs, stub, map_get(&plt->size_of, slot), buf_bytes(&name),
			   RANK_GLOBAL);
	}
}

void plt_read(const struct elf_file *file, const struct symtab *known, struct symtab *stubs)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt plt = { .file = file, .arch = arch_by_machine(file->machine), .known = known };
	GElf_Shdr header;

	if (!plt.arch || !plt.arch->decode_stub)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		find_stubs(&plt, sections[i]);
	/* From the end, where the PLT's own relocations are: the others can be very many. */
	for (size_t i = elf_file_section_count(file); plt.stub_of.count && i--;) {
		Elf_Scn *scn = elf_getscn(file->elf, i);

		if (gelf_getshdr(scn, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			name_stubs(&plt, elf_getdata(scn, NULL),
				   elf_getscn(file->elf, header.sh_link), stubs);
	}
	map_deinit(&plt.stub_of);
	map_deinit(&plt.size_of);
}
