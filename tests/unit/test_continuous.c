/* The cutter and its trigger, on made-up events and made-up time. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/outfile.h"
#include "format/input/reader.h"
#include "record/captures.h"
#include "record/output/cutter.h"
#include "record/output/trigger.h"
#include "tests/unit/support.h"

#define HOUR (3600 * NSEC_PER_SEC)
#define EVENTS 3000

static const struct schema schema = { .handle.id = 1, .name = "ticks" };
static const struct task task = { .pid = 1, .tid = 1, .serial = 1, .comm = "app" };

/* It starts in the future, so that every survey is over before the next event. */
static struct run *make_run(void)
{
	struct run *run = run_create();

	run->start_time = clock_now() + HOUR;
	run_add_source(run, (struct source){ .kind = SOURCE_SAMPLES, .name = schema.name });
	return run;
}

/* Its period is its number. */
static struct event sample(const struct run *run, uint64_t time, uint64_t number)
{
	return (struct event){ .type = EVENT_SAMPLE,
			       .time = time,
			       .schema = &schema,
			       .task = &task,
			       .period = number,
			       .run = run };
}

static void a_storm_makes_few_dumps_and_is_counted(void **state UNUSED)
{
	AUTO(continuous_options_deinit) struct continuous_options options = { .keep_size = MiB };
	AUTO_BUF struct buf note = { 0 };
	struct run *run = make_run();
	struct trigger trigger;
	uint64_t time = run->start_time, shared = 0;

	assert_ok(continuous_add_trigger(&options, "comm == \"app\""));
	assert_ok(continuous_options_finish(&options));
	assert_ok(trigger_init(&trigger, &options, run));
	/* Two a second for an hour, a quiet day, and then the same again. */
	for (uint64_t storm = 1; storm <= 2; storm++, time += 24 * HOUR) {
		for (int i = 0; i < 7200; i++, time += NSEC_PER_SEC / 2) {
			const struct event event = sample(run, time, 1);

			if (trigger.time && time >= trigger.time + TRIGGER_AFTERMATH) {
				shared += trigger.joined;
				trigger_take(&trigger, &note);
			}
			trigger_add(&trigger, &event);
		}
		/* Five in a row, and one after each of 10, 20, 30, 40 and 50 minutes. */
		assert_int_equal(trigger.counts.dumps, storm * 10);
	}
	assert_int_equal(trigger.counts.fired, 14400);
	assert_int_equal(shared, 20);
	assert_int_equal(trigger.counts.refused, 14400 - 20 - 20);
	note.size = 0;
	trigger_take_refusals(&trigger, &note);
	assert_string_equal(buf_string(&note), "; 14360 triggers since the last dump made none");
	trigger_deinit(&trigger);
	run_destroy(run);
}

struct recording {
	uint64_t start_time, times[EVENTS];
	struct strings paths; /* in the order of their parts */
};

/* Bursts, lulls and signals, at random. */
static void feed(struct cutter *cutter, const struct run *run, uint64_t seed, uint64_t *times)
{
	struct event_sink *sink = cutter_sink(cutter);
	struct run_totals totals = { .end_time = run->start_time };
	struct captures none = { 0 };

	assert_ok(cutter_prepare(cutter, run, NULL));
	assert_ok(sink->ops->begin_run(sink, run));
	for (uint64_t i = 0; i < EVENTS; i++) {
		const uint64_t most = random_below(&seed, 500) ? NSEC_PER_MSEC : NSEC_PER_SEC;

		times[i] = totals.end_time += random_below(&seed, 2) * random_below(&seed, most);
		if (!random_below(&seed, 600))
			cutter_request(cutter, times[i]);

		const struct event event = sample(run, times[i], i + 2);

		assert_ok(sink->ops->add(sink, &event));
		cutter_tend(cutter, &none);
		assert_ok(sink->ops->advance(sink, times[i]));
	}
	assert_ok(sink->ops->end_run(sink, &totals));
}

