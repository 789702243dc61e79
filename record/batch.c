#include "record/batch.h"

#include "format/base/io.h"

/* A quiet pass of the drain thread takes a small block; a busy one, ever larger ones. */
#define BLOCK_MIN (4 * KiB)
#define BLOCK_MAX (256 * KiB)

struct block {
	struct block *next;
	size_t size, used;
	size_t live; /* records that are not yet released */
	uint8_t data[];
};

static size_t record_span(size_t size)
{
	return sizeof(struct record) + roundup(size, 8);
}

static void link_blocks(struct batch *batch, struct block *first, struct block *last)
{
	*(batch->last ? &batch->last->next : &batch->first) = first;
	batch->last = last;
}

/* NULL if that would take the budget past @limit. */
static struct record *reserve(struct batch *batch, size_t size, size_t limit)
{
	struct block *block = batch->last;
	size_t span = record_span(size);

	if (!block || span > block->size - block->used) {
		batch->block_size = MIN(MAX(batch->block_size * 2, BLOCK_MIN), BLOCK_MAX);

		size_t room = MAX(batch->block_size, span);

		if (batch->budget->used + room > limit)
			return NULL;
		batch->budget->used += room;
		block = mem_alloc(sizeof(*block) + room);
		*block = (struct block){ .size = room };
		link_blocks(batch, block, block);
	}

	struct record *record = (struct record *)(block->data + block->used);

	*record = (struct record){ .block = block, .size = size };
	block->used += span;
	block->live++;
	return record;
}

static void *add_within(struct batch *batch, struct feed *feed, uint64_t time, size_t size,
			size_t limit)
{
	struct record *record = reserve(batch, size, limit);

	if (!record)
		return NULL;
	record->feed = feed;
	record->time = time;
	return record->data;
}

void *batch_try_add(struct batch *batch, struct feed *feed, uint64_t time, size_t size)
{
	/* Without task and mapping records all later names are in doubt, so they go last. */
	size_t limit = batch->budget->limit;

	return add_within(batch, feed, time, size, feed->sideband ? limit : limit - limit / 8);
}

void *batch_add_always(struct batch *batch, struct feed *feed, uint64_t time, size_t size)
{
	return add_within(batch, feed, time, size, SIZE_MAX);
}

void *batch_add(struct batch *batch, struct feed *feed, uint64_t time, size_t size,
		const struct schema *schema)
{
	void *room = batch_try_add(batch, feed, time, size);

	if (!room && !schema)
		batch_add_gap(batch, -1, 1, LOSS_QUEUE, time);
	else if (!room)
		batch_add_loss(batch, schema, -1, 1, LOSS_QUEUE);
	return room;
}

static void add_loss(struct batch *batch, struct loss loss)
{
	vec_for_each(known, &batch->losses) {
		if (known->schema == loss.schema && known->cpu == loss.cpu &&
		    known->cause == loss.cause) {
			known->count += loss.count;
			known->time = MIN(known->time, loss.time);
			known->since = MIN(known->since, loss.since);
			known->until = MAX(known->until, loss.until);
			return;
		}
	}
	vec_push(&batch->losses, loss);
}

/* Of a loss that is noticed now. Its time is when it began, or 0 if that is not known. */
static void note_loss(struct batch *batch, struct loss loss)
{
	if (!loss.count)
		return;
	loss.until = clock_now();
	loss.time = loss.time ?: loss.until;
	loss.since = MIN(batch->last_pass, loss.time);
	add_loss(batch, loss);
}

void batch_add_loss(struct batch *batch, const struct schema *schema, int32_t cpu, uint64_t count,
		    enum loss_cause cause)
{
	note_loss(batch, (struct loss){ schema, cpu, cause, count, .time = 0 });
}

void batch_add_gap(struct batch *batch, int32_t cpu, uint64_t count, enum loss_cause cause,
		   uint64_t since)
{
	note_loss(batch, (struct loss){ NULL, cpu, cause, count, .time = since });
}

void batch_add_doubt(struct batch *batch, const struct schema *schema, uint64_t since)
{
	note_loss(batch, (struct loss){ schema, -1, LOSS_RING, 1, .time = since });
}

bool batch_under_pressure(const struct batch *batch)
{
	return batch->budget->used > batch->budget->limit / 8 * 5;
}

void batch_move(struct batch *to, struct batch *from)
{
	if (from->first)
		link_blocks(to, from->first, from->last);
	vec_for_each(loss, &from->losses)
		add_loss(to, *loss);
	from->first = from->last = NULL;
	from->block_size = from->losses.count = 0;
}

void batch_unpack(struct batch *batch, void (*visit)(void *context, struct record *record),
		  void *context)
{
	vec_for_each(loss, &batch->losses) {
		struct record *record = reserve(batch, sizeof(*loss), SIZE_MAX);

		record->time = loss->time;
		memcpy(record->data, loss, sizeof(*loss));
	}
	for (struct block *block = batch->first, *next; block; block = next) {
		next = block->next;
		/* Releasing its last record frees the block. */
		for (uint8_t *at = block->data, *end = at + block->used; at < end;) {
			struct record *record = (struct record *)at;

			at += record_span(record->size);
			visit(context, record);
		}
	}
	batch->first = batch->last = NULL;
	batch->block_size = batch->losses.count = 0;
}

void record_release(struct budget *budget, struct record *record)
{
	struct block *block = record->block;

	if (--block->live)
		return;
	budget->used -= block->size;
	free(block);
}

void batch_deinit(struct batch *batch)
{
	for (struct block *block = batch->first, *next; block; block = next) {
		next = block->next;
		batch->budget->used -= block->size;
		free(block);
	}
	vec_deinit(&batch->losses);
}
