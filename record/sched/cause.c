#include "record/sched/cause.h"

#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "record/syscall/table.h"

enum first_argument {
	ANYTHING,
	DESCRIPTOR,
	FUTEX,
};

/* The first pattern that matches counts. They cover the names of the 32-bit ABIs too. */
static const struct {
	const char *pattern;
	enum wait_cause cause;
	enum first_argument first;
} families[] = {
	{ "futex?(_time64|_wait)", WAIT_LOCK, FUTEX },
	{ "@(futex_waitv|semop|semtimedop*)", WAIT_LOCK, ANYTHING },
	{ "@(flock|fcntl*)", WAIT_LOCK, DESCRIPTOR },
	{ "@(*nanosleep*|pause|*sigsuspend|rt_sigtimedwait*)", WAIT_SLEEP, ANYTHING },
	{ "@(?(p)poll*|*select*|epoll_?(p)wait*|io_uring_enter)", WAIT_POLL, ANYTHING },
	{ "@(wait4|waitid|waitpid|vfork|clone|clone3)", WAIT_CHILD, ANYTHING },
	{ "@(fsync|fdatasync|syncfs|*sync_file_range*)", WAIT_DISK, DESCRIPTOR },
	{ "@(sync|msync|io_?(p)getevents*|copy_file_range)", WAIT_DISK, ANYTHING },
	{ "@(accept*|connect|recv*|send?(to|msg|mmsg))", WAIT_NETWORK, DESCRIPTOR },
	{ "socketcall", WAIT_NETWORK, ANYTHING },
	{ "@(tee|vmsplice)", WAIT_PIPE, ANYTHING },
	{ "?(p)@(read|write)?(v|v2|64)", WAIT_OTHER, DESCRIPTOR },
	{ "@(sendfile*|ioctl|getdents*|fallocate|ftruncate*|readahead)", WAIT_OTHER, DESCRIPTOR },
};

static struct call_traits traits_of(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(families); i++)
		if (!fnmatch(families[i].pattern, name, FNM_EXTMATCH))
			return (struct call_traits){ name, families[i].cause,
						     families[i].first == DESCRIPTOR,
						     families[i].first == FUTEX };
	return (struct call_traits){ .name = name };
}

void call_traits_fill(struct call_traits calls[2 * SCHED_CALL_NUMBERS])
{
	bool alike;

	for (const struct syscall_row *row = syscall_rows; row->name; row++)
		if (row->NATIVE_NUMBER != ABSENT && row->NATIVE_NUMBER < SCHED_CALL_NUMBERS)
			calls[row->NATIVE_NUMBER] = traits_of(row->name);
	for (uint32_t number = 0; number < SCHED_CALL_NUMBERS; number++)
		calls[SCHED_CALL_NUMBERS + number] = traits_of(compat_syscall_name(number, &alike));
}

/* The files of these have no storage behind them. */
static bool is_kernel_interface(uint32_t magic)
{
	return magic == PROC_SUPER_MAGIC || magic == SYSFS_MAGIC || magic == TRACEFS_MAGIC ||
	       magic == DEBUGFS_MAGIC || magic == CGROUP_SUPER_MAGIC ||
	       magic == CGROUP2_SUPER_MAGIC || magic == ANON_INODE_FS_MAGIC || magic == TMPFS_MAGIC;
}

static enum wait_cause cause_by_descriptor(const struct wait_record *record)
{
	if (S_ISSOCK(record->mode))
		return WAIT_NETWORK;
	if (S_ISFIFO(record->mode))
		return WAIT_PIPE;
	if (S_ISBLK(record->mode))
		return WAIT_DISK;
	if ((S_ISREG(record->mode) || S_ISDIR(record->mode)) && !is_kernel_interface(record->magic))
		return WAIT_DISK;
	/* A timerfd. */
	if (record->magic == ANON_INODE_FS_MAGIC && record->waker.kind == WAKER_TIMER)
		return WAIT_SLEEP;
	return WAIT_OTHER;
}

enum wait_cause wait_cause_of(const struct wait_record *record, const struct call_traits *call)
{
	const uint16_t flags = record->site.flags;

	if (flags & WAIT_IS_BIRTH)
		return WAIT_OTHER;
	if (!(flags & WAIT_IS_BLOCKED))
		return flags & WAIT_IS_THROTTLED ? WAIT_THROTTLED : WAIT_PREEMPTED;
	if (flags & WAIT_IN_FAULT)
		return WAIT_PAGE_FAULT;
	/* io_uring counts as iowait whatever its requests are for. */
	if (flags & WAIT_IN_IO && call->cause != WAIT_POLL)
		return WAIT_DISK;
	/* pthread_join() waits on a futex, and a shell for SIGCHLD. */
	if (record->waker.kind == WAKER_EXITING_TASK &&
	    (call->takes_futex || call->cause == WAIT_SLEEP))
		return WAIT_CHILD;
	return call->cause == WAIT_OTHER ? cause_by_descriptor(record) : call->cause;
}

bool wait_is_on_descriptor(const struct wait_record *record, enum wait_cause cause)
{
	/* sendfile() to a socket may wait for the file that it reads. */
	return cause != WAIT_DISK || !(S_ISSOCK(record->mode) || S_ISFIFO(record->mode));
}
