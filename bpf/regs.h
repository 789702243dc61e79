/* Where each architecture keeps a syscall's ABI, number and arguments. */
#pragma once

#include "bpf/kernel.h"

#ifdef __TARGET_ARCH_x86
struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, bx, cx, bp, sp, orig_ax;
} KERNEL_STRUCT;

static __always_inline bool task_is_compat(struct task_struct *task)
{
	return task->thread_info.status & 2; /* TS_COMPAT */
}

static __always_inline __s32 regs_number(struct pt_regs *regs)
{
	return regs->orig_ax;
}

static __always_inline void regs_arguments(struct pt_regs *regs, bool compat, __u64 *args)
{
	__u64 si = regs->si, di = regs->di, bx = regs->bx, cx = regs->cx, bp = regs->bp;

	args[0] = compat ? (__u32)bx : di;
	args[1] = compat ? (__u32)cx : si;
	args[2] = compat ? (__u32)regs->dx : regs->dx;
	args[3] = compat ? (__u32)si : regs->r10;
	args[4] = compat ? (__u32)di : regs->r8;
	args[5] = compat ? (__u32)bp : regs->r9;
}

/* Where rt_sigreturn finds uc_sigmask. The handler's return has left the ucontext on top. */
static __always_inline __u64 regs_saved_signal_mask(struct pt_regs *regs)
{
	return regs->sp + 296;
}
#else
struct pt_regs {
	__u64 regs[31], sp, orig_x0;
	__s32 syscallno;
} KERNEL_STRUCT;

static __always_inline bool task_is_compat(struct task_struct *task)
{
	return task->thread_info.flags & 1 << 22; /* TIF_32BIT */
}

static __always_inline __s32 regs_number(struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline void regs_arguments(struct pt_regs *regs, bool compat, __u64 *args)
{
	__u64 mask = compat ? ~0U : ~0ULL;

	args[0] = regs->orig_x0 & mask;
	args[1] = regs->regs[1] & mask;
	args[2] = regs->regs[2] & mask;
	args[3] = regs->regs[3] & mask;
	args[4] = regs->regs[4] & mask;
	args[5] = regs->regs[5] & mask;
}

/* Where rt_sigreturn finds uc_sigmask. The ucontext follows a siginfo. */
static __always_inline __u64 regs_saved_signal_mask(struct pt_regs *regs)
{
	return regs->sp + 128 + 40;
}
#endif

/* This calls into the kernel, which the programs that run for every syscall avoid. */
static __always_inline struct pt_regs *task_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}
