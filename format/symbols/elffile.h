/*
 * An ELF file that nobody vouches for. It is read, never mapped, so one that shrinks meanwhile
 * gives errors and no SIGBUS. One that is beyond the limits of elflimits.h still opens, so that it
 * can be known by its build-id, but has no sections.
 */
#pragma once

#include <gelf.h>

#include "format/base/arena.h"
#include "format/base/buf.h"
#include "format/base/vec.h"

struct elf_segment {
	uint64_t offset, address, size;
};

struct elf_file {
	Elf *elf;	     /* NULL if it was refused */
	const char *refusal; /* why; or NULL */
	uint64_t size;
	int fd;		  /* -1 if it is in memory, or after elf_file_detach() */
	void *memory;	  /* the image, if it is in memory */
	uint16_t machine; /* EM_* */
	bool relocatable; /* an object file or a kernel module */
	uint64_t entry;
	struct bytes build_id;		  /* empty if it has none */
	void *notes;			  /* that @build_id points into */
	VEC(struct elf_segment) segments; /* the executable ones that have content */
	struct arena expanded;		  /* the sections that were decompressed here */
};

/* Takes over @fd, which may be -1. Returns NULL unless it is an ELF file. */
struct elf_file *elf_file_from_fd(int fd);

/* The same for a regular file at @path. */
struct elf_file *elf_file_open(int dirfd, const char *path);

/* The same for a copy of @image. */
struct elf_file *elf_file_from_bytes(struct bytes image);

/* The same file once more, with sections and a descriptor of its own; or NULL. */
struct elf_file *elf_file_reopen(const struct elf_file *file);

/* Where it is, without symbolic links, for the caller to free; NULL without a descriptor. */
char *elf_file_path(const struct elf_file *file);

/* Closes the descriptor. What has been read stays usable. */
void elf_file_detach(struct elf_file *file);

/* Accepts NULL. */
void elf_file_close(struct elf_file *file);

static inline void elf_file_close_at(struct elf_file **file)
{
	elf_file_close(*file);
}

#define AUTO_ELF AUTO(elf_file_close_at)

/* Between offsets in the file and addresses as linked. False outside its code. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

size_t elf_file_section_count(const struct elf_file *file);

/* "" if it has none. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* The first section called @name that has content, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Its content as stored; empty if there is none. */
struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name);

/*
 * Decompresses the sections that have @part in their names, whose sizes must have been checked.
 * False if one cannot be.
 */
bool elf_file_decompress(struct elf_file *file, const char *part);

/* Makes libdw pass over a section. The file itself is not touched. */
void elf_file_hide_section(Elf_Scn *scn);

/* Reads up to @size bytes at @offset into @room. Needs the descriptor, or a file in memory. */
struct bytes elf_file_read(const struct elf_file *file, uint64_t offset, uint8_t *room,
			   size_t size);

#define CONTENT_ID_SIZE 16

/* The hash that stands in for a missing build-id. False if the file cannot be read. */
bool elf_file_content_id(const struct elf_file *file, uint8_t id[CONTENT_ID_SIZE]);

/* Whether @id, from a trace or the kernel, is the file's build-id or else its content's. */
bool elf_file_has_id(const struct elf_file *file, struct bytes id);

/* Some writers pad every build-id to 20 bytes with zeroes. An empty one equals nothing. */
bool build_id_equal(struct bytes actual, struct bytes recorded);

/* The build-id among @notes, whose parts are padded to @align bytes; empty if there is none. */
struct bytes build_id_in_notes(struct bytes notes, size_t align);
