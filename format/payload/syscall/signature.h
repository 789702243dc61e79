/*
 * The signature of a syscall: the detail of its schema. It holds all that is needed to show a
 * call's arguments, down to struct layouts and the names of constants.
 */
#pragma once

#include "format/base/arena.h"
#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/error.h"

#define SIGNATURE_MAX_ARGS 6
#define SIGNATURE_MAX_TYPES 1024
#define SIGNATURE_MAX_ITEMS 4096 /* constants or members of one type */
#define SIGNATURE_MAX_NESTING 16
#define SIGNATURE_MAX_RULES 64 /* of one type */
#define SIGNATURE_MAX_SIZE (1 * MiB)

/* The numbers of these enums are the format's. */
enum shape_kind {
	SHAPE_NUMBER = 1,
	SHAPE_POINTER, /* to an @inner, which may have been captured */
	SHAPE_STRUCT,
	SHAPE_ARRAY, /* of @inner */
	SHAPE_TEXT,  /* up to a NUL */
	SHAPE_BYTES,
	SHAPE_BITS,	/* a set of @inner numbers: bit 0 stands for @first */
	SHAPE_SOCKADDR, /* @inner names its family */
	SHAPE_RECORDS,	/* @inner structs, each as long as its member @first says */
	SHAPE_TALLY,	/* how many items a list had, in place of the list */
	SHAPE_KINDS,
};

/* How to show the bits of a number that no constant accounts for. */
enum number_style {
	STYLE_UNSIGNED,
	STYLE_SIGNED,
	STYLE_HEX,
	STYLE_OCTAL,
	STYLE_ADDRESS,
	STYLE_DESCRIPTOR,  /* signed; as an argument or a result, it may come with a path */
	STYLE_WAIT_STATUS, /* its constants name signals, and apply to nothing else */
	STYLE_REAL,	   /* IEEE 754, of 4 or 8 bytes */
	STYLE_COUNT,
};

/* Refines how a type is read. It means nothing on a type of another kind. */
enum shape_form {
	FORM_PLAIN,
	FORM_ID,	   /* a number: unsigned, except that all ones are -1 */
	FORM_IOCTL,	   /* a number: shown by its fields, unless it has a name */
	FORM_IP_ADDRESS,   /* bytes, if there are 4 or 16 */
	FORM_LINK_ADDRESS, /* bytes */
	FORM_ALIGNED_TO_4, /* records */
};

/* What a rule tests. */
enum rule_subject {
	SUBJECT_WRITTEN, /* 1 if the kernel wrote the value, else 0 */
	SUBJECT_SIZE,	 /* how many bytes the value has */
	SUBJECT_MEMBER,	 /* plus the index of a member that is a number */
};

enum signature_flag {
	SIGNATURE_COUNTS_BYTES = 1 << 0, /* a positive result is the number of bytes moved */
	SIGNATURE_FOREIGN = 1 << 1,	 /* not the ABI of the recorder itself */
};

/* Applies if the bits of @mask equal @value: an enumerator, a flag or one value of a field. */
struct constant {
	const char *name;
	uint64_t value, mask;
};

struct member {
	const char *name;
	const struct shape *shape;
	uint32_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bit field */
};

/*
 * Applies to a struct, or to bytes, whose subject is from @low to @high in the bits of @mask. Rules
 * choose among the members of a union, and hide members that hold nothing.
 */
struct shape_rule {
	uint64_t mask, low, high;
	const struct shape *instead; /* the value's true type: a struct or records; or NULL, */
	uint32_t hidden;	     /* and then the index of a member that is absent */
	uint32_t subject;
};

/* A type. */
struct shape {
	enum shape_kind kind;
	uint32_t size; /* in bytes; 0 if it takes all that there are */
	enum number_style style;
	uint32_t first;
	uint32_t count; /* of @constants or @members */
	const struct constant *constants;
	const struct member *members; /* by offset, and none overlaps another */
	const struct shape *inner;
	enum shape_form form;
	uint32_t rule_count;
	const struct shape_rule *rules;
};

struct signature {
	uint32_t flags;
	const char *abi; /* "x86_64", "i386", "aarch64", ... */
	uint32_t number;
	const struct shape *result;
	uint32_t count;
	struct parameter {
		const char *name;
		const struct shape *shape; /* a number or a pointer */
	} parameters[SIGNATURE_MAX_ARGS];
};

void signature_encode(const struct signature *signature, struct buf *out);

/* Names point into @detail, and the rest is allocated from @arena. */
struct error *signature_parse(struct bytes detail, struct arena *arena,
			      struct signature *signature);

/* A list of types, and then a reference to each of @roots, which may be NULL. */
void shapes_encode(const struct shape *const *roots, size_t count, struct buf *out);

/* Reads that, or fails @in. */
void shapes_parse(struct cursor *in, struct arena *arena, const struct shape **roots, size_t count);

/* Whether the result of a call with this @detail counts bytes. Parses nothing else. */
bool signature_counts_bytes(struct bytes detail);

static inline bool shape_is_signed(const struct shape *shape)
{
	return shape->style == STYLE_SIGNED || shape->style == STYLE_DESCRIPTOR;
}

/* The low @bits of @value, 1 to 64. */
static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
	return value & UINT64_MAX >> (64 - bits);
}
