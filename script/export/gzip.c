#include "script/export/gzip.h"

#define STEP (64 * KiB)
#define GZIP_WRAPPER 16
#define MEMORY_LEVEL 8

void gzip_init(struct gzip *gzip)
{
	*gzip = (struct gzip){ 0 };
	if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		mem_exhausted();
}

void gzip_deinit(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
	buf_deinit(&gzip->in);
}

void gzip_drain(struct gzip *gzip, bool last, struct buf *out)
{
	z_stream *stream = &gzip->stream;

	if (!last && gzip->in.size < STEP)
		return;
	stream->next_in = gzip->in.data;
	stream->avail_in = gzip->in.size;
	do {
		stream->next_out = buf_room(out, STEP);
		stream->avail_out = STEP;
		deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
		out->size += STEP - stream->avail_out;
	} while (!stream->avail_out);
	gzip->in.size = 0;
}
