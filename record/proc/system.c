#include "record/proc/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/procstatus.h"
#include "format/resolve/locate.h"
#include "format/symbols/lines.h"
#include "record/proc/cgroups.h"
#include "record/proc/mapped.h"
#include "record/proc/maps.h"
#include "record/proc/vdso.h"

static char *thread_name(int32_t pid, int32_t tid)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/task/%d/comm", pid, tid);

	return file_read_text(AT_FDCWD, path);
}

static bool thread_is_gone(int32_t tid)
{
	return tid > 0 && kill(tid, 0) && errno == ESRCH;
}

static void mappings(int32_t pid, struct procmaps *maps)
{
	if (pid > 0)
		procmaps_read(maps, pid);
}

static bool share_memory(int32_t pid, int32_t other)
{
	if (syscall(SYS_kcmp, pid, other, KCMP_VM, 0, 0))
		return false;

	/* To kcmp(), two zombies have the same address space, since neither has any. */
	AUTO_FREE char *size = proc_status_text(other, "VmSize");

	return size;
}

static void cgroups(cgroup_visitor *visit, void *context)
{
	AUTO_FREE char *mount = cgroup_tree_mount();

	if (mount)
		cgroup_tree_walk(mount, visit, context);
}

static ssize_t cgroup_prefix(uint64_t id, const char *path)
{
	AUTO_FREE char *mount = cgroup_tree_mount();
	struct stat status;

	for (const char *rest = path; mount && *path && rest; rest = strchr(rest + 1, '/')) {
		AUTO_FREE char *folder = mem_printf("%s%s", mount, rest);

		if (!stat(folder, &status) && status.st_ino == id)
			return rest - path;
	}
	return -1;
}

static char *root(UNUSED const struct origin *origin, int32_t pid)
{
	return mem_printf("/proc/%d/root", process_living_thread(pid));
}

/* When the process began, or @fallback. */
static uint64_t birth_time(int process, uint64_t fallback)
{
	AUTO_FREE char *text = file_read_text(process, "stat");
	struct cursor in = cursor_over(bytes_of_string((text ? strrchr(text, ')') : NULL) ?: ""));
	struct timespec boot;

	for (int i = 0; i < 20; i++)
		cursor_until(&in, ' ');

	uint64_t start = cursor_decimal(&in) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));

	/* That clock goes on during suspend, and ours does not. */
	clock_gettime(CLOCK_BOOTTIME, &boot);

	uint64_t age = boot.tv_sec * NSEC_PER_SEC + boot.tv_nsec - start, now = clock_now();

	return cursor_ok(&in) ? now - MIN(age, now) : fallback;
}

/* A process in a container writes to its own /tmp, under the pid that it has there. */
static void find_jit_map(const struct origin *origin, int32_t pid, struct jit_place *place)
{
	AUTO_FREE char *path = mem_printf("/proc/%d", pid);
	AUTO_FREE char *top = root(origin, pid);
	AUTO_CLOSE int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* 0 if the process is gone. */
	const int32_t own_pid = pid > 0 ? (int32_t)proc_status_number(pid, "NSpid", 10, 0) : 0;

	if (own_pid)
		place->pid = own_pid;
	place->uid = proc_status_number(pid, "Uid", 10, place->uid);
	place->born = birth_time(process, place->born);
	place->folder = folder_open_inside(AT_FDCWD, top, "tmp");
	if (place->folder < 0 && !own_pid)
		place->folder = folder_open_inside(AT_FDCWD, "/", "tmp");
}

static bool read_memory(int32_t pid, uint64_t address, void *room, size_t size)
{
	const struct iovec here = { room, size }, there = { (void *)(uintptr_t)address, size };

	return process_vm_readv(pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

const struct system system_live = {
	.now = clock_now,
	.thread_name = thread_name,
	.thread_is_gone = thread_is_gone,
	.mappings = mappings,
	.share_memory = share_memory,
	.read_memory = read_memory,
	.cgroups = cgroups,
	.cgroup_prefix = cgroup_prefix,
	.mapped_status = locate_status,
	.open_inode = locate_by_inode,
	.open_build = locate_by_build,
	.compat_vdso = compat_vdso,
	.root = root,
	.find_jit_map = find_jit_map,
	.same_kernel = true,
	.files_change = true,
};
