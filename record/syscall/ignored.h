/*
 * Arguments that a call ignores, and in whose registers the C library leaves whatever was there.
 * They keep their place and their name, and are recorded as 0. A last argument that only some
 * commands use is instead left out, by a variant.
 */
#pragma once

#include "bpf/syscall.h"
#include "format/base/util.h"

struct ignored_argument {
	const char *call;
	uint8_t arg;
	/* It is ignored if the argument @selector is @value in the bits of @mask. */
	uint8_t selector;
	uint32_t mask, value;
};

struct ignored_arguments {
	const struct ignored_argument *items;
	size_t count;
};

/* Those of the 64-bit call of that name. */
struct ignored_arguments ignored_arguments_of(const char *call);

/* A bit for each of the registers @args that the call ignores. */
uint8_t ignored_arguments_in(struct ignored_arguments ignored, const __u64 *args);
