/* Reads the perf.data files of perfbuilder.h. */
#include "tests/unit/support.h"

#include <unistd.h>
#include <zstd.h>

#include "format/container/writer.h"
#include "format/input/reader.h"
#include "format/perfdata/convert.h"
#include "format/perfdata/decode.h"
#include "tests/unit/perfbuilder.h"

struct result {
	VEC(struct sample) samples;
	struct error *error;
	size_t damage;
	uint64_t damage_offset, skipped, lost;
};

static struct sample sample_of(const struct event *event)
{
	return (struct sample){
		.source = event->schema->source,
		.time = event->time,
		.period = event->period,
		.ip = event->stack ? event->stack->frame->offset : 0,
		.cpu = event->cpu,
		.cgroup = event->cgroup ? event->cgroup->inode : 0,
		.depth = event->stack ? event->stack->depth : 0,
		.cut = event->stack ? event->stack->cut : CUT_NONE,
		.late = event->flags & EVENT_LATE,
	};
}

static struct result read_path(const char *path)
{
	struct reader_options options = { 0 };
	struct result result = { 0 };
	struct trace_reader *reader;
	const struct event *event;

	strings_add(&options.paths, path);
	assert_ok(trace_reader_open(&options, &reader));
	while (!(result.error = trace_reader_next(reader, &event)) && event)
		if (event_is_measured(event))
			vec_push(&result.samples, sample_of(event));

	const struct trace_summary *summary = trace_reader_summary(reader);

	result.damage = summary->damage.count;
	result.damage_offset = result.damage ? summary->damage.items[0].offset : 0;
	result.skipped = summary->counts.skipped;
	result.lost = trace_summary_lost(summary);
	trace_reader_close(reader);
	strings_deinit(&options.paths);
	return result;
}

static struct result read_bytes(struct bytes bytes)
{
	struct temp_file file = temp_file_create(bytes);
	struct result result = read_path(file.path);

	temp_file_close(&file);
	return result;
}

/* Takes over @builder. */
static struct result read_built(struct builder *builder, bool piped, size_t samples, size_t damage)
{
	AUTO_BUF struct buf file = builder_file(builder, piped);
	struct result result = read_bytes(buf_bytes(&file));

	builder_deinit(builder);
	assert_ok(result.error);
	assert_int_equal(result.damage, damage);
	require(result.samples.count == samples);
	return result;
}

static void every_choice_of_fields_and_attr_size_is_read(UNUSED void **state)
{
	const uint64_t always = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
	static const size_t sizes[] = { 104, 112, 120, 128, 136, 144, 256 };
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct sample written[12];
		uint64_t types[3];
		struct builder builder;

		builder_init(&builder, sizes[round % ARRAY_SIZE(sizes)]);
		for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
			types[i] = always | random_below(&seed, PERF_SAMPLE_WEIGHT_STRUCT);
			builder_add_attr(&builder, types[i]);
		}
		for (size_t i = 0; i < ARRAY_SIZE(written); i++) {
			written[i] = (struct sample){ .source = random_below(&seed, 3),
						      .time = 1000 + i,
						      .period = 1 + random_below(&seed, 1 << 30),
						      .ip = 0x1000 + random_below(&seed, 1 << 30),
						      .cpu = random_below(&seed, 256),
						      .cgroup = 1 + random_below(&seed, 1000) };
			builder_add_record(&builder, PERF_RECORD_CGROUP,
					   WORDS(written[i].cgroup, '/', 0, 0, 0, 0, 0, 0));
			builder_add_sample(&builder, written[i]);
		}

		struct result result = read_built(&builder, round & 1, ARRAY_SIZE(written), 0);

		for (size_t i = 0; i < ARRAY_SIZE(written); i++) {
			const struct sample *got = &result.samples.items[i], *want = &written[i];
			uint64_t type = types[want->source];

			assert_int_equal(got->source, want->source);
			assert_int_equal(got->time, want->time);
			assert_int_equal(got->ip, want->ip);
			assert_int_equal(got->cpu, type & PERF_SAMPLE_CPU ? want->cpu : -1);
			assert_int_equal(got->period,
					 type & PERF_SAMPLE_PERIOD ? want->period : FIXED_PERIOD);
			if (type & PERF_SAMPLE_CGROUP)
				assert_int_equal(got->cgroup, want->cgroup);
		}
		vec_deinit(&result.samples);
	}
}

