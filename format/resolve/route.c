#include "format/resolve/route.h"

#include "format/resolve/goroute.h"
#include "format/resolve/jit.h"
#include "format/symbols/plt.h"

/* Without a symbol, code this close is taken to be of the same function. */
#define NEARBY 128
/* Hand-written code, such as clone(), has holes in its frame information about this large. */
#define HOLE_SIZE 32
#define PROBES 8
#define PROLOGUE_MAX_SIZE 64
#define FRAMELESS_MAX_SIZE 4096
/* From the return of main() or a thread's function to the end of the call that takes its result. */
#define EXIT_MAX_DISTANCE 16

static bool is_root(const struct content *content, const struct site *site, uint64_t address)
{
	const char *name = site->mangled ?: "";
	const uint64_t entry = content->file->entry;

	/* Go's goroutines are made to look as if this had called them. */
	if (!strcmp(name, "runtime.goexit") || !strcmp(name, "runtime.goexit.abi0"))
		return true;
	if (site->rule)
		return unwind_rule_is_outermost(site->rule);
	/* Boost.Context starts its fibers from the first, which has no rule. */
	if (!strcmp(name, "make_fcontext") || !strcmp(name, "_start") ||
	    !strcmp(name, "_dl_start_user"))
		return true;
	/* The dynamic linker's entry has neither a rule nor, when stripped, a symbol. */
	return !*name && entry && address - entry < NEARBY && !cfi_find(content->cfi, entry);
}

static bool follows_direct_call(const struct elf_file *code, uint64_t offset)
{
	const struct arch *arch = arch_by_machine(code->machine);
	uint8_t room[8];
	int64_t distance;

	return arch->decode_call(
		elf_file_read(code, offset - arch->call_size, room, arch->call_size), &distance);
}

static bool is_exit(const struct content *content, uint64_t address)
{
	const struct symtab_entry *entry = symtab_find(&content->symbols, address);

	return entry && entry->start == address &&
	       (!strcmp(entry->name, "exit") || ends_with(entry->name, "pthread_exit"));
}

/*
 * musl has no unwind information, so a stack ends in the routine that called main() or a thread's
 * function. That routine has no name if it was stripped, but it alone passes the result to exit().
 */
static bool is_musl_start(const struct content *content, const struct elf_file *code,
			  const struct site *site, uint64_t address)
{
	const struct arch *arch = arch_by_machine(code->machine);
	const char *name = site->mangled;
	uint8_t room[EXIT_MAX_DISTANCE];
	int64_t distance;

	if (!site->frame.is_return)
		return false;
	if (name && starts_with(name, "libc_start_main_stage2"))
		return true;
	if (name && strcmp(name, "start") && strcmp(name, "start_c11") &&
	    strcmp(name, "__libc_start_main"))
		return false;

	const struct bytes text = elf_file_read(code, site->frame.offset, room, sizeof(room));

	/* In a stripped static program exit() has no name either, so the instructions must do. */
	if (!content->symbols.entries.count)
		return arch->passes_result && arch->passes_result(text) &&
		       content->functions.count && !follows_direct_call(code, site->frame.offset);
	for (size_t end = arch->call_size; end <= text.size; end++)
		if (arch->decode_call(bytes_of(text.data + end - arch->call_size, arch->call_size),
				      &distance) &&
		    is_exit(content, address + 1 + end + distance))
			return true;
	return false;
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
static bool is_among_rules(struct content *content, uint64_t address)
{
	const struct elf_segment *text = content->file->segments.items;
	unsigned covered = 0;

	for (unsigned i = 0; i < PROBES; i++)
		covered += !!cfi_find(content->cfi, text->address + text->size / PROBES * i);
	return covered > PROBES / 2 || cfi_find(content->cfi, address - HOLE_SIZE);
}

static enum way find_way(struct content *content, struct site *site, const struct mapper *mapper)
{
	uint64_t address;

	if (!content->cfi)
		return WAY_NO_BINARY;
	if (!elf_file_address_of(content->file, site->frame.offset - site->frame.is_return,
				 &address))
		return WAY_DOUBTFUL;
	site->rule = cfi_find(content->cfi, address);
	if (is_root(content, site, address))
		return WAY_OUTERMOST;
	if (site->rule)
		return WAY_RULE;
	if (site->mangled && ends_with(site->mangled, PLT_SUFFIX))
		return WAY_CALL;

	const struct elf_file *code = content_code(content, mapper);

	if (!code)
		return WAY_NO_BINARY;
	if (is_musl_start(content, code, site, address))
		return WAY_OUTERMOST;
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
	return is_among_rules(content, address) ? WAY_DOUBTFUL : WAY_FRAME_POINTER;
}

void route_plan(struct content *content, struct site *site, const struct mapper *mapper)
{
	if (content->is_generated) {
		jit_route(site, content->origin->arch);
		return;
	}
	if (go_route_plan(content, site, mapper))
		return;
	site->way = find_way(content, site, mapper);
	if (site->way == WAY_RULE)
		site->frame_pointer = unwind_rule_frame_pointer(
			site->rule, arch_by_machine(content->file->machine));
}

bool route_is_planted(struct content *content, uint64_t offset, const struct mapper *mapper)
{
	uint64_t address;

	if (!content->cfi || !elf_file_address_of(content->file, offset, &address))
		return false;

	const struct extent *function = extents_find(&content->functions, address);
	const struct unwind_rule *rule =
		function && function->start == address ? cfi_find(content->cfi, address) : NULL;

	if (!rule || rule->signal)
		return false;

	/* A call that never returns can be the last instruction of the function before. */
	const struct elf_file *code = content_code(content, mapper);
	const struct arch *arch = arch_by_machine(content->file->machine);
	uint8_t room[1];

	if (!code)
		return false;
	if (extents_find(&content->functions, address - 1) ||
	    symtab_find(&content->symbols, address - 1))
		return arch->is_return(elf_file_read(code, offset - 1, room, 1));
	return !follows_direct_call(code, offset);
}

static bool leads_to(const struct elf_file *code, uint64_t target, const struct frame *callee)
{
	if (frame_function(callee))
		return target == frame_function(callee)->start;
	if (arch_by_machine(code->machine)->is_frameless)
		return is_frameless(code, target, callee->offset, callee);
	return callee->offset - target < NEARBY;
}

static bool has_call(const struct elf_file *code, uint64_t end, size_t reach,
		     const struct frame *callee)
{
	const struct arch *arch = code ? arch_by_machine(code->machine) : NULL;
	uint8_t room[ROUTE_MAX_REACH + 8];
	int64_t distance;

	if (!arch)
		return false;

	const uint64_t start = end - reach - arch->call_size;
	const struct bytes text = elf_file_read(code, start, room, reach + arch->call_size);

	for (size_t at = 0; at + arch->call_size <= text.size; at++)
		if (arch->decode_call(bytes_of(text.data + at, arch->call_size), &distance) &&
		    leads_to(code, start + at + arch->call_size + distance, callee))
			return true;
	return false;
}

bool route_is_call(struct content *content, uint64_t end, size_t reach, const struct site *callee,
		   const struct mapper *mapper)
{
	if (!content->file)
		return false;
	pthread_mutex_lock(&content->lock);

	const bool found = has_call(content_code(content, mapper), end, reach, &callee->frame);

	pthread_mutex_unlock(&content->lock);
	return found;
}
