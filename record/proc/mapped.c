#include "record/proc/mapped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/locate.h"
#include "record/proc/maps.h"

/* The ways to a live process's file, the surest first. Only root may use the first. */
enum route {
	VIA_MAPPING,
	VIA_EXE,
	VIA_ROOT,
	VIA_PATH,
	ROUTES
};

/* The file, or with VIA_ROOT the root that it lies under. The caller frees it. */
static char *route_path(enum route route, int32_t pid, const struct raw_mmap *map)
{
	AUTO_FREE char *path = path_undeleted(map->path);

	if (route <= VIA_ROOT)
		pid = process_living_thread(pid);
	switch (route) {
	case VIA_MAPPING:
		return mem_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
				  map->start + map->size);
	case VIA_EXE:
		return mem_printf("/proc/%d/exe", pid);
	case VIA_ROOT:
		return mem_printf("/proc/%d/root", pid);
	default:
		return take(path);
	}
}

static int open_route(enum route route, int32_t pid, const struct raw_mmap *map)
{
	AUTO_FREE char *path = route_path(route, pid, map);
	AUTO_FREE char *inside = path_undeleted(map->path);

	return route == VIA_ROOT ? file_open_in_root(path, inside) :
				   file_open_regular(AT_FDCWD, path, 0);
}

static bool stat_route(enum route route, int32_t pid, const struct raw_mmap *map,
		       struct stat *status)
{
	AUTO_FREE char *path = route_path(route, pid, map);

	if (route != VIA_ROOT)
		return !stat(path, status);

	AUTO_FREE char *inside = path_undeleted(map->path);
	AUTO_CLOSE int fd = path_open_in_root(path, inside);

	return fd >= 0 && !fstat(fd, status);
}

/*
 * By now the process may have another file at that address, or have executed another. A build-id
 * does not tell two files apart that differ only in their names.
 */
static bool leads_elsewhere(enum route route, int32_t pid, const struct raw_mmap *map)
{
	if (route >= VIA_ROOT)
		return false;

	AUTO_FREE char *link = route_path(route, pid, map);
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return false;

	AUTO_FREE char *found = path_undeleted(target);
	AUTO_FREE char *wanted = path_undeleted(map->path);

	return !ends_with(found, wanted);
}

bool locate_status(int32_t pid, const struct raw_mmap *map, struct stat *status)
{
	for (enum route route = 0; route < ROUTES; route++)
		if (route != VIA_EXE && !leads_elsewhere(route, pid, map) &&
		    stat_route(route, pid, map, status))
			return true;
	return false;
}

/* On overlayfs and btrfs, stat() and a mapping give different numbers for one file. */
static bool maps_as(int fd, const struct raw_mmap *map)
{
	void *page = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0);
	AUTO(procmaps_deinit) struct procmaps own = { 0 };

	if (page == MAP_FAILED)
		return false;
	procmaps_read(&own, getpid());
	munmap(page, 1);
	vec_for_each(seen, &own.maps)
		if (seen->start == (uintptr_t)page)
			return seen->inode == map->inode && seen->major == map->major &&
			       seen->minor == map->minor;
	return false;
}

static bool is_mapped_inode(int fd, const struct stat *status, const struct raw_mmap *map,
			    enum route route)
{
	long generation = 0;

	if (status->st_ino != map->inode || status->st_dev != makedev(map->major, map->minor))
		return (route != VIA_EXE || status->st_ino == map->inode) && maps_as(fd, map);
	/* A file that is deleted and made again often gets the same inode number. */
	return !map->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)map->generation;
}

int locate_by_inode(int32_t pid, const struct raw_mmap *map, uint64_t time)
{
	for (enum route route = 0; route < ROUTES; route++) {
		AUTO_CLOSE int fd = open_route(route, pid, map);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) || !is_mapped_inode(fd, &status, map, route))
			continue;

		/* Once the process has let go of a file, it can be rewritten in place. */
		uint64_t changed = file_time(route < VIA_ROOT ? status.st_mtim : status.st_ctim);

		if (changed <= time || changed > clock_now())
			return fd_take(&fd);
	}
	return -1;
}

struct elf_file *locate_by_build(int32_t pid, const struct raw_mmap *map, struct bytes id,
				 bool renamed)
{
	struct elf_file *file = NULL;

	for (enum route route = 0; !file && route < VIA_PATH; route++)
		if (leads_elsewhere(route, pid, map) == renamed)
			file = file_with_id(elf_file_from_fd(open_route(route, pid, map)), id);
	return file;
}
