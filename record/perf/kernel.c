#include "record/perf/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/procstatus.h"
#include "record/privilege.h"

int64_t perf_sysctl(const char *name, int64_t fallback)
{
	AUTO_FREE char *path = mem_printf("/proc/sys/kernel/perf_event_%s", name);

	return file_read_number(AT_FDCWD, path, fallback);
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int perf_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
	/* The kernel may write to it. */
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_try(const struct perf_event_attr *attr, int cpu)
{
	AUTO_CLOSE int fd = perf_open(attr, 0, cpu, 0);

	return fd < 0 ? errno : 0;
}

bool perf_can_count(uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.type = type;
	attr.config = config;
	if (!perf_try(&attr, -1))
		return true;
	/* Apple's PMU takes no event without it. */
	attr.exclude_guest = 1;
	return !perf_try(&attr, -1);
}

struct error *perf_features_probe(struct perf_features *features)
{
	const struct perf_event_attr plain = perf_dummy_attr();
	struct perf_event_attr kernel = plain, lost = plain, build_id = plain, cgroup = plain;
	/* Held open meanwhile: the first event on a machine is slow to come, and the last to go. */
	AUTO_CLOSE int fd = perf_open(&plain, 0, -1, 0);

	if (fd < 0)
		return perf_refusal(errno, "events", &plain, NULL, 0);
	kernel.exclude_kernel = 0;
	lost.read_format = PERF_FORMAT_LOST;
	build_id.build_id = 1;
	cgroup.sample_type = PERF_SAMPLE_CGROUP;
	*features = (struct perf_features){
		.kernel = !perf_try(&kernel, -1),
		.lost_counts = !perf_try(&lost, -1),
		.build_ids = !perf_try(&build_id, -1),
		.cgroups = !perf_try(&cgroup, -1),
		.max_stack = MIN(perf_sysctl("max_stack", PERF_MAX_STACK_DEPTH), UINT16_MAX),
		.max_rate = perf_sysctl("max_sample_rate", INT32_MAX),
	};
	return NULL;
}

static bool has_capability(unsigned capability)
{
	return privilege_has(capability) && !privilege_in_user_namespace();
}

size_t perf_lockable_bytes(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (has_capability(CAP_IPC_LOCK) || perf_sysctl("paranoid", 2) < 0 ||
	    limit.rlim_cur == RLIM_INFINITY)
		return SIZE_MAX;
	return add_saturating(limit.rlim_cur,
			      perf_sysctl("mlock_kb", 0) * KiB * sysconf(_SC_NPROCESSORS_ONLN));
}

static bool has_perfmon(void)
{
	return has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN);
}

/* A filter answers before the kernel has seen that there is no attr at all. */
static bool seccomp_denies(void)
{
	return proc_status_number(0, "Seccomp", 10, 0) &&
	       syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 && errno != EFAULT;
}

static struct error *paranoid(const char *what, int64_t level, int needed)
{
	return error_new("cannot record %s: kernel.perf_event_paranoid is %" PRId64
			 "; run as root or with %s, or lower it to %d",
			 what, level, level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", needed);
}

/* Levels above 2 are the distributions' own, and CAP_PERFMON does not lift them. */
static int64_t effective_paranoia(void)
{
	int64_t level = perf_sysctl("paranoid", 2);

	return (level > 2 ? has_capability(CAP_SYS_ADMIN) : has_perfmon()) ? -1 : level;
}

static struct error *denial(const char *name, const struct perf_event_attr *attr,
			    const struct target *target, int tid)
{
	int64_t level = effective_paranoia();
	AUTO_FREE char *folder = mem_printf("/proc/%d", tid);
	struct stat status;

	if (tid < 0 && level > 0)
		return paranoid(target->cgroup_folder ? "a cgroup" :
				target->some_cpus     ? "whole CPUs" :
							"all CPUs",
				level, 0);
	if (level > 2)
		return paranoid(name, level, 2);
	if (attr->type == PERF_TYPE_TRACEPOINT && level > -1)
		return paranoid(name, level, -1);
	if (!attr->exclude_kernel && level > 1)
		return paranoid(name, level, 1);
	if (tid > 0 && !has_perfmon() && !stat(folder, &status))
		return error_new(
			"cannot attach to %d: it %s user %u and we are user %u; run as root or with CAP_PERFMON",
			tid, status.st_uid == geteuid() ? "is privileged, though of" : "belongs to",
			status.st_uid, geteuid());
	return error_new(
		"cannot record %s: the kernel denies it, though kernel.perf_event_paranoid allows it; a security module or lockdown may be the cause",
		name);
}

static struct error *out_of_descriptors(const char *name)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return error_new(
		"cannot record %s: each event needs a descriptor for each thread and CPU, and the limit on open files is %llu; raise it with ulimit -n",
		name, (unsigned long long)limit.rlim_cur);
}

struct error *perf_refusal(int errnum, const char *name, const struct perf_event_attr *attr,
			   const struct target *target, int tid)
{
	bool hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;

	if (errnum == EMFILE)
		return out_of_descriptors(name);
	if (seccomp_denies())
		return error_new(
			"cannot record %s: a seccomp filter denies perf_event_open (Seccomp is 2 in /proc/self/status); allow that call in the container's or service's profile",
			name);
	if (errnum == EACCES || errnum == EPERM)
		return denial(name, attr, target, tid);
	if (errnum == ENOSYS)
		return error_new("cannot record %s: this kernel was built without perf events",
				 name);
	if (errnum == ENOENT && target && target->cgroup_folder && !perf_try(attr, -1))
		return error_new(
			"cannot record %s: the kernel has not given it the perf_event controller; enable any controller in the root's cgroup.subtree_control",
			target->cgroup_folder);
	if (hardware && (errnum == ENOENT || errnum == ENODEV))
		return error_new(
			"cannot record %s: no PMU here counts it, as is common in a virtual machine; try -e cpu-clock",
			name);
	if (hardware && attr->precise_ip && (errnum == EOPNOTSUPP || errnum == EINVAL))
		return error_new("cannot record %s: the PMU is not that precise; leave out a p",
				 name);
	if (hardware && (errnum == EOPNOTSUPP || errnum == EINVAL))
		return error_new(
			"cannot record %s: its PMU cannot sample it, or not with these terms and this target",
			name);
	if (errnum == EBUSY)
		return error_new("cannot record %s: another program holds the PMU", name);
	return error_errno(errnum, "cannot record %s", name);
}
