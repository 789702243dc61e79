#include "format/symbols/elffile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/model/defs.h"
#include "format/symbols/elflimits.h"

#define NOTES_MAX_SIZE (1 * MiB) /* of all that are searched for a build-id */
#define HEADERS_MAX_SIZE (64 * KiB)
#define SEGMENTS_MAX_COUNT 1024
#define SECTION_NAME_MAX_SIZE 256
#define CONTENT_MAX_SIZE (UINT64_C(4096) * MiB)
#define PADDED_ID_SIZE 20
#define COMPRESSION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

static void skip_padding(struct cursor *in, size_t align)
{
	cursor_take(in, MIN(-cursor_offset(in) % align, cursor_left(in)));
}

struct bytes build_id_in_notes(struct bytes notes, size_t align)
{
	for (struct cursor in = cursor_over(notes); cursor_left(&in);) {
		uint32_t name_size = cursor_u32(&in), size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		struct bytes name = cursor_take(&in, name_size);

		skip_padding(&in, align);

		struct bytes id = cursor_take(&in, size);

		skip_padding(&in, align);
		if (type == NT_GNU_BUILD_ID && bytes_equal(name, bytes_of("GNU", 4)) &&
		    size <= BUILD_ID_MAX_SIZE)
			return id;
	}
	return (struct bytes){ 0 };
}

static void look_for_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t align,
			      size_t *budget)
{
	if (file->build_id.size || size > *budget)
		return;
	*budget -= size;
	free(file->notes);
	file->notes = mem_alloc(size);
	file->build_id = build_id_in_notes(elf_file_read(file, offset, file->notes, size),
					   align == 8 ? 8 : 4);
}

static void read_headers(struct elf_file *file)
{
	size_t budget = NOTES_MAX_SIZE;
	GElf_Phdr segment;
	GElf_Shdr section;

	for (int i = 0; i < SEGMENTS_MAX_COUNT && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			look_for_build_id(file, segment.p_offset, segment.p_filesz, segment.p_align,
					  &budget);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_filesz)
			vec_push(&file->segments,
				 (struct elf_segment){ segment.p_offset, segment.p_vaddr,
						       segment.p_filesz });
	}
	/* In a debug file, only the section headers may be true. */
	for (Elf_Scn *scn = NULL; !file->build_id.size && (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &section) && section.sh_type == SHT_NOTE)
			look_for_build_id(file, section.sh_offset, section.sh_size,
					  section.sh_addralign, &budget);
}

union elf_header {
	unsigned char ident[EI_NIDENT];
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
};

/*
 * With extended numbering, a count of any size is in the first section header, and elf_begin()
 * allocates for it at once. If @header uses that, it is left without sections.
 */
static bool remove_extended_numbering(union elf_header *header)
{
	Elf32_Ehdr *narrow = &header->narrow;
	Elf64_Ehdr *wide = &header->wide;

	if (header->ident[EI_CLASS] == ELFCLASS32) {
		if (narrow->e_phnum != PN_XNUM && (narrow->e_shnum || !narrow->e_shoff))
			return false;
		narrow->e_shoff = narrow->e_shnum = 0;
	} else {
		if (wide->e_phnum != PN_XNUM && (wide->e_shnum || !wide->e_shoff))
			return false;
		wide->e_shoff = wide->e_shnum = 0;
	}
	return true;
}

/* Sets @file->elf, unless that fails. What it returns must be freed after that has ended. */
static void *begin(struct elf_file *file)
{
	union elf_header header = { 0 };
	struct bytes start = elf_file_read(file, 0, (uint8_t *)&header, sizeof(header));

	if (start.size < sizeof(header.narrow) || memcmp(start.data, ELFMAG, SELFMAG) != 0)
		return NULL;
	memmove(&header, start.data, start.size);
	elf_version(EV_CURRENT);
	if (!remove_extended_numbering(&header)) {
		file->elf = file->memory ? elf_memory(file->memory, file->size) :
					   elf_begin(file->fd, ELF_C_READ, NULL);
		return NULL;
	}

	/* Its first pages hold the program headers, which lead to its build-id. */
	uint8_t *room = mem_zalloc(HEADERS_MAX_SIZE, 1);

	start = elf_file_read(file, 0, room, HEADERS_MAX_SIZE);
	memmove(room, start.data, start.size);
	memcpy(room, &header, sizeof(header));
	file->elf = elf_memory((char *)room, HEADERS_MAX_SIZE);
	file->refusal = "it has 65,280 or more sections, or 65,535 or more segments";
	return room;
}

static struct elf_file *create(int fd, void *memory, uint64_t size)
{
	AUTO_FREE void *stand_in = NULL;
	AUTO_ELF struct elf_file *file = mem_new(struct elf_file);
	GElf_Ehdr header;

	*file = (struct elf_file){ .fd = fd, .memory = memory, .size = size };
	stand_in = begin(file);
	if (!gelf_getehdr(file->elf, &header))
		return NULL;
	file->machine = header.e_machine;
	file->relocatable = header.e_type == ET_REL;
	file->entry = header.e_entry;
	read_headers(file);
	if (!file->refusal)
		file->refusal = elf_limits_check_tables(file);
	if (file->refusal)
		elf_end(take(file->elf));
	return take(file);
}

struct elf_file *elf_file_from_fd(int fd)
{
	struct stat status = { 0 };

