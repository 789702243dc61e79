/*
 * What is wrong with the runs themselves, whatever their costs say. A flag or a note is a reason
 * for doubt unless it is listed as understood, so one that is added to the format cannot slip by.
 */
#include "format/model/note.h"
#include "report/gate/comparison.h"

/* Each of these is harmless, or scope.c or match.c makes sure that all runs agree in it. */
#define RUN_FLAGS_UNDERSTOOD                                                                     \
	(RUN_SYNTH_TASK | RUN_SYNTH_MMAP | RUN_SYNTH_CGROUP | RUN_SYNTH_TAIL | RUN_SYSTEM_WIDE | \
	 RUN_IMPORTED | RUN_NO_PAYLOAD | RUN_FILTERED)
#define SOURCE_FLAGS_UNDERSTOOD \
	(SOURCE_STACKS | SOURCE_NANOSECONDS | SOURCE_OFF_CPU | SOURCE_USER_ONLY)
/* An event with one of these counts in full. The last two occur only in parts, which are a flaw. */
#define EVENT_FLAGS_UNDERSTOOD                                                               \
	(EVENT_SYNTHESIZED | EVENT_LATE | EVENT_EXEC | EVENT_UNFINISHED | EVENT_UNVERIFIED | \
	 EVENT_NAMED | EVENT_RESTATED | EVENT_INTERIM)

#define NOTES_SHOWN 3
#define NEWER_ADVICE "compare with the kt that recorded it"

static bool is_damaged(const struct run *run)
{
	return run->damaged || !run->ended;
}

static bool is_salvaged(const struct run *run)
{
	return run->totals.salvaged;
}

static bool is_lossy(const struct run *run)
{
	return run->totals.lost || run->loss_causes;
}

static bool is_throttled(const struct run *run)
{
	return run->totals.throttles;
}

static bool has_failed(const struct run *run)
{
	return run->ended && run->totals.exit_status > 0;
}

/* A dump that reaches from the start of its recording to the end is as good as the whole. */
static bool is_partial(const struct run *run)
{
	return run->totals.continued ||
	       (run->part.recording &&
		(run->part.number > 1 || run->start_time > run->part.recording_start));
}

static bool has_unknown_flags(const struct run *run)
{
	vec_for_each(source, &run->sources)
		if (source->flags & ~SOURCE_FLAGS_UNDERSTOOD)
			return true;
	return run->flags & ~RUN_FLAGS_UNDERSTOOD;
}

/* Each makes a run look cheaper than it was. */
static const struct flaw {
	bool (*applies)(const struct run *run);
	const char *what;
	const char *remedy; /* NULL if it depends on the causes of loss */
} flaws[] = {
	{ is_damaged, "damaged or cut short", "see kt-report --verify" },
	{ is_salvaged, "salvaged from a damaged trace", "record again" },
	{ is_lossy, "events were lost", NULL },
	{ is_throttled, "sampling was throttled", THROTTLE_ADVICE },
	{ has_failed, "the command failed", "it must exit with status 0" },
	{ is_partial, "only a part of a recording", "record without --keep and --switch-output" },
	{ has_unknown_flags, "it has a flag that this kt does not know", NEWER_ADVICE },
};

static void find_flaw(struct comparison *comparison, enum side side, const struct flaw *flaw)
{
	const struct trace_summary *summary = comparison->sides[side].summary;
	const struct run *first = NULL;
	uint32_t loss_causes = 0;
	size_t count = 0;

	vec_for_each(run, &summary->runs) {
		if (!flaw->applies(*run))
			continue;
		if (!first)
			first = *run;
		loss_causes |= (*run)->loss_causes;
		count++;
	}

	AUTO_FREE char *remedy = flaw->remedy ? mem_strdup(flaw->remedy) : loss_advice(loss_causes);

	if (first)
		lines_add(&comparison->doubts, "%s, %zu of %zu runs (first: run %u): %s; %s",
			  side_name(side), count, summary->runs.count, first->number, flaw->what,
			  remedy);
}

