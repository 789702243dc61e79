/* How large the perf buffers are. */
#pragma once

#include "record/perf/channel.h"

struct channels {
	struct channel *items;
	size_t count, capacity;
};

/*
 * Maps a ring for each, sized for the events or by -m, and shrunk to what may be locked. If that is
 * too little for the default rate and stack size, it lowers those in @selection, with a note.
 */
struct error *channels_map(struct channels *channels, struct selection *selection);
