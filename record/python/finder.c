#include "record/python/finder.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/fingerprint.h"
#include "record/proc/maps.h"
#include "record/proc/system.h"

/* Less code than this is no interpreter under another name. */
#define INTERPRETER_MIN_SIZE (1536 * KiB)

/* Fields of /proc/PID/stat, counted from 1. */
#define STAT_COMM 2
#define STAT_VSIZE 23
#define STAT_START_CODE 26
#define STAT_START_STACK 28

#define EXEC_POLLS 50
#define EXEC_POLL_MICROSECONDS 500

void python_finder_deinit(struct python_finder *finder)
{
	map_for_each(entry, &finder->binaries) {
		struct python_binary *binary = entry->pointer;

		if (entry->pointer == finder)
			continue;
		elf_file_close(binary->file);
		free(binary);
	}
	map_deinit(&finder->binaries);
}

static bool has_python_name(const char *path)
{
	return starts_with(path_base(path), "python") || starts_with(path_base(path), "libpython");
}

static struct elf_file *open_mapped(int32_t pid, const struct raw_mmap *map)
{
	if (!map->build_id.size)
		return elf_file_from_fd(system_live.open_inode(pid, map, clock_now()));

	struct elf_file *file = system_live.open_build(pid, map, map->build_id, false);

	return file ? file : system_live.open_build(pid, map, map->build_id, true);
}

struct python_binary *python_finder_find(struct python_finder *finder, int32_t pid,
					 const struct raw_mmap *map)
{
	const bool named = has_python_name(map->path);

	if (likely(!named && map->size < INTERPRETER_MIN_SIZE) ||
	    (!map->build_id.size && !map->inode))
		return NULL;

	const uint64_t inode = fingerprint(fingerprint(map->inode, map->generation),
					   map_key(map->major, map->minor));
	const uint64_t key =
		fingerprint_text(fingerprint(inode, hash_bytes(map->build_id)), map->path);
	void *known = map_get_pointer(&finder->binaries, key);

	if (known)
		return known == finder ? NULL : known;

	AUTO_ELF struct elf_file *file = open_mapped(pid, map);
	struct python_build build;

	if (!file)
		return NULL;
	if (!(named || python_build_has_runtime(file)) || !python_build_read(file, &build)) {
		map_put_pointer(&finder->binaries, key, finder);
		return NULL;
	}

	struct python_binary *binary = mem_new(struct python_binary);

	elf_file_detach(file);
	*binary = (struct python_binary){ .build = build, .file = take(file) };
	map_put_pointer(&finder->binaries, key, binary);
	return binary;
}

struct python_interpreter python_binary_locate(const struct python_binary *binary,
					       const struct raw_mmap *map)
{
	struct python_interpreter interpreter = binary->build.interpreter;

	vec_for_each(segment, &binary->file->segments) {
		if (!interpreter.runtime || segment->offset >= map->offset + map->size ||
		    map->offset >= segment->offset + segment->size)
			continue;
		interpreter.runtime +=
			map->start - map->offset + segment->offset - segment->address;
		return interpreter;
	}
	return (struct python_interpreter){ 0 };
}

/* 0 if there is none. The name before the fields may hold spaces and parentheses. */
static uint64_t stat_field(const char *stat, unsigned number)
{
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (unsigned field = STAT_COMM; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool python_image_read(int32_t pid, struct python_image *image)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/stat", process_living_thread(pid));

	/* An exec maps the executable first, and sets these addresses last. */
	for (unsigned poll = 0; poll < EXEC_POLLS; poll++) {
		AUTO_FREE char *stat = file_read_text(AT_FDCWD, path);

		image->start_code = stat_field(stat, STAT_START_CODE);
		image->start_stack = stat_field(stat, STAT_START_STACK);
		if (image->start_code || !stat_field(stat, STAT_VSIZE))
			break;
		usleep(EXEC_POLL_MICROSECONDS);
	}
	return image->start_code && image->start_stack;
}

bool python_is_at(const char *path)
{
	char target[PATH_MAX] = "";

	return has_python_name(path) ||
	       (readlink(path, target, sizeof(target) - 1) > 0 && has_python_name(target));
}

bool python_is_started_by(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0);
	char line[256] = "";

	if (fd >= 0 && fd_read(fd, line, sizeof(line) - 1) > 0)
		line[strcspn(line, "\n")] = 0;
	return python_is_at(path) || (starts_with(line, "#!") && strstr(line, "python"));
}
