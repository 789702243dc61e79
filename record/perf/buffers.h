/* How large the perf buffers are. */
#pragma once

#include "record/perf/channel.h"

struct channels {
	struct channel *items;
	size_t count, capacity;
};

/* Maps a ring for each, sized for the events or by -m, and shrunk to what may be locked. */
struct error *channels_map(struct channels *channels, const struct selection *selection);
