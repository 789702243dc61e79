/* Which perf events a run records: from the items of -e to attrs and schemas. */
#pragma once

#include "format/base/buf.h"
#include "record/capture.h"
#include "record/perf/kernel.h"
#include "record/perf/options.h"
#include "record/perf/spec.h"

enum perf_role {
	ROLE_SAMPLES,
	ROLE_TRACEPOINT,
	ROLE_OFF_CPU,
	ROLE_SLEEP_MARK, /* counts the sleeps of --off-cpu; see offcpu.h */
	ROLE_SIDEBAND,	 /* task, mapping and cgroup records */
};

struct perf_event {
	enum perf_role role;
	struct event_spec spec;
	struct perf_event_attr attr; /* but for what the variant and the target add */
	bool default_rate;	     /* nobody asked for its frequency */
	struct schema schema;
	const struct perf_event *marked; /* of ROLE_SLEEP_MARK: the event whose sleeps it counts */
	struct buf format;		 /* of a tracepoint */
	char *filter;			 /* may be NULL */
};

struct selection {
	const struct capture_context *context;
	const struct perf_options *options;
	struct perf_features features;
	bool probed;
	int tracefs;
	VEC(struct perf_event *) events; /* once it is complete, the side-band is the last */
	VEC(struct perf_event *) named;	 /* the tracepoints that the last item matched */
};

struct error *selection_add(struct selection *selection, const char *item, bool *claimed);
bool selection_filter(struct selection *selection, const char *filter);

/* Adds the default event if the run has no source, the one of --off-cpu, and the side-band. */
struct error *selection_complete(struct selection *selection);

void selection_deinit(struct selection *selection);

/* Says it now, and keeps it in the trace. */
PRINTF_LIKE(2, 3) void selection_note(const struct selection *selection, const char *format, ...);

/* As opposed to a software event or a tracepoint. */
bool perf_event_uses_pmu(const struct perf_event *event);

/* cpu-clock or task-clock: a timer, which keeps exactly to its rate. */
bool perf_event_is_clock(const struct perf_event *event);

/* NULL for the side-band, as the losses of task records are told. */
static inline const struct schema *perf_event_schema(const struct perf_event *event)
{
	if (event->role == ROLE_SLEEP_MARK)
		return &event->marked->schema;
	return event->role == ROLE_SIDEBAND ? NULL : &event->schema;
}