static void rounds_put_the_cpus_in_order(UNUSED void **state)
{
	uint64_t seed = 2, done[4] = { 0 }, count = 0;
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, BASIC);
	/* perf copies each ring up to a moment that is later than the one before. */
	for (uint64_t now = 1, round = 0; round < 300; round++) {
		for (size_t cpu = 0; cpu < ARRAY_SIZE(done); cpu++)
			for (now += random_below(&seed, 50); done[cpu] < now; count++)
				builder_add_sample(&builder,
						   (struct sample){ .time = ++done[cpu] });
		builder_add_record(&builder, TOOL_FINISHED_ROUND, 0, NULL);
	}

	struct result result = read_built(&builder, true, count, 0);

	for (size_t i = 1; i < count; i++)
		assert_true(result.samples.items[i - 1].time <= result.samples.items[i].time);
	vec_deinit(&result.samples);
}

/* Takes over @builder. */
static struct result read_with_memory(struct builder *builder, size_t sort_memory)
{
	AUTO_BUF struct buf file = builder_file(builder, false);
	struct temp_file in = temp_file_create(buf_bytes(&file));
	struct temp_file out = temp_file_create(bytes_of("", 0));
	struct trace_writer *writer =
		trace_writer_create(&(struct writer_options){ .fd = out.fd, .name = "out" });
	struct perf_findings findings = { 0 };

	assert_int_equal(lseek(in.fd, PERF_MAGIC_SIZE, SEEK_SET), PERF_MAGIC_SIZE);
	assert_ok(
		perf_data_convert(&(struct perf_convert_options){ .in = in.fd,
								  .cancel = -1,
								  .sink = trace_writer_sink(writer),
								  .name = "in",
								  .sort_memory = sort_memory },
				  &findings));
	trace_writer_destroy(writer);

	struct result result = read_path(out.path);

	temp_file_close(&in);
	temp_file_close(&out);
	builder_deinit(builder);
	return result;
}

static size_t late_with_memory(size_t sort_memory)
{
	const size_t each = 40000;
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, BASIC);
	for (int cpu = 0; cpu < 3; cpu++)
		builder_add_series(&builder, each);

	struct result result = read_with_memory(&builder, sort_memory);
	size_t late = 0;

	assert_int_equal(result.samples.count, 3 * each);
	vec_for_each(sample, &result.samples)
		late += sample->late;
	vec_deinit(&result.samples);
	return late;
}

static void without_rounds_memory_is_bounded_and_nothing_is_dropped(UNUSED void **state)
{
	assert_int_equal(late_with_memory(0), 0);
	assert_true(late_with_memory(2 * MiB) > 0);
}

static void without_times_the_order_is_the_files(UNUSED void **state)
{
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD);
	builder_add_series(&builder, 100);

	struct result result = read_built(&builder, false, 100, 0);

	for (size_t i = 0; i < 100; i++)
		assert_int_equal(result.samples.items[i].period, i + 1);
	vec_deinit(&result.samples);
}

