#include "format/resolve/space.h"

static size_t first_ending_after(const struct space *space, uint64_t address)
{
	return count_while(i, space->count, space->items[i].end <= address);
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);

	if (index == space->count || space->items[index].start > address)
		return NULL;
	return &space->items[index];
}

static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end)
{
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	return mapping;
}

void space_map(struct space *space, struct mapping mapping)
{
	size_t first = first_ending_after(space, mapping.start), past = first, count = 0;
	const struct mapping *old = space->items;
	struct mapping pieces[3];

	if (mapping.end <= mapping.start)
		return;
	while (past < space->count && old[past].start < mapping.end)
		past++;
	if (first < past && old[first].start < mapping.start)
		pieces[count++] = part_of(old[first], old[first].start, mapping.start);
	pieces[count++] = mapping;
	if (first < past && old[past - 1].end > mapping.end)
		pieces[count++] = part_of(old[past - 1], mapping.end, old[past - 1].end);

	for (size_t i = 0; i < count; i++)
		binary_hold(pieces[i].binary);
	for (size_t i = first; i < past; i++)
		binary_release(old[i].binary);
	space->has_anonymous |= !mapping.binary || mapping.binary->content.is_generated;
	vec_reserve(space, space->count + count);
	memmove(space->items + first + count, space->items + past,
		(space->count - past) * sizeof(mapping));
	memcpy(space->items + first, pieces, count * sizeof(mapping));
	space->count += count - (past - first);
}

void space_fill(struct space *space, struct mapping mapping)
{
	for (uint64_t at = mapping.start; at < mapping.end;) {
		size_t index = first_ending_after(space, at);
		struct mapping next = index < space->count ? space->items[index] :
							     (struct mapping){ .start = UINT64_MAX,
									       .end = UINT64_MAX };

		space_map(space, part_of(mapping, at, MIN(next.start, mapping.end)));
		at = next.end;
	}
}

void space_contest(struct space *space, struct mapping rival)
{
	for (size_t i = first_ending_after(space, rival.start);
	     i < space->count && space->items[i].start < rival.end; i++) {
		struct mapping *own = &space->items[i];

		own->contested |=
			own->binary != rival.binary ||
			(own->binary && own->start - own->offset != rival.start - rival.offset);
	}
}

struct space *space_create(void)
{
	return space_hold(mem_new(struct space));
}

void space_release(struct space *space)
{
	if (!space || --space->users)
		return;
	vec_for_each(mapping, space)
		binary_release(mapping->binary);
	vec_deinit(space);
	free(space);
}

struct space *space_edit(struct space **space)
{
	struct space *shared = *space;

	if (shared->users == 1) {
		shared->serial = 0;
		return shared;
	}

	struct space *copy = space_create();

	vec_reserve(copy, shared->count + 1);
	vec_for_each(mapping, shared) {
		binary_hold(mapping->binary);
		copy->items[copy->count++] = *mapping;
	}
	copy->has_anonymous = shared->has_anonymous;
	shared->users--;
	*space = copy;
	return copy;
}
