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
	pool_destroy(gzip->pool);
	deflateEnd(&gzip->stream);
	buf_deinit(&gzip->in);
	buf_deinit(&gzip->piece);
	buf_deinit(&gzip->packed);
}

static void compress_piece(struct work *work)
{
	struct gzip *gzip = container_of(work, struct gzip, work);
	z_stream *stream = &gzip->stream;

	stream->next_in = gzip->piece.data;
	stream->avail_in = gzip->piece.size;
	do {
		stream->next_out = buf_room(&gzip->packed, STEP);
		stream->avail_out = STEP;
		deflate(stream, gzip->is_last ? Z_FINISH : Z_NO_FLUSH);
		gzip->packed.size += STEP - stream->avail_out;
	} while (!stream->avail_out);
	gzip->piece.size = 0;
}

static void collect(struct gzip *gzip, struct buf *out)
{
	if (gzip->pool)
		pool_wait(gzip->pool, 0);
	buf_put(out, gzip->packed.data, gzip->packed.size);
	gzip->packed.size = 0;
}

void gzip_drain(struct gzip *gzip, bool last, struct buf *out)
{
	if (!last && gzip->in.size < STEP)
		return;
	collect(gzip, out);

	const struct buf empty = gzip->piece;

	gzip->piece = gzip->in;
	gzip->in = empty;
	gzip->is_last = last;
	if (last) {
		compress_piece(&gzip->work);
		collect(gzip, out);
		return;
	}
	if (!gzip->pool)
		gzip->pool = pool_create("kt-gzip", usable_cpus() > 1, 0);
	gzip->work.run = compress_piece;
	pool_submit(gzip->pool, &gzip->work);
}
