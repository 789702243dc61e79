/* A name that a JIT compiler gave to its code only after the frames there had been stored. */
#pragma once

#include "format/base/util.h"

struct late_name {
	uint64_t key;	  /* the late_key of the frames' module */
	uint64_t address; /* of the frames, less 1 for those that are return addresses */
	uint64_t start, size;
	const char *name;
	const char *file; /* NULL if the line is not known */
	uint32_t line;
};
