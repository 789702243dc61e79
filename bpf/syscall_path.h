/* What a call's descriptors stand for: paths as copies of arguments, and the rest as notes. */
#pragma once

#include "bpf/syscall_endpoints.h"

#define AT_FDCWD (-100)
#define SOCKFS_MAGIC 0x534f434b
#define SOL_SOCKET 1
#define SCM_RIGHTS 1
#define MAX_NOTED_ITEMS 64
#define MAX_NOTED_BITS 1024
#define MAX_CONTROL_MESSAGES 4
#define SI_SIGIO (-5)
#define POLL_HUP 6
/* SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGCHLD and SIGSYS */
#define SIGNALS_WITH_OWN_CODES \
	(1U << 4 | 1U << 5 | 1U << 7 | 1U << 8 | 1U << 11 | 1U << 17 | 1U << 31)

struct user_siginfo {
	__u32 signal;
	__s32 error, code;
	__s64 band;
	__s32 fd;
};

struct user_control {
	__u64 length;
	__s32 level, type;
};

/*
 * Whether the file whose path is at @offset in @copy is a socket. The flags are read back from
 * memory: a branch on their register would have Linux 6.1 verify the walk once for each value.
 */
static __always_inline bool path_is_socket(const struct copy *copy, __u32 offset)
{
	const struct pathless *about = (const void *)(copy + 1) + offset;

	return *(const volatile __u8 *)&copy->flags & PATH_NONE && about->magic == SOCKFS_MAGIC;
}

__noinline int note_descriptor(struct work *work, __s32 fd)
{
	if (!work || work->record.size > CALL_MAX_BYTES)
		return 0;

	__u64 file = file_of(work->task, fd);
	__u32 path = next_bytes(work) + sizeof(struct descriptor_note);

	if (fd == AT_FDCWD ? !path_begin_at_cwd(work) : !path_begin(work, file))
		return 0;
	work->walk.end = path;

	int form = path_gather(work);
	struct copy *copy = form ? copy_open(work, 0, 0) : NULL;

	if (!copy)
		return 0;
	copy->flags |= form | COPY_NOTE;
	*(struct descriptor_note *)(copy + 1) =
		(struct descriptor_note){ fd, work->walk.end - path };
	if (path_is_socket(copy, sizeof(struct descriptor_note)))
		endpoints_gather(work, file);
	copy_close(work, copy, work->walk.end - work->record.size);
	return 0;
}

/* A path is whole or absent. */
static __always_inline void copy_path(struct work *work, __u32 slot, __s32 fd)
{
	if (fd == AT_FDCWD)
		note_descriptor(work, fd);
	if (fd < 0 || work->record.size > CALL_MAX_BYTES ||
	    !path_begin(work, file_of(work->task, fd)))
		return;
	work->walk.end = next_bytes(work);

	int flags = path_gather(work);
	struct copy *copy = flags ? copy_open(work, 0, slot) : NULL;

	if (!copy)
		return;
	copy->flags |= flags;
	copy_close(work, copy, work->walk.end - work->record.size);
	if (path_is_socket(copy, 0))
		note_descriptor(work, fd);
}

/* Descriptors in memory that has been copied: @size bytes at the offset @at. */

static __always_inline int note_item(struct work *work, __u32 at)
{
	const __s32 *fd = copied(work, at);

	return fd && *fd >= 0 ? note_descriptor(work, *fd) : 0;
}

__noinline int note_items(struct work *work, __u32 at, __u32 size, __u32 stride)
{
#pragma nounroll
	for (__u32 i = 0; work && i < MAX_NOTED_ITEMS && i * stride + sizeof(__s32) <= size; i++)
		note_item(work, at + i * stride);
	return 0;
}

__noinline int note_byte_of_set(struct work *work, __u32 at, __u32 first)
{
	const __u8 *byte = work ? copied(work, at) : NULL;

#pragma nounroll
	for (__u32 bit = 0; byte && bit < 8; bit++)
		if (*byte >> bit & 1)
			note_descriptor(work, first + bit);
	return 0;
}

/* Returns the distance to the next control message. */
static __always_inline int note_rights(struct work *work, __u32 at, __u32 size)
{
	const struct user_control *control = copied(work, at);

	if (!control || size < sizeof(*control) || control->length < sizeof(*control) ||
	    control->length > size)
		return size;
	if (control->level == SOL_SOCKET && control->type == SCM_RIGHTS)
		note_items(work, at + sizeof(*control), control->length - sizeof(*control),
			   sizeof(__s32));
	return (control->length + 7) & ~7;
}

/* The union of a siginfo holds a descriptor if the code is one of SIGIO's. */
static __always_inline void note_siginfo(struct work *work, __u32 at, __u32 size)
{
	const struct user_siginfo *info = copied(work, at);

	if (!info || size < sizeof(*info))
		return;

	bool has_own_codes = info->signal < 32 && SIGNALS_WITH_OWN_CODES >> info->signal & 1;

	if (info->code == SI_SIGIO || (info->code > 0 && info->code <= POLL_HUP && !has_own_codes))
		note_descriptor(work, info->fd);
}

/* Notes the descriptors in the copy at @offset, which are laid out as @layout says. */
__noinline int note_contents(struct work *work, __u32 offset, __u32 layout)
{
	const struct copy *copy = work && offset < work->record.size ? copy_at(work, offset) : NULL;

	if (!copy)
		return 0;

	__u32 at = offset + sizeof(*copy), size = copy->size, used = 0;

	if (layout == DESCRIPTORS_IN_SET) {
#pragma nounroll
		for (__u32 i = 0; i < MAX_NOTED_BITS / 8 && i < size; i++)
			note_byte_of_set(work, at + i, 8 * i);
	} else if (layout == DESCRIPTORS_IN_CONTROL) {
#pragma nounroll
		for (__u32 i = 0; i < MAX_CONTROL_MESSAGES && used < size; i++)
			used += note_rights(work, at + used, size - used);
	} else if (layout == DESCRIPTORS_IN_SIGINFO) {
		note_siginfo(work, at, size);
	} else {
		note_items(work, at, size, layout);
	}
	return 0;
}

/* In these structs 0 mostly means that there is none, so it is passed over. */
__noinline int note_word(struct work *work, __u32 at, __u64 is_descriptor)
{
	const __s32 *fd = work && is_descriptor ? copied(work, at) : NULL;

	return fd && *fd > 0 ? note_descriptor(work, *fd) : 0;
}

/* Returns the distance to the next copy. */
__noinline int note_struct(struct work *work, __u32 offset, __u32 depth, __u64 words)
{
	const struct copy *copy = work ? copy_at(work, offset) : NULL;

	if (!copy)
		return CALL_ROOM;
#pragma nounroll
	for (__u32 i = 0; i < 64 && copy->depth == depth && 4 * (i + 1) <= copy->size; i++)
		note_word(work, offset + sizeof(*copy) + 4 * i, words >> i & 1);
	return sizeof(*copy) + copy->size;
}

/* Notes the descriptors in the step's copies of @depth. See descriptor_words in struct plan. */
__noinline int note_structs(struct work *work, __u32 depth, __u64 words)
{
	if (!work)
		return 0;

	__u32 offset = work->root, end = work->record.size;

#pragma nounroll
	for (__u32 i = 0; i <= MAX_NOTED_ITEMS && offset < end; i++)
		offset += note_struct(work, offset, depth, words);
	return 0;
}
