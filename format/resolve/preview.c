#include "format/resolve/preview.h"

/* Of one process, roughly in the order in which they will be taken. */
struct queue {
	struct preview *items;
	size_t count, capacity;
};

/* Keeps searches short. A record that is not previewed only opens its binary later. */
#define QUEUE_MAX_COUNT 2048

void backing_release(struct backing *backing)
{
	binary_release(take(backing->binary));
	jit_release(take(backing->jit));
}

static struct preview preview_of(const struct raw_event *raw, struct backing backing)
{
	const bool maps = raw->type == RAW_MMAP;

	return (struct preview){ .type = raw->type,
				 .tid = raw->tid,
				 .time = raw->time,
				 .start = maps ? raw->mmap.start : 0,
				 .size = maps ? raw->mmap.size : 0,
				 .backing = backing };
}

static struct queue *queue_of(const struct previews *previews, int32_t pid)
{
	return map_get_pointer(&previews->by_pid, (uint32_t)pid);
}

void previews_add(struct previews *previews, const struct raw_event *raw, struct backing backing)
{
	struct queue *queue = queue_of(previews, raw->pid) ?: mem_new(struct queue);

	map_put_pointer(&previews->by_pid, (uint32_t)raw->pid, queue);
	if (queue->count < QUEUE_MAX_COUNT)
		vec_push(queue, preview_of(raw, backing));
	else
		backing_release(&backing);
}

static void queue_destroy(struct queue *queue)
{
	vec_for_each(preview, queue)
		backing_release(&preview->backing);
	vec_deinit(queue);
	free(queue);
}

bool previews_take(struct previews *previews, const struct raw_event *raw, struct backing *backing)
{
	struct queue *queue = queue_of(previews, raw->pid);
	const struct preview wanted = preview_of(raw, (struct backing){ 0 });

	for (size_t i = 0; queue && i < queue->count; i++) {
		struct preview *preview = &queue->items[i];

		if (preview->type != wanted.type || preview->time != wanted.time ||
		    preview->tid != wanted.tid || preview->start != wanted.start)
			continue;
		*backing = preview->backing;
		memmove(preview, preview + 1, (--queue->count - i) * sizeof(*preview));
		if (!queue->count) {
			queue_destroy(queue);
			map_remove(&previews->by_pid, (uint32_t)raw->pid);
		}
		return true;
	}
	return false;
}

bool previews_remap(const struct previews *previews, int32_t pid, const struct raw_mmap *map)
{
	const struct queue *queue = queue_of(previews, pid);

	if (queue)
		vec_for_each(preview, queue)
			if (preview->start < map->start + map->size &&
			    map->start < preview->start + preview->size)
				return true;
	return false;
}

bool previews_rename(const struct previews *previews, int32_t pid, int32_t tid)
{
	const struct queue *queue = queue_of(previews, pid);

	if (queue)
		vec_for_each(preview, queue)
			if (preview->type == RAW_COMM && preview->tid == tid)
				return true;
	return false;
}

void previews_deinit(struct previews *previews)
{
	map_for_each(entry, &previews->by_pid)
		queue_destroy(entry->pointer);
	map_deinit(&previews->by_pid);
	map_deinit(&previews->parents);
}
