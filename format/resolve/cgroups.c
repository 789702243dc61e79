#include "format/resolve/cgroups.h"

#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>

const struct cgroup *cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct cgroup *cgroup = map_get_pointer(&cgroups->by_id, id);

	if (cgroup && !strcmp(cgroup->path, path))
		return cgroup;
	cgroup = arena_new(&cgroups->arena, struct cgroup);
	cgroup->inode = id;
	cgroup->path = arena_strdup(&cgroups->arena, path);
	map_put_pointer(&cgroups->by_id, id, cgroup);
	return cgroup;
}

static void find_top(struct cgroups *cgroups, uint64_t id, const char *path)
{
	AUTO_FREE char *mount = cgroup_tree_mount();
	struct stat status;

	for (const char *rest = path; mount && *path && rest; rest = strchr(rest + 1, '/')) {
		AUTO_FREE char *folder = mem_printf("%s%s", mount, rest);

		if (!stat(folder, &status) && status.st_ino == id) {
			cgroups->top = arena_string(&cgroups->arena, bytes_of(path, rest - path));
			return;
		}
	}
}

const char *cgroups_local_path(struct cgroups *cgroups, uint64_t id, const char *path)
{
	if (!cgroups->top)
		find_top(cgroups, id, path);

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

	AUTO_FREE char *mount = cgroup_tree_mount();

	if (mount)
		cgroup_tree_walk(mount, remember, cgroups);
	map_put(&cgroups->missing, id, true);
	return map_get_pointer(&cgroups->by_id, id);
}

void cgroups_deinit(struct cgroups *cgroups)
{
	map_deinit(&cgroups->by_id);
	map_deinit(&cgroups->missing);
	arena_deinit(&cgroups->arena);
}

/* The perf_event controller is on v2 unless a v1 hierarchy has claimed it. */
char *cgroup_tree_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *v1 = NULL, *v2 = NULL, line[4096];
	struct mntent entry;

	if (!mounts)
		return NULL;
	while (!v1 && getmntent_r(mounts, &entry, line, sizeof(line))) {
		if (!strcmp(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event"))
			v1 = mem_strdup(entry.mnt_dir);
		else if (!v2 && !strcmp(entry.mnt_type, "cgroup2"))
			v2 = mem_strdup(entry.mnt_dir);
	}
	endmntent(mounts);
	if (v1)
		free(v2);
	return v1 ?: v2;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

void cgroup_tree_walk(const char *mount,
		      void (*visit)(void *context, uint64_t id, const char *path), void *context)
{
	FTS *tree = fts_open((char *[]){ (char *)mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, compare_names);

	if (!tree)
		return;
	/* The id of a cgroup is the inode of its folder. */
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			visit(context, entry->fts_ino,
			      entry->fts_level ? entry->fts_path + strlen(mount) : "/");
	fts_close(tree);
}
