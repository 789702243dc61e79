/* Turns what bpf/syscall_path.h has noted of a descriptor into a piece of the trace. */
#pragma once

#include "bpf/syscall.h"
#include "format/base/buf.h"

/* @copy has COPY_NOTE. Appends nothing if it makes no sense. @scratch is overwritten. */
void note_transcode(const struct copy *copy, struct buf *scratch, struct buf *out);
