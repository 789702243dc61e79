#include "tests/unit/perfbuilder.h"

#include "format/perfdata/layout.h"

void builder_init(struct builder *builder, size_t attr_size)
{
	*builder = (struct builder){ .attr_size = attr_size, .emitter.out = &builder->data };
}

void builder_deinit(struct builder *builder)
{
	vec_deinit(&builder->attrs);
	buf_deinit(&builder->data);
}

struct perf_event_attr *builder_add_attr(struct builder *builder, uint64_t sample_type)
{
	vec_push(&builder->attrs, (struct perf_event_attr){ .size = builder->attr_size,
							    .config = builder->attrs.count,
							    .sample_period = FIXED_PERIOD,
							    .sample_type = sample_type,
							    .sample_id_all = 1,
							    .sample_regs_user = 0x7,
							    .sample_regs_intr = 0x3 });
	return &vec_last(&builder->attrs);
}

void put_words(struct buf *out, size_t count, const uint64_t *words)
{
	buf_put(out, words, 8 * count);
}

void builder_add_record(struct builder *builder, uint32_t type, size_t count, const uint64_t *words)
{
	put_words(perf_emit_begin(&builder->emitter, type, PERF_RECORD_MISC_USER), count, words);
	perf_emit_end(&builder->emitter);
}

void builder_add_sample(struct builder *builder, struct sample sample)
{
	const uint64_t id = 100 + sample.source, task = (uint64_t)PID << 32 | PID;
	const struct {
		uint64_t bit;
		size_t count;
		const uint64_t *words;
	} fields[] = {
		{ PERF_SAMPLE_IDENTIFIER, WORDS(id) },
		{ PERF_SAMPLE_IP, WORDS(sample.ip) },
		{ PERF_SAMPLE_TID, WORDS(task) },
		{ PERF_SAMPLE_TIME, WORDS(sample.time) },
		{ PERF_SAMPLE_ADDR, WORDS(1) },
		{ PERF_SAMPLE_ID, WORDS(id) },
		{ PERF_SAMPLE_STREAM_ID, WORDS(2) },
		{ PERF_SAMPLE_CPU, WORDS(sample.cpu) },
		{ PERF_SAMPLE_PERIOD, WORDS(sample.period) },
		{ PERF_SAMPLE_READ, WORDS(3) },
		{ PERF_SAMPLE_CALLCHAIN, WORDS(3, PERF_CONTEXT_USER, sample.ip, 0x5000) },
		{ PERF_SAMPLE_RAW, WORDS(12, 4) },
		{ PERF_SAMPLE_BRANCH_STACK, WORDS(2, 0x6000, 5, 0, 0x7000, 6, 0) },
		{ PERF_SAMPLE_REGS_USER, WORDS(PERF_SAMPLE_REGS_ABI_64, 7, 8, 9) },
		{ PERF_SAMPLE_STACK_USER, WORDS(16, 10, 11, 8) },
		{ PERF_SAMPLE_WEIGHT, WORDS(12) },
		{ PERF_SAMPLE_DATA_SRC, WORDS(13) },
		{ PERF_SAMPLE_TRANSACTION, WORDS(14) },
		{ PERF_SAMPLE_REGS_INTR, WORDS(PERF_SAMPLE_REGS_ABI_64, 15, 16) },
		{ PERF_SAMPLE_PHYS_ADDR, WORDS(17) },
		{ PERF_SAMPLE_CGROUP, WORDS(sample.cgroup) },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, WORDS(18) },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, WORDS(19) },
		{ PERF_SAMPLE_AUX, WORDS(8, 20) },
	};
	struct buf *out =
		perf_emit_begin(&builder->emitter, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (builder->attrs.items[sample.source].sample_type & fields[i].bit)
			put_words(out, fields[i].count, fields[i].words);
	perf_emit_end(&builder->emitter);
}

void builder_add_series(struct builder *builder, uint64_t count)
{
	for (uint64_t i = 1; i <= count; i++)
		builder_add_sample(builder,
				   (struct sample){ .time = i, .period = i, .ip = 0x1000 });
}

static void put_attr(struct buf *out, const struct builder *builder, size_t index)
{
	size_t known = MIN(builder->attr_size, sizeof(struct perf_event_attr));

	buf_put(out, &builder->attrs.items[index], known);
	buf_repeat(out, 0xee, builder->attr_size - known);
}

struct buf builder_file(const struct builder *builder, bool piped)
{
	size_t count = builder->attrs.count, entry = builder->attr_size + PERF_SECTION_SIZE;
	size_t attrs = PERF_FILE_HEADER_SIZE + 8 * count;
	struct buf file = { 0 };
	struct perf_emitter emitter = { .out = &file };

	buf_puts(&file, PERF_MAGIC);
	if (piped) {
		put_words(&file, WORDS(PERF_PIPE_HEADER_SIZE));
		for (size_t i = 0; i < count; i++) {
			put_attr(perf_emit_begin(&emitter, TOOL_ATTR, 0), builder, i);
			put_words(&file, WORDS(100 + i));
			perf_emit_end(&emitter);
		}
	} else {
		put_words(&file,
			  WORDS(PERF_FILE_HEADER_SIZE, entry, attrs, count * entry,
				attrs + count * entry, builder->data.size, 0, 0, 0, 0, 0, 0));
		for (size_t i = 0; i < count; i++)
			put_words(&file, WORDS(100 + i));
		for (size_t i = 0; i < count; i++) {
			put_attr(&file, builder, i);
			put_words(&file, WORDS(PERF_FILE_HEADER_SIZE + 8 * i, 8));
		}
	}
	buf_put(&file, builder->data.data, builder->data.size);
	return file;
}
