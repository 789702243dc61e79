#include "record/syscall/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/bpf/refusal.h"
#include "record/perf/tracefs.h"

/*
 * The change that let the programs of syscall tracepoints sleep also stopped disabling preemption
 * around them. It added trace_call_bpf_faultable(), by which such a kernel is known. With
 * PREEMPT_DYNAMIC, preemption can be switched on at any moment, so it is taken to be on.
 */
static bool kernel_preempts_raw_tracepoints(const struct btf *btf)
{
	struct utsname system;

	return btf__find_by_name_kind(btf, "trace_call_bpf_faultable", BTF_KIND_FUNC) > 0 &&
	       !uname(&system) && strstr(system.version, "PREEMPT");
}

static struct error *open_event(int tracefs, const char *tracepoint, int *fd)
{
	AUTO_BUF struct buf format = { 0 };
	uint64_t id;

	TRY(tracefs_describe(tracefs, tracepoint, &id, &format));

	/* The event itself counts nothing. It needs a CPU, but its program runs on all. */
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = id,
		.disabled = true,
	};

	*fd = syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	return *fd < 0 ? error_errno(errno, "cannot open %s", tracepoint) : NULL;
}

static struct error *open_events(struct hooks *hooks)
{
	AUTO_CLOSE int tracefs = -1;

	TRY(tracefs_open(&tracefs));
	TRY(open_event(tracefs, "raw_syscalls:sys_enter", &hooks->enter));
	return open_event(tracefs, "raw_syscalls:sys_exit", &hooks->exit);
}

static void close_events(struct hooks *hooks)
{
	fd_close(&hooks->enter);
	fd_close(&hooks->exit);
}

void hooks_choose(struct hooks *hooks, const struct btf *btf)
{
	hooks->obstacle = kernel_preempts_raw_tracepoints(btf) ? open_events(hooks) : NULL;
	if (hooks->obstacle)
		close_events(hooks);
}

void hooks_configure(const struct hooks *hooks, const struct syscall_skeleton *bpf)
{
	bool perf = hooks->enter >= 0;

	bpf->rules->may_skip = hooks->obstacle != NULL;
	bpf_program__set_autoload(bpf->syscall_enter, !perf);
	bpf_program__set_autoload(bpf->syscall_exit, !perf);
	bpf_program__set_autoload(bpf->syscall_enter_perf, perf);
	bpf_program__set_autoload(bpf->syscall_exit_perf, perf);
}

struct error *hooks_attach(const struct hooks *hooks, const struct syscall_skeleton *bpf,
			   struct tracer *tracer)
{
	if (hooks->enter < 0) {
		TRY(tracer_attach(tracer, bpf->syscall_exit));
		return tracer_attach(tracer, bpf->syscall_enter);
	}
	if (ioctl(hooks->exit, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(bpf->syscall_exit_perf)) ||
	    ioctl(hooks->enter, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(bpf->syscall_enter_perf)))
		return refusal_explain(errno, "attach a program");
	return NULL;
}

uint64_t program_skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);
	int fd = bpf_program__fd(program);

	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) ? info.recursion_misses : 0;
}

/* The kernel's count is of all processes' calls, so it cannot stand as a loss. */
void hooks_warn_of_skips(const struct hooks *hooks, const struct syscall_skeleton *bpf,
			 const struct warner *warner)
{
	uint64_t skipped = program_skipped_runs(bpf->syscall_enter) +
			   program_skipped_runs(bpf->syscall_exit) +
			   program_skipped_runs(bpf->syscall_enter_perf) +
			   program_skipped_runs(bpf->syscall_exit_perf);
	AUTO_FREE char *cause = NULL;

	if (!skipped)
		return;
	if (hooks->obstacle)
		cause = mem_printf("kt avoids that through tracefs, but: %s",
				   hooks->obstacle->message);
	else if (hooks->enter >= 0)
		cause = mem_printf("it does so while some task is preempted inside bpf()");
	else
		cause = mem_printf("the cause is not known");
	warner_say(warner,
		   "more syscalls may be missing than are counted as lost: "
		   "the kernel skipped kt's programs %" PRIu64
		   " time%s, for all processes together; %s",
		   skipped, plural(skipped), cause);
}

void hooks_deinit(struct hooks *hooks)
{
	close_events(hooks);
	error_free(take(hooks->obstacle));
}
