/* The path of a descriptor as one of a call's copies. */
#pragma once

/* clang-format off */
#include "bpf/syscall_work.h"
#include "bpf/path.h"
/* clang-format on */

/* A path is whole or absent. */
static __always_inline void copy_path(struct work *work, __u32 slot, __s32 fd)
{
	if (fd < 0 || work->record.size > CALL_MAX_BYTES ||
	    !path_begin(work, file_of(work->task, fd)))
		return;
	work->walk.end = next_bytes(work);

	int flags = path_gather(work);
	struct copy *copy = flags ? copy_open(work, 0, slot) : NULL;

	if (copy) {
		copy->flags |= flags;
		copy_close(work, copy, work->walk.end - work->record.size);
	}
}
