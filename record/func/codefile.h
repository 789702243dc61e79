/* The functions of the executables and libraries within reach of a recording, by name. */
#pragma once

#include "format/symbols/debuginfo.h"
#include "format/symbols/symtab.h"
#include "record/func/func.h"
#include "record/sdt/catalog.h"

struct code_file;

/* One place at which a function can be entered: a site of its event. */
struct function {
	struct code_file *binary;
	const char *event;  /* "func:" and the name as people write it */
	const char *symbol; /* as in the file */
	uint64_t address, size;
	bool is_go;
	bool is_clone; /* the compiler has changed its arguments, and maybe dropped its result */
	bool is_ifunc; /* the code only chooses an implementation */
};

struct functions {
	struct function *items;
	size_t count, capacity;
};

static inline void functions_deinit(struct functions *functions)
{
	vec_deinit(functions);
}

struct code_file {
	const struct probe_file *file;
	struct symtab symbols;
	struct functions functions; /* with every alias */

	struct elf_file *debug_file, *supplement; /* either may be NULL */
	bool tried_dwarf;
	struct debuginfo *dwarf;
};

/* Reads the symbols of @binary->file, and those of its debug file. */
void code_file_read(struct code_file *binary, const struct warner *warner);
void code_file_deinit(struct code_file *binary);

/* All zeroes is an empty one. */
struct code_files {
	struct catalog catalog;
	VEC(struct code_file) list;
	const struct warner *warner;
};

struct error *code_files_open(struct code_files *binaries, const struct strings *files,
			      const struct target *target, const struct warner *warner);
void code_files_deinit(struct code_files *binaries);

/* Adds the matches of @pattern, sorted by event. Of several names for one address, one counts. */
void code_files_match(struct code_files *binaries, const char *pattern, struct functions *matches);

/* Says that nothing matches @pattern, and what comes near. */
RETURNS_ERROR struct error *code_files_no_match(struct code_files *binaries, const char *pattern);

/* Reads it at the first call. NULL if there is none. */
struct debuginfo *code_file_dwarf(struct code_file *binary, const struct warner *warner);

/* Appends the event that the function with the symbol @name belongs to. */
void event_name_put(struct buf *out, const char *name, bool is_go);

/* Whether @name is that of code that was moved out of a function because it rarely runs. */
bool symbol_is_cold_part(const char *name);
