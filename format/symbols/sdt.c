#include "format/symbols/sdt.h"

#include <unistd.h>

#include "format/base/cursor.h"
#include "format/symbols/arch.h"

#define NT_STAPSDT 3
#define NOTES_MAX_SIZE (64 * MiB)
#define MAX_SEGMENTS 256

static struct bytes take_padded(struct cursor *in, uint32_t size)
{
	struct bytes field = cursor_take(in, size);

	cursor_take(in, MIN(-size % 4, cursor_left(in)));
	return field;
}

static bool add_site(struct sdt_sites *sites, struct bytes note, size_t word_size)
{
	struct cursor in = cursor_over(note);
	struct sdt_site site = { .address = cursor_le(&in, word_size) };

	site.base = cursor_le(&in, word_size);
	site.semaphore = cursor_le(&in, word_size);

	const char *provider = cursor_cstring(&in), *name = cursor_cstring(&in);
	const char *args = cursor_left(&in) ? cursor_cstring(&in) : "";
	AUTO_FREE char *event = mem_printf(SDT_PREFIX "%s:%s", provider, name);

	if (!cursor_ok(&in) || !*provider || !*name || strlen(event) > SDT_NAME_MAX_SIZE ||
	    sites->list.count == SDT_MAX_SITES)
		return false;
	site.name = arena_strdup(&sites->arena, event);
	site.args = arena_strdup(&sites->arena, args);
	vec_push(&sites->list, site);
	return true;
}

void sdt_notes_parse(struct bytes notes, size_t word_size, struct sdt_sites *sites)
{
	for (struct cursor in = cursor_over(notes); cursor_left(&in);) {
		uint32_t owner_size = cursor_u32(&in), size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		struct bytes owner = take_padded(&in, owner_size), note = take_padded(&in, size);

		if (!cursor_ok(&in))
			sites->rejected++;
		else if (type == NT_STAPSDT && bytes_equal(owner, bytes_of("stapsdt", 8)))
			sites->rejected += !add_site(sites, note, word_size);
	}
}

/* A breakpoint anywhere else could land inside an instruction, and break the traced program. */
static bool is_no_op(const struct elf_file *file, uint64_t offset)
{
	const struct arch *arch = arch_by_machine(file->machine);
	uint8_t room[4];

	return arch && arch->is_no_op(elf_file_read(file, offset, room, sizeof(room)));
}

/* The kernel finds a semaphore by its file offset, in the first writable mapping that has it. */
static void place_semaphore(const struct elf_file *file, struct sdt_site *site)
{
	const uint64_t page = getpagesize();
	uint64_t mapped_until = 0;
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t into = site->semaphore - segment.p_vaddr;
		uint64_t offset = segment.p_offset + into;

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		if (into < segment.p_filesz && offset % 2 == 0 && offset <= UINT32_MAX) {
			site->semaphore_offset = offset;
			if (offset < mapped_until)
				site->semaphore_problem =
					"it shares a page of the file with another segment "
					"(link with -z separate-loadable-segments)";
			return;
		}
		mapped_until = roundup(segment.p_offset + segment.p_filesz, page);
	}
	site->semaphore_problem = "it is not in the file's data (put it in the section .probes)";
}

static int compare_sites(const void *left, const void *right)
{
	const struct sdt_site *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

static bool place_site(const struct elf_file *file, uint64_t base, struct sdt_site *site)
{
	/* Tools that move a linked file leave its notes alone, but do move .stapsdt.base. */
	uint64_t moved = base && site->base ? base - site->base : 0;

	site->address += moved;
	if (site->semaphore) {
		site->semaphore += moved;
		place_semaphore(file, site);
	}
	return elf_file_offset_of(file, site->address, &site->offset) &&
	       is_no_op(file, site->offset);
}

void sdt_sites_read(const struct elf_file *file, struct sdt_sites *sites)
{
	GElf_Shdr header;

	if (!elf_file_section(file, ".note.stapsdt", &header) || header.sh_size > NOTES_MAX_SIZE)
		return;
	sdt_notes_parse(elf_file_section_bytes(file, ".note.stapsdt"),
			gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8, sites);
	vec_sort(&sites->list, compare_sites);

	uint64_t base = elf_file_section(file, ".stapsdt.base", &header) ? header.sh_addr : 0;
	size_t kept = 0;

	vec_for_each(site, &sites->list) {
		/* The linker has discarded the code, or folded it into its twin. */
		if (!site->address)
			continue;
		if (!place_site(file, base, site))
			sites->rejected++;
		else if (!kept || compare_sites(site, &sites->list.items[kept - 1]))
			sites->list.items[kept++] = *site;
	}
	sites->list.count = kept;
}

void sdt_sites_deinit(struct sdt_sites *sites)
{
	vec_deinit(&sites->list);
	arena_deinit(&sites->arena);
}

size_t sdt_sites_alike(const struct sdt_sites *sites, size_t first)
{
	size_t end = first;

	while (end < sites->list.count &&
	       !strcmp(sites->list.items[end].name, sites->list.items[first].name))
		end++;
	return end - first;
}
