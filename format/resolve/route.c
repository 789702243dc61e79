#include "format/resolve/route.h"

#include "format/symbols/plt.h"

/* Without a symbol, code this close is taken to be of the same function. */
#define NEARBY 128
/* Hand-written code, such as clone(), has holes in its frame information about this large. */
#define HOLE_SIZE 32
#define PROLOGUE_MAX_SIZE 64

/* Where stacks begin, though no frame information says so. */
static bool is_root(const struct binary *binary, const struct site *site, uint64_t address)
{
	const char *name = site->mangled;

	if (name)
		return !strcmp(name, "_start") || starts_with(name, "runtime.goexit.") ||
		       !strcmp(name, "runtime.goexit");
	return binary->file->entry && address - binary->file->entry < NEARBY &&
	       !cfi_find(binary->cfi, binary->file->entry);
}

/* A function without frame information is only believed to have a frame if its code makes one. */
static enum way way_from_code(const struct elf_file *code, const struct site *site)
{
	const struct arch *arch = arch_by_machine(code->machine);
	const struct symbol *symbol = site->frame.symbol;
	const uint64_t distance = site->frame.offset - symbol->start;
	uint8_t room[PROLOGUE_MAX_SIZE];

	if (!site->frame.is_return &&
	    (!distance || arch->is_return(elf_file_read(code, site->frame.offset, room, 4))))
		return WAY_CALL;

	size_t setup_end = arch->frame_setup_end(
		elf_file_read(code, symbol->start, room, MIN(symbol->size, sizeof(room))));

	return setup_end && distance >= setup_end ? WAY_FRAME_POINTER : WAY_DOUBTFUL;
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
	if (site->rule && !starts_with(site->mangled ?: "", "runtime.goexit"))
		return unwind_rule_is_outermost(site->rule) ? WAY_OUTERMOST : WAY_RULE;
	if (is_root(binary, site, address))
		return WAY_OUTERMOST;
	if (!site->mangled)
		return cfi_find(binary->cfi, address - HOLE_SIZE) ? WAY_DOUBTFUL :
								    WAY_FRAME_POINTER;
	if (ends_with(site->mangled, PLT_SUFFIX))
		return WAY_CALL;

	const struct elf_file *code = binary_code(binary, mapper);

	return code ? way_from_code(code, site) : WAY_NO_BINARY;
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
	return symbol ? end + distance == symbol->start :
			callee->frame.offset - (end + distance) < NEARBY;
}
