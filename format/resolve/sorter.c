#include "format/resolve/sorter.h"

static size_t run_end(const struct sorter_item *items, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);

	while (end < count && items[end - 1].time <= items[end].time)
		end++;
	return end;
}

static void merge(struct sorter_item *out, const struct sorter_item *items, size_t start,
		  size_t middle, size_t end)
{
	for (size_t left = start, right = middle, at = start; at < end; at++) {
		bool from_left =
			right == end || (left < middle && items[left].time <= items[right].time);

		out[at] = items[from_left ? left++ : right++];
	}
}

/* A natural merge sort: stable, and its passes grow with the number of streams, not of items. */
static void sort(struct sorter *sorter)
{
	size_t count = sorter->items.count;

	while (run_end(sorter->items.items, 0, count) < count) {
		typeof(sorter->items) from = sorter->items;

		vec_reserve(&sorter->scratch, count);
		for (size_t start = 0; start < count;) {
			size_t middle = run_end(from.items, start, count);
			size_t end = run_end(from.items, middle, count);

			merge(sorter->scratch.items, from.items, start, middle, end);
			start = end;
		}
		sorter->items = sorter->scratch;
		sorter->items.count = count;
		sorter->scratch = from;
	}
}

void sorter_advance(struct sorter *sorter, uint64_t horizon)
{
	sorter->horizon = MAX(sorter->horizon, horizon);
	if (sorter->sorted == sorter->items.count)
		return;
	sorter->items.count -= sorter->next;
	memmove(sorter->items.items, sorter->items.items + sorter->next,
		sorter->items.count * sizeof(struct sorter_item));
	sorter->next = 0;
	sort(sorter);
	sorter->sorted = sorter->items.count;
}

void *sorter_next(struct sorter *sorter, bool *late)
{
	if (sorter->next == sorter->sorted ||
	    sorter->items.items[sorter->next].time > sorter->horizon)
		return NULL;

	const struct sorter_item *item = &sorter->items.items[sorter->next++];

	*late = item->time < sorter->newest;
	sorter->newest = MAX(sorter->newest, item->time);
	return item->record;
}

void sorter_deinit(struct sorter *sorter)
{
	vec_deinit(&sorter->items);
	vec_deinit(&sorter->scratch);
}
