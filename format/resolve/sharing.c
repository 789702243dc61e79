#include "format/resolve/sharing.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/procstatus.h"
#include "format/resolve/procmaps.h"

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

static enum sharing has_mapping(int32_t pid, const struct raw_mmap *map)
{
	AUTO(procmaps_deinit) struct procmaps found = { 0 };
	AUTO_FREE char *path = path_undeleted(map->path);

	procmaps_read(&found, pid);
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

enum sharing sharing_with_parent(const struct previews *previews, const struct raw_event *raw)
{
	const int32_t parent = (int32_t)map_get(&previews->parents, (uint32_t)raw->pid);

	return parent ? has_mapping(parent, &raw->mmap) : SHARING_UNKNOWN;
}

static void spread_to_parents(const struct origin *origin, const struct previews *previews,
			      const struct process *process, const struct raw_mmap *map,
			      struct mapping mapping, enum sharing answer)
{
	for (unsigned i = 0; i < GENERATIONS_MAX_COUNT && process->parent; i++) {
		struct process *parent = process->parent;

		if (!answer && origin->live && mapping.binary)
			answer = has_mapping(parent->pid, map);
		/* /proc may have shown a later mapping of the parent's own. */
		if (previews_remap(previews, parent->pid, map))
			answer = SHARING_UNKNOWN;
		if (answer == SHARING_NO)
			return;
		if (answer == SHARING_UNKNOWN) {
			/* If the parent runs code where it has mapped none, it is the child's. */
			if (parent->complete && mapping.binary)
				space_fill(&parent->space, mapping);
			space_contest(&parent->space, mapping);
			return;
		}
		space_map(&parent->space, mapping);
		process = parent;
		answer = SHARING_UNKNOWN;
	}
}

/* To kcmp(), any two zombies have the same address space: none. */
static bool has_memory(int32_t pid)
{
	AUTO_FREE char *size = proc_status_text(pid, "VmSize");

	return size;
}

/* A child that runs beside its parent is still there to be asked about. */
static void spread_to_children(struct process *process, struct mapping mapping)
{
	struct process *child;

	LIST_FOREACH(child, &process->children, siblings)
	{
		if (!child->shares_parent)
			child->shares_parent = syscall(SYS_kcmp, process->pid, child->pid, KCMP_VM,
						       0, 0) || !has_memory(child->pid) ?
						       SHARING_NO :
						       SHARING_YES;
		if (child->shares_parent == SHARING_YES)
			space_map(&child->space, mapping);
	}
}

void sharing_spread(const struct origin *origin, const struct previews *previews,
		    struct process *process, const struct raw_mmap *map, struct mapping mapping,
		    enum sharing with_parent)
{
	spread_to_parents(origin, previews, process, map, mapping, with_parent);
	if (origin->live)
		spread_to_children(process, mapping);
}
