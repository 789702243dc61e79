/* The sorter's invariant, on random streams. */
#include "format/resolve/sorter.h"
#include "tests/unit/support.h"

#define ITEMS 3000
#define WINDOW 100

struct tally {
	uint64_t times[ITEMS]; /* by arrival; an item's record is its entry here */
	bool seen[ITEMS];
	const uint64_t *last;
	size_t left, late;
};

static void take_all(struct sorter *sorter, struct tally *tally)
{
	bool late;

	for (const uint64_t *time; (time = sorter_next(sorter, &late)); tally->left++) {
		assert_false(tally->seen[time - tally->times]);
		tally->seen[time - tally->times] = true;
		assert_true(*time <= sorter->horizon);
		assert_int_equal(late, tally->last && *time < *tally->last);
		if (tally->last && *time == *tally->last)
			assert_true(time > tally->last);
		tally->late += late;
		tally->last = late ? tally->last : time;
	}
}

/* Items arrive up to @delay after their time. Returns how many left late. */
static size_t sort_stream(uint64_t seed, uint64_t delay)
{
	AUTO(sorter_deinit) struct sorter sorter = { 0 };
	AUTO_FREE struct tally *tally = mem_new(struct tally);
	uint64_t now = 1000;

	for (size_t i = 0; i < ITEMS; i++) {
		now += random_below(&seed, 3);
		tally->times[i] = now - random_below(&seed, delay);
		sorter_add(&sorter, tally->times[i], &tally->times[i]);
		if (random_below(&seed, 40))
			continue;
		sorter_advance(&sorter, now - WINDOW);
		take_all(&sorter, tally);
		for (size_t j = 0; j <= i; j++)
			assert_int_equal(tally->seen[j], tally->times[j] <= now - WINDOW);
	}
	sorter_advance(&sorter, UINT64_MAX);
	take_all(&sorter, tally);
	assert_int_equal(tally->left, ITEMS);
	assert_int_equal(sorter_count(&sorter), 0);
	return tally->late;
}

static void within_the_window_all_is_ordered_and_stable(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
		assert_int_equal(sort_stream(seed, seed * WINDOW / 20), 0);
}

static void beyond_it_items_are_kept_and_marked(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
		assert_in_range(sort_stream(seed, 5 * WINDOW), 1, ITEMS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(within_the_window_all_is_ordered_and_stable),
		cmocka_unit_test(beyond_it_items_are_kept_and_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
