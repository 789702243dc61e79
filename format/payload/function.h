/*
 * The payload of a function call. The arguments are the members of one struct, whose bytes are the
 * event's first piece; what they point to hangs on it. Types and pieces are those of syscalls.
 * docs/format-functions.md has the bytes.
 */
#pragma once

#include "format/payload/payload.h"
#include "format/payload/syscall/signature.h"

#define FUNCTION_MAX_ARGS 64

struct function_type {
	const struct shape *arguments; /* a struct */
	const struct shape *result;    /* a number; NULL if the function returns nothing */
};

/* Appends a schema's detail. */
void function_type_encode(const struct function_type *type, struct buf *out);

/* Starts an event's data. Its pieces follow. @unknown has a bit for each argument with no value. */
void function_call_encode(uint64_t unknown, struct buf *out);

extern const struct payload_ops function_payload;