/* One unterminated stream, cut into records with no regard for those inside. */
static void compress(struct builder *builder, uint32_t type, uint64_t *seed)
{
	AUTO_BUF struct buf plain = builder->data;
	size_t room = ZSTD_compressBound(plain.size);
	AUTO_FREE uint8_t *packed = mem_alloc(room);
	ZSTD_outBuffer out = { packed, room, 0 };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	assert_int_equal(ZSTD_compressStream2(zstd, &out,
					      &(ZSTD_inBuffer){ plain.data, plain.size, 0 },
					      ZSTD_e_flush),
			 0);
	ZSTD_freeCCtx(zstd);
	builder->data = (struct buf){ 0 };
	for (size_t at = 0, size; at < out.pos; at += size) {
		size = 1 + random_below(seed, MIN(out.pos - at, 30000));
		if (type == TOOL_COMPRESSED2)
			put_words(perf_emit_begin(&builder->emitter, type, 0), WORDS(size));
		else
			put_words(&builder->data, WORDS(type | (8 + size) << 48));
		buf_put(&builder->data, packed + at, size);
		if (type == TOOL_COMPRESSED2)
			perf_emit_end(&builder->emitter);
	}
}

static void both_kinds_of_compressed_record_are_read(UNUSED void **state)
{
	uint64_t seed = 3;

	for (int round = 0; round < 4; round++) {
		struct builder builder;

		builder_init(&builder, PERF_ATTR_SIZE_VER7);
		builder_add_attr(&builder, BASIC);
		builder_add_series(&builder, 50000);
		compress(&builder, round & 2 ? TOOL_COMPRESSED : TOOL_COMPRESSED2, &seed);

		struct result result = read_built(&builder, round & 1, 50000, 0);

		for (size_t i = 0; i < result.samples.count; i++)
			assert_int_equal(result.samples.items[i].period, i + 1);
		vec_deinit(&result.samples);
	}
}

static void every_cut_keeps_the_whole_records_before_it(UNUSED void **state)
{
	const size_t count = 6, record_size = 40;

	for (int piped = 0; piped < 2; piped++) {
		struct builder builder;

		builder_init(&builder, PERF_ATTR_SIZE_VER0);
		builder_add_attr(&builder, BASIC);
		builder_add_series(&builder, count);

		AUTO_BUF struct buf file = builder_file(&builder, piped);
		size_t start = file.size - count * record_size;

		for (size_t size = PERF_MAGIC_SIZE; size < file.size; size++) {
			struct result result = read_bytes(bytes_of(file.data, size));

			if (size < start) {
				assert_error(result.error, "is a perf.data");
				continue;
			}

			size_t whole = (size - start) / record_size;
			/* A pipe has no size and no end marker. */
			bool visible = !piped || (size - start) % record_size;

			assert_ok(result.error);
			assert_int_equal(result.samples.count, whole);
			assert_int_equal(result.damage, visible);
			if (visible)
				assert_int_equal(result.damage_offset, start + whole * record_size);
			vec_deinit(&result.samples);
		}
		builder_deinit(&builder);
	}
}

static void a_bad_record_costs_itself_and_a_bad_header_the_rest(UNUSED void **state)
{
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, BASIC | PERF_SAMPLE_IDENTIFIER);
	builder_add_attr(&builder, BASIC | PERF_SAMPLE_IDENTIFIER);
	builder_add_series(&builder, 1);
	builder_add_record(&builder, PERF_RECORD_SAMPLE, WORDS(100, 1));
	builder_add_series(&builder, 1);
	builder_add_record(&builder, PERF_RECORD_SAMPLE, WORDS(999, 1, 1, 1, 1));
	builder_add_series(&builder, 1);
	put_words(&builder.data, WORDS(0));
	builder_add_series(&builder, 1);

	struct result result = read_built(&builder, false, 3, 3);

	vec_deinit(&result.samples);
}

static void aux_data_is_skipped_and_counted(UNUSED void **state)
{
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, BASIC);
	builder_add_record(&builder, TOOL_AUXTRACE, WORDS(MiB + 3, 0, 0, 0, 0));
	buf_repeat(&builder.data, 0, MiB + 3);
	builder_add_record(&builder, 60, WORDS(1, 2));
	builder_add_record(&builder, 200, WORDS(1, 2));
	builder_add_series(&builder, 2);

	struct result result = read_built(&builder, true, 2, 0);

	assert_int_equal(result.skipped, 3);
	vec_deinit(&result.samples);
}

