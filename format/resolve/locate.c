#include "format/resolve/locate.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/symbols/search.h"

#define DELETED " (deleted)"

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

struct elf_file *locate_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	return elf_file_from_bytes(
		bytes_of(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize));
}

struct elf_file *file_with_id(struct elf_file *file, struct bytes id)
{
	if (file && elf_file_has_id(file, id))
		return file;
	elf_file_close(file);
	return NULL;
}

struct elf_file *locate_by_id(const struct origin *origin, const struct module *module, int32_t pid,
			      const struct raw_mmap *map, const char **problem)
{
	const struct bytes id = module->build_id;

	*problem = "it has no build-id, and was gone or changed before it could be read";
	if (!id.size && !(module->flags & MODULE_UNVERIFIED))
		return NULL;
	if (module->kind == MODULE_VDSO) {
		struct elf_file *own = file_with_id(locate_own_vdso(), id);

		return own ? own : search_binary(id, NULL, NULL, problem);
	}

	struct elf_file *file = origin->system->open_build(pid, map, id, false);

	if (!file)
		file = search_binary(id, module->path, origin->symfs, problem);
	/* It may have been renamed. */
	if (!file)
		file = origin->system->open_build(pid, map, id, true);
	return file;
}
