#include "format/container/packer.h"

#include <stdatomic.h>
#include <zstd.h>

#include "format/base/io.h"
#include "format/base/pool.h"

/* How many chunks may wait for the thread before the encoder waits too. */
#define QUEUE_MAX_COUNT 8

/* Below this, a part does not repay the entropy tables of a zstd block of its own. */
#define BLOCK_MIN_SIZE 768

/* The levels that search less than choose_effort() does for a trace that is written slowly. */
#define RAISED_LEVEL_MIN 3
#define RAISED_LEVEL_MAX 6

struct packer {
	int fd;
	const char *name;
	struct chunk_sink *chunks;
	struct pool *pool;
	_Atomic(struct error *) error;
	_Atomic uint64_t bytes;

	/* The pool's own. */
	ZSTD_CCtx *zstd;
	int level;
	size_t chunk_size;
	bool is_hurried; /* a chunk has been full since the last segment began */
	struct buf packed, out;
};

struct queued_chunk {
	struct work work;
	struct packer *packer;
	struct chunk_header header;
	struct buf body;
	size_t ends[BODY_PARTS];
};

struct packer *packer_create(const struct writer_options *options)
{
	struct packer *packer = mem_new(struct packer);

	packer->fd = options->fd;
	packer->name = options->name;
	packer->chunks = options->chunks;
	packer->level = options->level;
	packer->chunk_size = options->chunk_size;
	packer->pool = pool_create("kt-compress", options->threaded, options->nice);
	if (options->level) {
		packer->zstd = ZSTD_createCCtx();
		if (!packer->zstd)
			mem_exhausted();
	}
	return packer;
}

void packer_destroy(struct packer *packer)
{
	pool_destroy(packer->pool);
	ZSTD_freeCCtx(packer->zstd);
	error_free(packer->error);
	buf_deinit(&packer->packed);
	buf_deinit(&packer->out);
	free(packer);
}

/*
 * Where time ends the chunks before they are full, as in most recordings of samples, there is so
 * little to compress that a deeper search is cheap. It takes three times as long, and saves 4%.
 */
static void choose_effort(const struct packer *packer)
{
	if (packer->is_hurried || packer->level < RAISED_LEVEL_MIN ||
	    packer->level > RAISED_LEVEL_MAX)
		return;
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_strategy, ZSTD_lazy2);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_searchLog, 3);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_hashLog, 18);
	/* Two entries of the time or the stack column. */
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_minMatch, 4);
}

/* zstd takes new parameters only between frames. */
static void begin_frame(struct packer *packer)
{
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, packer->level);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	choose_effort(packer);
	packer->is_hurried = false;
}

/* Continues the segment's zstd frame, so that a flush costs none of its history. */
static struct error *compress(struct packer *packer, const struct queued_chunk *chunk)
{
	const size_t *ends = chunk->ends;
	ZSTD_inBuffer in = { .src = chunk->body.data };

	packer->is_hurried |= chunk->body.size >= packer->chunk_size;
	if (chunk->header.flags & CHUNK_FIRST)
		begin_frame(packer);
	packer->packed.size = 0;
	for (size_t part = 0; part < BODY_PARTS; part++) {
		size_t next = part + 1 < BODY_PARTS ? ends[part + 1] - ends[part] : SIZE_MAX;

		if (ends[part] == in.pos || MAX(ends[part] - in.pos, next) < BLOCK_MIN_SIZE)
			continue;
		in.size = ends[part];
		for (size_t pending = 1; pending || in.pos < in.size;) {
			size_t room = ZSTD_compressBound(in.size - in.pos) + KiB;
			ZSTD_outBuffer out = { buf_room(&packer->packed, room), room, 0 };

			pending = ZSTD_compressStream2(packer->zstd, &out, &in, ZSTD_e_flush);
			if (ZSTD_isError(pending))
				return error_new("cannot compress: %s", ZSTD_getErrorName(pending));
			packer->packed.size += out.pos;
		}
	}
	return NULL;
}

/* The chunks that frame a run are left to whoever makes one of these. */
static struct error *pass_on(struct chunk_sink *chunks, const struct chunk_header *header,
			     struct bytes body)
{
	if (header->kind != CHUNK_DATA && header->kind != CHUNK_NAMES)
		return NULL;
	return chunks->put(chunks, header, body);
}

static struct error *write_chunk(struct packer *packer, struct queued_chunk *chunk)
{
	struct bytes body = buf_bytes(&chunk->body);

	chunk->header.raw_size = body.size;
	if (packer->zstd && chunk->header.kind == CHUNK_DATA) {
		TRY(compress(packer, chunk));
		chunk->header.flags |= CHUNK_ZSTD;
		body = buf_bytes(&packer->packed);
	}
	if (packer->fd < 0)
		return pass_on(packer->chunks, &chunk->header, body);
	packer->out.size = 0;
	chunk_encode(&packer->out, &chunk->header, body);

	const int errnum = fd_write_all(packer->fd, buf_bytes(&packer->out));

	if (errnum)
		return error_errno(errnum, "cannot write %s", packer->name);
	packer->bytes += packer->out.size;
	return NULL;
}

static void pack(struct work *work)
{
	struct queued_chunk *chunk = container_of(work, struct queued_chunk, work);
	struct packer *packer = chunk->packer;

	if (!packer->error)
		packer->error = write_chunk(packer, chunk);
	buf_deinit(&chunk->body);
	free(chunk);
}

static struct queued_chunk *chunk_create(struct packer *packer, const struct chunk_header *header)
{
	struct queued_chunk *chunk = mem_new(struct queued_chunk);

	pool_wait(packer->pool, QUEUE_MAX_COUNT);
	*chunk = (struct queued_chunk){ .work.run = pack, .packer = packer, .header = *header };
	return chunk;
}

void packer_add_plain(struct packer *packer, const struct chunk_header *header, struct bytes body)
{
	struct queued_chunk *chunk = chunk_create(packer, header);

	buf_put(&chunk->body, body.data, body.size);
	pool_submit(packer->pool, &chunk->work);
}

void packer_add_data(struct packer *packer, const struct chunk_header *header, struct buf *body,
		     const size_t ends[BODY_PARTS])
{
	struct queued_chunk *chunk = chunk_create(packer, header);

	chunk->body = *body;
	*body = (struct buf){ 0 };
	memcpy(chunk->ends, ends, sizeof(chunk->ends));
	pool_submit(packer->pool, &chunk->work);
}

void packer_wait(struct packer *packer)
{
	pool_wait(packer->pool, 0);
}

void packer_redirect(struct packer *packer, struct chunk_sink *chunks)
{
	packer_wait(packer);
	packer->chunks = chunks;
}

struct error *packer_status(const struct packer *packer)
{
	const struct error *first = packer->error;

	if (likely(!first))
		return NULL;

	struct error *copy = error_new("%s", first->message);

	copy->errnum = first->errnum;
	return copy;
}

uint64_t packer_bytes(const struct packer *packer)
{
	return packer->bytes;
}

uint64_t packer_cpu_time(const struct packer *packer)
{
	return pool_cpu_time(packer->pool);
}
