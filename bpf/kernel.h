/*
 * The members of kernel structs that the programs read. libbpf finds each by name in the running
 * kernel's BTF, so order and omissions mean nothing here.
 */
#pragma once

/* clang-format off */
#include <stdbool.h>
#include <linux/types.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
/* clang-format on */

#define KERNEL_STRUCT __attribute__((preserve_access_index))

/* Makes the compiler use the very register whose bounds the verifier has just learnt. */
#define keep(variable) asm volatile("" : "+r"(variable))

/* A bound that the compiler cannot move away from its use, where the verifier needs it. */
#define clamp(variable, most) \
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(variable) : "i"(most))

/* A constant that the recorder sets before loading, through its skeleton. */
#define DEFINE_CONSTANT(type, name) const volatile type name SEC(".rodata." #name)

/* Fails to compile unless all that a list such as TRACER_PARTS names exists. */
#define CHECK_PARTS(parts) parts(CHECK_NAME, CHECK_NAME, CHECK_CONSTANT)
#define CHECK_NAME(name) _Static_assert(__builtin_classify_type(&(name)), #name);
#define CHECK_CONSTANT(type, name) \
	_Static_assert(__builtin_types_compatible_p(type, __typeof__(name)), #name);

/*
 * Keeps earlier loads before later loads, and earlier stores before later stores, as other CPUs see
 * them. x86 does so by itself. BPF has no fence, but an atomic exchange is a full one.
 */
static __always_inline void order_memory(void)
{
	barrier();
#ifndef __TARGET_ARCH_x86
	__u64 word = 0;

	asm volatile("" : : "r"(&word) : "memory");
	__sync_lock_test_and_set(&word, 1);
	barrier();
#endif
}

/* Whoever sees @value also sees all that was stored before it. */
static __always_inline void store_release(__u64 *place, __u64 value)
{
	barrier();
#ifdef __TARGET_ARCH_x86
	*(volatile __u64 *)place = value;
#else
	__sync_lock_test_and_set(place, value);
#endif
}

struct ns_common {
	unsigned int inum;
} KERNEL_STRUCT;

struct pid_namespace {
	struct ns_common ns;
} KERNEL_STRUCT;

struct upid {
	int nr;
	struct pid_namespace *ns;
} KERNEL_STRUCT;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} KERNEL_STRUCT;

struct kernfs_node {
	__u64 id;
} KERNEL_STRUCT;

struct cgroup {
	struct kernfs_node *kn;
} KERNEL_STRUCT;

struct cgroup_subsys_state {
	__u64 serial_nr;
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} KERNEL_STRUCT;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
} KERNEL_STRUCT;

enum cgroup_subsys_id {
	perf_event_cgrp_id
};

struct thread_info {
	unsigned long flags;
	__u32 status; /* x86 only */
	__u32 cpu;
} KERNEL_STRUCT;

typedef struct {
	unsigned long sig[1];
} KERNEL_STRUCT sigset_t;

struct sigpending {
	sigset_t signal;
} KERNEL_STRUCT;

struct seccomp {
	int mode;
} KERNEL_STRUCT;

struct qstr {
	__u32 len;
	const unsigned char *name;
} KERNEL_STRUCT;

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
} KERNEL_STRUCT;

struct dentry_operations {
	void *d_dname;
} KERNEL_STRUCT;

struct super_block {
	unsigned long s_magic;
} KERNEL_STRUCT;

struct inode {
	unsigned long i_ino;
	unsigned short i_mode;
} KERNEL_STRUCT;

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	const struct dentry_operations *d_op;
	struct super_block *d_sb;
} KERNEL_STRUCT;

struct vfsmount {
	struct dentry *mnt_root;
} KERNEL_STRUCT;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} KERNEL_STRUCT;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} KERNEL_STRUCT;

struct file {
	struct path f_path;
	void *private_data;
} KERNEL_STRUCT;

struct cfs_rq {
	int throttle_count;
} KERNEL_STRUCT;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} KERNEL_STRUCT;

struct signal_struct {
	unsigned int flags;
	int group_exit_code;
} KERNEL_STRUCT;

struct mm_struct {
	unsigned long arg_start, arg_end, start_code, start_stack;
	struct file *exe_file;
} KERNEL_STRUCT;

struct thread_struct {
	unsigned long fsbase; /* x86 */
	struct {
		unsigned long tp_value;
	} KERNEL_STRUCT uw; /* aarch64 */
} KERNEL_STRUCT;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	__u64 start_time;
	unsigned long nvcsw, nivcsw;
	struct files_struct *files;
	struct fs_struct *fs;
	struct sigpending pending;
	struct seccomp seccomp;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct sched_entity se;
	struct signal_struct *signal;
	struct mm_struct *mm;
	int on_cpu, exit_code;
	unsigned int in_execve : 1, in_iowait : 1, frozen : 1;
	bool throttled;
	char comm[16];
	struct thread_struct thread;
} KERNEL_STRUCT;

/* The base of the task's thread-local storage. */
static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
#ifdef __TARGET_ARCH_arm64
	return task->thread.uw.tp_value;
#else
	return task->thread.fsbase;
#endif
}

#define SIGNAL_GROUP_EXIT 0x4
#define EXIT_STATUS_LEAD_NS 100000000

/* Of a task that is exiting, as wait() gives it. */
static __always_inline int task_exit_status(struct task_struct *task)
{
	return task->signal->flags & SIGNAL_GROUP_EXIT ? task->signal->group_exit_code :
							 task->exit_code;
}

/*
 * When to say that the status was found. It must precede perf's EXIT record, which some kernels
 * write before sched_process_exit, and even before they free the task's memory.
 */
static __always_inline __u64 exit_status_time(void)
{
	return bpf_ktime_get_ns() - EXIT_STATUS_LEAD_NS;
}

struct linux_binprm {
	const char *filename, *interp, *fdpath;
	unsigned long p,
		exec; /* in the new program: its stack pointer, and its copy of @filename */
	int argc;
} KERNEL_STRUCT;

struct bpf_iter__task {
	struct task_struct *task;
} KERNEL_STRUCT;
