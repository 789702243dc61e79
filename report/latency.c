#include "report/latency.h"

#include "format/base/vec.h"

#define SIGNIFICANT_BITS 11

static uint64_t bucket_of(uint64_t duration)
{
	int spare = 64 - SIGNIFICANT_BITS - __builtin_clzll(duration | 1);

	return spare > 0 ? duration >> spare << spare : duration;
}

static void add_to_bucket(struct latencies *latencies, uint64_t bucket, uint64_t count)
{
	struct map_entry *entry =
		latencies->buckets.count ? map_probe(&latencies->buckets, bucket) : NULL;

	if (entry && entry->value)
		entry->value += count;
	else
		map_put(&latencies->buckets, bucket, count);
}

static void widen(struct latencies *latencies, uint64_t count, uint64_t least, uint64_t greatest)
{
	latencies->least = latencies->count ? MIN(latencies->least, least) : least;
	latencies->greatest = MAX(latencies->greatest, greatest);
	latencies->count += count;
}

void latencies_add(struct latencies *latencies, uint64_t duration)
{
	widen(latencies, 1, duration, duration);
	add_to_bucket(latencies, bucket_of(duration), 1);
}

void latencies_merge(struct latencies *sum, const struct latencies *more)
{
	if (more->count)
		widen(sum, more->count, more->least, more->greatest);
	map_for_each(entry, &more->buckets)
		add_to_bucket(sum, entry->key, entry->value);
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

uint64_t latencies_quantile(const struct latencies *latencies, unsigned percent)
{
	uint64_t rank = howmany(latencies->count * percent, 100), below = 0, bound = 0;
	VEC(struct map_entry) buckets = { 0 };

	if (rank >= latencies->count)
		return latencies->greatest;
	map_for_each(entry, &latencies->buckets)
		vec_push(&buckets, *entry);
	vec_sort(&buckets, compare_buckets);
	for (size_t i = 0; i < buckets.count && below < rank; i++) {
		bound = buckets.items[i].key;
		below += buckets.items[i].value;
	}
	vec_deinit(&buckets);
	return MAX(bound, latencies->least);
}

void latencies_deinit(struct latencies *latencies)
{
	map_deinit(&latencies->buckets);
}
