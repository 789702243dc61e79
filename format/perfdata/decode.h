/*
 * The kernel's perf records, from a ring or from a perf.data, as raw events.
 * Every size in them is checked, since a file may hold anything.
 */
#pragma once

#include <linux/perf_event.h>

#include "format/resolve/raw.h"

/* Newer than some of the headers that kt builds with. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)

/* What a raw event has no place for, and the caller may expand. */
struct perf_extras {
	struct bytes read;     /* laid out by the attr's read_format */
	struct bytes branches; /* each a struct perf_branch_entry, the latest first */
	uint64_t id; /* the id in a sample, a sample_id trailer, LOST or THROTTLE; 0 if none */
	/* Ties a sample whose stack is deferred to the record that has @user_chain. */
	uint64_t cookie;
	struct bytes user_chain;
};

/* Whether its samples may leave their user call chains to a later record. */
bool perf_attr_defers(const struct perf_event_attr *attr);

/*
 * Decodes @record, which starts with its header, as written for @attr. @raw points into it, and
 * has no schema; a sample is an EVENT_SAMPLE with the tracepoint's record, if any, in @data.
 * Kinds that kt has no use for give RAW_NONE. Returns false if the record is malformed.
 */
bool perf_record_decode(const struct perf_event_attr *attr, struct bytes record,
			struct raw_event *raw, struct perf_extras *extras);

/* The time of a kernel record alone, cheaply; 0 if it has none. */
uint64_t perf_record_time(const struct perf_event_attr *attr, struct bytes record);
