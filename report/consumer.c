#include "report/consumer.h"

/* Keeps the tallies of two threads out of one cache line. */
#define TALLY_PADDING 128

#define SAMPLE_BATCH 64

struct pass {
	const struct consumer *consumers;
	size_t count;
	void **tallies;		  /* by slot, then consumer */
	bool takes_plain_samples; /* each consumer of samples has add_samples() */
};

static bool wants_samples(const struct consumer *consumer)
{
	return kind_is(EVENT_SAMPLE, consumer->traits);
}

static void consume_samples(const struct pass *pass, void **tallies, struct segment *segment)
{
	struct plain_sample samples[SAMPLE_BATCH];

	for (size_t count; (count = segment_next_samples(segment, samples, SAMPLE_BATCH));) {
		for (size_t i = 0; i < pass->count; i++) {
			const struct consumer *consumer = &pass->consumers[i];

			if (wants_samples(consumer))
				consumer->add_samples(consumer->context, tallies[i], segment,
						      samples, count);
		}
	}
}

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
		if (event->type == EVENT_SAMPLE && pass->takes_plain_samples)
			consume_samples(pass, tallies, segment);
	}
	for (size_t i = 0; i < pass->count; i++)
		if (pass->consumers[i].end)
			pass->consumers[i].end(pass->consumers[i].context, tallies[i], segment);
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
	struct pass pass = { consumers, count, tallies, .takes_plain_samples = true };
	struct scan_ops ops = { consume, count ? commit : NULL };

	for (size_t i = 0; i < count; i++)
		if (wants_samples(&consumers[i]) && !consumers[i].add_samples)
			pass.takes_plain_samples = false;
	for (size_t i = 0; i < SCAN_SLOTS(threads) * count; i++)
		tallies[i] = mem_zalloc(1, consumers[i % count].tally_size + TALLY_PADDING);

	struct error *error = trace_reader_scan(reader, threads, &ops, &pass);

	for (size_t i = 0; i < SCAN_SLOTS(threads) * count; i++) {
		consumers[i % count].tally_deinit(tallies[i]);
		free(tallies[i]);
	}
	return error;
}