static void a_group_read_gives_each_members_advance(UNUSED void **state)
{
	static const uint64_t expected[][2] = {
		{ 0, 10 }, { 1, 7 }, { 0, 15 }, { 0, 5 }, { 1, 2 }
	};
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	for (int i = 0; i < 2; i++)
		builder_add_attr(&builder, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_READ)
			->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST |
					PERF_FORMAT_TOTAL_TIME_ENABLED;
	builder_add_record(&builder, PERF_RECORD_SAMPLE,
			   WORDS(1, 100, 2, 99, 10, 100, 0, 7, 101, 0));
	builder_add_record(&builder, PERF_RECORD_SAMPLE,
			   WORDS(2, 100, 2, 99, 25, 100, 0, 7, 101, 0));
	builder_add_record(&builder, PERF_RECORD_SAMPLE,
			   WORDS(3, 100, 2, 99, 30, 100, 0, 9, 101, 0));

	struct result result = read_built(&builder, false, ARRAY_SIZE(expected), 0);

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(result.samples.items[i].source, expected[i][0]);
		assert_int_equal(result.samples.items[i].period, expected[i][1]);
	}
	vec_deinit(&result.samples);
}

static void a_loss_that_is_told_twice_counts_once(UNUSED void **state)
{
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER0);
	builder_add_attr(&builder, PERF_SAMPLE_TIME);
	builder_add_record(&builder, PERF_RECORD_LOST, WORDS(100, 30, 5));
	builder_add_record(&builder, PERF_RECORD_LOST_SAMPLES, WORDS(4, 6));
	builder_add_record(&builder, PERF_RECORD_LOST_SAMPLES, WORDS(32, 0));
	assert_int_equal(read_built(&builder, false, 0, 0).lost, 36);
}

static void a_call_stack_from_the_lbr_replaces_the_walk(UNUSED void **state)
{
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER2);
	for (int i = 0; i < 2; i++)
		builder_add_attr(&builder, BASIC | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN |
						   PERF_SAMPLE_BRANCH_STACK)
			->branch_sample_type = i ? PERF_SAMPLE_BRANCH_CALL_STACK : 0;
	builder_add_sample(&builder, (struct sample){ .source = 0, .time = 1, .ip = 0x1000 });
	builder_add_sample(&builder, (struct sample){ .source = 1, .time = 2, .ip = 0x1000 });

	struct result result = read_built(&builder, false, 2, 0);

	assert_int_equal(result.samples.items[0].depth, 2);
	assert_int_equal(result.samples.items[1].depth, 3);
	vec_deinit(&result.samples);
}

#define TASK(tid) ((uint64_t)(tid) << 32 | PID)

static void add_deferring_attr(struct builder *builder)
{
	struct perf_event_attr *attr = builder_add_attr(builder, BASIC | PERF_SAMPLE_CALLCHAIN);

	((uint8_t *)attr)[44] |= 0x40; /* defer_callchain */
}

static void add_deferred_sample(struct builder *builder, uint32_t tid, uint64_t time,
				uint64_t cookie)
{
	builder_add_record(builder, PERF_RECORD_SAMPLE,
			   WORDS(0x1000, TASK(tid), time, 1, 2, CONTEXT_USER_DEFERRED, cookie));
}

static void add_chain(struct builder *builder, uint32_t tid, uint64_t time, uint64_t cookie,
		      size_t depth)
{
	struct buf *out = perf_emit_begin(&builder->emitter, RECORD_CALLCHAIN_DEFERRED, 0);

	put_words(out, WORDS(cookie, depth));
	for (size_t i = 0; i < depth; i++)
		put_words(out, WORDS(0x1000 + i));
	put_words(out, WORDS(TASK(tid), time));
	perf_emit_end(&builder->emitter);
}

