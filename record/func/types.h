/* From DWARF's types to those of a trace. */
#pragma once

#include <elfutils/libdw.h>

#include "format/payload/syscall/signature.h"

/* For values that have no DWARF type, or that need no type of their own. */
extern const struct shape shape_address;
extern const struct shape shape_string;		/* a pointer to text that ends in a NUL */
extern const struct shape shape_counted_string; /* one whose length is the next word */

/* @size is 1 to 8. */
const struct shape *shape_number(struct arena *arena, enum number_style style, uint32_t size);

/* The type of the variable, member or function @die, without typedefs. False for void. */
bool type_of(Dwarf_Die *die, Dwarf_Die *type);

/* 0 if it is not known. */
uint64_t type_size(Dwarf_Die *type);

/* NULL if @type cannot be shown. Pointers to strings and structs become pointers to follow. */
const struct shape *shape_of_type(struct arena *arena, Dwarf_Die *type);

/* What a calling convention asks of a type. */
enum type_class {
	CLASS_INTEGER, /* or a pointer */
	CLASS_FLOAT,
	CLASS_INTEGERS, /* a struct of only these, which C could have declared */
	CLASS_OTHER,
};

enum type_class type_classify(Dwarf_Die *type);

/* The value of a constant attribute, or @otherwise. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
const char *die_string(Dwarf_Die *die, unsigned attribute); /* "" if it has none */

/* A copy of @name that a trace can hold: see identifier_get(). */
const char *identifier_make(struct arena *arena, const char *name);
