#include "format/resolve/sharing.h"

/* A vfork() child that calls vfork() is already unheard of. */
#define GENERATIONS_MAX_COUNT 4

void sharing_preview(struct previews *previews, const struct raw_event *raw)
{
	if (raw->pid != raw->tid)
		return;
	if (raw->type == RAW_FORK && raw->parent.pid > 0)
		map_put(&previews->parents, (uint32_t)raw->pid, raw->parent.pid);
	else if (raw->type == RAW_EXIT || raw->flags & EVENT_EXEC)
		map_remove(&previews->parents, (uint32_t)raw->pid);
}

static enum sharing has_mapping(const struct origin *origin, int32_t pid,
				const struct raw_mmap *map)
{
	AUTO(procmaps_deinit) struct procmaps found = { 0 };
	AUTO_FREE char *path = path_undeleted(map->path);

	origin->system->mappings(pid, &found);
	vec_for_each(seen, &found.maps) {
		if (seen->start >= map->start + map->size || map->start >= seen->start + seen->size)
			continue;

		AUTO_FREE char *seen_path = path_undeleted(seen->path);
		const bool same =
			ends_with(seen_path, path) &&
			(!seen->inode || seen->start - seen->offset == map->start - map->offset);

		return same ? SHARING_YES : SHARING_NO;
	}
	return SHARING_UNKNOWN;
}

enum sharing sharing_with_parent(const struct origin *origin, const struct previews *previews,
				 const struct raw_event *raw)
{
	const int32_t parent = (int32_t)map_get(&previews->parents, (uint32_t)raw->pid);

	return parent ? has_mapping(origin, parent, &raw->mmap) : SHARING_UNKNOWN;
}

static void spread_to_parents(const struct origin *origin, const struct previews *previews,
			      const struct process *process, const struct raw_mmap *map,
			      struct mapping mapping, enum sharing answer)
{
	for (unsigned i = 0; i < GENERATIONS_MAX_COUNT && process->parent; i++) {
		struct process *parent = process->parent;

		if (!answer && mapping.binary)
			answer = has_mapping(origin, parent->pid, map);
		/* /proc may have shown a later mapping of the parent's own. */
		if (previews_remap(previews, parent->pid, map))
			answer = SHARING_UNKNOWN;
		if (answer == SHARING_NO)
			return;
		if (answer == SHARING_UNKNOWN) {
			/* If the parent runs code where it has mapped none, it is the child's. */
			if (parent->complete && mapping.binary)
				space_fill(space_edit(&parent->space), mapping);
			space_contest(space_edit(&parent->space), mapping);
			return;
		}
		space_map(space_edit(&parent->space), mapping);
		process = parent;
		answer = SHARING_UNKNOWN;
	}
}

/* A child that runs beside its parent is still there to be asked about. */
static void spread_to_children(const struct origin *origin, struct process *process,
			       struct mapping mapping)
{
	struct process *child;

	LIST_FOREACH(child, &process->children, siblings)
	{
		if (!child->shares_parent)
			child->shares_parent =
				origin->system->share_memory(process->pid, child->pid) ?
					SHARING_YES :
					SHARING_NO;
		if (child->shares_parent == SHARING_YES)
			space_map(space_edit(&child->space), mapping);
	}
}

void sharing_spread(const struct origin *origin, const struct previews *previews,
		    struct process *process, const struct raw_mmap *map, struct mapping mapping,
		    enum sharing with_parent)
{
	spread_to_parents(origin, previews, process, map, mapping, with_parent);
	spread_to_children(origin, process, mapping);
}
