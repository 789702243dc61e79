#include "format/container/summary.h"

#include <time.h>

#include "format/base/text.h"

uint64_t trace_summary_lost(const struct trace_summary *summary)
{
	uint64_t lost = 0;

	vec_for_each(run, &summary->runs)
		lost = add_saturating(lost, (*run)->totals.lost);
	return lost;
}

struct shortfall trace_summary_shortfall(const struct trace_summary *summary)
{
	struct shortfall shortfall = { 0 };

	vec_for_each(run, &summary->runs)
		shortfall_add(&shortfall, *run);
	return shortfall;
}

static void put_date(struct buf *out, uint64_t wall_time)
{
	time_t seconds = (time_t)(wall_time / NSEC_PER_SEC);
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		out->size += strftime((char *)buf_room(out, 32), 32, "%F %T", &parts);
	buf_printf(out, ".%03u", (unsigned)(wall_time % NSEC_PER_SEC / NSEC_PER_MSEC));
}

void trace_summary_describe_times(struct buf *out, const struct trace_summary *summary)
{
	struct time_range clock = { UINT64_MAX, 0 }, wall = { UINT64_MAX, 0 };
	uint64_t longest = 0;

	vec_for_each(item, &summary->runs) {
		const struct run *run = *item;
		uint64_t length = MAX(run->totals.end_time, run->start_time) - run->start_time;

		longest = MAX(longest, length);
		clock.first = MIN(clock.first, run->start_time);
		clock.last = MAX(clock.last, run->start_time + length);
		if (run->wall_time) {
			wall.first = MIN(wall.first, run->wall_time);
			wall.last = MAX(wall.last, add_saturating(run->wall_time, length));
		}
	}
	buf_puts(out, "the trace runs from ");
	text_seconds(out, MIN(clock.first, clock.last), 6);
	buf_puts(out, " to ");
	text_seconds(out, clock.last, 6);
	buf_puts(out, " s (+0 to +");
	text_seconds(out, longest, 6);
	if (wall.last) {
		buf_puts(out, "; ");
		put_date(out, wall.first);
		buf_puts(out, " to ");
		put_date(out, wall.last);
		buf_puts(out, " UTC");
	}
	buf_putc(out, ')');
}

void trace_summary_add_damage(struct trace_summary *summary, struct damage damage)
{
	size_t at = summary->damage.count;

	/* What a decoding thread finds can arrive after what lies further on. */
	vec_push(&summary->damage, damage);
	for (struct damage *list = summary->damage.items; at; at--) {
		if (list[at - 1].input < damage.input ||
		    (list[at - 1].input == damage.input && list[at - 1].offset <= damage.offset))
			break;
		list[at] = list[at - 1];
	}
	summary->damage.items[at] = damage;
	if (damage.run)
		summary->runs.items[damage.run->number - 1]->damaged = true;
}

void trace_summary_deinit(struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		run_destroy(*run);
	vec_deinit(&summary->runs);
	vec_for_each(damage, &summary->damage)
		free(damage->cause);
	vec_deinit(&summary->damage);
	filter_matches_deinit(&summary->matches);
}
