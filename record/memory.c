#include "record/memory.h"

#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

#include "format/base/io.h"

/* The number that follows @label in a file; UINT64_MAX for "max", or if there is no such file. */
static uint64_t read_limit(const char *folder, const char *file, const char *label)
{
	AUTO_FREE char *path = mem_printf("%s/%s", folder, file);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	const char *line = text ? strstr(text, label) : NULL;
	const uint64_t limit = line ? strtoull(line + strlen(label), NULL, 10) : 0;

	return limit ? limit : UINT64_MAX;
}

/* A container may see only a branch of the hierarchy, and yet be told the path from its root. */
static char *find_folder(const char *mount, const char *path)
{
	for (const char *rest = path; rest && *rest; rest = strchr(rest + 1, '/')) {
		AUTO_FREE char *folder = mem_printf("%s%s", mount, rest);

		if (!access(folder, F_OK))
			return take(folder);
	}
	return mem_strdup(mount);
}

uint64_t cgroup_memory_limit(const char *mount, const char *path)
{
	AUTO_FREE char *folder = find_folder(mount, path);
	uint64_t limit = read_limit(folder, "memory.stat", "hierarchical_memory_limit ");

	for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
	     end = strrchr(folder, '/')) {
		*end = 0;

		const uint64_t max = read_limit(folder, "memory.max", "");
		const uint64_t high = read_limit(folder, "memory.high", "");

		limit = MIN(limit, MIN(max, high));
	}
	return limit;
}

/* This process's path in the v2 hierarchy, or in v1's for memory; for the caller to free. */
static char *own_cgroup(bool v2)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, "/proc/self/cgroup");

	/* Each line is ID:CONTROLLERS:PATH, and v2 has no controllers there. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && (v2 ? !*controllers : !!strstr(controllers, "memory")))
			return mem_strdup(line);
	}
	return NULL;
}

uint64_t memory_limit(void)
{
	uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char line[4096];

	if (!mounts)
		return limit;
	while (getmntent_r(mounts, &entry, line, sizeof(line))) {
		const bool v2 = !strcmp(entry.mnt_type, "cgroup2");
		const bool v1 = !strcmp(entry.mnt_type, "cgroup") && hasmntopt(&entry, "memory");
		AUTO_FREE char *path = v1 || v2 ? own_cgroup(v2) : NULL;
		const uint64_t found = path ? cgroup_memory_limit(entry.mnt_dir, path) : UINT64_MAX;

		limit = MIN(limit, found);
	}
	endmntent(mounts);
	return limit;
}
