/* The SDT probes of an ELF file, from its stapsdt notes. */
#pragma once

#include "format/base/arena.h"
#include "format/symbols/elffile.h"
#include "format/symbols/sdtargs.h"

#define SDT_PREFIX "sdt_"
#define SDT_MAX_SITES 65535 /* in a file */
#define SDT_NAME_MAX_SIZE 1024

struct sdt_site {
	const char *name;		   /* "sdt_PROVIDER:NAME" */
	const char *args;		   /* for sdt_args_parse() */
	uint64_t address, base, semaphore; /* as linked; 0 if there is no semaphore */

	/* In the file. Set by sdt_sites_read(). */
	uint64_t offset;
	uint64_t semaphore_offset;     /* 0 if the kernel cannot raise it */
	const char *semaphore_problem; /* why it will not, or may not, be raised; or NULL */
};

/* All zeroes is an empty list. */
struct sdt_sites {
	VEC(struct sdt_site) list;
	size_t rejected; /* notes that are malformed, or do not point at a no-op instruction */
	struct arena arena;
};

/* Adds the sites of a .note.stapsdt section whose addresses have @word_size bytes. */
void sdt_notes_parse(struct bytes notes, size_t word_size, struct sdt_sites *sites);

/* Fills @sites with those of @file that are safe to probe, sorted by name and address. */
void sdt_sites_read(const struct elf_file *file, struct sdt_sites *sites);
void sdt_sites_deinit(struct sdt_sites *sites);

/* How many sites from number @first on have its name. */
size_t sdt_sites_alike(const struct sdt_sites *sites, size_t first);
