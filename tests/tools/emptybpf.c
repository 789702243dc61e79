/*
 * emptybpf COMMAND...: runs the command with a BPF program that does nothing on each of
 * sys_enter and sys_exit. That is the least that any tracer of syscalls costs. They are attached as
 * kt-record attaches its own on this kernel. Prints which way.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/syscall/hooks.h"

static int load_empty(enum bpf_prog_type type)
{
	const struct bpf_insn return_1[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = 1 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(type, "empty", "GPL", return_1, ARRAY_SIZE(return_1), NULL);

	if (fd < 0)
		err(1, "cannot load a program");
	return fd;
}

/* To the perf @event, or if that is -1 to the raw @tracepoint, until this process ends. */
static void attach_empty(int event, const char *tracepoint)
{
	int result;

	if (event >= 0)
		result = ioctl(event, PERF_EVENT_IOC_SET_BPF, load_empty(BPF_PROG_TYPE_TRACEPOINT));
	else
		result = bpf_raw_tracepoint_open(tracepoint,
						 load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT));
	if (result < 0)
		err(1, "cannot attach to %s", tracepoint);
}

int main(int argc, char **argv)
{
	char **command = argv + 1;
	struct hooks hooks = HOOKS_INIT;
	struct btf *btf = btf__load_vmlinux_btf();
	int status;

	if (argc < 2)
		errx(2, "usage: emptybpf COMMAND...");
	if (!btf)
		err(1, "cannot read the kernel's types");
	hooks_choose(&hooks, btf);
	btf__free(btf);
	attach_empty(hooks.enter, "sys_enter");
	attach_empty(hooks.exit, "sys_exit");
	puts(hooks.enter >= 0 ? "perf's raw_syscalls events" : "raw tracepoints");
	fflush(stdout);

	pid_t child = fork();

	if (!child) {
		execvp(*command, command);
		err(127, "cannot run %s", *command);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run %s", *command);
	hooks_deinit(&hooks);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
