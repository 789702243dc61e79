#include "record/privilege.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/perf/kernel.h"

#define INITIAL_USER_NAMESPACE 0xeffffffd

#define DROP_TIMEOUT NSEC_PER_SEC
#define DROP_POLL_MICROSECONDS 100

struct capabilities {
	uint64_t effective, permitted, inheritable;
};

/* Those of thread @tid, or with 0 the caller's. None if there is no such thread. */
static struct capabilities capabilities_get(pid_t tid)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, tid };
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, words);
	return (struct capabilities){
		(uint64_t)words[1].effective << 32 | words[0].effective,
		(uint64_t)words[1].permitted << 32 | words[0].permitted,
		(uint64_t)words[1].inheritable << 32 | words[0].inheritable,
	};
}

static void capabilities_set(struct capabilities sets)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	const struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {
		{ sets.effective, sets.permitted, sets.inheritable },
		{ sets.effective >> 32, sets.permitted >> 32, sets.inheritable >> 32 },
	};

	syscall(SYS_capset, &header, words);
}

bool privilege_has(unsigned capability)
{
	return capabilities_get(0).effective & CAPABILITY(capability);
}

bool privilege_in_user_namespace(void)
{
	struct stat user;

	return !stat("/proc/self/ns/user", &user) && user.st_ino != INITIAL_USER_NAMESPACE;
}

/* @narrow, or else the capability that the kernel accepts in its place. */
static uint64_t either(unsigned narrow, unsigned broad)
{
	return CAPABILITY(privilege_has(narrow) ? narrow : broad);
}

uint64_t privilege_needed(const struct run *run, bool has_command)
{
	uint64_t held = capabilities_get(0).effective;

	/*
	 * Without it, a process may look into another only if it has all that one's capabilities.
	 */
	if (!privilege_has(CAP_SYS_PTRACE))
		return held;

	uint64_t needed = CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_SYS_NICE) |
			  CAPABILITY(CAP_SYSLOG) | either(CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE) |
			  either(CAP_CHECKPOINT_RESTORE, CAP_SYS_ADMIN);

	if (has_command)
		needed |= CAPABILITY(CAP_KILL);
	/* For a CPU that comes online. The level above 2 is Debian's, and knows no CAP_PERFMON. */
	if (run->flags & RUN_SYSTEM_WIDE)
		needed |= perf_sysctl("paranoid", 2) > 2 ? CAPABILITY(CAP_SYS_ADMIN) :
							   either(CAP_PERFMON, CAP_SYS_ADMIN);
	vec_for_each(source, &run->sources) {
		if (source->kind != SOURCE_SAMPLES && source->kind != SOURCE_TRACEPOINT)
			needed |= either(CAP_BPF, CAP_SYS_ADMIN);
		/* The program for Python frames is loaded only once an interpreter shows. */
		if (source->kind == SOURCE_SAMPLES && source->flags & SOURCE_STACKS)
			needed |= CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON);
		/* Even giving up a lease on another user's file takes it. */
		if (source->kind == SOURCE_SDT || source->kind == SOURCE_FUNCTION)
			needed |= CAPABILITY(CAP_LEASE);
	}
	return needed & held;
}

uint64_t privilege_to_write_beside(const char *path)
{
	AUTO_FREE char *folder = mem_printf("%.*s.", (int)(path_base(path) - path), path);
	struct stat status;

	if (!stat(folder, &status) && status.st_uid == geteuid() && status.st_mode & S_IWUSR)
		return 0;
	return CAPABILITY(CAP_DAC_OVERRIDE) & capabilities_get(0).effective;
}

static void drop_on_this_thread(uint64_t keep)
{
	struct capabilities sets = capabilities_get(0);

	capabilities_set((struct capabilities){ sets.effective & keep, sets.permitted & keep, 0 });
	/* Otherwise root would get them all back from an exec. */
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

void privilege_drop_all(void)
{
	drop_on_this_thread(0);
}

/* A signal handler takes no argument of ours. */
static _Atomic uint64_t kept_by_threads;

static void drop_on_signal(UNUSED int signal)
{
	int saved = errno;

	drop_on_this_thread(kept_by_threads);
	errno = saved;
}

/* Returns whether any other thread still has more than @keep. */
static bool signal_other_threads(uint64_t keep)
{
	AUTO_NUMBERS struct numbers tids = { 0 };
	bool any = false;

	folder_numbers("/proc/self/task", &tids);
	vec_for_each(tid, &tids)
		if (*tid != gettid() && capabilities_get(*tid).permitted & ~keep)
			any |= !tgkill(getpid(), *tid, PRIVILEGE_SIGNAL);
	return any;
}

/* Capabilities belong to a thread, and only that thread can change them. */
static void drop_on_other_threads(uint64_t keep)
{
	const uint64_t deadline = clock_now() + DROP_TIMEOUT;
	const struct sigaction action = { .sa_handler = drop_on_signal, .sa_flags = SA_RESTART };
	struct sigaction before;

	kept_by_threads = keep;
	sigaction(PRIVILEGE_SIGNAL, &action, &before);
	while (signal_other_threads(keep) && clock_now() < deadline)
		usleep(DROP_POLL_MICROSECONDS);
	sigaction(PRIVILEGE_SIGNAL, &before, NULL);
}

void privilege_drop(uint64_t keep, bool final)
{
	struct capabilities sets = capabilities_get(0);

	if (!(sets.permitted & ~keep))
		return;
	drop_on_other_threads(keep);
	sets.effective &= keep;
	if (final)
		drop_on_this_thread(keep);
	else
		capabilities_set(sets);
}

void privilege_resume(void)
{
	struct capabilities sets = capabilities_get(0);

	sets.effective = sets.permitted;
	capabilities_set(sets);
}
