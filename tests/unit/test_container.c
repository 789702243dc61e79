/* Writing then reading gives the same events, and damage costs what the format says it may. */
#include "format/container/chunk.h"
#include "tests/unit/story.h"
#include "tests/unit/support.h"

#define AUTO_STORY AUTO(story_deinit) struct story
#define AUTO_READING AUTO(reading_deinit) struct reading

static const struct writer_options small = { .level = 3, .segment_size = 1500 };

static void assert_same_lines(const struct strings *got, const struct strings *wanted, size_t count)
{
	require(got->count == count && wanted->count >= count);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(got->items[i], wanted->items[i]);
}

static void round_trip(UNUSED void **state)
{
	size_t plain_samples = 0;

	for (uint64_t seed = 1; seed <= 40; seed++) {
		AUTO_STORY story = { 0 };
		struct writer_options options = { .level = (int)(seed % 4),
						  .segment_size = seed % 3 * 5000,
						  .chunk_size = seed % 2 * 200 };

		story_add_run(&story, seed, seed * seed, options);
		for (unsigned threads = 0; threads <= 3; threads++) {
			AUTO_READING reading = story_read(buf_bytes(&story.trace), threads, NULL);

			assert_ok(reading.error);
			assert_int_equal(reading.damage, 0);
			assert_same_lines(&reading.lines, &story.lines, story.lines.count);
			plain_samples += reading.plain_samples;
		}
	}
	assert_true(plain_samples > 300);
}

static void traces_concatenate_even_with_themselves(UNUSED void **state)
{
	AUTO_STORY story = { 0 };

	story_add_run(&story, 7, 100, small);
	story_add_run(&story, 7, 100, small);
	story_add_run(&story, 8, 0, small);
	story_add_run(&story, 9, 50, small);

	AUTO_READING reading = story_read(buf_bytes(&story.trace), 2, NULL);

	assert_int_equal(reading.runs, 4);
	assert_int_equal(reading.damage, 0);
	assert_same_lines(&reading.lines, &story.lines, 250);
}

static void every_cut_keeps_the_whole_chunks(UNUSED void **state)
{
	AUTO_STORY story = { 0 };
	size_t flushed = 0, flushes = 0;

	story_add_run(&story, 11, 60, small);
	for (size_t size = 1; size < story.trace.size; size++) {
		AUTO_READING reading = story_read(bytes_of(story.trace.data, size), size % 2, NULL);

		if (flushes < story.chunk_ends.count && story.chunk_ends.items[flushes] == size)
			flushed = story.chunk_events.items[flushes++];
		assert_ok(reading.error);
		assert_int_equal(reading.damage, 1);
		assert_true(reading.lines.count >= flushed);
		assert_same_lines(&reading.lines, &story.lines, reading.lines.count);
	}
	assert_true(flushes > 2 && flushes == story.chunk_ends.count);
}

static void a_run_after_any_cut_is_whole(UNUSED void **state)
{
	AUTO_STORY first = { 0 };
	AUTO_STORY second = { 0 };

	story_add_run(&first, 12, 30, small);
	story_add_run(&second, 13, 5, small);
	for (size_t size = 1; size < first.trace.size; size += 3) {
		AUTO_BUF struct buf both = { 0 };

		buf_put(&both, first.trace.data, size);
		buf_put(&both, second.trace.data, second.trace.size);

		AUTO_READING reading = story_read(buf_bytes(&both), 0, NULL);

		require(!reading.error && reading.damage == 1 && reading.lines.count >= 5);
		assert_same_lines(&(struct strings){ &vec_last(&reading.lines) - 4, 5, 5 },
				  &second.lines, 5);
	}
}

/* The events that a flip in the chunk at @start may cost: its own and the rest of its segment's. */
static size_t events_at_risk(struct bytes trace, size_t start)
{
	struct chunk_header first, header;
	size_t events = 0;

	require(chunk_header_decode(bytes_of(trace.data + start, trace.size - start), &first));
	while (first.kind == CHUNK_DATA &&
	       chunk_header_decode(bytes_of(trace.data + start, trace.size - start), &header) &&
	       header.segment == first.segment) {
		events += header.events;
		start += CHUNK_HEADER_SIZE + header.stored_size;
	}
	return events;
}

