/* The time of an event in a line of text. */
#pragma once

#include "format/base/buf.h"
#include "format/model/event.h"

enum time_style {
	TIME_STYLE_DEFAULT, /* absolute, except in a payload's own layout */
	TIME_STYLE_ABSOLUTE,
	TIME_STYLE_RELATIVE, /* to the start of the run */
	TIME_STYLE_WALL,     /* in UTC, so that a trace reads the same everywhere */
};

/* Appends it in seconds or as a date, with nine decimals if @ns, and otherwise six. */
void timestamp_put(struct buf *out, const struct event *event, enum time_style style, bool ns);
