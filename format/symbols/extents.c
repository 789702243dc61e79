#include "format/symbols/extents.h"

#include "format/base/radix.h"

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

void extents_sort(struct extents *extents)
{
	bool tied = false;

	if (extents->count >= RADIX_MIN_COUNT) {
		radix_sort(extents->items, extents->count, sizeof(*extents->items));
		for (size_t i = 1; i < extents->count; i++)
			tied |= compare_extents(&extents->items[i - 1], &extents->items[i]) > 0;
	}
	/* Functions that start at one address and differ in size are rare. */
	if (extents->count < RADIX_MIN_COUNT || tied)
		vec_sort(extents, compare_extents);
}

/* How many start at or below @address. */
static size_t count_up_to(const struct extents *extents, uint64_t address)
{
	return count_while(i, extents->count, extents->items[i].start <= address);
}

const struct extent *extents_find(const struct extents *extents, uint64_t address)
{
	const size_t count = count_up_to(extents, address);

	return count && address < extents->items[count - 1].end ? &extents->items[count - 1] : NULL;
}

uint64_t extents_next_start(const struct extents *extents, uint64_t address)
{
	const size_t count = count_up_to(extents, address);

	return count < extents->count ? extents->items[count].start : UINT64_MAX;
}
