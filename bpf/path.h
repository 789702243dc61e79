/*
 * The path of a descriptor, taken from the kernel's own tree at the moment of the call. Following
 * open() and close() instead would go stale on a rename, a lost event or an inherited descriptor.
 *
 * The including file defines rules.can_cast, a struct work with the members @task and @walk, and
 * copied(), which gives the bytes at an offset in the work's buffer, or NULL beyond its end.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

#define INLINE_STEPS 4
#define STEPS_PER_CLIMB 8
#define MAX_CLIMBS 16
#define NAME_MAX 255

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
} KERNEL_STRUCT;

struct files_struct {
	struct fdtable *fdt;
} KERNEL_STRUCT;

struct fs_struct {
	struct path root, pwd;
} KERNEL_STRUCT;

/* To load any two words of kernel memory, they are cast to this, which every kernel has. */
struct rlimit64 {
	__u64 rlim_cur, rlim_max;
} KERNEL_STRUCT;

extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

/* A member of the kernel's struct at @address: a plain load since Linux 6.2, before it a call. */
#define PEEK(type, address, member)                                    \
	({                                                             \
		struct type *peeked = (void *)(address);               \
                                                                       \
		rules.can_cast ? (__u64)CAST(type, peeked)->member :   \
				 (__u64)BPF_CORE_READ(peeked, member); \
	})
#define CAST(type, pointer) \
	((struct type *)bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(struct type)))

/* Passing a pointer through memory makes it a number, on which the verifier allows arithmetic. */
static __always_inline __u64 mount_of(volatile __u64 *vfsmount)
{
	return *vfsmount - bpf_core_field_offset(struct mount, mnt);
}

/* Appends the name of @dentry and a slash at work->walk.end. */
static __always_inline bool path_add_name(struct work *work, __u64 dentry)
{
	__u8 *to = copied(work, work->walk.end);
	__u64 length = PEEK(dentry, dentry, d_name.len);
	void *name = (void *)PEEK(dentry, dentry, d_name.name);

	if (!to || length > NAME_MAX)
		return false;
	clamp(length, NAME_MAX);
	if (rules.can_cast && length <= sizeof(struct rlimit64)) {
		struct rlimit64 *words = CAST(rlimit64, name);

		((__u64 *)to)[0] = words->rlim_cur;
		((__u64 *)to)[1] = words->rlim_max;
	} else if (bpf_probe_read_kernel(to, length, name)) {
		return false;
	}
	to[length] = '/';
	work->walk.end += length + 1;
	return true;
}

enum {
	WALK_ON,
	WALK_DONE,
	WALK_FAILED
};

/* Goes up one folder, or from the root of a mount to where it is mounted. */
static __always_inline int path_step(struct work *work)
{
	__u64 dentry = work->walk.dentry, mount = work->walk.mount;

	if (dentry == work->walk.root_dentry && mount == work->walk.root_mount)
		return WALK_DONE;
	if (dentry == PEEK(mount, mount, mnt.mnt_root)) {
		work->walk.dentry = PEEK(mount, mount, mnt_mountpoint);
		work->walk.mount = PEEK(mount, mount, mnt_parent);
		/* The top of a tree that is not the task's: it has no name for this file. */
		return work->walk.mount == mount ? WALK_FAILED : WALK_ON;
	}
	work->walk.dentry = PEEK(dentry, dentry, d_parent);
	return work->walk.dentry != dentry && path_add_name(work, dentry) ? WALK_ON : WALK_FAILED;
}

static __always_inline int path_steps(struct work *work, int count)
{
	int outcome = WALK_ON;

#pragma nounroll
	for (int i = 0; i < count && outcome == WALK_ON; i++) {
		barrier();
		outcome = path_step(work);
	}
	return outcome;
}

/* Several steps to a call, which costs more than a step where returns are mitigated. */
__noinline int path_climb(struct work *work)
{
	return work ? path_steps(work, STEPS_PER_CLIMB) : WALK_FAILED;
}

/* The address of the struct file behind @fd of the task at @task, or 0. */
static __always_inline __u64 file_of(__u64 task, __u32 fd)
{
	__u64 table = PEEK(files_struct, PEEK(task_struct, task, files), fdt);

	if (fd >= PEEK(fdtable, table, max_fds))
		return 0;
	return PEEK(rlimit64, (__u64 *)PEEK(fdtable, table, fd) + fd, rlim_cur);
}

static __always_inline void path_begin_at(struct work *work, __u64 fs, __u64 dentry, __u64 vfsmount)
{
	work->walk.dentry = dentry;
	work->walk.mount = vfsmount;
	work->walk.mount = mount_of(&work->walk.mount);
	work->walk.root_dentry = PEEK(fs_struct, fs, root.dentry);
	work->walk.root_mount = PEEK(fs_struct, fs, root.mnt);
	work->walk.root_mount = mount_of(&work->walk.root_mount);
}

/* Sets the walk to the struct file at @file, which may be 0. */
static __always_inline bool path_begin(struct work *work, __u64 file)
{
	if (!file)
		return false;
	path_begin_at(work, PEEK(task_struct, work->task, fs), PEEK(file, file, f_path.dentry),
		      PEEK(file, file, f_path.mnt));
	return true;
}

static __always_inline bool path_begin_at_cwd(struct work *work)
{
	__u64 fs = PEEK(task_struct, work->task, fs);

	if (!fs)
		return false;
	path_begin_at(work, fs, PEEK(fs_struct, fs, pwd.dentry), PEEK(fs_struct, fs, pwd.mnt));
	return true;
}

/* These two return an enum path_form, or 0 if the file has no name to give. */

/* A pipe, a socket or the like. */
static __always_inline int path_describe(struct work *work, __u64 dentry)
{
	struct pathless *about = copied(work, work->walk.end);

	if (!about)
		return 0;
	about->inode = PEEK(inode, PEEK(dentry, dentry, d_inode), i_ino);
	about->magic = PEEK(super_block, PEEK(dentry, dentry, d_sb), s_magic);
	work->walk.end += sizeof(*about);
	return path_add_name(work, dentry) ? PATH_NONE : 0;
}

static __always_inline int path_gather(struct work *work)
{
	__u64 dentry = work->walk.dentry, operations = PEEK(dentry, dentry, d_op);
	bool is_root = dentry == PEEK(dentry, dentry, d_parent);

	if (operations && PEEK(dentry_operations, operations, d_dname))
		return path_describe(work, dentry);

	int flags = is_root || PEEK(dentry, dentry, d_hash.pprev) ? PATH_NAMES :
								    PATH_NAMES | PATH_DELETED;

	keep(flags);

	int outcome = path_steps(work, INLINE_STEPS);

#pragma nounroll
	for (int i = 0; i < MAX_CLIMBS && outcome == WALK_ON; i++)
		outcome = path_climb(work);
	return outcome == WALK_DONE ? flags : 0;
}
