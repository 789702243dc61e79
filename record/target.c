#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/base/procstatus.h"
#include "record/bystanders.h"
#include "record/proc/cgroups.h"

#define RANGE_MAX 65535

bool numbers_parse(struct numbers *numbers, const char *list, bool ranges)
{
	AUTO(strings_deinit) struct strings parts = { 0 };

	parse_list(&parts, list);
	vec_for_each(part, &parts) {
		char *dash = ranges ? strchr(*part, '-') : NULL;
		uint64_t first, last;

		if (dash)
			*dash++ = 0;
		if (!parse_unsigned(*part, &first) || !parse_unsigned(dash ?: *part, &last) ||
		    first > last || last > (ranges ? RANGE_MAX : INT32_MAX))
			return false;
		while (first <= last)
			vec_push(numbers, first++);
	}
	numbers_settle(numbers);
	return true;
}

bool numbers_contain(const struct numbers *numbers, int32_t number)
{
	vec_for_each(item, numbers)
		if (*item == number)
			return true;
	return false;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

void numbers_settle(struct numbers *numbers)
{
	size_t kept = 0;

	vec_sort(numbers, compare_numbers);
	vec_for_each(item, numbers)
		if (!kept || *item != numbers->items[kept - 1])
			numbers->items[kept++] = *item;
	numbers->count = kept;
}

void folder_numbers(const char *path, struct numbers *numbers)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	uint64_t number;

	folder_list(AT_FDCWD, path, &names);
	vec_for_each(name, &names)
		if (parse_unsigned(*name, &number))
			vec_push(numbers, number);
}

void process_threads(pid_t pid, struct numbers *tids)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/task", pid);

	folder_numbers(path, tids);
}

pid_t thread_process(pid_t tid)
{
	return tid ? (pid_t)proc_status_number(tid, "Tgid", 10, 0) : 0;
}

static bool thread_is_alive(pid_t tid)
{
	AUTO_FREE char *state = proc_status_text(tid, "State");

	/* Running out of descriptors says nothing about the thread. */
	if (!state)
		return errno != ENOENT && errno != ESRCH;
	return *state != 'Z' && *state != 'X';
}

static bool process_is_alive(pid_t pid)
{
	AUTO_NUMBERS struct numbers tids = { 0 };

	if (thread_is_alive(pid))
		return true;
	process_threads(pid, &tids);
	/* An exec in a second thread may have made that the leader meanwhile. */
	return tids.count > 1 || thread_is_alive(pid);
}

static bool member_is_alive(const struct target *target, pid_t id)
{
	return target->kind == TARGET_THREADS ? thread_is_alive(id) : process_is_alive(id);
}

bool target_is_alive(const struct target *target)
{
	vec_for_each(id, &target->ids)
		if (member_is_alive(target, *id))
			return true;
	return target->kind == TARGET_SYSTEM;
}

void cpus_read(const char *list, struct numbers *cpus)
{
	AUTO_FREE char *path = mem_printf("/sys/devices/system/cpu/%s", list);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);

	if (text && numbers_parse(cpus, text, true))
		return;
	for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
		vec_push(cpus, cpu);
}

static struct error *choose_cpus(struct target *target, const char *list)
{
	AUTO_NUMBERS struct numbers online = { 0 };

	target->some_cpus = list;
	cpus_read("online", list ? &online : &target->cpus);
	if (list && !numbers_parse(&target->cpus, list, true))
		return error_misuse("-C takes CPUs such as 0,2-3, not '%s'", list);
	vec_for_each(cpu, &target->cpus)
		if (list && !numbers_contain(&online, *cpu))
			return error_new("CPU %d is not online; see /sys/devices/system/cpu/online",
					 *cpu);
	return NULL;
}

static struct error *choose_tasks(struct target *target, const struct numbers *ids)
{
	bool threads = target->kind == TARGET_THREADS;

	vec_for_each(id, ids) {
		pid_t process = thread_process(*id);

		if (!process || !member_is_alive(target, *id))
			return error_new("there is no %s %d", threads ? "thread" : "process", *id);
		if (process == getpid())
			return error_new("%d is the recorder itself", *id);
		if (!threads && process != *id)
			return error_new("%d is a thread of process %d; use -t %d or -p %d", *id,
					 process, *id, process);
		vec_push(&target->ids, *id);
	}
	return NULL;
}

/* The name is a path within the hierarchy, or the whole path of its folder. */
static struct error *choose_cgroup(struct target *target, const char *name)
{
	AUTO_FREE char *mount = cgroup_tree_mount();
	struct statfs filesystem;
	struct stat status;

	if (!mount)
		return error_new("cannot use -G: no cgroup hierarchy with perf_event is mounted");
	if (starts_with(name, mount) && (!name[strlen(mount)] || name[strlen(mount)] == '/'))
		name += strlen(mount);
	target->cgroup_folder = mem_printf("%s/%s", mount, name + (*name == '/'));
	target->cgroup_fd = open(target->cgroup_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (target->cgroup_fd < 0 || fstat(target->cgroup_fd, &status) ||
	    fstatfs(target->cgroup_fd, &filesystem))
		return error_errno(errno, "cannot open cgroup %s", target->cgroup_folder);
	if (filesystem.f_type != CGROUP2_SUPER_MAGIC && filesystem.f_type != CGROUP_SUPER_MAGIC)
		return error_new("%s is not a cgroup", target->cgroup_folder);
	target->cgroup_id = status.st_ino;
	return NULL;
}

/* NSpid has one number for each pid namespace from that of /proc down to ours. */
static struct error *check_proc(void)
{
	AUTO_FREE char *pids = proc_status_text(0, "NSpid");

	if (pids ? !strchr(pids, '\t') : errno == ENODATA)
		return NULL;
	return error_new(
		"cannot tell which tasks are running: /proc is missing or belongs to another pid namespace; mount this one's, as unshare --mount-proc does");
}

struct error *target_init(struct target *target, const struct target_options *options,
			  int output_fd)
{
	*target = (struct target){ .kind = TARGET_COMMAND, .cgroup_fd = -1 };
	TRY(choose_cpus(target, options->cpus));
	vec_push(&target->bystanders, getpid());
	if (options->pids.count || options->tids.count) {
		target->kind = options->pids.count ? TARGET_PROCESSES : TARGET_THREADS;
		TRY(check_proc());
		return choose_tasks(target, options->pids.count ? &options->pids : &options->tids);
	}
	if (options->all || options->cpus || options->cgroup) {
		target->kind = TARGET_SYSTEM;
		TRY(check_proc());
		bystanders_find(output_fd, &target->bystanders);
	}
	return options->cgroup ? choose_cgroup(target, options->cgroup) : NULL;
}

void target_deinit(struct target *target)
{
	vec_deinit(&target->ids);
	vec_deinit(&target->cpus);
	vec_deinit(&target->bystanders);
	fd_close(&target->cgroup_fd);
	free(target->cgroup_folder);
}
