/*
 * Reading on several threads. Each in turn takes a whole segment, still compressed, from the
 * input; decodes it alone; and then waits until the segments before its own are committed. A
 * thread holds one segment at a time, which bounds the memory.
 */
#include <pthread.h>

#include "format/container/decoder.h"
#include "format/input/sequence.h"

struct scan {
	const struct scan_ops *ops;
	void *context;

	pthread_mutex_t input_lock; /* for the sequence, its summary and @error */
	struct sequence *sequence;
	struct error *error;

	pthread_mutex_t commit_lock;
	pthread_cond_t turn;
	uint64_t committed;
};

struct worker {
	struct scan *scan;
	unsigned index;
	pthread_t thread;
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
		segment_add_chunk(segment, &sequence->walker.chunk);
	} while (step != STEP_SEGMENT_END && step != STEP_INPUT_END);
	return NULL;
}

/* Settles the worker's last segment, if it had one, and returns the number of its next. */
static uint64_t exchange(struct scan *scan, struct segment *segment, bool had_one)
{
	uint64_t number = 0;

	pthread_mutex_lock(&scan->input_lock);
	if (had_one)
		scan->error =
			error_first(scan->error, segment_settle(segment, &scan->sequence->summary));
	if (!scan->error)
		scan->error = fetch(scan->sequence, segment, &number);
	pthread_mutex_unlock(&scan->input_lock);
	return number;
}

static void commit(struct scan *scan, unsigned worker, struct segment *segment, uint64_t number)
{
	pthread_mutex_lock(&scan->commit_lock);
	while (scan->committed + 1 != number)
		pthread_cond_wait(&scan->turn, &scan->commit_lock);
	scan->ops->commit(scan->context, worker, segment);
	scan->committed = number;
	pthread_cond_broadcast(&scan->turn);
	pthread_mutex_unlock(&scan->commit_lock);
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct scan *scan = worker->scan;
	struct segment *segment = segment_create(&scan->sequence->options->filter);

	for (uint64_t number = 0; (number = exchange(scan, segment, number));) {
		scan->ops->consume(scan->context, worker->index, segment);
		if (scan->ops->commit)
			commit(scan, worker->index, segment, number);
	}
	segment_destroy(segment);
	return NULL;
}

struct error *sequence_scan(struct sequence *sequence, unsigned threads, const struct scan_ops *ops,
			    void *context)
{
	struct scan scan = {
		.ops = ops,
		.context = context,
		.sequence = sequence,
		.input_lock = PTHREAD_MUTEX_INITIALIZER,
		.commit_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn = PTHREAD_COND_INITIALIZER,
	};
	AUTO_FREE struct worker *workers = mem_zalloc(threads, sizeof(*workers));
	unsigned started = 1;

	/* A thread that cannot be started costs only time. */
	for (; started < threads; started++) {
		workers[started] = (struct worker){ .scan = &scan, .index = started };
		if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
			break;
	}
	work(&(struct worker){ .scan = &scan });
	while (--started)
		pthread_join(workers[started].thread, NULL);
	return scan.error;
}
