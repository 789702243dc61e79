#include "format/resolve/cgroups.h"

#include "format/resolve/fingerprint.h"

const struct cgroup *cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct cgroup *cgroup = map_get_pointer(&cgroups->by_id, id);

	if (cgroup && !strcmp(cgroup->path, path))
		return cgroup;
	cgroup = arena_new(&cgroups->arena, struct cgroup);
	cgroup->handle.id = fingerprint_text(fingerprint(cgroups->origin->seed, id), path);
	cgroup->inode = id;
	cgroup->path = arena_strdup(&cgroups->arena, path);
	map_put_pointer(&cgroups->by_id, id, cgroup);
	return cgroup;
}

const char *cgroups_local_path(struct cgroups *cgroups, uint64_t id, const char *path)
{
	const ssize_t prefix = cgroups->top ? -1 : cgroups->origin->system->cgroup_prefix(id, path);

	if (prefix >= 0)
		cgroups->top = arena_string(&cgroups->arena, bytes_of(path, prefix));

	size_t length = cgroups->top && starts_with(path, cgroups->top) ? strlen(cgroups->top) : 0;

	return path[length] == '/' ? path + length : path;
}

static void remember(void *cgroups, uint64_t id, const char *path)
{
	cgroups_add(cgroups, id, path);
}

const struct cgroup *cgroups_find(struct cgroups *cgroups, uint64_t id, bool look_up)
{
	const struct cgroup *cgroup = map_get_pointer(&cgroups->by_id, id);

	if (cgroup || !look_up || map_get(&cgroups->missing, id))
		return cgroup;
	cgroups->origin->system->cgroups(remember, cgroups);
	map_put(&cgroups->missing, id, true);
	return map_get_pointer(&cgroups->by_id, id);
}

void cgroups_deinit(struct cgroups *cgroups)
{
	map_deinit(&cgroups->by_id);
	map_deinit(&cgroups->missing);
	arena_deinit(&cgroups->arena);
}
