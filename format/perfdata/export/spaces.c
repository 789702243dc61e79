#include "format/perfdata/export/spaces.h"

#include <sys/mman.h>

#include "format/base/vec.h"

/* Made-up addresses lie above all of user space, a slot to each object. */
#define SLOTS_START (UINT64_C(1) << 57)
#define SLOT_SIZE (UINT64_C(1) << 36)
#define PAGE 4096

struct mapping {
	const struct perf_object *object;
	uint64_t start, size, offset;
	size_t older; /* 1 + the index of the object's mapping before this one */
	bool told;
	int32_t told_through; /* which thread */
	uint64_t told_at;
};

struct space {
	VEC(struct mapping) mappings;
	struct map newest; /* by object: 1 + an index */
	/* Without the first thread, perf may keep the others' mappings apart. */
	bool leaderless;
};

static void space_clear(struct space *space)
{
	vec_deinit(&space->mappings);
	map_deinit(&space->newest);
	*space = (struct space){ 0 };
}

static struct space *current(struct perf_spaces *spaces)
{
	uint32_t pid = spaces->emitter->pid;
	struct space *space = map_get_pointer(&spaces->by_pid, pid);

	if (!space) {
		space = mem_new(struct space);
		map_put_pointer(&spaces->by_pid, pid, space);
	}
	return space;
}

static struct mapping *add(struct space *space, struct mapping mapping)
{
	mapping.older = map_get(&space->newest, mapping.object->number);
	vec_push(&space->mappings, mapping);
	map_put(&space->newest, mapping.object->number, space->mappings.count);
	return &vec_last(&space->mappings);
}

void perf_spaces_map(struct perf_spaces *spaces, const struct perf_object *object, uint64_t start,
		     uint64_t size, uint64_t offset)
{
	add(current(spaces), (struct mapping){ .object = object,
					       .start = start,
					       .size = MIN(size, UINT64_MAX - start),
					       .offset = object->anonymous ? start : offset });
}

void perf_spaces_begin(struct perf_spaces *spaces, int32_t parent)
{
	const struct space *from = map_get_pointer(&spaces->by_pid, (uint32_t)parent);
	struct space *space = current(spaces);

	space_clear(space);
	if (!from || parent < 0)
		return;
	vec_for_each(mapping, &from->mappings)
		add(space, *mapping)->told &= !from->leaderless;
}

void perf_spaces_end(struct perf_spaces *spaces)
{
	struct space *space = current(spaces);

	space_clear(space);
	space->leaderless = true;
}

static struct buf *begin_mapping(struct perf_emitter *emitter, uint32_t type, uint16_t misc,
				 const struct mapping *mapping)
{
	struct buf *out = perf_emit_begin(emitter, type, PERF_RECORD_MISC_USER | misc);

	perf_emit_task(emitter);
	buf_le(out, mapping->start, 8);
	buf_le(out, mapping->size, 8);
	buf_le(out, mapping->offset, 8);
	return out;
}

static void emit_mapping(struct perf_emitter *emitter, const struct mapping *mapping)
{
	struct bytes id = mapping->object->build_id;

	if (emitter->for_perf_sched) {
		perf_put_text(begin_mapping(emitter, PERF_RECORD_MMAP, 0, mapping),
			      mapping->object->path);
		perf_emit_end_with_trailer(emitter, 0);
	}

	struct buf *out = begin_mapping(emitter, PERF_RECORD_MMAP2,
					id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0, mapping);

	buf_le(out, id.size, 4);
	buf_put(out, id.data, id.size);
	buf_repeat(out, 0, PERF_BUILD_ID_ROOM - id.size);
	buf_le(out, PROT_READ | PROT_EXEC, 4);
	buf_le(out, MAP_PRIVATE, 4);
	perf_put_text(out, mapping->object->path);
	perf_emit_end_with_trailer(emitter, 0);
}

static void tell(struct perf_emitter *emitter, struct space *space, struct mapping *mapping)
{
	/* perf drops whatever the new mapping covers. */
	vec_for_each(other, &space->mappings)
		if (other->start < mapping->start + mapping->size &&
		    mapping->start < other->start + other->size)
			other->told = false;
	mapping->told = true;
	mapping->told_through = emitter->tid;
	mapping->told_at = emitter->time;
	emit_mapping(emitter, mapping);
}

static struct mapping *find(struct space *space, const struct perf_object *object, uint64_t offset)
{
	for (size_t next = map_get(&space->newest, object->number); next;) {
		struct mapping *mapping = &space->mappings.items[next - 1];

		if (offset - mapping->offset < mapping->size)
			return mapping;
		next = mapping->older;
	}

	struct mapping made = { .object = object, .size = object->anonymous ? PAGE : SLOT_SIZE };

	made.offset = offset - offset % made.size;
	made.start = object->anonymous ? made.offset : SLOTS_START + object->number * SLOT_SIZE;
	return add(space, made);
}

uint64_t perf_spaces_address(struct perf_spaces *spaces, const struct perf_object *object,
			     uint64_t offset)
{
	struct space *space = current(spaces);
	struct mapping *mapping = find(space, object, offset);
	const struct perf_emitter *emitter = spaces->emitter;

	if (!mapping->told || (space->leaderless && mapping->told_through != emitter->tid) ||
	    (emitter->sorted_whole && emitter->time < mapping->told_at))
		tell(spaces->emitter, space, mapping);
	return mapping->start + (offset - mapping->offset);
}

void perf_spaces_deinit(struct perf_spaces *spaces)
{
	map_for_each(entry, &spaces->by_pid) {
		space_clear(entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&spaces->by_pid);
	spaces->by_pid = (struct map){ 0 };
}