static void every_flip_is_seen_and_costs_the_rest_of_a_segment(UNUSED void **state)
{
	AUTO_STORY story = { 0 };
	struct chunk_header header = { 0 };
	size_t end = 0, risk = 0, before = 0;

	story_add_run(&story, 14, 60, small);
	for (size_t at = 0; at < story.trace.size; at++) {
		if (at == end) {
			before += header.events;
			risk = events_at_risk(buf_bytes(&story.trace), at);
			chunk_header_decode(bytes_of(story.trace.data + at, CHUNK_HEADER_SIZE),
					    &header);
			end += CHUNK_HEADER_SIZE + header.stored_size;
		}
		story.trace.data[at] ^= 1 << at % 8;

		AUTO_READING reading = story_read(buf_bytes(&story.trace), at % 2 * 2, NULL);

		story.trace.data[at] ^= 1 << at % 8;
		require(!reading.error && reading.damage == 1 && reading.runs == 1);
		require(reading.lines.count == 60 - risk);
		for (size_t i = 0; i < reading.lines.count; i++)
			assert_string_equal(reading.lines.items[i],
					    story.lines.items[i < before ? i : i + risk]);
	}
}

typedef void edit_fn(struct chunk_header *header, struct buf *body, uint64_t value);

/* Reads a story whose data chunks were changed by @edit and given right checksums again. */
static struct reading read_edited(edit_fn *edit, uint64_t value)
{
	AUTO_STORY story = { 0 };
	AUTO_BUF struct buf edited = { 0 };
	struct chunk_header header;

	story_add_run(&story, 15, 40, (struct writer_options){ .level = 0 });
	for (struct cursor in = cursor_over(buf_bytes(&story.trace));
	     chunk_header_decode(cursor_take(&in, CHUNK_HEADER_SIZE), &header);) {
		AUTO_BUF struct buf body = { 0 };

		buf_put(&body, cursor_take(&in, header.stored_size).data, header.stored_size);
		if (header.flags & CHUNK_FIRST)
			edit(&header, &body, value);
		chunk_encode(&edited, &header, buf_bytes(&body));
	}
	return story_read(buf_bytes(&edited), value % 2, NULL);
}

static void add_record(struct chunk_header *header, struct buf *body, uint64_t kind)
{
	record_put(body, kind, bytes_of_string("from the future"));
	header->raw_size = body->size;
}

static void set_major(struct chunk_header *header, UNUSED struct buf *body, uint64_t major)
{
	header->major = major;
}

static void set_minor(struct chunk_header *header, UNUSED struct buf *body, uint64_t minor)
{
	header->minor = minor;
}

static void claim_size(struct chunk_header *header, UNUSED struct buf *body, uint64_t size)
{
	header->flags |= CHUNK_ZSTD;
	header->raw_size = size;
}

static void scramble(UNUSED struct chunk_header *header, struct buf *body, uint64_t seed)
{
	size_t at = random_below(&seed, body->size);

	require(body->data);
	body->data[at] = random_next(&seed);
}

static void version_skew(UNUSED void **state)
{
	AUTO_READING optional = read_edited(add_record, FIRST_SKIPPABLE + 5);
	AUTO_READING minor = read_edited(set_minor, 9);
	AUTO_READING essential = read_edited(add_record, FIRST_SKIPPABLE - 1);
	AUTO_READING major = read_edited(set_major, 2);

	require(!optional.error && !optional.damage && optional.lines.count == 40);
	assert_int_equal(optional.skipped, 1);
	require(!minor.error && !minor.damage && minor.lines.count == 40);
	assert_error(take(essential.error), "kind 63");
	assert_error(take(major.error), "format version 2");
}

static void sizes_are_not_believed(UNUSED void **state)
{
	AUTO_READING huge = read_edited(claim_size, UINT32_MAX);
	AUTO_READING wrong = read_edited(claim_size, 1000);

	assert_non_null(strstr(huge.first_cause, "limit of 8 MiB"));
	assert_non_null(strstr(wrong.first_cause, "does not decompress"));
	assert_int_equal(huge.lines.count + wrong.lines.count, 0);
}

