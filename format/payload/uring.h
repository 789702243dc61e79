/* Operations of io_uring as lines among those of syscalls. Their data is plain named fields. */
#pragma once

#include "format/payload/payload.h"

/* As payload_ops.line, for named fields whose state is the payload options. */
void uring_line(void *options, void *layout, const struct event *event, struct buf *out);
