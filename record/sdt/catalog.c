#include "record/sdt/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "format/symbols/cache.h"
#include "record/proc/maps.h"
#include "record/sdt/libraries.h"

#define MAX_SUGGESTIONS 5
#define MAX_CGROUP_DEPTH 128

#define AUTO_STRINGS AUTO(strings_deinit)

struct file_identity {
	struct stat status;
	bool overlay;
};

/*
 * A file that is probed twice gives every hit twice. Probes sit on the inode behind an overlay,
 * which each mount shows with a device of its own, and maybe with high bits set in its number.
 */
static bool is_same_file(const struct file_identity *a, const struct file_identity *b)
{
	if (a->status.st_dev == b->status.st_dev)
		return a->status.st_ino == b->status.st_ino;
	return (a->overlay || b->overlay) &&
	       (uint32_t)a->status.st_ino == (uint32_t)b->status.st_ino &&
	       a->status.st_size == b->status.st_size &&
	       a->status.st_ctim.tv_sec == b->status.st_ctim.tv_sec &&
	       a->status.st_ctim.tv_nsec == b->status.st_ctim.tv_nsec;
}

static bool is_new_file(struct catalog *catalog, int fd)
{
	struct file_identity identity;
	struct statfs system;

	if (fstat(fd, &identity.status))
		return false;
	identity.overlay = !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
	vec_for_each(known, &catalog->identities)
		if (is_same_file(known, &identity))
			return false;
	vec_push(&catalog->identities, identity);
	return true;
}

/* Takes over @elf, which may be NULL. */
static void add_file(struct catalog *catalog, struct elf_file *elf, const char *path,
		     const struct warner *warner)
{
	struct probe_file file = { .elf = elf };
	GElf_Shdr header;
	const bool is_new =
		elf && (catalog->keeps_all || elf_file_section(elf, ".note.stapsdt", &header)) &&
		is_new_file(catalog, elf->fd);

	if (is_new && !catalog->keeps_all)
		sdt_sites_read(elf, &file.sites);
	if (elf && elf->refusal)
		warner_say(warner, "not looking for probes in %s: %s", path, elf->refusal);
	if (file.sites.rejected)
		warner_say(warner, "%s: ignoring %zu SDT note%s: malformed, or not at a no-op",
			   path, file.sites.rejected, plural(file.sites.rejected));
	if (file.sites.list.count || (is_new && catalog->keeps_all)) {
		file.path = mem_strdup(path);
		vec_push(&catalog->files, file);
		return;
	}
	sdt_sites_deinit(&file.sites);
	elf_file_close(elf);
}

static void add_place(struct catalog *catalog, char *place)
{
	vec_push(&catalog->places, place);
}

struct error *named_file_open(const char *name, struct elf_file **file, char **path)
{
	int fd = file_open_regular(AT_FDCWD, name, 0);

	if (fd < 0 && errno == EINVAL)
		return error_new("%s is not a regular file", name);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", name);
	*file = elf_file_from_fd(fd);
	if (!*file)
		return error_new("%s is not an ELF executable or library", name);
	/* Resolving /proc/PID/root/... would give the name of another file. */
	*path = starts_with(name, "/proc/") ? mem_strdup(name) : realpath(name, NULL);
	return *path ? NULL : error_errno(errno, "cannot resolve %s", name);
}

static struct error *add_named(struct catalog *catalog, const char *name,
			       const struct warner *warner)
{
	AUTO_ELF struct elf_file *file = NULL;
	AUTO_FREE char *path = NULL;

	TRY(named_file_open(name, &file, &path));
	add_file(catalog, take(file), path, warner);
	add_place(catalog, mem_strdup(name));
	return NULL;
}

