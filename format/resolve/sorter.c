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
static void sort(struct sorter_item *items, struct sorter_item *scratch, size_t count)
{
	struct sorter_item *from = items, *to = scratch;

	while (run_end(from, 0, count) < count) {
		for (size_t start = 0; start < count;) {
			size_t middle = run_end(from, start, count);
			size_t end = run_end(from, middle, count);

			merge(to, from, start, middle, end);
			start = end;
		}
		to = from;
		from = to == items ? scratch : items;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
}

/* New items are mostly the latest, so few of those that are waiting have to move. */
static size_t first_displaced(const struct sorter *sorter)
{
	const struct sorter_item *items = sorter->items.items;
	uint64_t earliest = UINT64_MAX;
	size_t first = sorter->sorted;

	for (size_t i = sorter->sorted; i < sorter->items.count; i++)
		earliest = MIN(earliest, items[i].time);
	while (first > sorter->next && items[first - 1].time > earliest)
		first--;
	return first;
}

void sorter_advance(struct sorter *sorter, uint64_t horizon)
{
	struct sorter_item *items = sorter->items.items;

	sorter->horizon = MAX(sorter->horizon, horizon);
	if (sorter->sorted == sorter->items.count)
		return;

	size_t first = first_displaced(sorter);

	vec_reserve(&sorter->scratch, sorter->items.count - first);
	sort(items + first, sorter->scratch.items, sorter->items.count - first);
	if (sorter->next > sorter->items.count / 2) {
		sorter->items.count -= sorter->next;
		memmove(items, items + sorter->next, sorter->items.count * sizeof(*items));
		sorter->next = 0;
	}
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
