#include "format/resolve/goroute.h"

#include "format/resolve/fingerprint.h"

#define PROLOGUE_MAX_SIZE 64
#define SEARCH_MAX_SIZE (64 * KiB)
/* In @go_calls, where 0 cannot be stored. */
#define NOT_FOUND UINTPTR_MAX

static bool is_called(const struct go_function *function, const char *name)
{
	return !strcmp(function->name, name);
}

static bool function_at_offset(const struct content *content, uint64_t offset,
			       struct go_function *function)
{
	uint64_t address;

	return content->go && elf_file_address_of(content->file, offset, &address) &&
	       go_function_at(content->go, address, function);
}

static bool function_of(const struct content *content, const struct site *site,
			struct go_function *function)
{
	return site && site->frame.module == &content->module &&
	       function_at_offset(content, site->frame.offset - site->frame.is_return, function);
}

/* Up to @size bytes of @function, from its start. */
static struct bytes read_start(const struct elf_file *code, const struct go_function *function,
			       uint8_t *room, size_t size)
{
	uint64_t offset;

	if (!elf_file_offset_of(code, function->start, &offset))
		return (struct bytes){ 0 };
	return elf_file_read(code, offset, room, MIN(size, function->size));
}

/* Before Go 1.21 these have no frame, and leave their caller's frame pointer in place. */
static bool leaves_frame_pointer(const struct go_function *function)
{
	return is_called(function, "runtime.systemstack") || is_called(function, "runtime.mcall") ||
	       is_called(function, "runtime.asmcgocall");
}

static enum frame_pointer_use find_frame_pointer(const struct elf_file *code,
						 const struct go_function *function,
						 const struct frame *frame, uint32_t size)
{
	const struct arch *arch = arch_by_machine(code->machine);
	uint8_t prologue[PROLOGUE_MAX_SIZE], next[16];

	if (!arch->go_frame_pointer)
		return FP_OTHER_USE;
	/* Whoever calls these makes a frame record for them. */
	if (is_called(function, "runtime.duffzero") || is_called(function, "runtime.duffcopy"))
		return FP_OWN_FRAME;

	const struct bytes start = read_start(code, function, prologue, sizeof(prologue));

	if (!size || (arch->record_on_top && leaves_frame_pointer(function) &&
		      !arch->frame_setup_end(start)))
		return FP_UNTOUCHED;
	return arch->go_frame_pointer(
		start,
		elf_file_read(code, frame->offset, next, frame->is_return ? 0 : sizeof(next)),
		size);
}

/* The rule for a frame of @size bytes, at whose top x86 has its return address and its record. */
static const struct unwind_rule *make_rule(struct content *content, const struct arch *arch,
					   int32_t size, enum frame_pointer_use use)
{
	struct unwind_rule *rule =
		arena_alloc(&content->sites.store.arena, sizeof(*rule) + 2 * sizeof(*rule->saved));
	const bool pushed = arch->link == arch->pc;
	const int32_t word = arch->word_size;

	rule->cfa_register = arch->sp;
	rule->cfa_offset = size + (pushed ? word : 0);
	rule->return_register = arch->link;
	if (pushed || size)
		rule->saved[rule->count++] =
			(struct unwind_saved){ .number = arch->link,
					       .offset = pushed ? -word : -size };
	else
		rule->unchanged |= REGISTER_BIT(arch->link);
	if (!size || use == FP_UNTOUCHED)
		rule->unchanged |= REGISTER_BIT(arch->fp);
	else if (pushed && arch->go_frame_pointer)
		rule->saved[rule->count++] =
			(struct unwind_saved){ .number = arch->fp, .offset = -2 * word };
	return rule;
}

static void plan(struct content *content, struct site *site, const struct elf_file *code,
		 const struct go_function *function, int32_t size)
{
	site->frame_pointer = find_frame_pointer(code, function, &site->frame, size);
	/* A signal handler has a stack of its own. */
	if (is_called(function, "runtime.sigtramp")) {
		site->way = WAY_SWITCH;
		site->frame_pointer = FP_OTHER_USE;
	} else if (function->flags & GO_TOP_FRAME) {
		site->way = WAY_OUTERMOST;
	} else if (function->flags & GO_WRITES_SP) {
		site->way = WAY_SWITCH;
		if (site->frame_pointer == FP_UNTOUCHED && !leaves_frame_pointer(function))
			site->frame_pointer = FP_OTHER_USE;
	} else {
		site->way = WAY_RULE;
		site->rule = make_rule(content, arch_by_machine(code->machine), size,
				       site->frame_pointer);
	}
}

