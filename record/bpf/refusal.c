#include "record/bpf/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/privilege.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* NULL if nothing is known to stand in the way. */
static struct error *explain_permission(int errnum)
{
	if (!privilege_has(CAP_SYS_ADMIN) &&
	    !(privilege_has(CAP_BPF) && privilege_has(CAP_PERFMON)))
		return error_new("no permission to load BPF programs; "
				 "run as root, or with CAP_BPF and CAP_PERFMON");
	if (privilege_in_user_namespace())
		return error_new("root of a user namespace may not load BPF programs; "
				 "record from outside the container");

	AUTO_FREE char *lockdown = file_read_text(AT_FDCWD, "/sys/kernel/security/lockdown");

	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return error_new("the kernel is locked down for confidentiality, which forbids "
				 "tracing; boot with lockdown=integrity");

	/* An unknown command earns EINVAL from a kernel that gets to see it. */
	if (syscall(SYS_bpf, -1, NULL, 0) && errno != EINVAL && prctl(PR_GET_SECCOMP) > 0)
		return error_new("a seccomp filter denies the bpf system call; allow it there");
	if (errnum == ENOSYS)
		return error_new("this kernel was built without CONFIG_BPF_SYSCALL");
	return NULL;
}

static bool kernel_is_older(const struct utsname *system, unsigned long major, unsigned long minor)
{
	char *rest;
	unsigned long first = strtoul(system->release, &rest, 10);

	return first < major || (first == major && *rest && strtoul(rest + 1, NULL, 10) < minor);
}

struct error *refusal_explain(int errnum, const char *step)
{
	struct utsname system;

	/* These say what is short, whatever else may be amiss. */
	if (errnum == ENOMEM || errnum == EMFILE || errnum == ENFILE)
		return error_errno(errnum, "failed to %s", step);

	struct error *error = explain_permission(errnum);

	if (error)
		return error;
	if (!uname(&system) && kernel_is_older(&system, 6, 1))
		return error_new("this needs Linux 6.1 or later, and the kernel is %s",
				 system.release);
	if (access(KERNEL_BTF, R_OK))
		return error_new("the kernel does not describe its types in " KERNEL_BTF
				 "; that needs CONFIG_DEBUG_INFO_BTF, and /sys mounted");
	return error_errno(errnum, "failed to %s (-v shows the details)", step);
}

struct error *refusal_dead(const char *symptom)
{
	return error_new(
		"the capture is dead: the kernel took kt's BPF programs, but they %s. "
		"This is a fault of kt with this kernel or this compiler; please report both versions",
		symptom);
}
