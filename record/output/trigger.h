/* --dump-on: which events and spans are triggers, and how many dumps a storm of them may make. */
#pragma once

#include "format/query/matches.h"
#include "format/span/matcher.h"
#include "record/output/options.h"

/* A dump goes on for this long after its trigger. Further triggers in that time share it. */
#define TRIGGER_AFTERMATH NSEC_PER_SEC

/* Triggers may make this many dumps in a row, and earn one more with each interval. */
#define TRIGGER_BURST 5
#define TRIGGER_INTERVAL (600 * NSEC_PER_SEC)

struct trigger_counts {
	uint64_t fired;	  /* all triggers */
	uint64_t dumps;	  /* those that made a dump */
	uint64_t refused; /* those that were past the limit */
};

struct trigger {
	const struct continuous_options *options;
	const struct run *run;
	struct field_reader reader;
	/* Stand-ins that give a name to the kinds without a schema, if the condition names them. */
	struct schema kinds[EVENT_TYPES];

	struct matcher *matcher; /* NULL without --span */
	struct time_ranges gaps;

	struct filter_matches matches; /* to tell a mistyped field from a quiet day */
	VEC(bool) listed;	       /* by the id of a schema: whether @matches has seen it */

	struct trigger_counts counts;
	uint64_t repaid_at; /* when the limit will have forgotten the dumps so far */

	/* The trigger whose dump has not been cut yet; @time is 0 if there is none. */
	uint64_t time;
	struct buf description;
	uint64_t joined;
	uint64_t refused_before; /* counts.refused at the last dump */
};

/* Fails if the condition names an event that @run cannot have. Call trigger_deinit() either way. */
struct error *trigger_init(struct trigger *trigger, const struct continuous_options *options,
			   const struct run *run);
void trigger_deinit(struct trigger *trigger);

/* Takes every event of the recording, with its @run and its implied parts. May set @time. */
void trigger_add(struct trigger *trigger, const struct event *event);

/* Appends what the waiting trigger was, for the note of its dump, and clears it. */
void trigger_take(struct trigger *trigger, struct buf *out);

/* Appends how many triggers have been refused since the last call, if any. */
void trigger_take_refusals(struct trigger *trigger, struct buf *out);

/* At the end: tells the counts, or why the condition may never have held. */
void trigger_conclude(const struct trigger *trigger, bool quiet);
