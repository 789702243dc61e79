/* Builds perf.data files, in the shapes that the installed perf cannot make. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/vec.h"
#include "format/perfdata/export/emit.h"

#define PID 4242
#define BASIC (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)
#define FIXED_PERIOD 777

struct builder {
	VEC(struct perf_event_attr) attrs; /* the id of each is 100 + its index */
	size_t attr_size;
	struct buf data;
	struct perf_emitter emitter;
};

struct sample {
	uint64_t time, period, ip, cgroup;
	uint32_t source;
	int32_t cpu;
	unsigned depth, cut;
	bool late;
};

/* A count and an array, as two arguments. */
#define WORDS(...) ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })), ((uint64_t[]){ __VA_ARGS__ })

void builder_init(struct builder *builder, size_t attr_size);
void builder_deinit(struct builder *builder);
struct perf_event_attr *builder_add_attr(struct builder *builder, uint64_t sample_type);
void put_words(struct buf *out, size_t count, const uint64_t *words);
void builder_add_record(struct builder *builder, uint32_t type, size_t count,
			const uint64_t *words);
void builder_add_sample(struct builder *builder, struct sample sample);
void builder_add_series(struct builder *builder, uint64_t count);
struct buf builder_file(const struct builder *builder, bool piped);
