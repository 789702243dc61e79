#include "format/symbols/sdtsyms.h"

#include "format/symbols/arch.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/search.h"

#define MAX_SYMBOLS (16 * 1024 * 1024)
#define MAX_SEGMENTS 256

struct sdt_symbol {
	uint64_t value, size;
	uint32_t unit;	/* counts source files from 1; 0 if the symbol is not private to one */
	uint32_t older; /* 1 + the index of another of this name, or 0 */
	uint8_t type;
};

static void add_table(struct sdt_symbols *symbols, const struct elf_file *file, Elf_Scn *scn,
		      const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(scn, NULL);
	size_t budget = elf_symbol_names_budget(file, header);
	uint32_t units = 0, unit = 0;
	GElf_Sym symbol;

	for (int i = 0; i < MAX_SYMBOLS && gelf_getsym(data, i, &symbol); i++) {
		struct bytes name = elf_symbol_name(file, header, &symbol);
		uint8_t type = GELF_ST_TYPE(symbol.st_info);
		bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

		/* With only some of the symbols, an argument could be read from a namesake. */
		if (name.size > budget) {
			intern_clear(&symbols->names);
			return;
		}
		budget -= name.size;
		if (type == STT_FILE)
			unit = name.size ? ++units : 0;
		if (!name.size || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
			continue;

		uint32_t id = intern_add(&symbols->names, name, NULL);
		uint32_t *newest = vec_slot(&symbols->newest, id);

		vec_push(&symbols->all, (struct sdt_symbol){ symbol.st_value, symbol.st_size,
							     local ? unit : 0, *newest, type });
		*newest = symbols->all.count;
	}
}

static bool add_section(struct sdt_symbols *symbols, const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *scn = file ? elf_file_section(file, name, &header) : NULL;

	if (scn)
		add_table(symbols, file, scn, &header);
	return scn;
}

static void load(struct sdt_symbols *symbols)
{
	symbols->loaded = true;
	if (add_section(symbols, symbols->file, ".symtab"))
		return;

	AUTO_ELF struct elf_file *debug =
		search_debug_file(symbols->file, symbols->path, NULL, &(struct warner){ 0 });

	if (!add_section(symbols, debug, ".symtab"))
		add_section(symbols, symbols->file, ".dynsym");
}

/* The source file of the code at @address. Only a static function tells. */
static uint32_t unit_at(const struct sdt_symbols *symbols, uint64_t address)
{
	vec_for_each(symbol, &symbols->all)
		if (symbol->type == STT_FUNC && address - symbol->value < symbol->size)
			return symbol->unit;
	return 0;
}

/* NULL also if several source files have a variable of this name, and it could be either. */
static const struct sdt_symbol *find(struct sdt_symbols *symbols, struct bytes name, uint64_t site)
{
	if (!symbols->loaded)
		load(symbols);

	uint32_t id = intern_find(&symbols->names, name);

	if (!id)
		return NULL;

	const struct sdt_symbol *all = symbols->all.items;
	const struct sdt_symbol *first = &all[symbols->newest.items[id] - 1];
	uint32_t unit = first->older ? unit_at(symbols, site) : 0;
	bool unique = true;

	for (uint32_t next = symbols->newest.items[id]; next; next = all[next - 1].older) {
		if (unit && all[next - 1].unit == unit)
			return &all[next - 1];
		unique &= all[next - 1].value == first->value;
	}
	return unique ? first : NULL;
}

/* How far below the thread pointer an executable's thread-local variables start. */
static bool thread_block_size(const struct elf_file *file, uint64_t *size)
{
	const struct arch *arch = arch_by_machine(file->machine);
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_TLS)
			continue;
		*size = segment.p_memsz +
			(-(segment.p_vaddr + segment.p_memsz) & (MAX(segment.p_align, 1) - 1));
		return arch && arch->tls_below_pointer;
	}
	return false;
}

static bool resolve(struct sdt_symbols *symbols, uint64_t site, struct sdt_operand *operand)
{
	const struct sdt_symbol *symbol = find(symbols, operand->symbol, site);
	uint64_t block;

	if (!symbol || (symbol->type == STT_TLS) != (operand->symbol_use == SDT_SYMBOL_IN_THREAD))
		return false;

	uint64_t value = symbol->value + operand->offset;

	switch (operand->symbol_use) {
	case SDT_SYMBOL_ADDRESS:
		operand->offset = value - site;
		operand->from_site = true;
		return true;
	case SDT_SYMBOL_LOW_BITS:
		operand->offset = value & 0xfff;
		return true;
	case SDT_SYMBOL_IN_THREAD:
		if (!thread_block_size(symbols->file, &block))
			return false;
		operand->offset = value - block;
		return true;
	}
	return false;
}

void sdt_site_args(struct sdt_symbols *symbols, const struct sdt_site *site, struct sdt_args *args)
{
	sdt_args_parse(bytes_of_string(site->args), symbols->file->machine, args);
	for (struct sdt_operand *operand = args->items; operand < args->items + args->count;
	     operand++) {
		if (operand->symbol.size && !resolve(symbols, site->address, operand))
			operand->kind = SDT_UNREADABLE;
		operand->symbol = (struct bytes){ 0 };
	}
}

void sdt_symbols_deinit(struct sdt_symbols *symbols)
{
	intern_deinit(&symbols->names);
	vec_deinit(&symbols->newest);
	vec_deinit(&symbols->all);
}
