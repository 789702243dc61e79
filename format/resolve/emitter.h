/*
 * The resolver's last step: gives each event its stacks and hands it to the sink, after a NOTE for
 * each warning that is new. For the tracking thread.
 */
#pragma once

#include "format/base/intern.h"
#include "format/resolve/job.h"
#include "format/resolve/resolver.h"

/* All zeroes but for @options is a new one. */
struct emitter {
	const struct resolver_options *options;
	uint64_t newest; /* the highest sequence number that has left */
	uint64_t passed_on;
	struct intern warnings;
	uint32_t warnings_stored;
	struct buf data; /* of the event that is leaving, if that was changed */
};

/* The event must have its module, if it needs one. This and the next fail if the sink does. */
struct error *emitter_send(struct emitter *emitter, struct pending_event *pending);

/* Those of @job from @first up to @end. Their models must have been sent, and are overwritten. */
struct error *emitter_send_repeats(struct emitter *emitter, struct job *job, size_t first,
				   size_t end);

/* Starts to fetch what the events of @job after @index will need. Call it for each in turn. */
void emitter_prefetch(const struct emitter *emitter, const struct job *job, size_t index);

void emitter_deinit(struct emitter *emitter);
