#include "format/model/shortfall.h"

#include <inttypes.h>

#include "format/base/buf.h"
#include "format/base/text.h"

static struct multiplexed_event *find_or_add(struct shortfall *shortfall, const char *name)
{
	vec_for_each(event, &shortfall->multiplexed)
		if (!strcmp(event->name, name))
			return event;
	vec_push(&shortfall->multiplexed, (struct multiplexed_event){ .name = mem_strdup(name) });
	return &vec_last(&shortfall->multiplexed);
}

void shortfall_add(struct shortfall *shortfall, const struct run *run)
{
	const struct run_totals *totals = &run->totals;

	shortfall->lost = add_saturating(shortfall->lost, totals->lost);
	shortfall->throttles = add_saturating(shortfall->throttles, totals->throttles);
	shortfall->loss_causes |= run->loss_causes;
	for (size_t i = 0; i < totals->multiplexed_count; i++) {
		const struct multiplexing *times = &totals->multiplexed[i];
		struct multiplexed_event *sum =
			find_or_add(shortfall, run->sources.items[times->source].name);

		sum->enabled = add_saturating(sum->enabled, times->enabled);
		sum->running = add_saturating(sum->running, times->running);
	}
}

void shortfall_deinit(struct shortfall *shortfall)
{
	vec_for_each(event, &shortfall->multiplexed)
		free(event->name);
	vec_deinit(&shortfall->multiplexed);
}

char *loss_advice(uint32_t causes)
{
	static const char *const advice[LOSS_CAUSES] = {
		[LOSS_RING] = "a kernel buffer was full: try a larger -m or a lower rate",
		[LOSS_QUEUE] =
			"the recorder or its output was too slow: try a lower rate, fewer events or a faster output",
		[LOSS_HARDWARE] =
			"the kernel dropped samples that it had room for: try a lower rate",
		[LOSS_CAPTURE] =
			"the kernel skipped a BPF program, or a record could not be built: record with access to tracefs, or trace fewer tasks",
		[LOSS_MEMLOCK] =
			"a kernel buffer was full, and as large as the locked-memory limit allows: raise ulimit -l, or try a lower rate",
		[LOSS_DISK] =
			"the disk was full: free some room, or keep fewer files with --switch-max-files",
	};
	AUTO(strings_deinit) struct strings parts = { 0 };

	for (enum loss_cause cause = 0; cause < LOSS_CAUSES; cause++)
		if (causes & loss_cause_bit(cause))
			strings_add(&parts, advice[cause]);
	if (!parts.count)
		strings_add(&parts, "the cause is not known");
	return strings_join(&parts, "; ");
}

static char *explain_multiplexing(const struct shortfall *shortfall)
{
	AUTO_BUF struct buf list = { 0 };

	vec_for_each(event, &shortfall->multiplexed) {
		buf_puts(&list, list.size ? ", " : "");
		text_plain(&list, bytes_of_string(event->name));
		buf_printf(&list, " %.1f%%", multiplexed_percent(event));
	}
	return mem_printf(
		"the PMU was multiplexed, so these totals cover only part of the time: %s; %s",
		buf_string(&list), MULTIPLEX_ADVICE);
}

void shortfall_explain(const struct shortfall *shortfall, struct strings *lines)
{
	if (shortfall->lost) {
		AUTO_FREE char *advice = loss_advice(shortfall->loss_causes);

		vec_push(lines,
			 mem_printf("%" PRIu64 " event%s lost while recording; %s", shortfall->lost,
				    shortfall->lost == 1 ? " was" : "s were", advice));
	}
	if (shortfall->throttles)
		vec_push(lines, mem_printf("the kernel throttled sampling %" PRIu64
					   " time%s, so samples are missing; " THROTTLE_ADVICE,
					   shortfall->throttles, plural(shortfall->throttles)));
	if (shortfall->multiplexed.count)
		vec_push(lines, explain_multiplexing(shortfall));
}