static void add_command(struct catalog *catalog, const char *executable,
			const struct warner *warner)
{
	AUTO_STRINGS struct strings paths = { 0 };

	libraries_find(executable, &paths);
	vec_for_each(path, &paths) {
		AUTO_FREE char *real = realpath(*path, NULL);

		if (real)
			add_file(catalog, elf_file_open(AT_FDCWD, real), real, warner);
	}
	if (paths.count)
		add_place(catalog, mem_printf("%s and its %zu librar%s", paths.items[0],
					      paths.count - 1, paths.count == 2 ? "y" : "ies"));
	else
		add_place(catalog, mem_printf("%s (not an ELF file)", executable));
}

/* The first way also reaches a file that has been deleted, but needs more privilege. */
static struct elf_file *open_mapping(int32_t pid, const struct raw_mmap *map)
{
	AUTO_FREE char *direct = mem_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					    map->start, map->start + map->size);
	AUTO_FREE char *root = mem_printf("/proc/%d/root", pid);
	int fd = file_open_regular(AT_FDCWD, direct, 0);
	struct stat status;

	if (fd < 0) {
		fd = file_open_in_root(root, map->path);
		if (fd >= 0 && (fstat(fd, &status) || status.st_ino != map->inode))
			fd_close(&fd);
	}
	return elf_file_from_fd(fd);
}

/* @seen spares opening libc once for every process. Returns 0 or an errno. */
static int add_process(struct catalog *catalog, int32_t pid, struct intern *seen,
		       const struct warner *warner)
{
	AUTO(procmaps_deinit) struct procmaps maps = { 0 };
	int errnum = procmaps_read(&maps, pid);

	vec_for_each(map, &maps.maps) {
		const uint64_t key[] = { map->major, map->minor, map->inode };

		if (!map->inode || intern_find(seen, bytes_of(key, sizeof(key))))
			continue;

		struct elf_file *file = open_mapping(process_living_thread(pid), map);
		size_t cut = ends_with(map->path, " (deleted)") ? strlen(" (deleted)") : 0;
		AUTO_FREE char *path = mem_strndup(map->path, strlen(map->path) - cut);
		const size_t before = catalog->files.count;

		if (file)
			intern_add(seen, bytes_of(key, sizeof(key)), NULL);
		add_file(catalog, file, path, warner);
		if (catalog->files.count > before)
			vec_last(&catalog->files).root = mem_printf("/proc/%d/root", pid);
	}
	return errnum;
}

static void list_cgroup(int parent, const char *name, int depth, struct numbers *pids)
{
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_STRINGS struct strings lines = { 0 };
	AUTO_STRINGS struct strings children = { 0 };
	AUTO_BUF struct buf text = { 0 };
	uint64_t pid;

	if (fd < 0 || depth == MAX_CGROUP_DEPTH)
		return;
	if (!file_read(fd, "cgroup.procs", 64 * MiB, &text))
		strings_split(&lines, buf_string(&text), '\n');
	vec_for_each(line, &lines)
		if (parse_unsigned(*line, &pid) && pid)
			vec_push(pids, pid);
	folder_list(fd, ".", &children);
	vec_for_each(child, &children)
		list_cgroup(fd, *child, depth + 1, pids);
}

static void add_running(struct catalog *catalog, const struct target *target,
			const struct warner *warner)
{
	AUTO(intern_deinit) struct intern seen = { 0 };
	AUTO(numbers_deinit) struct numbers pids = { 0 };

	if (target->kind != TARGET_SYSTEM) {
		vec_for_each(id, &target->ids) {
			int errnum = add_process(catalog, *id, &seen, warner);

			add_place(catalog,
				  mem_printf("the mappings of %d%s%s", *id, errnum ? ": " : "",
					     errnum ? strerror(errnum) : ""));
		}
		return;
	}
	if (target->cgroup_fd >= 0)
		list_cgroup(target->cgroup_fd, ".", 0, &pids);
	else
		folder_numbers("/proc", &pids);
	vec_for_each(pid, &pids)
		add_process(catalog, *pid, &seen, warner);
	add_place(catalog, mem_printf("the mappings of %zu running process%s", pids.count,
				      pids.count == 1 ? "" : "es"));
}

