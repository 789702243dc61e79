#include <inttypes.h>

#include "format/base/parse.h"
#include "format/query/window.h"
#include "tests/unit/support.h"

#define SECOND NSEC_PER_SEC
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

static void durations_take_units(UNUSED void **state)
{
	static const struct {
		const char *text;
		uint64_t duration;
	} good[] = {
		{ "0.5", 500000 },	     { "7ns", 7 },
		{ "1.5us", 1500 },	     { ".25s", SECOND / 4 },
		{ "2 ms", 2000000 },	     { "1.5m", 90 * SECOND },
		{ "1h2m3s", 3723 * SECOND }, { "18446744073709551615ns", UINT64_MAX },
	};
	static const char *const bad[] = { "",	  ".",	  "s",	      "-1s",
					   "1x",  "1e3",  "1m30",     "1s1m",
					   "1ss", "1min", "5124096h", "18446744073709551616ns" };
	uint64_t duration;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(parse_duration(good[i].text, NSEC_PER_MSEC, &duration));
		assert_int_equal(duration, good[i].duration);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_duration(bad[i], NSEC_PER_MSEC, &duration));
	assert_false(parse_duration("5", 0, &duration));
}

static void windows_are_placed_on_a_run_that_spans_midnight(UNUSED void **state)
{
	const uint64_t start = 100 * HOUR;
	/* Twenty hours from 2025-06-01 23:50 UTC. */
	const struct run run = { .start_time = start,
				 .known_end = start + 20 * HOUR,
				 .wall_time = 1748821800 * SECOND };
	const struct {
		const char *text;
		uint64_t first, last;
	} cases[] = {
		{ "1.5, 2m", 3 * SECOND / 2, 2 * MINUTE },
		{ "+1h,-1h", start + HOUR, start + 19 * HOUR },
		{ "-200h,", 0, UINT64_MAX },
		{ "23:55,00:05", start + 5 * MINUTE, start + 15 * MINUTE },
		{ "23:00,", start - 50 * MINUTE, UINT64_MAX },
		{ "18:50,", start + 19 * HOUR, UINT64_MAX },
		{ ",00:00:30.5", 0, start + 10 * MINUTE + 61 * SECOND / 2 },
		{ "01:55+02:00,19:05-05:00", start + 5 * MINUTE, start + 15 * MINUTE },
		{ "2025-06-02,00:10", start + 10 * MINUTE, start + 20 * MINUTE },
		{ "2025-06-01T23:50Z,@1748821801", start, start + SECOND },
		{ "1999-01-01,", 0, UINT64_MAX },
		{ ",1999-01-01", UINT64_MAX, 0 },
		{ "+19h,-2h", UINT64_MAX, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct time_window window;

		assert_ok(time_window_parse(&window, cases[i].text));

		struct time_range range = time_window_resolve(&window, &run);

		if (range.first != cases[i].first || range.last != cases[i].last)
			fail_msg("%s gives %" PRIu64 " to %" PRIu64, cases[i].text, range.first,
				 range.last);
	}
}

static void impossible_windows_are_refused(UNUSED void **state)
{
	static const char *const bad[] = { "2,1",	"-1s,-2s",    "1,2,3",	    "24:00",
					   "12:60",	"12:00:61",   "2025-02-30", "1969-12-31",
					   "12:00 CET", "01/02/2025", "+",	    "9999-01-01" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct time_window window;
		struct error *error = time_window_parse(&window, bad[i]);

		assert_true(error && error->misuse);
		error_free(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_take_units),
		cmocka_unit_test(windows_are_placed_on_a_run_that_spans_midnight),
		cmocka_unit_test(impossible_windows_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