	if (fd < 0)
		return NULL;
	fstat(fd, &status);
	return create(fd, NULL, status.st_size);
}

struct elf_file *elf_file_open(int dirfd, const char *path)
{
	return elf_file_from_fd(file_open_regular(dirfd, path, 0));
}

struct elf_file *elf_file_from_bytes(struct bytes image)
{
	return image.size ? create(-1, mem_dup(image.data, image.size), image.size) : NULL;
}

struct elf_file *elf_file_reopen(const struct elf_file *file)
{
	return file->memory ? elf_file_from_bytes(bytes_of(file->memory, file->size)) :
			      elf_file_from_fd(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
}

char *elf_file_path(const struct elf_file *file)
{
	AUTO_FREE char *link = mem_printf("/proc/self/fd/%d", file->fd);

	return realpath(link, NULL);
}

void elf_file_detach(struct elf_file *file)
{
	if (file->fd >= 0)
		elf_cntl(file->elf, ELF_C_FDDONE);
	fd_close(&file->fd);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	fd_close(&file->fd);
	vec_deinit(&file->segments);
	arena_deinit(&file->expanded);
	free(file->notes);
	free(file->memory);
	free(file);
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &file->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &file->segments) {
		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

size_t elf_file_section_count(const struct elf_file *file)
{
	size_t count;

	return elf_getshdrnum(file->elf, &count) ? 0 : count;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return "";

	const char *name = elf_strptr(file->elf, names, header->sh_name);

	return name && strnlen(name, SECTION_NAME_MAX_SIZE) < SECTION_NAME_MAX_SIZE ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_file_section_name(file, header), name))
			return scn;
	return NULL;
}

struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(elf_file_section(file, name, &header), NULL);

	return data && data->d_buf ? bytes_of(data->d_buf, data->d_size) : (struct bytes){ 0 };
}

/* libelf knows zstd only from 0.189 on, and only if it was built with it. */
static bool decompress_zstd(struct elf_file *file, Elf_Scn *scn, GElf_Shdr *header)
{
	const size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(scn, NULL), *raw = elf_rawdata(scn, NULL);
	GElf_Chdr compression;

	if (!data || !raw || !gelf_getchdr(scn, &compression) ||
	    compression.ch_type != COMPRESSION_ZSTD)
		return false;

	void *room = arena_alloc(&file->expanded, compression.ch_size);

	if (ZSTD_decompress(room, compression.ch_size, (const uint8_t *)raw->d_buf + skipped,
			    raw->d_size - skipped) != compression.ch_size)
		return false;
	data->d_buf = raw->d_buf = room;
	data->d_size = raw->d_size = compression.ch_size;
	data->d_type = raw->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(scn, header);
}

bool elf_file_decompress(struct elf_file *file, const char *part)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &header) && header.sh_flags & SHF_COMPRESSED &&
		    header.sh_type == SHT_PROGBITS &&
		    strstr(elf_file_section_name(file, &header), part) &&
		    elf_compress(scn, 0, 0) < 0 && !decompress_zstd(file, scn, &header))
			return false;
	return true;
}

void elf_file_hide_section(Elf_Scn *scn)
{
	GElf_Shdr header;

	if (!gelf_getshdr(scn, &header))
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(scn, &header);
}

struct bytes elf_file_read(const struct elf_file *file, uint64_t offset, uint8_t *room, size_t size)
{
	offset = MIN(offset, file->size);
	size = MIN(size, file->size - offset);
	if (file->memory)
		return bytes_of((const uint8_t *)file->memory + offset, size);

	/* The files of /proc have a size of 0, so none of them is ever read. */
	ssize_t count = size ? pread(file->fd, room, size, offset) : 0;

	return bytes_of(room, MAX(count, 0));
}

bool elf_file_content_id(const struct elf_file *file, uint8_t id[CONTENT_ID_SIZE])
{
	if (file->size > CONTENT_MAX_SIZE)
		return false;

	const size_t step = 256 * KiB;
	AUTO_FREE uint8_t *block = mem_alloc(step);
	XXH3_state_t *state = XXH3_createState();
	XXH128_canonical_t hash;
	uint64_t done = 0;
	ssize_t count;

	if (!state)
		mem_exhausted();
	XXH3_128bits_reset(state);
	for (; (count = pread(file->fd, block, step, done)) > 0 && done < CONTENT_MAX_SIZE;
	     done += count)
		XXH3_128bits_update(state, block, count);
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
	XXH3_freeState(state);
	memcpy(id, hash.digest, CONTENT_ID_SIZE);
	return !count;
}

bool build_id_equal(struct bytes actual, struct bytes recorded)
{
	if (!actual.size)
		return false;
	if (recorded.size == PADDED_ID_SIZE) {
		actual.size = MIN(actual.size, recorded.size);
		while (recorded.size > actual.size && !recorded.data[recorded.size - 1])
			recorded.size--;
	}
	return bytes_equal(actual, recorded);
}

bool elf_file_has_id(const struct elf_file *file, struct bytes id)
{
	uint8_t content[CONTENT_ID_SIZE];

	if (file->build_id.size)
		return build_id_equal(file->build_id, id);
	return id.size == sizeof(content) && elf_file_content_id(file, content) &&
	       !memcmp(content, id.data, id.size);
}
