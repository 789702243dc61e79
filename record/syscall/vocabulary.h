/* The types that prototypes name, and what BTF does not say about the members of structs. */
#pragma once

#include "format/payload/syscall/signature.h"

/*
 * Numbers. Values come from the headers that the recorder is built with, which are those of the
 * machine that it runs on. Each list ends in an entry without a name.
 */
#define SIZE_OF_LONG 0

struct number_type {
	const char *name;
	uint8_t size; /* or SIZE_OF_LONG */
	enum number_style style;
	const struct constant *constants; /* may be NULL; where two apply, the first wins */
	const char *btf_enum;		  /* where to find them instead */
};

extern const struct number_type plain_numbers[], file_numbers[], net_numbers[], task_numbers[],
	netlink_numbers[];

/* For the lists of constants. */
/* clang-format off */
#define VALUE(name) { #name, (uint64_t)(name), UINT64_MAX }
#define VALUE_AS(name, value) { #name, (uint64_t)(value), UINT64_MAX }
#define FLAG(name) { #name, (uint32_t)(name), (uint32_t)(name) }
#define FLAG_AS(name, value) { #name, value, value }
#define FIELD(name, mask) { #name, name, mask }
#define NAMED(type, bytes, how, ...) \
	{ type, bytes, how, (const struct constant[]){ __VA_ARGS__, { 0 } }, NULL }
#define ENUM(type, ...) \
	{ type, 4, STYLE_SIGNED, (const struct constant[]){ __VA_ARGS__, { 0 } }, NULL }
#define FLAGS(type, ...) \
	{ type, 4, STYLE_HEX, (const struct constant[]){ __VA_ARGS__, { 0 } }, NULL }
#define BTF_ENUM(type, name) { type, 4, STYLE_SIGNED, NULL, name }
/* clang-format on */

/*
 * All other types. Where one names another, "T*" and "T[]" are allowed, and "T:2" or "T:long" for a
 * number of another size.
 */
struct compound_type {
	const char *name;
	enum shape_kind kind;
	uint32_t size;
	/*
	 * Of a struct, its members as "TYPE NAME@OFFSET, ...", or else its name in BTF. Words may
	 * follow that: "MEMBER" chooses among those of a union, "-MEMBER" leaves one out, and
	 * "MEMBER=TYPE" gives it another type.
	 */
	const char *inner;
	uint32_t first;
};

extern const struct compound_type compound_types[], signal_types[], socket_types[], netlink_types[];

/* Becomes a struct shape_rule of @type. Of those that replace it, the first that applies wins. */
struct type_rule {
	const char *type;
	const char *subject; /* a member, "written" or "size" */
	uint64_t mask, low, high;
	const char *instead, *hidden; /* a type, or else a member */
};

extern const struct type_rule type_rules[], signal_rules[], socket_rules[], netlink_rules[];

/* clang-format off */
#define UNWRITTEN "written", 1, 0, 0
#define BETWEEN(subject, low, high) subject, UINT32_MAX, (uint32_t)(low), (uint32_t)(high)
#define EQUALS(subject, value) BETWEEN(subject, value, value)
#define LACKS(subject, flags) subject, flags, 0, 0
#define HAS(subject, flag) subject, flag, flag, flag
#define BECOMES(type) type, NULL
#define HIDES(member) NULL, member
/* clang-format on */

struct type_form {
	const char *type;
	enum shape_form form;
};

extern const struct type_form type_forms[];

/* Gives a member another type. A number keeps its size; "" leaves the member out. */
struct member_type {
	const char *parent, *member; /* by their names in BTF; the member's is a glob */
	const char *type;
};

extern const struct member_type member_types[];