/* Multiplexing spoils only the totals of its own event, which --event may have left out. */
static void find_multiplexing(struct comparison *comparison, enum side side)
{
	const struct trial *trial = &comparison->sides[side];
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(trial->summary);

	vec_for_each(event, &shortfall.multiplexed)
		if (filter_passes_event_name(comparison->options.filter, event->name))
			lines_add(&comparison->doubts,
				  "%s: %s was multiplexed, and counted for %.1f%% of the time; %s",
				  side_name(side), event->name, multiplexed_percent(event),
				  MULTIPLEX_ADVICE);
}

static void find_notes(struct comparison *comparison, enum side side)
{
	const struct trial *trial = &comparison->sides[side];
	AUTO(strings_deinit) struct strings notes = { 0 };
	size_t count = 0;

	notices_list_notes(&trial->notices, trial->summary, &notes);
	vec_for_each(note, &notes)
		if (note_effect(*note) == NOTE_MISSES && count++ < NOTES_SHOWN)
			lines_add(&comparison->doubts,
				  "%s: events may be missing, by this note: %s", side_name(side),
				  *note);
	if (count > NOTES_SHOWN)
		lines_add(&comparison->doubts, "%s: kt-report lists %zu more such notes",
			  side_name(side), count - NOTES_SHOWN);
}

/* What is skipped in a perf.data is known to be no event that kt counts. */
static void find_unknown_records(struct comparison *comparison, enum side side)
{
	const struct trace_summary *summary = comparison->sides[side].summary;
	bool native = false;

	vec_for_each(run, &summary->runs)
		native |= !((*run)->flags & RUN_IMPORTED);
	if ((native && summary->counts.skipped) || summary->counts.flags & ~EVENT_FLAGS_UNDERSTOOD)
		lines_add(&comparison->doubts,
			  "%s: it has records or flags that this kt does not know; " NEWER_ADVICE,
			  side_name(side));
}

/* Copies of a run agree perfectly, and would make any difference look significant. */
static void find_copies(struct comparison *comparison, enum side side)
{
	AUTO(map_deinit) struct map numbers = { 0 };

	vec_for_each(run, &comparison->sides[side].summary->runs) {
		uint32_t earlier = map_get(&numbers, (*run)->id);

		if (earlier) {
			lines_add(&comparison->doubts,
				  "%s: runs %u and %u are the same recording; give each run once",
				  side_name(side), earlier, (*run)->number);
			comparison->unfair = true;
			return;
		}
		map_put(&numbers, (*run)->id, (*run)->number);
	}
}

static void inspect_side(struct comparison *comparison, enum side side)
{
	const struct trial *trial = &comparison->sides[side];
	size_t doubts = comparison->doubts.count;
	bool stray_damage = false, has_events = false;

	vec_for_each(damage, &trial->summary->damage)
		stray_damage |= !damage->run || !is_damaged(damage->run);
	vec_for_each(metric, &trial->profile.metrics)
		has_events |= metric->total.samples > 0;
	if (stray_damage)
		lines_add(&comparison->doubts, "%s: the trace is damaged; see kt-report --verify",
			  side_name(side));
	if (!has_events)
		lines_add(&comparison->doubts, "%s: there are no events to compare",
			  side_name(side));
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++)
		find_flaw(comparison, side, &flaws[i]);
	find_multiplexing(comparison, side);
	find_notes(comparison, side);
	find_unknown_records(comparison, side);
	/* A new side that is too cheap and still costs more has regressed all the same. */
	if (side == SIDE_BASELINE && comparison->doubts.count > doubts)
		comparison->unfair = true;
	find_copies(comparison, side);
}

/* Most often a script that names one file twice, and so has a gate that cannot fail. */
static void find_shared_run(struct comparison *comparison)
{
	AUTO(map_deinit) struct map numbers = { 0 };

	vec_for_each(run, &comparison->sides[SIDE_BASELINE].summary->runs)
		map_put(&numbers, (*run)->id, (*run)->number);
	vec_for_each(run, &comparison->sides[SIDE_NEW].summary->runs) {
		uint32_t twin = map_get(&numbers, (*run)->id);

		if (twin) {
			lines_add(&comparison->warnings,
				  "new run %u is the same recording as baseline run %u",
				  (*run)->number, twin);
			return;
		}
	}
}

void comparison_inspect_runs(struct comparison *comparison)
{
	inspect_side(comparison, SIDE_BASELINE);
	inspect_side(comparison, SIDE_NEW);
	find_shared_run(comparison);
}
