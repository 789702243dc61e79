/* A function's arguments and result: their names, their types, and where they are at its entry. */
#pragma once

#include <elfutils/libdw.h>

#include "bpf/func.h"
#include "format/payload/syscall/signature.h"
#include "record/func/codefile.h"

#define PROTOTYPE_MAX_ARGS 16
#define ARGUMENT_MAX_SIZE 64
#define ARGUMENT_MAX_LOADS 8

/* @loads name registers by their DWARF numbers, and count @at from the argument's first byte. */
struct argument {
	const char *name;
	const struct shape *shape; /* NULL if it cannot be shown */
	uint32_t size;
	size_t load_count; /* 0 if its place is not certain */
	struct func_load loads[ARGUMENT_MAX_LOADS];
};

struct prototype {
	bool from_dwarf;
	size_t count;
	struct argument args[PROTOTYPE_MAX_ARGS];
	const struct shape *result; /* a number; NULL if there is none */
	bool result_is_string;	    /* @result is then an address */
	bool result_is_certain;
};

/* From DWARF. False if @dwarf, which may be NULL, does not describe the function's arguments. */
bool prototype_from_dwarf(struct prototype *prototype, const struct function *function,
			  struct debuginfo *dwarf, struct arena *arena);

/* Places the arguments by the calling convention alone. They are integers, pointers or floats. */
void prototype_place_scalars(struct prototype *prototype, bool is_go);

/* "arg1" for @index 0. */
const char *argument_name(struct arena *arena, size_t index);
