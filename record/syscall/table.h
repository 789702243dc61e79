/*
 * What kt knows of each syscall.
 *
 * A prototype is "ARGUMENT, ARGUMENT, ... = RESULT". The result is a type, or "bytes" for a count
 * of bytes moved; without one it is a long. Arguments have the names that tracefs gives them:
 *
 *	TYPE NAME			a register
 *	DIRECTION TYPE NAME		a pointer to one TYPE
 *	DIRECTION TYPE[LENGTH] NAME	a pointer to LENGTH of them
 *	DIRECTION TYPE<LENGTH> NAME	a pointer to one that is LENGTH bytes long
 *
 * The types "path", "string", "secret", "argv" and "envp" need no direction: they are copied at
 * entry. The directions are:
 *
 *	in	the kernel reads it		out	it writes it, if the call succeeds
 *	inout	both are kept			found	... if the result is above 0
 *	update	the output replaces the input	left	... if a sleep is cut short
 *	fill	like update, for a message	reaped	... if waitid finds a child
 *		that is received
 *
 * A LENGTH is a number, an argument, "ret" (the result), "ret:ARGUMENT" (the smaller of the two),
 * or "*ARGUMENT" (the int that it points to, "@OFFSET" bytes in). "+N" and then "/N" may follow.
 * "sets:ARGUMENT" is how many sets of capabilities the version that it points to has.
 * Types are those of vocabulary.h, or else structs in the kernel's BTF.
 */
#pragma once

#include "format/base/util.h"

#define ABSENT (-1)

enum syscall_trait {
	/* Classes. A call with a path is in %file, and one with a descriptor in %desc, unasked. */
	FILES = 1 << 0,
	DESC = 1 << 1,
	NET = 1 << 2,
	PROCESS = 1 << 3,
	SIGNAL = 1 << 4,
	MEMORY = 1 << 5,
	IPC = 1 << 6,
	TIME = 1 << 7,

	NO_RETURN = 1 << 8,
	FORKS = 1 << 9,
	EXECS = 1 << 10,
	RECEIVES = 1 << 11,	  /* from a socket, as its argument "flags" says */
	SETS_REGISTERS = 1 << 12, /* it replaces the caller's registers, its own number included */
	SIGNAL_FRAME =
		1 << 13, /* its one argument is no register, but the mask in the signal frame */
};

struct syscall_row {
	const char *name;
	int16_t x86_64, aarch64; /* numbers, or ABSENT */
	uint16_t traits;
	const char *prototype; /* NULL if the number was only ever reserved */
};

/* Another prototype, for when (argument @selector & @mask) is one of the @values. */
struct syscall_variant {
	const char *narrower; /* the name of variants that then choose by another argument */
	const char *name;
	bool both_abis;
	uint8_t selector;
	uint32_t mask;
	const uint32_t *values;
	size_t count;
	const char *prototype;
};

/* Each ends in a row without a name. The variants of a call are adjacent and share a selector. */
extern const struct syscall_row syscall_rows[];
extern const struct syscall_variant syscall_variants[];

#ifdef __aarch64__
#define NATIVE_ABI "aarch64"
#define COMPAT_ABI "arm"
#define NATIVE_NUMBER aarch64
#else
#define NATIVE_ABI "x86_64"
#define COMPAT_ABI "i386"
#define NATIVE_NUMBER x86_64
#endif

/*
 * The name of a call of the 32-bit ABI, or NULL. @alike tells whether it takes the same registers
 * as the 64-bit call of that name.
 */
const char *compat_syscall_name(uint32_t number, bool *alike);
