#include "report/samplelog.h"

#include "report/function.h"

void sample_log_add(struct sample_log *log, struct logged_sample sample)
{
	if (unlikely(log->samples.count == SAMPLE_LOG_MAX)) {
		vec_deinit(&log->samples);
		log->given_up = true;
	}
	if (!log->given_up)
		vec_push(&log->samples, sample);
}

void sample_log_deinit(struct sample_log *log)
{
	vec_deinit(&log->samples);
}

/* By the number of the run. The caller frees the result. */
static struct time_range *resolve_windows(const struct trace_summary *summary,
					  const struct time_window *time)
{
	struct time_range *windows = mem_zalloc(summary->runs.count + 1, sizeof(*windows));

	vec_for_each(each, &summary->runs) {
		struct run run = **each;

		run.known_end = run.totals.end_time;
		windows[run.number] =
			time_window_resolve(time ? time : &(struct time_window){ 0 }, &run);
	}
	return windows;
}

/* By the index of the row. The caller frees the result. */
static bool *find_rows_in(const struct profile *profile, const char *module)
{
	bool *inside = mem_zalloc(profile->rows.count + 1, sizeof(*inside));

	for (size_t i = 0; i < profile->rows.count; i++)
		inside[i] = !module ||
			    !strcmp(module, function_module(profile->keys,
							    profile->rows.items[i].key.place));
	return inside;
}

static void clear_weights(struct profile *profile)
{
	call_tree_clear_weights(&profile->calls);
	vec_for_each(row, &profile->rows)
		row->self = row->total = (struct weight){ 0 };
	vec_for_each(metric, &profile->metrics) {
		metric->total = (struct weight){ 0 };
		memset(metric->cuts, 0, sizeof(metric->cuts));
	}
}

static struct weight weight_within(const struct logged_sample *sample, struct time_range window)
{
	struct time_range interval = sample->interval;
	bool is_clipped = interval.first < window.first || interval.last > window.last;

	if (!sample->weighs_time || !is_clipped)
		return (struct weight){ 1, sample->period };
	return (struct weight){ 1, MIN(interval.last, window.last) -
					   MAX(interval.first, window.first) };
}

static void add_up_totals(struct profile *profile)
{
	call_tree_total_up(&profile->calls);
	for (size_t node = 1; node < profile->calls.nodes.count; node++) {
		const struct row_link *link = &profile->links.items[node];

		if (link->outermost)
			weight_add(&profile->rows.items[link->row].total,
				   call_tree_total(&profile->calls, node));
	}
}

void sample_log_reweigh(struct profile *profile, const struct trace_summary *summary,
			struct sample_choice choice)
{
	AUTO_FREE struct time_range *windows = resolve_windows(summary, choice.time);
	AUTO_FREE bool *chosen_rows = find_rows_in(profile, choice.module);

	clear_weights(profile);
	vec_for_each(sample, &profile->options.log->samples) {
		struct time_range window = windows[sample->run];

		if ((choice.tid && sample->tid != *choice.tid) ||
		    sample->interval.last < window.first || sample->interval.first > window.last ||
		    !chosen_rows[profile->links.items[sample->node].row])
			continue;

		struct row *row = &profile->rows.items[profile->links.items[sample->node].row];
		struct metric *metric = &profile->metrics.items[row->root->metric];
		struct weight weight = weight_within(sample, window);

		call_tree_add_weight(&profile->calls, sample->node, weight);
		weight_add(&row->self, weight);
		weight_add(&metric->total, weight);
		metric->cuts[sample->cut]++;
	}
	add_up_totals(profile);
}
