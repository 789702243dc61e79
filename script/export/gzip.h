/* Compresses a stream as gzip does, with no name or time in it, on a thread of its own. */
#pragma once

#include <zlib.h>

#include "format/base/buf.h"
#include "format/base/pool.h"

struct gzip {
	struct buf in;	   /* callers append to this */
	struct pool *pool; /* NULL until there is more than one piece to compress */

	/* The pool's own while it has the work. */
	struct work work;
	z_stream stream;
	struct buf piece, packed;
	bool is_last;
};

void gzip_init(struct gzip *gzip);
void gzip_deinit(struct gzip *gzip);

/*
 * Takes @in once enough has gathered, and gives @out what is ready. After the @last, that is all.
 */
void gzip_drain(struct gzip *gzip, bool last, struct buf *out);
