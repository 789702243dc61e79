/* A span: the time from one event to another, or that of one event which has a duration. */
#pragma once

#include "format/model/event.h"

enum span_outcome {
	SPAN_WHOLE,
	SPAN_UNMATCHED, /* a start without an end, or an end without a start */
	SPAN_LOST,	/* events were lost meanwhile, so the other end cannot be trusted */
	SPAN_OUTCOMES,
};

/* The definitions of both events are a keeper's, and last as long as that. Their data does not. */
struct span {
	enum span_outcome outcome;
	/* Its start, with the time and duration of the span. Unless whole, the one end there is. */
	struct event event;
	const struct event *end; /* NULL unless it is a whole pair */
	uint64_t nested;	 /* the spans that lay directly inside it */
	uint64_t joined;	 /* the further reads before its reply */
};

struct span_sink {
	void (*add)(void *context, const struct span *span);
	void *context;
};

/*
 * The thread whose time explains a whole span: the one that ended it. An end in an interrupt
 * handler is not the work of the thread that it interrupted, so there it is the one that began it.
 */
const struct task *span_thread(const struct span *span);
