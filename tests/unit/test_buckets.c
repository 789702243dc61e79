/* The cells of the page's timeline stay few, and keep the exact sums of a range. */
#include "script/export/flamegraph/buckets.h"
#include "tests/unit/support.h"

#define RANGES 20

struct sums {
	uint64_t count, weight, time;
};

/* Some start before 0, many on a round time, and half have no duration. */
static struct bucket_event random_event(uint64_t *seed, uint32_t items, int64_t length)
{
	static const int64_t grains[] = { 1, 1000, 1000000 };
	int64_t grain = grains[random_below(seed, ARRAY_SIZE(grains))];
	int64_t first = ((int64_t)random_below(seed, length) - length / 10) / grain * grain;
	int64_t duration = (int64_t)(random_below(seed, 2) * random_below(seed, 4000000));

	return (struct bucket_event){ .series.item = random_below(seed, items),
				      .first = first,
				      .last = first + duration / grain * grain,
				      .weight = random_below(seed, 1000) };
}

/* Between two edges, from the cells alone. */
static struct sums sum_cells(const struct buckets *buckets, int64_t from, int64_t to)
{
	struct sums sums = { 0 };

	vec_for_each(cell, &buckets->cells) {
		int64_t edge = cell->key.first >> 1;
		uint64_t starts = cell->lead, ends = cell->lead + cell->duration;

		if (cell->key.last < 2 * from || cell->key.first > 2 * to)
			continue;
		if (cell->key.first < 2 * from)
			starts = cell->count * (from - edge) * buckets->width;
		if (cell->key.last > 2 * to)
			ends = cell->count * (to - edge) * buckets->width;
		sums.count += cell->count;
		sums.weight += cell->weight;
		sums.time += ends - starts;
	}
	return sums;
}

static void check_ranges(size_t count, uint32_t items, int64_t length, int64_t width)
{
	AUTO(buckets_deinit) struct buckets buckets = { 0 };
	AUTO_FREE struct bucket_event *events = mem_zalloc(count, sizeof(*events));
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++) {
		events[i] = random_event(&seed, items, length);
		buckets_add(&buckets, &events[i]);
		assert_true(buckets.cells.count <= CELLS_MOST);
	}
	assert_int_equal(buckets.width, width);
	for (int round = 0; round < RANGES; round++) {
		int64_t edges = length / width;
		int64_t from = (int64_t)random_below(&seed, edges) - edges / 10;
		int64_t to = from + 1 + (int64_t)random_below(&seed, round % 2 ? edges : 3);
		struct sums expected = { 0 }, found = sum_cells(&buckets, from, to);

		for (size_t i = 0; i < count; i++) {
			int64_t within = MIN(events[i].last, to * width) -
					 MAX(events[i].first, from * width);

			if (within < 0)
				continue;
			expected.count++;
			expected.weight += events[i].weight;
			expected.time += within;
		}
		assert_memory_equal(&found, &expected, sizeof(found));
	}
}

static void few_events_keep_the_finest_buckets(UNUSED void **state)
{
	check_ranges(20000, 10, NSEC_PER_SEC, 1000);
}

static void many_events_widen_the_buckets(UNUSED void **state)
{
	check_ranges(2 * (size_t)CELLS_WANTED, 2, 4 * NSEC_PER_SEC, 500 * NSEC_PER_USEC);
}

static void many_series_stop_at_the_buckets_that_are_wanted(UNUSED void **state)
{
	check_ranges(CELLS_WANTED + 1000, 1000000, 6 * NSEC_PER_SEC, 10 * NSEC_PER_MSEC);
}

static void too_many_cells_widen_them_further(UNUSED void **state)
{
	check_ranges(CELLS_MOST + 200000, 3000, 6 * NSEC_PER_SEC, 50 * NSEC_PER_MSEC);
}

static void a_long_time_does_not_overflow_the_slots(UNUSED void **state)
{
	check_ranges(1000, 10, BUCKETS_TIME_MOST, 500 * NSEC_PER_MSEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_events_keep_the_finest_buckets),
		cmocka_unit_test(many_events_widen_the_buckets),
		cmocka_unit_test(many_series_stop_at_the_buckets_that_are_wanted),
		cmocka_unit_test(too_many_cells_widen_them_further),
		cmocka_unit_test(a_long_time_does_not_overflow_the_slots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
