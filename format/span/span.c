#include "format/span/span.h"

/* The kernel's common_flags, which every tracepoint's record has. */
#define COMMON_FLAGS_OFFSET 2
#define TRACE_FLAG_HARDIRQ 0x08
#define TRACE_FLAG_SOFTIRQ 0x10

static bool is_in_interrupt(const struct event *event)
{
	return event->type == EVENT_TRACEPOINT && event->data.size > COMMON_FLAGS_OFFSET &&
	       event->data.data[COMMON_FLAGS_OFFSET] & (TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ);
}

const struct task *span_thread(const struct span *span)
{
	return span->end && !is_in_interrupt(span->end) ? span->end->task : span->event.task;
}
