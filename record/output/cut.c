#include "record/output/cut.h"

#include "record/host.h"

/* With this many parts unwritten, the next cut waits. A dump holds on to its pieces meanwhile. */
#define UNWRITTEN_MAX_FILES 16
#define UNWRITTEN_MAX_DUMPS 2

/* How long a part waits for events that are held back for a slow binary. */
#define LOAD_PATIENCE (30 * NSEC_PER_SEC)

struct run *cut_describe_part(const struct cutter *cutter, uint64_t start_time)
{
	struct run *run = run_clone(cutter->run);

	run->id = cutter->run->id + cutter->parts + 1;
	run->part = (struct run_part){ .recording = cutter->run->id,
				       .number = cutter->parts + 1,
				       .recording_start = cutter->run->start_time };
	/* The two clocks drift apart over weeks, and at each suspend. */
	host_anchor_clock(run);
	run->wall_time -= run->start_time - start_time;
	run->start_time = start_time;
	return run;
}

struct error *cut_close_part(struct cutter *cutter, struct closed_part closed)
{
	struct closed_part *part = mem_dup(&closed, sizeof(closed));

	part->totals = (struct run_totals){ .end_time = cutter->now,
					    .exit_status = -1,
					    .continued = true };
	part->number = ++cutter->closed_number;
	vec_push(&cutter->closed, part);
	return ending_init(&part->ending, cutter->run, cutter->options.level, cutter->now,
			   cutter->keeps);
}

bool cut_may_close_part(const struct cutter *cutter)
{
	const uint64_t unwritten =
		cutter->closed.count + cutter->finisher.submitted - cutter->finisher.done;

	return unwritten < (cutter->keeps ? UNWRITTEN_MAX_DUMPS : UNWRITTEN_MAX_FILES);
}

struct error *cut_submit_closed(struct cutter *cutter, size_t count)
{
	for (; count; count--) {
		struct closed_part **parts = cutter->closed.items;

		TRY(ending_finish(&parts[0]->ending));
		finisher_submit(&cutter->finisher, parts[0]);
		cutter->closed.count--;
		for (size_t i = 0; i < cutter->closed.count; i++)
			parts[i] = parts[i + 1];
	}
	return NULL;
}

uint64_t cut_oldest_time(const struct cutter *cutter)
{
	return cutter->keeps ? cutter->ring.items[0]->start_time : cutter->file->run->start_time;
}

static bool awaits_binary(const struct cutter *cutter)
{
	return cutter->resolver && resolver_awaits_binary(cutter->resolver) &&
	       cutter->now < cutter->closed.items[0]->survey_time + LOAD_PATIENCE;
}

struct error *cut_submit_surveyed(struct cutter *cutter)
{
	/* Read in this order, the time is never that of an earlier survey than the number. */
	const uint64_t number = cutter->surveyed_number, time = cutter->survey_time;
	size_t count = 0;

	vec_for_each(entry, &cutter->closed) {
		struct closed_part *part = *entry;

		if (!part->survey_time && part->number <= number)
			part->survey_time = time;
		count += part->survey_time && part->survey_time < cutter->now;
	}
	if (count && cutter->resolver && !awaits_binary(cutter))
		TRY(resolver_find_late_names(cutter->resolver, cut_oldest_time(cutter)));
	return count && !awaits_binary(cutter) ? cut_submit_closed(cutter, count) : NULL;
}

struct error *cut_restate(struct cutter *cutter, struct chunk_sink *chunks)
{
	TRY(trace_writer_redirect(cutter->writer, chunks));
	inventory_prune(&cutter->inventory, cutter->now);
	return inventory_restate(&cutter->inventory, cutter->now,
				 trace_writer_sink(cutter->writer));
}

void cut_settle_request(struct cutter *cutter)
{
	cutter->request_time = NEVER;
	if (cutter->last_request_time > cutter->now)
		cutter->request_time = cutter->last_request_time;
}