static void record(const char *folder, const struct continuous_options *options, uint64_t seed,
		   struct recording *recording)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	AUTO_FREE char *path = mem_printf("%s/trace", folder);
	struct run *run = make_run();
	struct outfile output;

	assert_ok(outfile_open(&output, path, OUTFILE_ROTATE, 0600));
	if (options->switches)
		assert_ok(outfile_commit(&output));

	struct cutter *cutter = cutter_create(&(struct cutter_options){
		.continuous = options, .output = &output, .level = 1, .quiet = true });

	recording->start_time = run->start_time;
	feed(cutter, run, seed, recording->times);
	cutter_destroy(cutter);
	assert_ok(outfile_close(&output));
	run_destroy(run);

	assert_int_equal(folder_list(AT_FDCWD, folder, &names), 0);
	vec_for_each(name, &names)
		if (strcmp(*name, "trace") != 0)
			vec_push(&recording->paths, mem_printf("%s/%s", folder, *name));
	if (!options->switches)
		strings_add(&recording->paths, path);
}

struct part {
	struct run_part part;
	uint64_t start_time, end_time;
	bool continued;
	uint64_t first, next; /* the indices of its events; equal if it has none */
};

/* Checks that its events follow each other and lie within it, and removes the file. */
static struct part read_part(const char *path, const struct recording *recording)
{
	struct reader_options options = { 0 };
	struct trace_reader *reader;
	const struct event *event;
	struct part part = { 0 };

	strings_add(&options.paths, path);
	assert_ok(trace_reader_open(&options, &reader));
	do {
		assert_ok(trace_reader_next(reader, &event));
		require(event);
		if (event->type != EVENT_SAMPLE)
			continue;
		if (!part.next)
			part.first = part.next = event->period - 2;
		assert_int_equal(event->period - 2, part.next);
		assert_int_equal(event->time, recording->times[part.next++]);
		assert_true(event->time >= event->run->start_time);
	} while (event->type != EVENT_RUN_END);
	assert_true(event->run->ended && !event->run->damaged);
	part.part = event->run->part;
	part.start_time = event->run->start_time;
	part.end_time = event->run->totals.end_time;
	part.continued = event->run->totals.continued;
	assert_true(!part.next || recording->times[part.next - 1] <= part.end_time);
	trace_reader_close(reader);
	strings_deinit(&options.paths);
	assert_int_equal(unlink(path), 0);
	return part;
}

static void rotated_files_hold_each_event_once(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		const struct continuous_options options = { .switches = true,
							    .switch_time = seed % 2 * NSEC_PER_SEC,
							    .switch_size = seed / 2 * 2 * KiB };
		char folder[] = "/tmp/kt-test.XXXXXX";
		struct recording recording = { 0 };
		uint64_t next = 0;

		require(mkdtemp(folder));
		record(folder, &options, seed, &recording);
		assert_true(recording.paths.count > 2);
		for (uint64_t i = 0, time = recording.start_time; i < recording.paths.count; i++) {
			const struct part part = read_part(recording.paths.items[i], &recording);

			assert_int_equal(part.part.number, i + 1);
			assert_int_equal(part.start_time, time);
			assert_int_equal(part.continued, i + 1 < recording.paths.count);
			assert_true(!part.next || part.first == next);
			next = MAX(next, part.next);
			time = part.end_time;
		}
		assert_int_equal(next, EVENTS);
		assert_int_equal(rmdir(folder), 0);
		strings_deinit(&recording.paths);
	}
}

static void a_dump_holds_all_of_the_time_before_its_cause(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		const struct continuous_options options = { .keep_time = seed * NSEC_PER_SEC / 4 };
		char folder[] = "/tmp/kt-test.XXXXXX";
		struct recording recording = { 0 };

		require(mkdtemp(folder));
		record(folder, &options, seed, &recording);
		assert_true(recording.paths.count > 1);
		vec_for_each(path, &recording.paths) {
			const struct part part = read_part(*path, &recording);
			const uint64_t wanted = part.part.cause_time - options.keep_time;

			assert_true(part.start_time <= MAX(wanted, recording.start_time));
			assert_true(part.start_time + 250 * NSEC_PER_MSEC + 1 >= wanted);
			assert_true(part.end_time >= part.part.cause_time);
			assert_true(!part.first ||
				    recording.times[part.first - 1] <= part.start_time);
			assert_true(part.next == EVENTS ||
				    recording.times[part.next] >= part.end_time);
		}
		assert_int_equal(rmdir(folder), 0);
		strings_deinit(&recording.paths);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_makes_few_dumps_and_is_counted),
		cmocka_unit_test(rotated_files_hold_each_event_once),
		cmocka_unit_test(a_dump_holds_all_of_the_time_before_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
