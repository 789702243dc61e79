/*
 * A probe overwrites a byte of code, so one in the middle of an instruction, or in data, would
 * change the program. Each symbol is therefore decoded from its start to its end, and is believed
 * only if it ends as code does and all its branches aim at instructions.
 */
#include "record/func/probes.h"

#include "record/func/machine.h"

#define MAX_PARTS 32 /* symbols that one function is followed through */
#define MAX_PART_SIZE (16 * MiB)

#define UNDECODABLE "its code cannot be decoded whole"

/* The function itself, a cold part of it, or code that it reaches by tail calls. */
struct part {
	uint64_t address, size;
	bool is_own;
};

struct walk {
	const struct function *function;
	struct probes *probes;
	struct part parts[MAX_PARTS];
	size_t count;
};

enum byte_mark {
	BYTE_STARTS = 1 << 0, /* an instruction */
	BYTE_IS_TARGET = 1 << 1,
	BYTE_IS_DATA = 1 << 2,
};

/* A return, or a branch to the start of its part or out of it. */
struct exit {
	uint64_t address;
	struct instruction instruction;
};

struct exits {
	struct exit *items;
	size_t count, capacity;
};

static void exits_deinit(struct exits *exits)
{
	vec_deinit(exits);
}

/* Empty unless all of it is there. */
static struct bytes read_code(const struct elf_file *file, uint64_t address, uint8_t *room,
			      size_t size)
{
	uint64_t offset, last;

	if (!elf_file_offset_of(file, address, &offset) ||
	    !elf_file_offset_of(file, address + size - 1, &last) || last - offset != size - 1)
		return (struct bytes){ 0 };

	struct bytes code = elf_file_read(file, offset, room, size);

	return code.size == size ? code : (struct bytes){ 0 };
}

static bool decode_all(struct bytes code, uint64_t address, struct exits *exits)
{
	AUTO_FREE uint8_t *marks = mem_zalloc(code.size + 1, 1);
	struct instruction decoded = { 0 };

	for (size_t at = 0; at < code.size; at += decoded.size) {
		if (!instruction_decode(bytes_of(code.data + at, code.size - at), address + at,
					&decoded))
			return false;
		if (marks[at] & BYTE_IS_DATA)
			continue;

		const uint64_t aim = decoded.target - address;

		marks[at] |= BYTE_STARTS;
		marks[at + 1] |= decoded.has_prefix ? BYTE_STARTS : 0;
		if (decoded.flow == FLOW_LITERAL && aim < code.size)
			memset(marks + aim, BYTE_IS_DATA,
			       MIN(decoded.literal_size, code.size - aim));
		else if (decoded.flow == FLOW_BRANCH && aim && aim < code.size)
			marks[aim] |= BYTE_IS_TARGET;
		else if (decoded.flow == FLOW_BRANCH || decoded.flow == FLOW_RETURN)
			vec_push(exits, (struct exit){ address + at, decoded });
	}
	for (size_t at = 0; at < code.size; at++)
		if (marks[at] & BYTE_IS_TARGET && !(marks[at] & BYTE_STARTS))
			return false;
	return decoded.can_be_last;
}

static void add_point(struct walk *walk, uint64_t address, enum func_role role)
{
	struct probe_point point = { .role = role };

	elf_file_offset_of(walk->function->binary->file->elf, address, &point.offset);
	vec_push(&walk->probes->points, point);
}

/* The part that holds @target, which is added if it is new. NULL if it cannot be followed. */
static const struct part *reach(struct walk *walk, const struct part *from, uint64_t target)
{
	for (const struct part *part = walk->parts; part < walk->parts + walk->count; part++)
		if (target - part->address < part->size)
			return part;

	const struct symtab_entry *symbol = symtab_find(&walk->function->binary->symbols, target);

	if (!symbol || symbol->unsized || walk->count == MAX_PARTS)
		return NULL;
	walk->parts[walk->count] =
		(struct part){ symbol->start, symbol->size,
			       from->is_own && symbol_is_cold_part(symbol->name) };
	return &walk->parts[walk->count++];
}

/* False if @exit needs no probe. */
static bool find_role(struct walk *walk, const struct part *part, const struct exit *exit,
		      enum func_role *role)
{
	const uint64_t target = exit->instruction.target;

	if (exit->instruction.flow == FLOW_RETURN) {
		*role = part->is_own ? ROLE_RETURN : ROLE_TAIL_RETURN;
		return true;
	}
	if (target == walk->function->address) {
		*role = ROLE_LOOP;
		return part->is_own;
	}

	const struct part *next = reach(walk, part, target);

	*role = ROLE_TAIL_CALL;
	walk->probes->jumps_away |= !next;
	return next && part->is_own && !next->is_own;
}

/* Returns why not all exits of @part could be added, or NULL. */
static const char *add_part(struct walk *walk, const struct part *part)
{
	if (part->size > MAX_PART_SIZE)
		return "it is larger than 16 MiB";

	AUTO_FREE uint8_t *room = mem_alloc(part->size);
	AUTO(exits_deinit) struct exits exits = { 0 };
	const struct elf_file *file = walk->function->binary->file->elf;
	enum func_role role;

	if (!decode_all(read_code(file, part->address, room, part->size), part->address, &exits))
		return UNDECODABLE;
	vec_for_each(exit, &exits) {
		if (!find_role(walk, part, exit, &role))
			continue;
		if (!exit->instruction.can_probe)
			return "the kernel cannot probe an instruction by which it ends";
		add_point(walk, exit->address, role);
	}
	return NULL;
}

static const char *check_entry(const struct function *function)
{
	uint8_t room[16];
	const struct bytes code = read_code(function->binary->file->elf, function->address, room,
					    MIN(sizeof(room), function->size));
	struct instruction first;

	if (function->is_ifunc)
		return "it is an IFUNC, which only chooses among implementations; probe those";
	if (!code.size)
		return "the file does not hold its code";
	if (!instruction_decode(code, function->address, &first) || !first.can_probe)
		return "the kernel cannot probe its first instruction";
	return NULL;
}

static bool has_return(const struct probes *probes)
{
	vec_for_each(point, &probes->points)
		if (point->role == ROLE_RETURN || point->role == ROLE_TAIL_RETURN)
			return true;
	return false;
}

void probes_find(const struct function *function, struct probes *probes)
{
	struct walk walk = { function, probes, { { function->address, function->size, true } }, 1 };

	*probes = (struct probes){ .problem = check_entry(function) };
	if (probes->problem)
		return;
	add_point(&walk, function->address, ROLE_ENTRY);
	for (size_t i = 0; i < walk.count && !probes->problem; i++) {
		const char *problem = add_part(&walk, &walk.parts[i]);

		if (walk.parts[i].is_own)
			probes->problem = problem;
		else if (problem)
			probes->jumps_away = true;
	}
	if (!probes->problem && !has_return(probes))
		probes->problem = probes->jumps_away ? "it ends by a jump that cannot be followed" :
						       "it has no return instruction";
	if (probes->problem)
		probes->points.count = 1;
}

void probes_deinit(struct probes *probes)
{
	vec_deinit(&probes->points);
}
