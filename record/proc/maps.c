#include "record/proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/io.h"

#define MAPS_MAX_SIZE (256 * MiB)

/* Reads a number and steps over the one character that ends it. */
static uint64_t field(char **at, int base)
{
	uint64_t value = strtoull(*at, at, base);

	*at += !!**at;
	return value;
}

/* The kernel writes a newline in a path as \012. */
static void restore_newlines(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

static void add_line(struct procmaps *maps, char *at)
{
	struct raw_mmap map = { .start = field(&at, 16) };

	map.size = field(&at, 16) - map.start;
	if (strnlen(at, 5) < 5 || at[2] != 'x')
		return;
	map.prot = PROT_EXEC | (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
		   (at[3] == 's' ? PROT_SHARED : 0);
	at += 5;
	map.offset = field(&at, 16);
	map.major = field(&at, 16);
	map.minor = field(&at, 16);
	map.inode = field(&at, 10);
	at += strspn(at, " ");
	restore_newlines(at);
	map.path = arena_strdup(&maps->arena, *at && !starts_with(at, "[anon:") ? at : "//anon");
	vec_push(&maps->maps, map);
}

/* Returns 0 or an errno. */
static int try_root(int32_t id)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/root", id);
	return readlink(path, &first, 1) < 0 ? errno : 0;
}

int32_t process_living_thread(int32_t pid)
{
	if (!try_root(pid))
		return pid;

	AUTO_FREE char *folder = mem_printf("/proc/%d/task", pid);
	AUTO(strings_deinit) struct strings threads = { 0 };

	folder_list(AT_FDCWD, folder, &threads);
	vec_for_each(name, &threads) {
		int32_t tid = (int32_t)strtol(*name, NULL, 10);

		if (tid != pid && try_root(tid) != ENOENT)
			return tid;
	}
	return pid;
}

int procmaps_read(struct procmaps *maps, int32_t pid)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/maps", process_living_thread(pid));
	AUTO_BUF struct buf text = { 0 };
	int failure = file_read(AT_FDCWD, path, MAPS_MAX_SIZE, &text);

	for (char *rest = buf_string(&text), *line; !failure && (line = strsep(&rest, "\n"));)
		add_line(maps, line);
	return failure;
}
