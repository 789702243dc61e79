/* What is wrong with the runs themselves, whatever their costs say. */
#include "report/gate/comparison.h"

static const char *const side_names[SIDES] = { "baseline", "new" };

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
	return run->totals.lost;
}

static bool is_throttled(const struct run *run)
{
	return run->totals.throttles;
}

static bool has_failed(const struct run *run)
{
	return run->ended && run->totals.exit_status > 0;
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
		first = first ?: *run;
		loss_causes |= (*run)->loss_causes;
		count++;
	}

	AUTO_FREE char *remedy = flaw->remedy ? mem_strdup(flaw->remedy) : loss_advice(loss_causes);

	if (first)
		lines_add(&comparison->doubts, "%s, %zu of %zu runs (first: run %u): %s; %s",
			  side_names[side], count, summary->runs.count, first->number, flaw->what,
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
				  side_names[side], event->name, multiplexed_percent(event),
				  MULTIPLEX_ADVICE);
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
				  side_names[side], earlier, (*run)->number);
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
			  side_names[side]);
	if (!has_events)
		lines_add(&comparison->doubts, "%s: there are no events to compare",
			  side_names[side]);
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++)
		find_flaw(comparison, side, &flaws[i]);
	find_multiplexing(comparison, side);
	/* A new side that is too cheap and still costs more has regressed all the same. */
	if (side == SIDE_BASELINE && comparison->doubts.count > doubts)
		comparison->unfair = true;
	find_copies(comparison, side);
}

static void describe_cpu(const struct run *run, struct buf *out)
{
	buf_puts(out, run->cpu_model);
}

static void describe_kernel(const struct run *run, struct buf *out)
{
	buf_puts(out, run->kernel);
}

static void describe_scope(const struct run *run, struct buf *out)
{
	buf_puts(out, run->flags & RUN_SYSTEM_WIDE ? "system-wide" : "chosen tasks");
	buf_puts(out, run->flags & RUN_FILTERED ? ", cut by a filter" : "");
	vec_for_each(note, &run->notes)
		if (starts_with(*note, NOTE_SELECTION))
			buf_printf(out, ", %s", *note);
}

/* Adds a line unless every run of both sides has the same description. */
static bool find_difference(const struct comparison *comparison, struct strings *lines,
			    const char *name, void (*describe)(const struct run *, struct buf *))
{
	AUTO_FREE char *first = NULL;

	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(run, &comparison->sides[side].summary->runs) {
			AUTO_BUF struct buf text = { 0 };

			describe(*run, &text);
			first = first ?: mem_strdup(buf_string(&text));
			if (!strcmp(first, buf_string(&text)))
				continue;
			lines_add(lines, "the runs differ in %s: '%s' and '%s'", name, first,
				  buf_string(&text));
			return true;
		}
	}
	return false;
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
	const struct trace_summary *new = comparison->sides[SIDE_NEW].summary;

	inspect_side(comparison, SIDE_BASELINE);
	inspect_side(comparison, SIDE_NEW);
	find_shared_run(comparison);
	find_difference(comparison, &comparison->warnings, "CPU model", describe_cpu);
	find_difference(comparison, &comparison->warnings, "kernel", describe_kernel);
	if (find_difference(comparison, &comparison->doubts, "scope", describe_scope))
		comparison->unfair = true;
	else if (new->runs.count &&new->runs.items[0]->flags & RUN_FILTERED)
		lines_add(&comparison->warnings,
			  "both sides were cut by a filter, which must have been the same one");
}