/* The cache says only where to look. What lies there now is what counts. */
static void add_cached(struct catalog *catalog, const struct warner *warner)
{
	AUTO(cache_entries_deinit) struct cache_entries entries = { 0 };
	AUTO_FREE char *folder = cache_folder();
	struct error *error = cache_read(&entries, warner);
	const char *previous = "";
	size_t count = 0;

	if (error)
		warner_say(warner, "%s", error->message);
	catalog->cache_refused = error;
	vec_for_each(entry, &entries.list) {
		if (!strcmp(entry->path, previous))
			continue;
		previous = entry->path;

		struct elf_file *file = elf_file_open(AT_FDCWD, entry->path);

		count += !!file;
		add_file(catalog, file, entry->path, warner);
	}
	if (folder && !error)
		add_place(catalog,
			  mem_printf("the cache %s (%zu file%s)", folder, count, plural(count)));
	error_free(error);
}

struct error *catalog_build(struct catalog *catalog, const struct strings *files,
			    const struct target *target, const struct warner *warner)
{
	vec_for_each(name, files)
		TRY(add_named(catalog, *name, warner));
	if (target->executable)
		add_command(catalog, target->executable, warner);
	if (target->kind != TARGET_COMMAND)
		add_running(catalog, target, warner);
	if (!catalog->keeps_all)
		add_cached(catalog, warner);
	return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
	vec_for_each(file, &catalog->files) {
		elf_file_close(file->elf);
		free(file->path);
		free(file->root);
		sdt_sites_deinit(&file->sites);
	}
	vec_deinit(&catalog->files);
	vec_deinit(&catalog->identities);
	strings_deinit(&catalog->places);
}

static bool matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

bool probe_name_matches(const char *pattern, const char *name)
{
	if (*pattern != '%')
		return matches(pattern, name);
	return matches(pattern + 1, name) || matches(pattern + 1, name + strlen(SDT_PREFIX));
}

void catalog_match(const struct catalog *catalog, const char *pattern, struct strings *names)
{
	AUTO(intern_deinit) struct intern seen = { 0 };

	vec_for_each(file, &catalog->files)
		vec_for_each(site, &file->sites.list)
			if (probe_name_matches(pattern, site->name))
				intern_string(&seen, site->name);
	for (uint32_t id = 1; id <= intern_count(&seen); id++)
		strings_add(names, intern_text(&seen, id));
	strings_sort(names);
}

struct suggestion {
	size_t distance;
	const char *name;
};

static int nearest_first(const void *left, const void *right)
{
	const struct suggestion *a = left, *b = right;

	return COMPARE(a->distance, b->distance) ?: strcmp(a->name, b->name);
}

static void put_nearest(struct buf *out, const struct strings *names, const char *pattern)
{
	VEC(struct suggestion) near = { 0 };

	vec_for_each(name, names)
		vec_push(&near, (struct suggestion){ text_distance(pattern, *name), *name });
	vec_sort(&near, nearest_first);
	for (size_t i = 0; i < MIN(near.count, MAX_SUGGESTIONS); i++) {
		buf_puts(out, i ? ", " : "\nnearest: ");
		text_plain(out, bytes_of_string(near.items[i].name));
	}
	vec_deinit(&near);
}

struct error *catalog_miss(const struct catalog *catalog, const char *what, const char *pattern,
			   const struct strings *names)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_FREE char *places = strings_join(&catalog->places, "; ");

	put_nearest(&text, names, pattern + (*pattern == '%'));
	buf_puts(&text, "\nsearched: ");
	text_plain(&text, bytes_of_string(*places ? places : "nothing"));
	return error_new("no %s matches '%s'%s\n"
			 "name a library that is loaded later, or a child's program, with -x FILE",
			 what, pattern, buf_string(&text));
}

struct error *catalog_no_match(const struct catalog *catalog, const char *pattern)
{
	AUTO_STRINGS struct strings names = { 0 };

	catalog_match(catalog, "*", &names);
	return catalog_miss(catalog, "SDT probe", pattern, &names);
}
