#include "format/resolve/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/procmaps.h"
#include "format/symbols/search.h"

#define DELETED " (deleted)"

/* The ways to a live process's file, the surest first. Only root may use the first. */
enum route {
	VIA_MAPPING,
	VIA_EXE,
	VIA_ROOT,
	VIA_PATH,
	ROUTES
};

char *path_undeleted(const char *path)
{
	return mem_strndup(path, strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0));
}

bool file_unchanged(const struct stat *before, const struct stat *after)
{
	return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
	       before->st_size == after->st_size &&
	       !memcmp(&before->st_mtim, &after->st_mtim, sizeof(after->st_mtim));
}

uint64_t file_time(struct timespec stamp)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);

	__int128 age = ((__int128)wall.tv_sec - stamp.tv_sec) * NSEC_PER_SEC + wall.tv_nsec -
		       stamp.tv_nsec;
	__int128 time = (__int128)clock_now() - age;

	return MIN(MAX(time, 0), UINT64_MAX);
}

int folder_open_inside(int dirfd, const char *root, const char *path)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	const struct open_how how = { .flags = flags, .resolve = RESOLVE_IN_ROOT };
	AUTO_CLOSE int top = openat(dirfd, root, flags);
	int fd = syscall(SYS_openat2, top, path, &how, sizeof(how));

	return fd < 0 ? openat(top, path, flags | O_NOFOLLOW) : fd;
}

/* The caller frees it. */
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
		return mem_printf("/proc/%d/root%s", pid, path);
	default:
		return take(path);
	}
}

static int open_route(enum route route, int32_t pid, const struct raw_mmap *map)
{
	AUTO_FREE char *path = route_path(route, pid, map);

	return file_open_regular(AT_FDCWD, path, 0);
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
	for (enum route route = 0; route < ROUTES; route++) {
		AUTO_FREE char *path = route_path(route, pid, map);

		if (route != VIA_EXE && !leads_elsewhere(route, pid, map) && !stat(path, status))
			return true;
	}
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

struct elf_file *locate_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	return elf_file_from_bytes(
		bytes_of(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize));
}

/* Takes over @file, which may be NULL. */
static struct elf_file *if_it_has_id(struct elf_file *file, struct bytes id)
{
	if (file && elf_file_has_id(file, id))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *locate_live(int32_t pid, const struct raw_mmap *map, struct bytes id,
				    bool under_other_path)
{
	struct elf_file *file = NULL;

	for (enum route route = 0; !file && route < VIA_PATH; route++)
		if (leads_elsewhere(route, pid, map) == under_other_path)
			file = if_it_has_id(elf_file_from_fd(open_route(route, pid, map)), id);
	return file;
}

struct elf_file *locate_by_id(const struct origin *origin, const struct module *module, int32_t pid,
			      const struct raw_mmap *map, const char **problem)
{
	const struct bytes id = module->build_id;

	*problem = "it has no build-id, and was gone or changed before it could be read";
	if (!id.size && !(module->flags & MODULE_UNVERIFIED))
		return NULL;
	if (module->kind == MODULE_VDSO)
		return if_it_has_id(locate_own_vdso(), id) ?:
							     search_binary(id, NULL, NULL, problem);

	struct elf_file *file = origin->live ? locate_live(pid, map, id, false) : NULL;

	if (!file)
		file = search_binary(id, module->path, origin->symfs, problem);
	/* It may have been renamed. */
	if (!file && origin->live)
		file = locate_live(pid, map, id, true);
	return file;
}
