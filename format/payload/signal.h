/* Signals and deaths as lines among those of syscalls. A signal's data is plain named fields. */
#pragma once

#include "format/payload/payload.h"

#define SIGNAL_LAST 64

/* "SIGTERM". Real-time signals count from the kernel's first, which is "SIGRT_0". */
void signal_put_name(struct buf *out, int signal);

/* The line of an EXIT that has its status, without the newline. */
void exit_line(const struct payload_options *options, const struct event *event, struct buf *out);

/* As payload_ops.line, for named fields whose state is the payload options. */
void signal_line(void *options, void *layout, const struct event *event, struct buf *out);
