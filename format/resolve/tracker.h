/*
 * The inside of a resolver, for the files that follow each kind of record on the tracking thread.
 */
#pragma once

#include "format/payload/payload.h"
#include "format/resolve/cgroups.h"
#include "format/resolve/dispatcher.h"
#include "format/resolve/fieldnames.h"
#include "format/resolve/lookup.h"
#include "format/resolve/resolver.h"

struct resolver {
	struct resolver_options options;
	struct origin origin;
	bool names_frames; /* some source has samples or call chains */
	struct doorbell doorbell;
	struct binaries binaries;
	struct kernel *kernel;
	struct jits jits;
	struct previews previews;
	struct tasks tasks;
	struct lookups lookups;
	struct cgroups cgroups;
	struct field_namer field_namer;
	struct payloads *payloads; /* for RUN_NO_PAYLOAD */
	struct map schemas;	   /* from the caller's to a copy whose handle has an id */
	struct dispatcher dispatcher;

	struct strings warnings; /* that go before the next event */
	struct bytes lent;	 /* for the event at hand, until the dispatcher has it */
	uint64_t time;		 /* of that event */
	uint64_t measured;
};

static inline bool tracker_may_repeat(const struct resolver *resolver, const struct raw_event *raw)
{
	return resolver->options.stack_cache_limit && raw_is_bare_sample(raw);
}

/* Sends @draft on its way, with what all kinds have in common. @thread may be NULL. */
struct error *tracker_emit_draft(struct resolver *resolver, const struct raw_event *raw,
				 struct thread *thread, struct pending_event *draft);

/* The same for an event that has no stack. */
struct error *tracker_emit(struct resolver *resolver, const struct raw_event *raw,
			   struct thread *thread, const struct event *event);

/* Sends each of the warnings that wait as a note. */
struct error *tracker_emit_warnings(struct resolver *resolver);

/* measured.c: a sample, a call or another event that is counted. */
struct error *track_measured(struct resolver *resolver, const struct raw_event *raw);

/* sideband.c: a record of a task, a mapping or a cgroup. Any other is ignored. */
struct error *track_sideband(struct resolver *resolver, const struct raw_event *raw);

/* sideband.c: such a record from outside the target. It gives no event. */
struct error *track_untraced(struct resolver *resolver, const struct raw_event *raw);
