#include "format/span/contrast.h"

#include <math.h>

#include "format/span/timeline.h"

#define LOG_MAX_SIZE 1024

/* A function stands out if it has this much time in slow spans, and this many percent more. */
#define LEAST_TIME 5e5 /* ns */
#define LEAST_DIFFERENCE 5

struct observation {
	uint64_t time; /* of a sample, or the end of a wait */
	uint64_t weight;
	uint32_t chain;
	bool is_wait;
};

struct log {
	struct observation *items;
	size_t count, capacity;
};

/* Merges the older half in pairs. The heavier of each pair stands for both. */
static void thin_out(struct log *log)
{
	const size_t half = LOG_MAX_SIZE / 2;

	for (size_t i = 0; i < half; i += 2) {
		struct observation a = log->items[i], b = log->items[i + 1];

		log->items[i / 2] = a.weight > b.weight ? a : b;
		log->items[i / 2].weight = add_saturating(a.weight, b.weight);
	}
	memmove(log->items + half / 2, log->items + half, half * sizeof(*log->items));
	log->count -= half / 2;
}

static void log_destroy(struct log *log)
{
	if (log)
		vec_deinit(log);
	free(log);
}

static void forget_threads(struct activity *activity)
{
	map_for_each(entry, &activity->threads)
		log_destroy(entry->pointer);
	map_clear(&activity->threads);
}

static void observe(struct activity *activity, const struct event *event, uint64_t weight)
{
	struct log *log = map_get_pointer(&activity->threads, event->task->serial);
	uint32_t chain = own_chains_add(&activity->chains, event, event->stack);
	bool is_wait = event_is_off_cpu(event);

	/* The function that ran counts wherever it is, as memcpy or the kernel's do. */
	if (chain && event->stack->frame->symbol && !is_wait)
		chain = own_chains_extend(&activity->chains, chain,
					  event->stack->frame->symbol->name);
	if (!log) {
		log = mem_new(struct log);
		map_put_pointer(&activity->threads, event->task->serial, log);
	}
	if (log->count == LOG_MAX_SIZE)
		thin_out(log);
	vec_push(log, (struct observation){ event_interval(event).last, weight, chain, is_wait });
}

void activity_add(struct activity *activity, const struct event *event)
{
	uint64_t weight = event_is_off_cpu(event) ? event->duration : sample_cpu_time(event);

	if (weight) {
		observe(activity, event, weight);
	} else if (event->type == EVENT_EXIT) {
		log_destroy(map_get_pointer(&activity->threads, event->task->serial));
		map_remove(&activity->threads, event->task->serial);
	} else if (event->type == EVENT_RUN_BEGIN) {
		forget_threads(activity);
	}
}

void activity_deinit(struct activity *activity)
{
	forget_threads(activity);
	map_deinit(&activity->threads);
	own_chains_deinit(&activity->chains);
}

void contrast_add(struct contrast *contrast, const struct activity *activity,
		  const struct span *span)
{
	const struct log *log = map_get_pointer(&activity->threads, span_thread(span)->serial);
	struct time_range time = event_interval(&span->event);
	unsigned magnitude = magnitude_of(span->event.duration);

	for (size_t i = log ? log->count : 0; i-- && log->items[i].time > time.first;) {
		const struct observation *seen = &log->items[i];
		uint64_t key = map_key(magnitude, seen->chain), weight = seen->weight;

		if (seen->time > time.last)
			continue;
		/* Only part of a wait that began before the span is the span's. */
		if (seen->is_wait)
			weight = MIN(weight, seen->time - time.first);
		map_put(&contrast->times, key,
			add_saturating(map_get(&contrast->times, key), weight));
	}
}

void contrast_deinit(struct contrast *contrast)
{
	map_deinit(&contrast->times);
}

struct function_sums {
	double times[2]; /* in typical spans and in slow ones */
	uint32_t depth;
	const struct map_entry
		*counted; /* the last chain, in which recursion must not count twice */
};

static uint32_t chain_depth(const struct own_chains *chains, uint32_t chain)
{
	uint32_t depth = 0;

	for (; chain; chain = chains->links.items[chain].caller)
		depth++;
	return depth;
}

/* Whole percents count, so that of a function and its callers the innermost comes first. */
static int compare_rows(const void *left, const void *right)
{
	const struct contrast_row *a = left, *b = right;
	int order = COMPARE(lround(b->slow - b->typical), lround(a->slow - a->typical));

	if (!order)
		order = COMPARE(b->depth, a->depth);
	return order ? order : strcmp(a->function, b->function);
}

void contrast_find(const struct contrast *contrast, const struct activity *activity, unsigned slow,
		   struct contrast_rows *rows)
{
	const struct own_chains *chains = &activity->chains;
	uint32_t count = intern_count(&chains->functions);
	AUTO_FREE struct function_sums *sums = mem_zalloc(count + 1, sizeof(*sums));
	double totals[2] = { 0 };

	map_for_each(entry, &contrast->times) {
		bool is_slow = entry->key >> 32 >= slow;
		uint32_t chain = entry->key, depth = is_slow ? chain_depth(chains, chain) : 0;

		totals[is_slow] += (double)entry->value;
		for (; chain; chain = chains->links.items[chain].caller, depth -= is_slow) {
			struct function_sums *sum = &sums[chains->links.items[chain].function];

			if (sum->counted == entry)
				continue;
			sum->counted = entry;
			sum->times[is_slow] += (double)entry->value;
			sum->depth = MAX(sum->depth, depth);
		}
	}
	/* Typical spans in which no sample fell give nothing to compare with. */
	for (uint32_t id = 1; id <= count && totals[true] > 0 && totals[false] > 0; id++) {
		struct contrast_row row = { intern_text(&chains->functions, id),
					    100 * sums[id].times[true] / totals[true],
					    100 * sums[id].times[false] / totals[false],
					    sums[id].depth };

		if (sums[id].times[true] >= LEAST_TIME &&
		    row.slow - row.typical >= LEAST_DIFFERENCE &&
		    strcmp(row.function, NAME_UNKNOWN))
			vec_push(rows, row);
	}
	vec_sort(rows, compare_rows);
}
