#include "record/proc/cgroups.h"

#include <fts.h>
#include <mntent.h>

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

void cgroup_tree_walk(const char *mount, cgroup_visitor *visit, void *context)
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
