#include "format/resolve/route.h"

#include "format/symbols/plt.h"

/* Without a symbol, code this close is taken to be of the same function. */
#define NEARBY 128
/* Hand-written code, such as clone(), has holes in its frame information about this large. */
#define HOLE_SIZE 32
#define PROBES 8
#define PROLOGUE_MAX_SIZE 64
#define FRAMELESS_MAX_SIZE 4096

static bool is_root(const struct binary *binary, const struct site *site, uint64_t address)
{
	const char *name = site->mangled ?: "";
	const uint64_t entry = binary->file->entry;

	/* Go's goroutines are made to look as if this had called them. */
	if (!strcmp(name, "runtime.goexit") || !strcmp(name, "runtime.goexit.abi0"))
		return true;
	if (site->rule)
		return unwind_rule_is_outermost(site->rule);
	/* The dynamic linker's entry has neither a rule nor a symbol. */
	return *name ? !strcmp(name, "_start") :
		       entry && address - entry < NEARBY && !cfi_find(binary->cfi, entry);
}

/* Whether the function has not begun yet, or has finished: nothing of its own is on the stack. */
static bool is_at_edge(const struct elf_file *code, const struct site *site)
{
	static const char *const single_functions[] = { ".init", ".fini" };
	const struct arch *arch = arch_by_machine(code->machine);
	const struct frame *frame = &site->frame;
	GElf_Shdr section;
	uint8_t room[4];

	if (frame->is_return)
		return false;

	const struct bytes next = elf_file_read(code, frame->offset, room, sizeof(room));

	if (arch->is_return(next))
		return true;
	if (frame->symbol)
		return frame->offset == frame->symbol->start;
	for (size_t i = 0; i < ARRAY_SIZE(single_functions); i++)
		if (elf_file_section(code, single_functions[i], &section) &&
		    section.sh_offset == frame->offset)
			return true;
	return bytes_equal(next, bytes_of_string(arch->landing_pad));
}

/* Whether the code proves that the function at [@start, @end) has no frame at @frame. */
static bool is_frameless(const struct elf_file *code, uint64_t start, uint64_t end,
			 const struct frame *frame)
{
	const struct arch *arch = arch_by_machine(code->machine);
	uint8_t room[FRAMELESS_MAX_SIZE];

	return arch->is_frameless && !frame->is_return && end - start <= sizeof(room) &&
	       arch->is_frameless(elf_file_read(code, start, room, end - start),
				  frame->offset - start);
}

/* The arm64 vDSO has no frame information, even for the code that signal handlers return to. */
static const struct unwind_rule *find_signal_rule(const struct elf_file *code,
						  const struct frame *frame)
{
	const struct arch *arch = arch_by_machine(code->machine);
	uint8_t room[8];

	if (!arch->signal_rule)
		return NULL;
	return arch->signal_rule(elf_file_read(code, frame->offset, room, sizeof(room)));
}

static bool has_set_up_frame(const struct elf_file *code, const struct frame *frame)
{
	const struct symbol *symbol = frame->symbol;
	uint8_t room[PROLOGUE_MAX_SIZE];
	size_t end = arch_by_machine(code->machine)
			     ->frame_setup_end(elf_file_read(code, symbol->start, room,
							     MIN(symbol->size, sizeof(room))));

	return end && frame->offset - symbol->start >= end;
}

/* Code that lacks a rule among code that has them was written by hand, and keeps no frame. */
static bool is_among_rules(struct binary *binary, uint64_t address)
{
	const struct elf_segment *text = binary->file->segments.items;
	unsigned covered = 0;

	for (unsigned i = 0; i < PROBES; i++)
		covered += !!cfi_find(binary->cfi, text->address + text->size / PROBES * i);
	return covered > PROBES / 2 || cfi_find(binary->cfi, address - HOLE_SIZE);
}

static enum way find_way(struct binary *binary, struct site *site, const struct mapper *mapper)
{
	uint64_t address;

	if (!binary->cfi)
		return WAY_NO_BINARY;
	if (!elf_file_address_of(binary->file, site->frame.offset - site->frame.is_return,
				 &address))
		return WAY_DOUBTFUL;
	site->rule = cfi_find(binary->cfi, address);
	if (is_root(binary, site, address))
		return WAY_OUTERMOST;
	if (site->rule)
		return WAY_RULE;
	if (site->mangled && ends_with(site->mangled, PLT_SUFFIX))
		return WAY_CALL;

	const struct elf_file *code = binary_code(binary, mapper);

	if (!code)
		return WAY_NO_BINARY;
	site->rule = find_signal_rule(code, &site->frame);
	if (site->rule)
		return WAY_RULE;
	if (is_at_edge(code, site))
		return WAY_CALL;

	const struct symbol *symbol = site->frame.symbol;

	if (symbol && is_frameless(code, symbol->start, symbol->start + symbol->size, &site->frame))
		return WAY_CALL;
	if (symbol)
		return has_set_up_frame(code, &site->frame) ? WAY_FRAME_POINTER : WAY_DOUBTFUL;
	/* The vDSO's nameless helpers are leaves, whose frame pointer is still their caller's. */
	if (site->frame.module->kind == MODULE_VDSO && !site->frame.is_return)
		return WAY_DOUBTFUL;
	return is_among_rules(binary, address) ? WAY_DOUBTFUL : WAY_FRAME_POINTER;
}

void route_plan(struct binary *binary, struct site *site, const struct mapper *mapper)
{
	site->way = find_way(binary, site, mapper);
	if (site->way == WAY_RULE)
		site->frame_pointer = unwind_rule_frame_pointer(
			site->rule, arch_by_machine(binary->file->machine));
}

bool route_is_call(struct binary *binary, uint64_t end, const struct site *callee,
		   const struct mapper *mapper)
{
	const struct elf_file *code = binary_code(binary, mapper);
	const struct arch *arch = code ? arch_by_machine(code->machine) : NULL;
	const struct symbol *symbol = callee->frame.symbol;
	uint8_t room[8];
	int64_t distance;

	if (!arch ||
	    !arch->decode_call(elf_file_read(code, end - arch->call_size, room, arch->call_size),
			       &distance))
		return false;
	if (symbol)
		return end + distance == symbol->start;
	if (arch->is_frameless)
		return is_frameless(code, end + distance, callee->frame.offset, &callee->frame);
	return callee->frame.offset - (end + distance) < NEARBY;
}