bool go_route_plan(struct content *content, struct site *site, const struct mapper *mapper)
{
	struct go_function function;
	uint64_t address;

	if (!function_of(content, site, &function) || !arch_by_machine(content->file->machine) ||
	    !elf_file_address_of(content->file, site->frame.offset - site->frame.is_return,
				 &address))
		return false;

	const int32_t size = go_frame_size(content->go, &function, address);
	const struct elf_file *code = content_code(content, mapper);

	if (size < 0 || size > INT32_MAX / 2)
		return false;
	site->is_go = true;
	if (code)
		plan(content, site, code, &function, size);
	else
		site->way = WAY_NO_BINARY;
	return true;
}

/* The Go function whose start the instruction before @site calls directly. */
static bool find_called(const struct content *content, const struct elf_file *code,
			const struct site *site, struct go_function *function)
{
	const struct arch *arch = arch_by_machine(code->machine);
	const uint64_t end = site->frame.offset;
	uint8_t room[8];
	int64_t distance;
	uint64_t target;

	return site->frame.module == &content->module &&
	       arch->decode_call(elf_file_read(code, end - arch->call_size, room, arch->call_size),
				 &distance) &&
	       elf_file_address_of(code, end + distance, &target) &&
	       go_function_at(content->go, target, function) && function->start == target;
}

/* The function that a closure such as runtime.gcStart.func2 was written in. */
static bool find_enclosing(const struct content *content, const struct site *site,
			   struct go_function *function)
{
	struct go_function closure;
	const char *dot = function_of(content, site, &closure) ? strrchr(closure.name, '.') : NULL;

	return dot && starts_with(dot, ".func") &&
	       go_function_by_name(content->go, bytes_of(closure.name, dot - closure.name),
				   function);
}

/* Counts the direct calls of @target in @caller, and sets @end to the address after one. */
static size_t count_calls(const struct elf_file *code, const struct go_function *caller,
			  uint64_t target, uint64_t *end)
{
	const struct arch *arch = arch_by_machine(code->machine);
	AUTO_FREE uint8_t *room = mem_alloc(SEARCH_MAX_SIZE);
	const struct bytes text = read_start(code, caller, room, SEARCH_MAX_SIZE);
	size_t count = 0;
	int64_t distance;

	for (size_t at = arch->call_size; at <= text.size; at++) {
		if (arch->decode_call(bytes_of(text.data + at - arch->call_size, arch->call_size),
				      &distance) &&
		    caller->start + at + distance == target) {
			*end = caller->start + at;
			count++;
		}
	}
	return count;
}

static uintptr_t find_skipped(const struct content *content, const struct elf_file *code,
			      const struct site *callee, const struct site *site,
			      const struct site *next)
{
	struct go_function frameless, skipped;
	uint64_t end = 0, offset;

	if (!code || !function_of(content, site, &frameless) ||
	    !(find_called(content, code, next, &skipped) ||
	      find_enclosing(content, callee, &skipped)))
		return NOT_FOUND;

	const size_t count = count_calls(code, &skipped, frameless.start, &end);

	/* A leaf may have been called through a pointer, but the runtime's stubs never are. */
	if (!count &&
	    (site->way == WAY_SWITCH || site->frame.is_return || skipped.start == frameless.start))
		return NOT_FOUND;
	/* Where the line of the call is not known, the frame gets that of the declaration. */
	if (count != 1)
		end = skipped.start + 1;
	return elf_file_offset_of(code, end, &offset) ? offset : NOT_FOUND;
}

uint64_t go_route_skipped_caller(struct content *content, const struct site *callee,
				 const struct site *site, const struct site *next,
				 const struct mapper *mapper)
{
	const struct symbol *closure = callee ? callee->frame.symbol : NULL;
	const uint64_t key = fingerprint(fingerprint(site->frame.handle.id, next->frame.handle.id),
					 closure ? closure->handle.id : 0);

	pthread_mutex_lock(&content->lock);

	uintptr_t offset = map_get(&content->go_calls, key);

	if (!offset) {
		offset = find_skipped(content, content_code(content, mapper), callee, site, next);
		map_put(&content->go_calls, key, offset ? offset : NOT_FOUND);
	}
	pthread_mutex_unlock(&content->lock);
	return offset == NOT_FOUND ? 0 : offset;
}

bool go_route_contradicts(struct content *content, const struct site *callee,
			  const struct site *caller, const struct mapper *mapper)
{
	struct go_function called, actual;

	pthread_mutex_lock(&content->lock);

	const struct elf_file *code = content_code(content, mapper);
	const bool differs =
		!code || !function_of(content, callee, &actual) ||
		(find_called(content, code, caller, &called) && called.start != actual.start);

	pthread_mutex_unlock(&content->lock);
	return differs;
}
