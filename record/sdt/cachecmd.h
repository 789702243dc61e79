/* kt-record's --cache-* options. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/base/vec.h"

struct cache_options {
	bool purge, list;
	struct strings remove, add;
};

/* Purges, removes, adds and lists, in that order. The listing goes to @out. */
struct error *cache_command(const struct cache_options *options, const struct warner *warner,
			    struct buf *out);
