/* Properties of the pairer and of the critical path, on seeded random histories. */
#include "format/span/pairer.h"
#include "format/span/path.h"
#include "tests/unit/support.h"

#define ROUNDS 200
#define THREADS 6
#define MOMENTS 400

static void ranges_are_the_set_that_was_added(UNUSED void **state)
{
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		struct time_ranges ranges = { 0 };
		bool added[MOMENTS + 10] = { 0 };

		for (int i = 0; i < 40; i++) {
			uint64_t first = random_below(&seed, MOMENTS),
				 last = first + random_below(&seed, 10);

			time_ranges_add(&ranges, (struct time_range){ first, last });
			memset(added + first, true, last - first + 1);
		}
		for (uint64_t time = 0; time < MOMENTS; time++)
			assert_int_equal(
				time_ranges_overlap(&ranges, (struct time_range){ time, time + 1 }),
				added[time] || added[time + 1]);
		vec_deinit(&ranges);
	}
}

/* Pairing. One event happens at each moment, and its data is that moment. */

struct outcomes {
	uint64_t end_of[MOMENTS]; /* by start; 0 if it began no whole span */
	uint64_t counts[SPAN_OUTCOMES];
};

static void note_span(void *context, const struct span *span)
{
	struct outcomes *outcomes = context;

	outcomes->counts[span->outcome]++;
	assert_memory_equal(span->event.data.data, &span->event.time, sizeof(uint64_t));
	if (span->outcome == SPAN_WHOLE)
		outcomes->end_of[span->event.time % MOMENTS] =
			span->event.time + span->event.duration;
}

static void give(struct pairer *pairer, bool starts, uint64_t slot, uint64_t time)
{
	struct event event = { .time = time, .data = bytes_of(&time, sizeof(time)) };

	(starts ? pairer_start : pairer_end)(pairer, (struct span_key){ .slot = slot }, &event);
}

/* Whatever is lost within the gaps, each whole span is one that really happened. */
static void losses_invent_no_span(UNUSED void **state)
{
	for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
		struct time_ranges gaps = { 0 };
		struct outcomes found = { 0 }, real = { 0 };
		struct pairer pairer = { { note_span, &found }, .gaps = &gaps };
		uint64_t open[THREADS][MOMENTS], depths[THREADS] = { 0 }, given = 0;

		for (uint64_t i = 0; i < round % 4; i++) {
			uint64_t first = random_below(&seed, MOMENTS);

			time_ranges_add(&gaps, (struct time_range){ first, first + 20 });
		}
		for (uint64_t time = 1; time < MOMENTS; time++) {
			uint64_t slot = random_below(&seed, THREADS);
			bool starts = !depths[slot] || random_below(&seed, 5) < 2;

			if (starts)
				open[slot][depths[slot]++] = time;
			else
				real.end_of[open[slot][--depths[slot]]] = time;
			if (time_ranges_overlap(&gaps, (struct time_range){ time, time }) &&
			    random_below(&seed, 2))
				continue;
			give(&pairer, starts, slot, time);
			given++;
		}
		pairer_finish(&pairer, UINT64_MAX);
		for (uint64_t start = 1; start < MOMENTS; start++) {
			uint64_t end = real.end_of[start];
			bool clear = end &&
				     !time_ranges_overlap(&gaps, (struct time_range){ start, end });

			assert_int_equal(found.end_of[start], clear ? end : 0);
		}
		assert_int_equal(2 * found.counts[SPAN_WHOLE] + found.counts[SPAN_UNMATCHED] +
					 found.counts[SPAN_LOST],
				 given);
		pairer_deinit(&pairer);
		vec_deinit(&gaps);
	}
}

static void starts_without_ends_do_not_pile_up(UNUSED void **state)
{
	const uint64_t starts = UINT64_C(10) * SPAN_MAX_NESTING;
	struct time_ranges gaps = { 0 };
	struct outcomes found = { 0 };
	struct pairer pairer = { { note_span, &found }, .gaps = &gaps };

	for (uint64_t time = 1; time <= starts; time++) {
		give(&pairer, true, 0, time);
		assert_true(time - found.counts[SPAN_UNMATCHED] <= SPAN_MAX_NESTING);
	}
	give(&pairer, false, 0, starts + 1);
	assert_int_equal(found.end_of[starts % MOMENTS], starts + 1);
	pairer_finish(&pairer, UINT64_MAX);
	assert_int_equal(found.counts[SPAN_UNMATCHED], starts - 1);
	pairer_deinit(&pairer);
}

/* The critical path. */

static void check_parts(const struct path_step *step)
{
	uint64_t sum = 0;

	vec_for_each(part, &step->parts) {
		sum += (*part)->duration;
		check_parts(*part);
	}
	if (step->parts.count)
		assert_int_equal(sum, step->duration);
}

/* Threads that wake each other in circles, with stretches that overlap or are missing. */
static void add_disorder(struct timeline *timeline, const struct run *run, const struct task *tasks,
			 uint64_t *seed)
{
	static const enum event_type types[] = { EVENT_WAIT, EVENT_WAIT, EVENT_RUNNING,
						 EVENT_SAMPLE };
	AUTO_BUF struct buf data = { 0 };
	struct schema schema = { .name = "any" };

	for (int i = 0; i < MOMENTS; i++) {
		struct event event = {
			.type = types[random_below(seed, ARRAY_SIZE(types))],
			.time = random_below(seed, MOMENTS),
			.schema = &schema,
			.task = &tasks[random_below(seed, THREADS)],
			.period = 1 + random_below(seed, 7),
			.duration = random_below(seed, 30),
			.peer.task = &tasks[random_below(seed, THREADS)],
			.run = run,
			.segment = 1,
		};
		struct wait wait = { random_below(seed, 3), .blocked = random_below(seed, 40) };

		data.size = 0;
		wait_encode(&wait, &data);
		event.data = buf_bytes(&data);
		timeline_add(timeline, &event);
	}
	timeline_sort(timeline);
}

static void steps_add_up_whatever_the_trace_holds(UNUSED void **state)
{
	struct run *run = run_create();
	struct task tasks[THREADS];

	run_add_source(run, (struct source){ SOURCE_SAMPLES, SOURCE_NANOSECONDS, .name = "clock" });
	for (int i = 0; i < THREADS; i++)
		tasks[i] =
			(struct task){ .handle.id = i + 1, .tid = i, .serial = i, .comm = "app" };
	for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
		struct timeline timeline = { 0 };
		struct critical_path path = { 0 };
		uint64_t first = random_below(&seed, MOMENTS),
			 length = 1 + random_below(&seed, MOMENTS), sum = 0;

		add_disorder(&timeline, run, tasks, &seed);
		critical_path_find(&path, &timeline, run, tasks,
				   (struct time_range){ first, first + length });
		assert_int_equal(path.root.duration, length);
		assert_true(path.root.parts.count);
		check_parts(&path.root);
		for (enum thread_state each = 0; each < THREAD_STATES; each++)
			sum += path.times[each];
		assert_int_equal(sum, length);
		critical_path_deinit(&path);
		timeline_deinit(&timeline);
	}
	run_destroy(run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_the_set_that_was_added),
		cmocka_unit_test(losses_invent_no_span),
		cmocka_unit_test(starts_without_ends_do_not_pile_up),
		cmocka_unit_test(steps_add_up_whatever_the_trace_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
