/*
 * What the recorder takes from the BPF programs' buffers, sound or not, and how CPUs share those.
 */
#include "tests/unit/support.h"

#include "record/bpf/lane.h"
#include "record/bpf/layout.h"
#include "record/syscall/transcode.h"

#define LANE_BYTES 1024
#define COPY_ROOM 300

static void buffers_follow_the_online_cpus(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		AUTO_FREE struct tracer_config *config = mem_new(struct tracer_config);
		AUTO_NUMBERS struct numbers online = { 0 };
		uint32_t share = 1 + random_below(&seed, 8), wanted = 1 + random_below(&seed, 700);
		uint32_t with_slot = 0, users[TRACER_MAX_RINGS] = { 0 };

		for (int32_t cpu = 0; online.count < wanted; cpu += 1 + random_below(&seed, 9))
			vec_push(&online, cpu);
		assert_int_equal(layout_cpus(config, &online, share), wanted);
		assert_in_range(config->ring_count, 1,
				MIN(howmany(wanted, share), TRACER_MAX_RINGS));
		for (uint32_t cpu = 0; cpu < TRACER_MAX_CPUS; cpu++) {
			require(config->cpus[cpu].ring < config->ring_count);
			if (config->cpus[cpu].slot == NO_SLOT)
				continue;
			require(with_slot < wanted);
			assert_int_equal(online.items[with_slot], cpu);
			assert_int_equal(config->cpus[cpu].slot, with_slot++);
			users[config->cpus[cpu].ring]++;
		}
		assert_int_equal(with_slot, wanted);
		for (uint32_t ring = 0; ring < config->ring_count; ring++)
			assert_true(users[ring]);
	}
}

static void a_pass_stays_within_its_lane_and_ends(UNUSED void **state)
{
	static const struct tracer_config config = { .lane_bytes = LANE_BYTES, .stack_room = 128 };
	size_t size = lane_footprint(&config), whole = 0, refused = 0;
	AUTO_FREE struct lane_header *shared = mem_zalloc(size, 1);
	uint64_t *words = (uint64_t *)(shared + 1), seed = 2;

	for (int round = 0; round < 2000; round++) {
		struct bytes record;
		size_t records = 0;

		for (size_t i = 0; i < (size - sizeof(*shared)) / 8; i++)
			words[i] =
				random_below(&seed, round % 2 ? 2 * LANE_MAX_RECORD : UINT64_MAX);
		shared->tail = 8 * random_below(&seed, 1000);
		shared->head = shared->tail +
			       (round % 5 ? random_below(&seed, LANE_BYTES) : random_next(&seed));
		for (struct lane lane = lane_begin(shared, &config, 0);
		     lane_next(&lane, &record);) {
			require(++records <= LANE_BYTES / 8 + 1);
			require(record.data + record.size <= (uint8_t *)shared + size);
			whole += record.size > 0;
			refused += !record.size;
		}
		assert_int_equal(shared->tail, shared->head);
	}
	assert_true(whole > 100 && refused > 100);
}

/* Copies whose slots and sizes are a little out of range now and then. */
static void random_copies(uint64_t *seed, struct buf *out)
{
	for (size_t count = random_below(seed, 6); count; count--) {
		struct copy copy = {
			.size = random_below(seed, 40),
			.slot = random_below(seed, 20) ? random_below(seed, CALL_ARGS + 2) :
							 random_next(seed),
			.depth = random_below(seed, 3) / 2,
			.flags = random_below(seed, 64) >> random_below(seed, 4),
		};

		buf_put(out, &copy, sizeof(copy));
		for (size_t i = random_below(seed, 20) ? copy.size : copy.size / 2; i; i--)
			buf_putc(out, "/a"[random_below(seed, 2)]);
	}
}

static void a_damaged_call_is_a_loss_or_has_fewer_copies(UNUSED void **state)
{
	struct btf *btf = btf__load_vmlinux_btf() ?: btf__new_empty();
	struct subset all = { 0 };
	struct catalog_options options = { .btf = btf, .subset = &all };
	AUTO(transcoder_deinit) struct transcoder transcoder = { 0 };
	uint64_t seed = 3;

	assert_ok(catalog_create(&options, &transcoder.catalog));
	btf__free(btf);
	for (int round = 0; round < 20000; round++) {
		AUTO_BUF struct buf copies = { 0 };
		struct raw_event raw = { .type = RAW_MEASURED };

		random_copies(&seed, &copies);

		/* Of its exact size, so that the sanitizer sees any read beyond it. */
		size_t size = sizeof(struct call_record) + copies.size;
		AUTO_FREE struct call_record *record = mem_zalloc(size, 1);

		record->header.kind = random_below(&seed, 4) ? KIND_NATIVE : KIND_PART;
		record->plan = random_below(&seed, KINDS + KINDS / 10);
		record->flags = random_below(&seed, 64);
		record->size = copies.size + !random_below(&seed, 10);
		if (copies.size)
			memcpy(record + 1, copies.data, copies.size);
		transcode(&transcoder, bytes_of(record, size), &raw);
		if (record->plan >= KINDS || record->size > copies.size)
			assert_true(raw.type == RAW_LOST && raw.lost.count == 1 && raw.schema);
		else if (record->header.kind == KIND_PART)
			assert_int_equal(raw.type, RAW_NONE);
		else
			assert_true(raw.type == RAW_MEASURED && raw.data.size < 4 * COPY_ROOM);
	}
	catalog_destroy(transcoder.catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buffers_follow_the_online_cpus),
		cmocka_unit_test(a_pass_stays_within_its_lane_and_ends),
		cmocka_unit_test(a_damaged_call_is_a_loss_or_has_fewer_copies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
