/* All the captures of a run, taken through their steps together. */
#pragma once

#include "record/options.h"

struct captures {
	VEC(struct capture *) all;
	struct feeds feeds;
	size_t started;
};

/* Creates them, hands each its items of -e, and opens them. */
struct error *captures_open(struct captures *captures, const struct record_options *options,
			    const struct capture_context *context);
struct error *captures_start(struct captures *captures);
struct error *captures_tend(struct captures *captures);
void captures_pause(struct captures *captures, bool paused);
void captures_survey(struct captures *captures);
void captures_stop(struct captures *captures);
void captures_deinit(struct captures *captures);
