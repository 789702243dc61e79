#include "format/resolve/system.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "format/resolve/locate.h"

void procmaps_deinit(struct procmaps *maps)
{
	vec_deinit(&maps->maps);
	arena_deinit(&maps->arena);
}

static uint64_t long_after(void)
{
	return UINT64_MAX;
}

static char *no_name(UNUSED int32_t pid, UNUSED int32_t tid)
{
	return NULL;
}

static bool maybe_gone(UNUSED int32_t tid)
{
	return false;
}

static void no_mappings(UNUSED int32_t pid, UNUSED struct procmaps *maps)
{
}

static bool maybe_shared(UNUSED int32_t pid, UNUSED int32_t other)
{
	return false;
}

static void no_cgroups(UNUSED cgroup_visitor *visit, UNUSED void *context)
{
}

static ssize_t no_prefix(UNUSED uint64_t id, UNUSED const char *path)
{
	return 0;
}

static bool no_status(UNUSED int32_t pid, UNUSED const struct raw_mmap *map,
		      UNUSED struct stat *status)
{
	return false;
}

static int no_inode(UNUSED int32_t pid, UNUSED const struct raw_mmap *map, UNUSED uint64_t time)
{
	return -1;
}

static struct elf_file *no_build(UNUSED int32_t pid, UNUSED const struct raw_mmap *map,
				 UNUSED struct bytes id, UNUSED bool renamed)
{
	return NULL;
}

static char *symfs_root(const struct origin *origin, UNUSED int32_t pid)
{
	return origin->symfs ? mem_strdup(origin->symfs) : NULL;
}

/* Nothing ties a map to an old recording but --symfs, or the name of the machine. */
static void find_saved_jit_map(const struct origin *origin, UNUSED int32_t pid,
			       struct jit_place *place)
{
	struct utsname here;

	place->born = 0;
	place->saved = true;
	if (origin->symfs)
		place->folder = folder_open_inside(AT_FDCWD, origin->symfs, "tmp");
	else if (!uname(&here) && !strcmp(here.nodename, origin->run->host))
		place->folder = folder_open_inside(AT_FDCWD, "/", "tmp");
}

const struct system system_past = {
	.now = long_after,
	.thread_name = no_name,
	.thread_is_gone = maybe_gone,
	.mappings = no_mappings,
	.share_memory = maybe_shared,
	.cgroups = no_cgroups,
	.cgroup_prefix = no_prefix,
	.mapped_status = no_status,
	.open_inode = no_inode,
	.open_build = no_build,
	.root = symfs_root,
	.find_jit_map = find_saved_jit_map,
};
