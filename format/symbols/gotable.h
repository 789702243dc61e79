/*
 * The pclntab of a program built by Go 1.18 or later: the name, the lines, the inlined calls and
 * the frame size of every function. Go's runtime needs it, so stripping leaves it in place.
 * Addresses are as linked. Once it is made, any thread may use a table.
 */
#pragma once

#include "format/base/intern.h"
#include "format/model/defs.h"
#include "format/symbols/elffile.h"

struct go_table {
	uint64_t text; /* the address that the functions' offsets count from */
	uint32_t count;
	uint8_t quantum;     /* the unit of distances in code */
	bool has_start_line; /* the layout of Go 1.20 and later */
	struct bytes names, units, files, values, functions;
	struct bytes inlined; /* the trees of inlined calls; empty if they were not read */
	void *memory[2];      /* that the above point into */
};

enum go_function_flag {
	GO_TOP_FRAME = 1 << 0, /* Go's own tracebacks end here */
	GO_WRITES_SP = 1 << 1, /* it sets the stack pointer, so its frame size says nothing */
};

struct go_function {
	uint64_t start, size;
	const char *name; /* in the table */
	uint8_t flags;
	/* Private. */
	uint32_t frame_sizes, file_numbers, lines, unit, inline_indexes, inline_tree;
};

/*
 * Reads the table of @file, with the inlined calls if @with_inlined. Returns NULL if there is
 * none, and then sets @problem to a string constant if the file is Go's all the same.
 */
struct go_table *go_table_read(const struct elf_file *file, bool with_inlined,
			       const char **problem);

/* Accepts NULL. */
void go_table_destroy(struct go_table *table);

/* Points @table into @image, which starts with the header. False if that is not valid. */
bool go_table_parse(struct go_table *table, struct bytes image, uint64_t text);

/* Whether @table->inlined holds what the first functions expect there. */
bool go_table_inlined_fits(const struct go_table *table);

/* Each returns false if there is no such function. The last two accept a NULL @table. */
bool go_function_by_index(const struct go_table *table, uint32_t index,
			  struct go_function *function);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);
bool go_function_by_name(const struct go_table *table, struct bytes name,
			 struct go_function *function);

/* How far the function has moved the stack pointer down at @address; negative if not known. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address);

/* NULL if nothing is known. The trail is in @store, and its strings are in @table. */
struct source_trail *go_trail_at(const struct go_table *table, uint64_t address,
				 struct arena *store);
