/* Turns a prototype of table.h into a signature for the trace and a plan for the kernel. */
#pragma once

#include "bpf/syscall.h"
#include "record/syscall/shapes.h"

struct payload_policy {
	bool none;	  /* copy nothing at all */
	uint32_t bytes;	  /* of each data buffer; at most COPY_MAX_BYTES */
	bool environment; /* copy that of an execve, and not only count it */
};

struct prototype {
	struct signature signature; /* all but its ABI and number */
	struct plan plan;	    /* only its steps */
	uint16_t traits;	    /* FILES and DESC, as the arguments imply */
	uint8_t replaced;	    /* a bit for each argument whose output replaces its input */
};

/*
 * An argument whose type @shapes lacks stays an address. An error is a fault in the table. Names
 * are allocated from the arena of @shapes.
 */
struct error *prototype_compile(const char *text, struct shapes *shapes,
				const struct payload_policy *policy, struct prototype *prototype);