static void nonsense_behind_good_checksums_is_survived(UNUSED void **state)
{
	size_t noticed = 0;

	for (uint64_t seed = 0; seed < 1500; seed++) {
		AUTO_READING reading = read_edited(scramble, seed);

		noticed += reading.error || reading.damage;
		assert_true(reading.lines.count == 40 || reading.error || reading.damage ||
			    reading.skipped);
	}
	assert_true(noticed > 100);
}

static void a_time_window_gives_exactly_its_events(UNUSED void **state)
{
	const uint64_t first = 100300 * NSEC_PER_MSEC, last = 100350 * NSEC_PER_MSEC;
	AUTO(strings_deinit) struct strings wanted = { 0 };
	AUTO_STORY story = { 0 };

	story_add_run(&story, 16, 2000, small);
	vec_for_each(line, &story.lines) {
		char *type;
		uint64_t time = strtoull(*line, &type, 10), end = strtoull(type, &type, 10);

		if ((end >= first && time <= last) || starts_with(type, " lost") ||
		    starts_with(type, " throttle") || starts_with(type, " note") ||
		    starts_with(type, " pause"))
			strings_add(&wanted, *line);
	}

	AUTO_READING absolute = story_read(buf_bytes(&story.trace), 0, "100.3,100.35");
	AUTO_READING relative = story_read(buf_bytes(&story.trace), 2, "+0.3,+.35");

	assert_in_range(wanted.count, 100, 1000);
	assert_same_lines(&absolute.lines, &wanted, wanted.count);
	assert_same_lines(&relative.lines, &wanted, wanted.count);
}

static void a_window_is_whole_or_damaged_after_any_flip(UNUSED void **state)
{
	AUTO_STORY story = { 0 };
	size_t unread = 0;

	story_add_run(
		&story, 23, 600,
		(struct writer_options){ .level = 1, .segment_size = 300, .chunk_size = 150 });

	AUTO_READING clean = story_read(buf_bytes(&story.trace), 0, "+0.02,+0.03");

	assert_in_range(clean.lines.count, 10, 300);
	for (size_t at = 0; at < story.trace.size; at += 97) {
		story.trace.data[at] ^= 0x10;

		AUTO_READING reading = story_read(buf_bytes(&story.trace), at % 3, "+0.02,+0.03");

		story.trace.data[at] ^= 0x10;
		assert_ok(take(reading.error));
		if (!reading.damage)
			assert_same_lines(&reading.lines, &clean.lines, clean.lines.count);
		unread += !reading.damage;
	}
	/* Some segments hold no loss, and so are never read. */
	assert_true(unread > 0);
}

static void losses_are_known_without_the_end_marker(UNUSED void **state)
{
	AUTO_STORY story = { 0 };

	story_add_run(&story, 17, 300, small);

	AUTO_READING whole = story_read(buf_bytes(&story.trace), 0, NULL);
	AUTO_READING cut = story_read(bytes_of(story.trace.data, story.trace.size - 1), 2, NULL);

	assert_true(whole.lost > 0);
	assert_int_equal(cut.lost, whole.lost);
}

static void other_files_are_refused_by_cause(UNUSED void **state)
{
	AUTO_READING empty = story_read(bytes_of(NULL, 0), 0, NULL);
	AUTO_READING text = story_read(bytes_of_string("hello \x89"), 2, NULL);
	AUTO_READING packed = story_read(bytes_of_string("\x1f\x8b\x08 and so on"), 0, NULL);

	assert_error(take(empty.error), "is empty");
	assert_error(take(text.error), "is not a kt trace");
	assert_error(take(packed.error), "gzip");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(round_trip),
		cmocka_unit_test(traces_concatenate_even_with_themselves),
		cmocka_unit_test(every_cut_keeps_the_whole_chunks),
		cmocka_unit_test(a_run_after_any_cut_is_whole),
		cmocka_unit_test(every_flip_is_seen_and_costs_the_rest_of_a_segment),
		cmocka_unit_test(version_skew),
		cmocka_unit_test(sizes_are_not_believed),
		cmocka_unit_test(nonsense_behind_good_checksums_is_survived),
		cmocka_unit_test(a_time_window_gives_exactly_its_events),
		cmocka_unit_test(a_window_is_whole_or_damaged_after_any_flip),
		cmocka_unit_test(losses_are_known_without_the_end_marker),
		cmocka_unit_test(other_files_are_refused_by_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
