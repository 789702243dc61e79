/* The start of a line in the layout of syscalls: the time, the duration and the thread. */
#pragma once

#include "format/payload/payload.h"

/* Ends in a space. An event that has no duration leaves that column blank. */
void lead_put(const struct payload_options *options, const struct event *event, struct buf *out);

/* "cat/9150" */
void lead_put_task(const struct task *task, struct buf *out);
