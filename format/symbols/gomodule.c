/*
 * Finds the pclntab in an ELF file. It has a section of its own only with some linkers, so the way
 * to it is the runtime's moduledata, which also says where the code and the inlined calls are.
 */
#include "format/base/cursor.h"
#include "format/symbols/elflimits.h"
#include "format/symbols/gotable.h"

/* The words of a moduledata. A slice is three: an address, a length and a capacity. */
enum module_word {
	WORD_HEADER = 0,
	WORD_NAMES = 1,
	WORD_FUNCTIONS = 13,
	WORD_TEXT = 22,
	/* The address of the inlined calls is one of these: new releases insert words before it. */
	WORD_INLINED_FIRST = 38,
	WORD_INLINED_LAST = 46,
	MODULE_WORDS,
};

#define HEADER_MAX_SIZE 256
#define SEGMENTS_MAX_COUNT 1024
#define PART_MAX_SIZE (512 * MiB)

/* Bytes of a file, and where they are loaded. */
struct region {
	uint64_t address, offset, size;
};

/* The rest of the segment from @address on; empty if the file has nothing there. */
static struct region region_from(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++) {
		const uint64_t distance = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && distance < segment.p_filesz)
			return (struct region){ address, segment.p_offset + distance,
						segment.p_filesz - distance };
	}
	return (struct region){ 0 };
}

/* A copy, which replaces *@memory. Empty if it is beyond the limits. */
static struct bytes read_region(const struct elf_file *file, struct region region, void **memory)
{
	if (!region.size || region.size > PART_MAX_SIZE || !elf_limits_backed(file, region.size))
		return (struct bytes){ 0 };
	free(*memory);
	*memory = mem_alloc(region.size);

	const struct bytes content = elf_file_read(file, region.offset, *memory, region.size);

	memmove(*memory, content.data, content.size);
	return bytes_of(*memory, content.size);
}

/* Where the moduledata would be; empty if the file cannot be Go's. */
static struct region find_variables(const struct elf_file *file)
{
	GElf_Shdr section;
	GElf_Phdr segment;
	struct region last = { 0 };

	if (elf_file_section(file, ".go.module", &section) ||
	    elf_file_section(file, ".noptrdata", &section))
		return (struct region){ section.sh_addr, section.sh_offset, section.sh_size };
	if (elf_file_section_count(file))
		return last;
	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
			last = (struct region){ segment.p_vaddr, segment.p_offset,
						segment.p_filesz };
	return last;
}

/* Some linkers leave the pointers of a position-independent program to the dynamic linker. */
static void relocate(const struct elf_file *file, uint64_t address, uint8_t *content, size_t size)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".rela.dyn", &header);
	Elf_Data *data = section && header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
	GElf_Rela entry;

	for (int i = 0; data && size >= 8 && gelf_getrela(data, i, &entry); i++) {
		const uint64_t value = htole64(entry.r_addend);

		if (!GELF_R_SYM(entry.r_info) && entry.r_offset - address <= size - 8)
			memcpy(content + (entry.r_offset - address), &value, 8);
	}
}

/* Whether @words start as a moduledata does: with a header, and the names just after it. */
static bool is_module(const uint64_t *words)
{
	const uint64_t *names = words + WORD_NAMES, *functions = words + WORD_FUNCTIONS;

	return names[0] > words[WORD_HEADER] && names[0] - words[WORD_HEADER] <= HEADER_MAX_SIZE &&
	       names[1] && names[1] == names[2] && functions[0] > names[0] && functions[1] &&
	       functions[1] == functions[2];
}

static bool find_module(const struct elf_file *file, struct region variables,
			uint64_t words[MODULE_WORDS])
{
	const size_t word = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
	AUTO_FREE void *memory = NULL;
	const struct bytes content = read_region(file, variables, &memory);

	relocate(file, variables.address, memory, content.size);
	for (struct cursor start = cursor_over(content); cursor_left(&start) >= word;
	     cursor_take(&start, word)) {
		struct cursor in = start;

		for (size_t i = 0; i < MODULE_WORDS; i++)
			words[i] = cursor_le(&in, word);
		if (is_module(words))
			return true;
	}
	return false;
}

static void read_inlined(const struct elf_file *file, const uint64_t *words, struct go_table *table)
{
	for (size_t i = WORD_INLINED_FIRST; i <= WORD_INLINED_LAST; i++) {
		table->inlined = read_region(file, region_from(file, words[i]), &table->memory[1]);
		if (go_table_inlined_fits(table))
			return;
	}
	table->inlined = (struct bytes){ 0 };
}

struct go_table *go_table_read(const struct elf_file *file, bool with_inlined, const char **problem)
{
	const struct region variables = file->elf ? find_variables(file) : (struct region){ 0 };
	uint64_t words[MODULE_WORDS];

	*problem = NULL;
	if (!variables.size)
		return NULL;
	if (find_module(file, variables, words)) {
		struct go_table *table = mem_new(struct go_table);
		struct region image = region_from(file, words[WORD_HEADER]);

		image.size = MIN(image.size,
				 words[WORD_FUNCTIONS] + words[WORD_FUNCTIONS + 1] - image.address);
		if (go_table_parse(table, read_region(file, image, &table->memory[0]),
				   words[WORD_TEXT])) {
			if (with_inlined)
				read_inlined(file, words, table);
			return table;
		}
		go_table_destroy(table);
	}
	if (elf_file_section_count(file))
		*problem = "it is damaged, larger than 512 MiB, or older than Go 1.18";
	return NULL;
}

void go_table_destroy(struct go_table *table)
{
	if (!table)
		return;
	free(table->memory[0]);
	free(table->memory[1]);
	free(table);
}