static void deferred_chains_join_their_own_samples_in_order(UNUSED void **state)
{
	static const unsigned depths[] = { 5, 3, 5, 3, 1, 200, 1, 1 };
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER6);
	add_deferring_attr(&builder);
	add_deferred_sample(&builder, 1, 10, 7);
	add_deferred_sample(&builder, 2, 11, 7); /* another thread, the same cookie */
	add_deferred_sample(&builder, 1, 12, 7);
	add_chain(&builder, 2, 13, 7, 3);
	add_deferred_sample(&builder, 2, 14, 7); /* on the way out */
	add_deferred_sample(&builder, 2, 15, 8); /* its chain is lost */
	for (int i = 0; i < 3; i++)
		builder_add_record(&builder, TOOL_FINISHED_ROUND, 0, NULL);
	add_deferred_sample(&builder, 2, 16, 9);
	add_chain(&builder, 2, 17, 9, 200);
	add_chain(&builder, 1, 18, 7, 5);
	add_deferred_sample(&builder, 1, 19, 10); /* in an exec */
	put_words(perf_emit_begin(&builder.emitter, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC),
		  WORDS(TASK(1), 'a', TASK(1), 20));
	perf_emit_end(&builder.emitter);
	add_chain(&builder, 1, 21, 10, 4);
	add_deferred_sample(&builder, 2, 22, 11); /* the recording ends first */

	struct result result = read_built(&builder, true, ARRAY_SIZE(depths), 0);

	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		const struct sample *sample = &result.samples.items[i];

		assert_int_equal(sample->depth, depths[i]);
		assert_int_equal(sample->cut, depths[i] == 1 ? CUT_DEFERRED : CUT_NONE);
		assert_true(!i || sample[-1].time < sample->time);
	}
	assert_int_equal(result.skipped, 0);
	vec_deinit(&result.samples);
}

static void a_chain_is_not_awaited_beyond_the_memory_allowed(UNUSED void **state)
{
	const uint64_t count = 40000;
	struct builder builder;

	builder_init(&builder, PERF_ATTR_SIZE_VER6);
	add_deferring_attr(&builder);
	add_deferred_sample(&builder, 1, 1, 7);
	add_chain(&builder, 2, 2, 7, 3);
	for (uint64_t i = 1; i < count; i++)
		add_deferred_sample(&builder, 2, 2 + i, 7);
	add_chain(&builder, 1, 2 + count, 7, 3);

	struct result result = read_with_memory(&builder, 2 * MiB);

	require(result.samples.count == count);
	assert_int_equal(result.samples.items[0].cut, CUT_DEFERRED);
	assert_int_equal(vec_last(&result.samples).depth, 3);
	vec_deinit(&result.samples);
}

static void other_kinds_of_file_are_refused_by_name(UNUSED void **state)
{
	assert_error(read_bytes(bytes_of("2ELIFREP\0\0\0\0\0\0\0\x68", 16)).error, "big-endian");
	assert_error(read_bytes(bytes_of("PERFFILE\x68\0\0\0\0\0\0\0", 16)).error, "version 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_choice_of_fields_and_attr_size_is_read),
		cmocka_unit_test(rounds_put_the_cpus_in_order),
		cmocka_unit_test(without_rounds_memory_is_bounded_and_nothing_is_dropped),
		cmocka_unit_test(without_times_the_order_is_the_files),
		cmocka_unit_test(both_kinds_of_compressed_record_are_read),
		cmocka_unit_test(every_cut_keeps_the_whole_records_before_it),
		cmocka_unit_test(a_bad_record_costs_itself_and_a_bad_header_the_rest),
		cmocka_unit_test(aux_data_is_skipped_and_counted),
		cmocka_unit_test(a_group_read_gives_each_members_advance),
		cmocka_unit_test(a_loss_that_is_told_twice_counts_once),
		cmocka_unit_test(a_call_stack_from_the_lbr_replaces_the_walk),
		cmocka_unit_test(deferred_chains_join_their_own_samples_in_order),
		cmocka_unit_test(a_chain_is_not_awaited_beyond_the_memory_allowed),
		cmocka_unit_test(other_kinds_of_file_are_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
