/*
 * Text that is formatted once for a frame or a context and then copied. Ids count from 1 within a
 * segment, so a cache is emptied when the segment changes. All zeroes is an empty one.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/vec.h"

struct snippet {
	uint32_t start, size; /* @start is one more than the offset, and 0 if there is none */
};

struct snippets {
	VEC(struct snippet) by_id;
	struct buf text;
};

static inline void snippets_clear(struct snippets *snippets)
{
	snippets->by_id.count = 0;
	snippets->text.size = 0;
}

/* Appends the text of @id to @out, if there is one. */
static inline bool snippets_copy(const struct snippets *snippets, uint32_t id, struct buf *out)
{
	if (unlikely(id >= snippets->by_id.count || !snippets->by_id.items[id].start))
		return false;

	struct snippet snippet = snippets->by_id.items[id];

	if (snippet.size)
		buf_put(out, snippets->text.data + snippet.start - 1, snippet.size);
	return true;
}

/* Keeps what @out holds from @start on as the text of @id. */
static inline void snippets_keep(struct snippets *snippets, uint32_t id, const struct buf *out,
				 size_t start)
{
	/* Many frames can share one very long name, so a small segment could fill any memory. */
	if (snippets->text.size > 64 * MiB)
		snippets_clear(snippets);
	*vec_slot(&snippets->by_id, id) =
		(struct snippet){ snippets->text.size + 1, out->size - start };
	if (out->size > start)
		buf_put(&snippets->text, out->data + start, out->size - start);
}

static inline void snippets_deinit(struct snippets *snippets)
{
	vec_deinit(&snippets->by_id);
	buf_deinit(&snippets->text);
}
