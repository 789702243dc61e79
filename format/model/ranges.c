#include "format/model/ranges.h"

/* The position of the first range that ends at @time or later. */
static size_t first_reaching(const struct time_ranges *ranges, uint64_t time)
{
	return count_while(i, ranges->count, ranges->items[i].last < time);
}

void time_ranges_add(struct time_ranges *ranges, struct time_range range)
{
	size_t at = first_reaching(ranges, range.first), end = at;

	for (; end < ranges->count && ranges->items[end].first <= range.last; end++) {
		range.first = MIN(range.first, ranges->items[end].first);
		range.last = MAX(range.last, ranges->items[end].last);
	}

	size_t later = ranges->count - end;

	vec_reserve(ranges, ranges->count + 1);
	memmove(ranges->items + at + 1, ranges->items + end, later * sizeof(range));
	ranges->items[at] = range;
	ranges->count = at + 1 + later;
}

const struct time_range *time_ranges_find(const struct time_ranges *ranges, struct time_range range)
{
	size_t at = first_reaching(ranges, range.first);

	return at < ranges->count && ranges->items[at].first <= range.last ? &ranges->items[at] :
									     NULL;
}

bool time_ranges_overlap(const struct time_ranges *ranges, struct time_range range)
{
	return time_ranges_find(ranges, range);
}

uint64_t time_ranges_cover(const struct time_ranges *ranges, struct time_range range)
{
	uint64_t covered = 0;

	for (size_t at = first_reaching(ranges, range.first);
	     range.first < range.last && at < ranges->count && ranges->items[at].first < range.last;
	     at++)
		covered += MIN(ranges->items[at].last, range.last) -
			   MAX(ranges->items[at].first, range.first);
	return covered;
}
