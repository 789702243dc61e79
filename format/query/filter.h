/*
 * Which events a reader is asked for. The lists are alternatives; different lists must all hold.
 * A name matches literally or as a glob. All zeroes lets everything through.
 *
 * LOST, THROTTLE, NOTE and PAUSE events always pass, since they qualify whatever is shown. --dso
 * and
 * --event select among measured events only. --time lets task, mapping and cgroup records from
 * outside the window go, like any others.
 */
#pragma once

#include "format/model/ranges.h"
#include "format/query/where.h"
#include "format/query/window.h"

struct filter {
	struct time_window time;
	bool keeps_lives; /* --time lets forks, execs and exits from before its window through */
	VEC(int32_t) pids, tids;
	struct strings comms, dsos, cgroups, events;
	struct where where;
	/*
	 * Those that a view reads. They select nothing, but their names are checked like --where's.
	 */
	VEC(struct field_ref *) fields;
	/*
	 * The reader checks the filter's names but gives every event: its user does the selecting.
	 */
	bool deferred;
	/* If there are any, the reader passes over the chunks that overlap none of these times. */
	struct time_ranges focus;
};

struct error *filter_set_time(struct filter *filter, const char *text);

/* Comma lists. */
struct error *filter_add_pids(struct filter *filter, const char *list);
struct error *filter_add_tids(struct filter *filter, const char *list);
struct error *filter_add_names(struct strings *names, const char *option, const char *list);

/* The field @name, which the command line's @option gave. It lasts as long as the filter. */
struct error *filter_add_field(struct filter *filter, const char *option, const char *name,
			       const struct field_ref **result);

void filter_deinit(struct filter *filter);

bool filter_is_empty(const struct filter *filter);

/* The traits of the events that add to a profile: incidental ones only if events or fields are
 * named. */
static inline uint32_t filter_counted_traits(const struct filter *filter)
{
	bool asked = filter->events.count || filter->where.root || filter->fields.count;

	return asked ? KIND_COUNTED | KIND_INCIDENTAL : KIND_COUNTED;
}

/* Whether it picks some tasks and not others. */
bool filter_selects_tasks(const struct filter *filter);

struct time_range filter_window(const struct filter *filter, const struct run *run);

/*
 * The tests that depend only on what an event's context fixes: all but --time, --dso and --where.
 */
bool filter_passes_context(const struct filter *filter, const struct event *event);

/* --dso, for the module of a measured event's innermost frame; NULL if it has none. */
bool filter_passes_module(const struct filter *filter, const struct module *module);

/* --event, for the name of a source or a schema. */
bool filter_passes_event_name(const struct filter *filter, const char *name);
