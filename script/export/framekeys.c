#include "script/export/framekeys.h"

#include "format/base/prefetch.h"

static struct frame_key *slot_of(struct frame_keys *keys, uint32_t id)
{
	return &keys->ring[id % ARRAY_SIZE(keys->ring)];
}

void frame_keys_begin_segment(struct frame_keys *keys)
{
	keys->newest = 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys->ring); i++)
		keys->ring[i].frame = NULL;
}

static void make_key(struct frame_keys *keys, const struct frame *frame, struct frame_key *key)
{
	key->frame = frame;
	key->bytes.size = 0;
	keys->make(keys->context, frame, &key->bytes);
	key->hash = hash_bytes(buf_bytes(&key->bytes));
}

/* Takes in one more frame, and moves two earlier ones a step on. False if there is none yet. */
static bool advance(struct frame_keys *keys)
{
	const struct intern *table = keys->table;
	const struct frame *frame = trace_reader_frame(keys->reader, keys->newest + 1);

	if (!frame)
		return false;

	struct frame_key *far = slot_of(keys, ++keys->newest);
	struct frame_key *middle = slot_of(keys, keys->newest - FRAME_KEYS_STEP);
	const struct frame_key *near = slot_of(keys, keys->newest - 2 * FRAME_KEYS_STEP);

	make_key(keys, frame, far);
	id_table_prefetch(&table->ids, far->hash);
	middle->guess = id_table_guess(&table->ids, middle->hash);
	if (middle->guess)
		__builtin_prefetch(&table->keys.items[middle->guess - 1]);
	if (near->guess)
		prefetch_range(intern_text(table, near->guess), near->bytes.size + 1);
	return true;
}

const struct frame_key *frame_keys_get(struct frame_keys *keys, const struct frame *frame)
{
	const uint32_t id = frame->handle.id;

	/* After a filter has left out many frames, the next is no likelier than any other. */
	if (id > keys->newest + FRAME_KEYS_AHEAD)
		keys->newest = id;
	else
		while (keys->newest < id + FRAME_KEYS_AHEAD && advance(keys))
			continue;
	if (slot_of(keys, id)->frame == frame)
		return slot_of(keys, id);
	make_key(keys, frame, &keys->other);
	return &keys->other;
}

void frame_keys_deinit(struct frame_keys *keys)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys->ring); i++)
		buf_deinit(&keys->ring[i].bytes);
	buf_deinit(&keys->other.bytes);
}
