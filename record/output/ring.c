#include "record/output/ring.h"

static struct error *chunk_list_put(struct chunk_sink *sink, const struct chunk_header *header,
				    struct bytes body)
{
	struct chunk_list *list = container_of(sink, struct chunk_list, sink);

	vec_push(&list->chunks,
		 (struct chunk){ .header = *header,
				 .body = bytes_of(mem_dup(body.data, body.size), body.size) });
	list->size += CHUNK_HEADER_SIZE + body.size;
	return NULL;
}

void chunk_list_init(struct chunk_list *list)
{
	*list = (struct chunk_list){ .sink.put = chunk_list_put };
}

void chunk_list_deinit(struct chunk_list *list)
{
	vec_for_each(chunk, &list->chunks)
		free((void *)chunk->body.data);
	vec_deinit(&list->chunks);
}

struct error *chunk_list_replay(const struct chunk_list *list, struct chunk_sink *sink)
{
	vec_for_each(chunk, &list->chunks)
		TRY(sink->put(sink, &chunk->header, chunk->body));
	return NULL;
}

/* Any thread. Accepts NULL. */
static void piece_release(struct piece *piece)
{
	if (!piece || --piece->users)
		return;
	chunk_list_deinit(&piece->opening);
	chunk_list_deinit(&piece->events);
	free(piece);
}

struct piece *ring_add_piece(struct ring *ring, uint64_t start_time)
{
	struct piece *piece = mem_new(struct piece);

	piece->users = 1;
	piece->start_time = start_time;
	chunk_list_init(&piece->opening);
	chunk_list_init(&piece->events);
	vec_push(ring, piece);
	return piece;
}

static void drop_oldest(struct ring *ring)
{
	piece_release(ring->items[0]);
	ring->count--;
	for (size_t i = 0; i < ring->count; i++)
		ring->items[i] = ring->items[i + 1];
}

void ring_drop_before(struct ring *ring, uint64_t time)
{
	while (ring->count > 1 && ring->items[1]->start_time <= time)
		drop_oldest(ring);
}

static uint64_t piece_size(const struct piece *piece)
{
	return piece->opening.size + piece->events.size;
}

bool ring_shrink(struct ring *ring, uint64_t size, size_t least)
{
	size_t fitting = 0;

	for (uint64_t sum = 0; fitting < ring->count; fitting++) {
		sum += piece_size(ring->items[ring->count - 1 - fitting]);
		if (sum > size && fitting >= least)
			break;
	}

	const bool drops = fitting < ring->count;

	while (ring->count > fitting)
		drop_oldest(ring);
	return drops;
}

uint64_t ring_size_since(const struct ring *ring, uint64_t time)
{
	uint64_t size = 0;

	vec_for_each(piece, ring) {
		if ((*piece)->start_time <= time)
			size = 0;
		size += piece_size(*piece);
	}
	return size;
}

struct ring ring_share(const struct ring *ring)
{
	struct ring copy = { 0 };

	vec_for_each(piece, ring) {
		(*piece)->users++;
		vec_push(&copy, *piece);
	}
	return copy;
}

uint64_t ring_replay_size(const struct ring *ring)
{
	uint64_t size = ring->count ? ring->items[0]->opening.size : 0;

	vec_for_each(piece, ring)
		size += (*piece)->events.size;
	return size;
}

struct error *ring_replay(struct ring *ring, struct chunk_sink *sink)
{
	if (ring->count)
		TRY(chunk_list_replay(&ring->items[0]->opening, sink));
	vec_for_each(piece, ring) {
		TRY(chunk_list_replay(&(*piece)->events, sink));
		piece_release(take(*piece));
	}
	ring->count = 0;
	return NULL;
}

void ring_deinit(struct ring *ring)
{
	vec_for_each(piece, ring)
		piece_release(*piece);
	vec_deinit(ring);
}
