#include "format/symbols/search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>
#include <zlib.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/symbols/cache.h"
#include "format/symbols/elflimits.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define DEBUG_FILE_MAX_SIZE (UINT64_C(16384) * MiB)

/* "ROOTFOLDER/.build-id/xx/yyyyyySUFFIX" */
static char *id_path(const char *root, const char *folder, struct bytes id, const char *suffix)
{
	struct buf path = { 0 };

	buf_printf(&path, "%s%s/.build-id/%02x/", root, folder, id.data[0]);
	buf_hex_bytes(&path, bytes_of(id.data + 1, id.size - 1));
	buf_puts(&path, suffix);
	return buf_string(&path);
}

char *search_perf_cache_path(struct bytes id, const char *name)
{
	const char *home = getenv("HOME");
	AUTO_FREE char *suffix = mem_printf("%s%s", *name ? "/" : "", name);

	return home && id.size ? id_path(home, "/.debug", id, suffix) : NULL;
}

/* Frees @path, which may be NULL. */
static struct elf_file *open_with_id(char *path, struct bytes id)
{
	AUTO_ELF struct elf_file *file = path ? elf_file_open(AT_FDCWD, path) : NULL;

	free(path);
	return file && elf_file_has_id(file, id) ? take(file) : NULL;
}

static struct elf_file *search_caches(struct bytes id)
{
	/* In old versions of perf, the entry is the file itself. */
	static const char *const names[] = { "elf", "vdso", "" };
	struct elf_file *file = cache_find_binary(id);

	for (size_t i = 0; !file && i < ARRAY_SIZE(names); i++)
		file = open_with_id(search_perf_cache_path(id, names[i]), id);
	return file;
}

static bool is_process_root(const char *root)
{
	return starts_with(root, "/proc/");
}

/*
 * A process chooses the links under its root. Those under --symfs are the user's, and may lead out.
 */
static int open_under(const char *root, const char *path)
{
	if (is_process_root(root))
		return file_open_in_root(root, path);

	AUTO_FREE char *whole = mem_printf("%s/%s", root, path);

	return file_open_regular(AT_FDCWD, whole, 0);
}

static struct elf_file *search_path(struct bytes id, const char *root, const char *path,
				    const char **problem)
{
	AUTO_ELF struct elf_file *file = elf_file_from_fd(open_under(root, path));

	if (file && (!id.size || elf_file_has_id(file, id)))
		return take(file);
	if (file)
		*problem = "the file at that path is another build";
	return NULL;
}

struct elf_file *search_binary(struct bytes id, const char *path, const char *symfs,
			       const char **problem)
{
	struct elf_file *file = NULL;

	*problem = "the file is gone or cannot be read";
	if (path && symfs)
		file = search_path(id, symfs, path, problem) ?:
			       search_path(id, symfs, path_base(path), problem);
	if (path && !file)
		file = search_path(id, "", path, problem);
	return file ?: search_caches(id);
}

struct wanted {
	struct bytes id; /* if empty, the CRC decides */
	uint32_t crc;
	const struct warner *warner;
};

static bool has_crc(int fd, uint32_t wanted)
{
	const size_t step = 256 * KiB;
	AUTO_FREE uint8_t *block = mem_alloc(step);
	uint32_t crc = 0;
	ssize_t count;

	for (uint64_t done = 0;
	     (count = pread(fd, block, step, done)) > 0 && done < DEBUG_FILE_MAX_SIZE;
	     done += count)
		crc = crc32(crc, block, count);
	return !count && crc == wanted;
}

/* Why @file is not the debug file that is wanted; NULL if it is. */
static const char *mismatch(const struct wanted *wanted, const struct elf_file *file)
{
	if (file->refusal)
		return file->refusal;
	if (wanted->id.size)
		return build_id_equal(file->build_id, wanted->id) ?
			       NULL :
			       "it is of another build (its build-id differs)";
	if (file->size > DEBUG_FILE_MAX_SIZE || !elf_limits_backed(file, file->size))
		return "it is over 16 GiB or mostly holes, so its checksum is not taken";
	return has_crc(file->fd, wanted->crc) ? NULL :
						"it is of another build (its checksum differs)";
}

/* Frees @path. */
static struct elf_file *open_debug_file(const struct wanted *wanted, const char *root, char *path)
{
	AUTO_FREE char *owned = path;
	int fd = open_under(root, path);
	const char *problem = fd < 0 && errno == EINVAL ? "it is not a regular file" : NULL;
	AUTO_ELF struct elf_file *file = elf_file_from_fd(fd);

	if (file)
		problem = mismatch(wanted, file);
	if (!problem)
		return take(file);
	/* A process's root has a pid in it, which differs from run to run. */
	warner_say(wanted->warner, "ignoring the debug file %s%s: %s",
		   is_process_root(root) ? "" : root, path, problem);
	return NULL;
}

struct elf_file *search_debug_file_by_id(struct bytes id, const char *root,
					 const struct warner *warner)
{
	const struct wanted wanted = { .id = id, .warner = warner };
	struct elf_file *file = NULL;

	if (!id.size)
		return NULL;
	if (root)
		file = open_debug_file(&wanted, root, id_path("", DEBUG_FOLDER, id, ".debug"));
	file = file ?: open_debug_file(&wanted, "", id_path("", DEBUG_FOLDER, id, ".debug"));
	return file ?: open_with_id(search_perf_cache_path(id, "debug"), id);
}

static struct elf_file *follow_link(const struct wanted *wanted, const char *root, const char *path,
				    const char *name)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_FOLDER, "" } };
	const char *base = path_base(path);
	struct elf_file *file = NULL;

	/* A debug file with the binary's own name cannot lie beside it. */
	for (size_t i = !strcmp(name, base); !file && i < ARRAY_SIZE(places); i++)
		file = open_debug_file(wanted, root,
				       mem_printf("%s%.*s%s%s", places[i][0], (int)(base - path),
						  path, places[i][1], name));
	return file;
}

struct elf_file *search_debug_file(const struct elf_file *binary, const char *path,
				   const char *root, const struct warner *warner)
{
	struct elf_file *file = search_debug_file_by_id(binary->build_id, root, warner);
	struct cursor link = cursor_over(elf_file_section_bytes(binary, ".gnu_debuglink"));
	const char *name = cursor_cstring(&link);

	cursor_take(&link, -cursor_offset(&link) % 4);

	const struct wanted wanted = { binary->build_id, cursor_u32(&link), warner };

	if (!file && cursor_ok(&link) && !strchr(name, '/') && strlen(name) <= NAME_MAX)
		file = (root ? follow_link(&wanted, root, path, name) : NULL) ?:
			       follow_link(&wanted, "", path, name);
	/* The cache may hold the same build from before it was stripped. */
	return file ?: cache_find_binary(binary->build_id);
}
