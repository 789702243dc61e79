/* A slow span in words for people. The text is as it was traced, and not yet escaped. No I/O. */
#pragma once

#include "format/payload/payload.h"
#include "format/span/path.h"

/* One line of the tree of a span that took @whole. */
struct path_line {
	uint64_t duration, whole;
	unsigned depth;
	const struct path_step *step; /* NULL in a line that sums the shortest steps */
	const char *text;
};

/* Gives @add the lines of @path, depth first. Each is valid for that call. */
void path_lines(const struct critical_path *path,
		void (*add)(void *context, const struct path_line *line), void *context);

/* How the arguments of spans are shown. */
static inline struct payload_options span_payload_options(struct warner warner)
{
	return (struct payload_options){ .syscalls.show_zeros = true, .warner = warner };
}

/* The name and arguments of a span's start or end, cut if they are long. @text is empty. */
const char *span_event_line(struct buf *text, struct payloads *payloads, const struct event *event);
