/* The paths of cgroups, by the id that samples carry. */
#pragma once

#include "format/base/arena.h"
#include "format/base/map.h"
#include "format/resolve/origin.h"

struct cgroups {
	const struct origin *origin; /* set by the caller; the rest starts zeroed */
	struct map by_id;
	struct map missing; /* ids that the tree was searched for in vain */
	const char *top;    /* the kernel's path for the root of our mount; NULL until known */
	struct arena arena;
};

/* The result stays valid as long as the table. */
const struct cgroup *cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path);

/*
 * The kernel's records give a path from the root of the whole hierarchy, of which a container sees
 * only a branch. Returns the end of @path that a walk of our mount would give, or else all of it.
 */
const char *cgroups_local_path(struct cgroups *cgroups, uint64_t id, const char *path);

/* NULL if the path is not known. With @look_up, the system is asked for a new id. */
const struct cgroup *cgroups_find(struct cgroups *cgroups, uint64_t id, bool look_up);

void cgroups_deinit(struct cgroups *cgroups);
