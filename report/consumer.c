#include "report/consumer.h"

/* Keeps the tallies of two threads out of one cache line. */
#define TALLY_PADDING 128

struct pass {
	const struct consumer *consumers;
	size_t count;
	void **tallies; /* by slot, then consumer */
};

static void consume(void *context, unsigned slot, struct segment *segment)
{
	const struct pass *pass = context;
	void **tallies = pass->tallies + slot * pass->count;

	for (const struct event *event; (event = segment_next(segment));) {
		for (size_t i = 0; i < pass->count; i++) {
			const struct consumer *consumer = &pass->consumers[i];

			if (event_is(event, consumer->traits))
				consumer->add(consumer->context, tallies[i], event);
		}
	}
}

static void commit(void *context, unsigned slot, struct segment *segment)
{
	const struct pass *pass = context;
	void **tallies = pass->tallies + slot * pass->count;

	for (size_t i = 0; i < pass->count; i++)
		pass->consumers[i].commit(pass->consumers[i].context, tallies[i], segment);
}

struct error *consumers_scan(struct trace_reader *reader, unsigned threads,
			     const struct consumer *consumers, size_t count)
{
	AUTO_FREE void **tallies = mem_zalloc(SCAN_SLOTS(threads) * count + 1, sizeof(*tallies));
	struct pass pass = { consumers, count, tallies };
	struct scan_ops ops = { consume, count ? commit : NULL };

	for (size_t i = 0; i < SCAN_SLOTS(threads) * count; i++)
		tallies[i] = mem_zalloc(1, consumers[i % count].tally_size + TALLY_PADDING);

	struct error *error = trace_reader_scan(reader, threads, &ops, &pass);

	for (size_t i = 0; i < SCAN_SLOTS(threads) * count; i++) {
		consumers[i % count].tally_deinit(tallies[i]);
		free(tallies[i]);
	}
	return error;
}
