#include "format/resolve/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "format/base/intern.h"
#include "format/symbols/cfilimits.h"

#define EXPRESSION_MAX_OPS 64

struct cfi {
	const struct arch *arch;
	Dwarf_CFI *eh_frame, *debug_frame; /* either may be NULL */
	Dwarf *dwarf;			   /* owns @debug_frame */
	struct elf_file *debug;
	const char *problem;
	struct intern shapes; /* rules and expressions, each stored once */
};

/* libdw would read and inflate every debug section, which can be gigabytes. */
static Dwarf *open_debug_frame(struct cfi *cfi, struct elf_file *file)
{
	bool present = false;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		const char *name =
			gelf_getshdr(scn, &header) ? elf_file_section_name(file, &header) : "";

		if (!strcmp(name, ".debug_frame") || !strcmp(name, ".zdebug_frame"))
			present = true;
		else if (strstr(name, "debug_"))
			elf_file_hide_section(scn);
	}

	if (present && !elf_file_decompress(file, ".debug_frame"))
		cfi->problem = "its .debug_frame cannot be decompressed";

	Dwarf *dwarf = present ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	const char *problem = dwarf ? cfi_limits_check_debug_frame(file) : NULL;

	if (!problem)
		return dwarf;
	cfi->problem = problem;
	dwarf_end(dwarf);
	return NULL;
}

/*
 * libdw uses the search table in .eh_frame_hdr only if that section is listed before .eh_frame, and
 * otherwise parses every entry. gold and BOLT list it after, so swap the two headers, in memory.
 */
static void list_search_table_first(const struct elf_file *file)
{
	GElf_Shdr table, frames;
	Elf_Scn *table_scn = elf_file_section(file, ".eh_frame_hdr", &table);
	Elf_Scn *frames_scn = elf_file_section(file, ".eh_frame", &frames);

	/* libelf ties the sections of an image in memory to their places; but those are small. */
	if (!file->memory && table_scn && frames_scn &&
	    elf_ndxscn(table_scn) > elf_ndxscn(frames_scn)) {
		gelf_update_shdr(table_scn, &frames);
		gelf_update_shdr(frames_scn, &table);
	}
}

struct cfi *cfi_create(struct elf_file *file, struct elf_file *debug, struct extents *functions)
{
	AUTO_ELF struct elf_file *unused = debug;
	const struct arch *arch = arch_by_machine(file->machine);

	if (!arch)
		return NULL;

	struct cfi *cfi = mem_new(struct cfi);

	cfi->arch = arch;
	list_search_table_first(file);
	cfi->problem = cfi_limits_check_eh_frame(file, functions);
	if (!cfi->problem)
		cfi->eh_frame = dwarf_getcfi_elf(file->elf);
	cfi->dwarf = open_debug_frame(cfi, file);
	if (!cfi->dwarf && debug && (cfi->dwarf = open_debug_frame(cfi, debug))) {
		cfi->debug = take(unused);
		elf_file_detach(cfi->debug);
	}
	cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
	/*
	 * A miss has libdw index what has no search table: better now than in a worker's look-up.
	 */
	cfi_find(cfi, UINT64_MAX);
	return cfi;
}

const char *cfi_problem(const struct cfi *cfi)
{
	return cfi ? cfi->problem : NULL;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	elf_file_close(cfi->debug);
	intern_deinit(&cfi->shapes);
	free(cfi);
}

static const void *keep(struct cfi *cfi, const void *data, size_t size)
{
	return intern_key(&cfi->shapes, intern_add(&cfi->shapes, bytes_of(data, size), NULL)).data;
}

/* DWARF has many spellings for a constant and for a register; the unwinder knows one of each. */
static struct unwind_op simplify(const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (struct unwind_op){ DW_OP_constu, op->atom - DW_OP_lit0, 0 };
	case DW_OP_const1u ... DW_OP_consts:
		return (struct unwind_op){ DW_OP_constu, op->number, 0 };
	case DW_OP_breg0 ... DW_OP_breg31:
		return (struct unwind_op){ DW_OP_bregx, op->atom - DW_OP_breg0, op->number };
	case DW_OP_regx:
		return (struct unwind_op){ DW_OP_bregx, op->number, 0 };
	default:
		return (struct unwind_op){ op->atom, op->number, op->number2 };
	}
}

/* With @is_location, @ops may say where a value is; the result always yields the value. */
static const struct unwind_op *keep_expression(struct cfi *cfi, const Dwarf_Op *ops, size_t count,
					       bool is_location)
{
	struct unwind_op simple[EXPRESSION_MAX_OPS + 2];
	const uint8_t last = ops[count - 1].atom;
	size_t used = 0;

	if (count > EXPRESSION_MAX_OPS)
		count = 0; /* an empty expression fails */
	for (size_t i = 0; i < count; i++)
		if (ops[i].atom != DW_OP_stack_value)
			simple[used++] = simplify(&ops[i]);
	if (is_location && last != DW_OP_stack_value && last != DW_OP_regx)
		simple[used++] = (struct unwind_op){ .atom = DW_OP_deref };
	simple[used++] = (struct unwind_op){ 0 };
	return keep(cfi, simple, used * sizeof(*simple));
}

static bool fits_offset(Dwarf_Word value)
{
	return (int64_t)value == (int32_t)value;
}

static bool compile_cfa(struct cfi *cfi, Dwarf_Frame *frame, struct unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < cfi->arch->register_count &&
	    fits_offset(ops->number2)) {
		rule->cfa_register = ops->number;
		rule->cfa_offset = (int32_t)ops->number2;
	} else {
		rule->cfa_ops = keep_expression(cfi, ops, count, false);
	}
	return true;
}

static bool compile_register(struct cfi *cfi, Dwarf_Frame *frame, unsigned number,
			     struct unwind_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (!count) {
		/*
		 * A register without a rule is taken to be unchanged, whatever the ABI lets a
		 * function do. A caller whose rule rests on such a one, as OpenSSL's on %rax, knows
		 * its callee.
		 */
		bool kept = number != rule->return_register || (!ops && number != cfi->arch->pc);

		rule->unchanged |= kept ? REGISTER_BIT(number) : 0;
		return true;
	}

	struct unwind_saved saved = { .number = number };
	const bool at_cfa = ops[0].atom == DW_OP_call_frame_cfa;

	if (at_cfa && count == 2 && ops[1].atom == DW_OP_stack_value && number == cfi->arch->sp)
		return true;
	if (at_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number))
		saved.offset = (int32_t)ops[1].number;
	else if (!at_cfa || count > 1)
		saved.ops = keep_expression(cfi, ops, count, true);
	rule->saved[rule->count++] = saved;
	return true;
}

static const struct unwind_rule *compile(struct cfi *cfi, Dwarf_Frame *frame)
{
	const unsigned registers = cfi->arch->register_count;
	AUTO_FREE struct unwind_rule *rule =
		mem_zalloc(1, sizeof(*rule) + registers * sizeof(*rule->saved));
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->signal);

	if ((unsigned)return_register >= registers || !compile_cfa(cfi, frame, rule))
		return NULL;
	rule->return_register = return_register;
	for (unsigned number = 0; number < registers; number++)
		if (!compile_register(cfi, frame, number, rule))
			return NULL;
	return keep(cfi, rule, sizeof(*rule) + rule->count * sizeof(*rule->saved));
}

const struct unwind_rule *cfi_find(struct cfi *cfi, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;

	if (dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(cfi->debug_frame, address, &frame))
		return NULL;
	return compile(cfi, frame);
}
