#include "format/perfdata/export/emit.h"

#include <limits.h>

struct buf *perf_emit_begin(struct perf_emitter *emitter, uint32_t type, uint16_t misc)
{
	emitter->start = emitter->out->size;
	buf_le(emitter->out, type, 4);
	buf_le(emitter->out, misc, 2);
	buf_le(emitter->out, 0, 2);
	return emitter->out;
}

void perf_emit_end(struct perf_emitter *emitter)
{
	struct buf *out = emitter->out;

	buf_repeat(out, 0, perf_padding(out->size - emitter->start));

	size_t size = out->size - emitter->start;

	out->data[emitter->start + PERF_RECORD_HEADER_SIZE - 2] = size;
	out->data[emitter->start + PERF_RECORD_HEADER_SIZE - 1] = size >> 8;
	emitter->size += size;
}

void perf_emit_end_with_trailer(struct perf_emitter *emitter, uint64_t id)
{
	perf_emit_task(emitter);
	buf_le(emitter->out, emitter->time, 8);
	buf_le(emitter->out, (uint32_t)emitter->cpu, 8);
	buf_le(emitter->out, id, 8);
	perf_emit_end(emitter);
}

void perf_emit_end_timeless(struct perf_emitter *emitter)
{
	uint64_t time = emitter->time;

	if (emitter->sorted_whole)
		emitter->time = 0;
	perf_emit_end_with_trailer(emitter, 0);
	emitter->time = time;
}

void perf_emit_bytes(struct perf_emitter *emitter, struct bytes bytes)
{
	buf_put(emitter->out, bytes.data, bytes.size);
	emitter->size += bytes.size;
}

void perf_emit_task(struct perf_emitter *emitter)
{
	buf_le(emitter->out, emitter->pid, 4);
	buf_le(emitter->out, emitter->tid, 4);
}

void perf_put_text(struct buf *out, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1);

	buf_put(out, text, length);
	buf_repeat(out, 0, 1 + perf_padding(length + 1));
}
