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

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, flags;
	__u64 start_time;
	struct files_struct *files;
	struct fs_struct *fs;
	struct sigpending pending;
	struct seccomp seccomp;
	struct bpf_local_storage *bpf_storage;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
} KERNEL_STRUCT;

struct linux_binprm {
	const char *filename, *interp, *fdpath;
	unsigned long p,
		exec; /* in the new program: its stack pointer, and its copy of @filename */
	int argc;
} KERNEL_STRUCT;

struct bpf_iter__task {
	struct task_struct *task;
} KERNEL_STRUCT;
