#include "format/resolve/variable.h"

#include <inttypes.h>

#include "format/symbols/demangle.h"

/* Code reaches its data by 32-bit offsets, so no binary is loaded for an address beyond that. */
#define DATA_MAX_DISTANCE INT32_MAX

/* Only code is known to be mapped. A binary's data lies behind its code, at a fixed distance. */
static const struct mapping *code_before(const struct space *space, uint64_t address)
{
	const size_t before = count_while(i, space->count, space->items[i].start <= address);

	return before ? &space->items[before - 1] : NULL;
}

static bool address_as_linked(const struct elf_file *file, const struct mapping *code,
			      uint64_t address, uint64_t *linked)
{
	vec_for_each(segment, &file->segments) {
		if (segment->offset >= code->offset + (code->end - code->start) ||
		    segment->offset + segment->size <= code->offset)
			continue;
		*linked = address - code->start + code->offset - segment->offset + segment->address;
		return true;
	}
	return false;
}

struct bytes variable_name(struct walker *walker, uint64_t address)
{
	struct walk *walk = walker->walk;
	const struct mapping *code = code_before(walk->space, address);
	const struct bytes none = { 0 };
	uint64_t linked;

	if (!code || !code->binary || address - code->start > DATA_MAX_DISTANCE)
		return none;
	if (!code->binary->loaded) {
		walker_want(walker, code->binary,
			    (struct mapper){ walk->pid, code->start, code->end });
		if (!walk->awaited)
			walk->awaited = code->binary;
		return none;
	}

	const struct content *content = &code->binary->content;

	if (!content->file || !address_as_linked(content->file, code, address, &linked))
		return none;

	const struct symtab_entry *variable = symtab_find(&content->variables, linked);
	AUTO_BUF struct buf name = { 0 };

	if (!variable)
		return none;
	demangle(&name, variable->name);
	if (linked != variable->start)
		buf_printf(&name, "+0x%" PRIx64, linked - variable->start);
	return arena_bytes(&walker->scratch.arena, buf_bytes(&name));
}
