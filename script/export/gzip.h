/* Compresses a stream as gzip does, with no name or time in it. */
#pragma once

#include <zlib.h>

#include "format/base/buf.h"

struct gzip {
	z_stream stream;
	struct buf in; /* callers append to this */
};

void gzip_init(struct gzip *gzip);
void gzip_deinit(struct gzip *gzip);

/* Moves @in to @out once enough has gathered, or if this is the @last of it. */
void gzip_drain(struct gzip *gzip, bool last, struct buf *out);
