/*
 * Reading on several threads. Each in turn takes a whole segment, still compressed, from the
 * input, and decodes it alone. If earlier segments are not committed yet, it leaves its own in a
 * slot for whoever commits those, and takes another. The number of slots bounds the memory.
 */
#include <pthread.h>

#include "format/container/decoder.h"
#include "format/input/sequence.h"

struct slot {
	struct segment *segment;
	uint64_t number; /* of the segment; 0 if the slot is empty */
	bool taken, decoded;
};

struct scan {
	const struct scan_ops *ops;
	void *context;

	pthread_mutex_t input_lock; /* for the sequence, its summary and @error */
	struct sequence *sequence;
	struct error *error;

	pthread_mutex_t slot_lock; /* for the rest, and the slots' flags */
	pthread_cond_t freed;
	struct slot *slots;
	unsigned slot_count;
	uint64_t committed;
};

/* Fills @segment, and sets its @number; 0 at the end. */
static struct error *fetch(struct sequence *sequence, struct segment *segment, uint64_t *number)
{
	enum step step;

	do {
		TRY(sequence_next(sequence, &step));
		if (step != STEP_DATA)
			continue;
		if (!*number) {
			*number = ++sequence->segments;
			segment_begin(segment, sequence->walker.run, *number);
		}
		sequence_feed(sequence, segment);
	} while (step != STEP_SEGMENT_END && step != STEP_INPUT_END);
	return NULL;
}

/* The thread's @last slot is the best, since its memory is in that CPU's cache. */
static struct slot *take_slot(struct scan *scan, struct slot *last)
{
	struct slot *slot = last;

	pthread_mutex_lock(&scan->slot_lock);
	for (unsigned i = 0; slot->taken; i++) {
		if (i == scan->slot_count) {
			pthread_cond_wait(&scan->freed, &scan->slot_lock);
			i = 0;
		}
		slot = &scan->slots[i];
	}
	slot->taken = true;
	pthread_mutex_unlock(&scan->slot_lock);
	return slot;
}

/* Call with the slot lock held. */
static void free_slot(struct scan *scan, struct slot *slot)
{
	slot->taken = false;
	pthread_cond_broadcast(&scan->freed);
}

static bool fill_slot(struct scan *scan, struct slot *slot)
{
	const struct reader_options *options = scan->sequence->options;

	if (!slot->segment)
		slot->segment = segment_create(&options->filter, &options->source);
	slot->number = 0;
	pthread_mutex_lock(&scan->input_lock);
	if (!scan->error)
		scan->error = fetch(scan->sequence, slot->segment, &slot->number);
	pthread_mutex_unlock(&scan->input_lock);
	return slot->number;
}

static void commit(struct scan *scan, struct slot *slot)
{
	if (scan->ops->commit)
		scan->ops->commit(scan->context, slot - scan->slots, slot->segment);
	pthread_mutex_lock(&scan->input_lock);
	scan->error =
		error_first(scan->error, segment_settle(slot->segment, &scan->sequence->summary));
	pthread_mutex_unlock(&scan->input_lock);
}

static struct slot *next_to_commit(const struct scan *scan)
{
	for (struct slot *slot = scan->slots; slot < scan->slots + scan->slot_count; slot++)
		if (slot->decoded && slot->number == scan->committed + 1)
			return slot;
	return NULL;
}

/* Commits all whose turn has come, unless another thread is doing so. */
static void hand_in(struct scan *scan, struct slot *slot)
{
	pthread_mutex_lock(&scan->slot_lock);
	slot->decoded = true;
	while ((slot = next_to_commit(scan))) {
		slot->decoded = false;
		pthread_mutex_unlock(&scan->slot_lock);
		commit(scan, slot);
		pthread_mutex_lock(&scan->slot_lock);
		scan->committed++;
		free_slot(scan, slot);
	}
	pthread_mutex_unlock(&scan->slot_lock);
}

static void *work(void *argument)
{
	struct scan *scan = argument;
	struct slot *slot = take_slot(scan, scan->slots);

	for (; fill_slot(scan, slot); slot = take_slot(scan, slot)) {
		scan->ops->consume(scan->context, slot - scan->slots, slot->segment);
		segment_end(slot->segment);
		hand_in(scan, slot);
	}
	pthread_mutex_lock(&scan->slot_lock);
	free_slot(scan, slot);
	pthread_mutex_unlock(&scan->slot_lock);
	return NULL;
}

struct error *sequence_scan(struct sequence *sequence, unsigned threads, const struct scan_ops *ops,
			    void *context)
{
	AUTO_FREE struct slot *slots = mem_zalloc(SCAN_SLOTS(threads), sizeof(*slots));
	AUTO_FREE pthread_t *helpers = mem_zalloc(threads, sizeof(*helpers));
	struct scan scan = {
		.ops = ops,
		.context = context,
		.input_lock = PTHREAD_MUTEX_INITIALIZER,
		.sequence = sequence,
		.slot_lock = PTHREAD_MUTEX_INITIALIZER,
		.freed = PTHREAD_COND_INITIALIZER,
		.slots = slots,
		.slot_count = SCAN_SLOTS(threads),
	};
	unsigned started = 0;

	/* A thread that cannot be started costs only time. */
	while (started + 1 < threads && !pthread_create(&helpers[started], NULL, work, &scan))
		started++;
	work(&scan);
	while (started--)
		pthread_join(helpers[started], NULL);
	for (unsigned i = 0; i < scan.slot_count; i++)
		segment_destroy(slots[i].segment);
	return scan.error;
}
