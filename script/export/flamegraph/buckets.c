#include "script/export/flamegraph/buckets.h"

#include "format/base/intern.h"

#define FIRST_WIDTH ((int64_t)NSEC_PER_USEC)

/* Keeps slots within 32 bits. */
#define BUCKETS_MOST (INT32_MAX / 4)

#define PREFETCH_CELLS 16

/* From 0 up to @divisor, for a negative @number too. */
static int64_t remainder_of(int64_t number, int64_t divisor)
{
	int64_t rest = number % divisor;

	return rest < 0 ? rest + divisor : rest;
}

static int32_t slot_of(int64_t time, int64_t width)
{
	int64_t rest = remainder_of(time, width);

	return (int32_t)((time - rest) / width * 2 + (rest != 0));
}

static uint32_t hash_cell(const struct cell *cell)
{
	return hash_bytes(bytes_of(&cell->key, sizeof(cell->key)));
}

static void add_cell(struct buckets *buckets, struct cell cell)
{
	const uint32_t hash = hash_cell(&cell);
	const uint32_t number = id_table_find(
		&buckets->index, hash, id,
		!memcmp(&buckets->cells.items[id - 1].key, &cell.key, sizeof(cell.key)));

	if (!number) {
		vec_push(&buckets->cells, cell);
		id_table_add(&buckets->index, hash, buckets->cells.count);
		return;
	}

	struct cell *known = &buckets->cells.items[number - 1];

	known->count += cell.count;
	known->weight = add_saturating(known->weight, cell.weight);
	known->lead = add_saturating(known->lead, cell.lead);
	known->duration = add_saturating(known->duration, cell.duration);
	if (known->detail != cell.detail)
		known->detail = DETAIL_MIXED;
}

/* Each width divides the next, so that a bucket never has to be split. */
static int64_t next_factor(int64_t width)
{
	while (width % 10 == 0)
		width /= 10;
	return width == 1 ? 5 : 2;
}

static void widen(struct buckets *buckets)
{
	int64_t width = buckets->width, factor = next_factor(width);
	size_t count = buckets->cells.count;

	buckets->width *= factor;
	vec_for_each(cell, &buckets->cells) {
		uint64_t edges_lost = remainder_of(cell->key.first, 2 * factor) / 2;

		cell->lead = add_saturating(cell->lead, cell->count * edges_lost * width);
		/* A slot is a time in half widths, as far as edges can tell. */
		cell->key.first = slot_of(cell->key.first, 2 * factor);
		cell->key.last = slot_of(cell->key.last, 2 * factor);
	}
	buckets->cells.count = 0;
	id_table_clear(&buckets->index);
	/* In place: no more cells have been added than read. */
	for (size_t i = 0; i < count; i++) {
		const struct cell *coming =
			&buckets->cells.items[MIN(i + PREFETCH_CELLS, count - 1)];

		id_table_prefetch(&buckets->index, hash_cell(coming));
		add_cell(buckets, buckets->cells.items[i]);
	}
}

static bool is_crowded(const struct buckets *buckets)
{
	size_t cells = buckets->cells.count;

	if (likely(cells <= CELLS_WANTED))
		return false;

	int64_t left = (buckets->last - buckets->first) / buckets->width;
	int64_t least = cells > CELLS_MOST + buckets->allowance ? BUCKETS_LEAST : BUCKETS_WANTED;

	return left >= 2 * least && left / next_factor(buckets->width) >= least;
}

void buckets_add(struct buckets *buckets, const struct bucket_event *event)
{
	if (unlikely(!buckets->width)) {
		buckets->width = FIRST_WIDTH;
		buckets->first = buckets->last = event->first;
	}
	buckets->first = MIN(buckets->first, event->first);
	buckets->last = MAX(buckets->last, event->last);
	while (MAX(buckets->last, -buckets->first) / BUCKETS_MOST >= buckets->width)
		widen(buckets);
	add_cell(buckets, (struct cell){
				  .key = { event->series, slot_of(event->first, buckets->width),
					   slot_of(event->last, buckets->width) },
				  .detail = event->detail,
				  .count = 1,
				  .weight = event->weight,
				  .lead = remainder_of(event->first, buckets->width),
				  .duration = event->last - event->first,
			  });
	while (is_crowded(buckets))
		widen(buckets);
}

void buckets_deinit(struct buckets *buckets)
{
	vec_deinit(&buckets->cells);
	id_table_deinit(&buckets->index);
}
