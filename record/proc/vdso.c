/*
 * A 32-bit process may be gone before its memory can be read, and no file holds its vDSO. But on
 * x86-64 arch_prctl(ARCH_MAP_VDSO_32) maps that image into any process that has no vDSO. So a child
 * gives up its own, asks for the other, and copies it out. It needs CONFIG_CHECKPOINT_RESTORE.
 */
#include "record/proc/vdso.h"

#ifdef __x86_64__

#include <asm/prctl.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/symbols/extents.h"

#define PAGE (4 * KiB)

/* The image, and the pages of data that the kernel maps before it. */
#define AREA_SIZE (16 * PAGE)

static uint8_t area_copy[AREA_SIZE];

static void list_own_mappings(struct extents *mappings)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	AUTO_FREE char *line = NULL;
	size_t size;

	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0) {
		char *dash;
		const uint64_t start = strtoull(line, &dash, 16);

		if (strstr(line, " [vdso]") || strstr(line, " [vvar"))
			vec_push(mappings, (struct extent){ start, strtoull(dash + 1, NULL, 16) });
	}
	fclose(maps);
}

/* The child of a process with threads, and without a vDSO, makes nothing but raw system calls. */
static void copy_in_child(const struct extents *own, uint8_t *area, int fd)
{
	vec_for_each(mapping, own)
		syscall(SYS_munmap, mapping->start, mapping->end - mapping->start);
	syscall(SYS_munmap, area, AREA_SIZE);
	/* Some pages of data cannot be read: the write fails, where a load would raise SIGBUS. */
	if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, area) > 0)
		for (size_t at = 0; at < AREA_SIZE; at += PAGE)
			syscall(SYS_pwrite64, fd, area + at, PAGE, at);
	syscall(SYS_exit_group, 0);
}

static void copy_area(void)
{
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	uint8_t *area =
		mmap(NULL, AREA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	struct extents own = { 0 };

	if (area == MAP_FAILED)
		return;
	list_own_mappings(&own);

	/* With no signal at its exit, it is not taken for the recorded command. */
	const pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);

	if (!child)
		copy_in_child(&own, area, fd);
	while (child > 0 && waitpid(child, NULL, __WCLONE) < 0 && errno == EINTR)
		continue;
	if (pread(fd, area_copy, AREA_SIZE, 0) < 0)
		memset(area_copy, 0, AREA_SIZE);
	munmap(area, AREA_SIZE);
	vec_deinit(&own);
}

struct elf_file *compat_vdso(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, copy_area);
	for (size_t at = 0; at < AREA_SIZE; at += PAGE)
		if (!memcmp(area_copy + at, ELFMAG, SELFMAG))
			return elf_file_from_bytes(bytes_of(area_copy + at, AREA_SIZE - at));
	return NULL;
}

#else

struct elf_file *compat_vdso(void)
{
	return NULL;
}

#endif
