#include "format/resolve/overlay.h"

#define WINDOW_SIZE 256
#define SEGMENTS_MAX_COUNT 64

enum likeness {
	LIKENESS_UNKNOWN, /* the memory cannot be read, or has not been filled yet */
	LIKENESS_SAME,
	LIKENESS_OTHER,
};

static bool is_blank(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Compares the start, the middle and the end. Nobody's memory is read in a system-wide run. */
static enum likeness compare(const struct origin *origin, int32_t pid, const struct elf_file *file,
			     const struct mapping *copy)
{
	enum likeness likeness = LIKENESS_UNKNOWN;
	uint8_t room[WINDOW_SIZE], memory[WINDOW_SIZE];
	const uint64_t size = copy->end - copy->start;

	if (!origin->system->read_memory || origin->run->flags & RUN_SYSTEM_WIDE ||
	    size < WINDOW_SIZE)
		return LIKENESS_UNKNOWN;
	for (uint64_t i = 0; i <= 2; i++) {
		const uint64_t at = (size - WINDOW_SIZE) / 2 * i;
		const struct bytes code = elf_file_read(file, copy->offset + at, room, WINDOW_SIZE);

		if (!code.size ||
		    !origin->system->read_memory(pid, copy->start + at, memory, code.size) ||
		    is_blank(memory, code.size))
			continue;
		if (memcmp(memory, code.data, code.size) != 0)
			return LIKENESS_OTHER;
		likeness = LIKENESS_SAME;
	}
	return likeness;
}

/*
 * A library's addresses can be free for a JIT compiler after dlclose(), but a program's never are.
 */
static bool is_program(const struct elf_file *file)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC;
}

/* @original is the mapping that @copy would continue or replace. */
static bool is_copy(const struct origin *origin, int32_t pid, const struct mapping *original,
		    const struct mapping *copy)
{
	const struct binary *binary = original->binary;
	const struct raw_mmap map = { .start = original->start,
				      .size = original->end - original->start,
				      .path = binary->content.module.path };
	const bool replaces = copy->start < original->end;
	const char *problem;
	uint64_t address;
	AUTO_ELF struct elf_file *file =
		binary->identified ?
			locate_by_id(origin, &binary->content.module, pid, &map, &problem) :
			NULL;

	if (!file || (!replaces && !elf_file_address_of(file, copy->offset, &address)))
		return false;

	const enum likeness likeness = compare(origin, pid, file, copy);

	if (likeness != LIKENESS_UNKNOWN || !replaces || !is_program(file))
		return likeness == LIKENESS_SAME;
	warner_say(
		&origin->warner,
		"some names of %s are unverified: other memory was mapped over its code, and is taken to be a copy of it",
		map.path);
	return true;
}

static bool is_file_of_code(const struct mapping *mapping)
{
	return mapping->binary && !mapping->binary->content.is_generated;
}

void overlay_find_copies(const struct origin *origin, int32_t pid, const struct space *space,
			 struct mapping overlay, bool from_proc, struct copies *copies)
{
	/* Some loaders take their huge pages from a file that they have unlinked. */
	if (overlay.binary && !overlay.binary->content.is_foreign)
		return;
	vec_for_each(original, space) {
		const bool precedes = from_proc && original->end == overlay.start;
		struct mapping copy = *original;

		copy.start = MAX(original->start, overlay.start);
		copy.end = precedes ? overlay.end : MIN(original->end, overlay.end);
		copy.offset += copy.start - original->start;
		if (copy.start >= copy.end || !is_file_of_code(original) ||
		    !is_copy(origin, pid, original, &copy))
			continue;
		binary_hold(copy.binary);
		vec_push(&copies->mappings, copy);
	}
}

void overlay_restore_copies(struct space **space, struct copies *copies)
{
	vec_for_each(copy, &copies->mappings) {
		space_map(space_edit(space), *copy);
		binary_release(copy->binary);
	}
	vec_deinit(&copies->mappings);
}
