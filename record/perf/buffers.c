#include "record/perf/buffers.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define RING_MIN (512 * KiB)
#define RING_MAX (32 * MiB)
#define RINGS_MAX (1024 * MiB)
#define RING_BURSTY (4 * MiB) /* for events with no set rate */
#define SIDEBAND_RING (512 * KiB)

/* A ring holds about this fraction of a second. */
#define RING_REFILLS_PER_SECOND 20

static size_t largest_record(const struct selection *selection)
{
	size_t largest = 0;

	vec_for_each(event, &selection->events)
		largest = MAX(largest, (*event)->attr.sample_stack_user);
	return largest + 2 * KiB;
}

static size_t power_of_two_pages(size_t bytes)
{
	size_t pages = 1;

	while (pages * getpagesize() < bytes)
		pages *= 2;
	return pages;
}

/* What the selected events write on a busy CPU. */
struct demand {
	size_t per_second; /* of those with a set rate */
	size_t burst;	   /* room for the others; 0 if there are none */
};

static struct demand demand_of(const struct selection *selection)
{
	struct demand demand = { 0 };

	vec_for_each(event, &selection->events) {
		const struct perf_event_attr *attr = &(*event)->attr;
		size_t record = attr->sample_stack_user +
				(attr->sample_type & PERF_SAMPLE_CALLCHAIN ? 600 : 64);

		if (attr->freq)
			demand.per_second += attr->sample_freq * record;
		else if ((*event)->role != ROLE_SIDEBAND)
			demand.burst = MAX(demand.burst, record > 4 * KiB ? RING_MAX : RING_BURSTY);
	}
	return demand;
}

static size_t default_ring_pages(struct demand demand, size_t rings)
{
	size_t bytes = MAX(demand.per_second / RING_REFILLS_PER_SECOND, demand.burst);

	bytes = MIN(bytes, MIN(RING_MAX, RINGS_MAX / MAX(rings, 1)));
	return power_of_two_pages(MAX(bytes, RING_MIN));
}

/* The traced thread pays for a wake-up, so none is asked for while the drain's timer is enough. */
static size_t wake_bytes(struct demand demand, size_t size)
{
	bool steady = !demand.burst && demand.per_second * FEED_INTERVAL_MS / 1000 < size / 2;

	return size / (steady ? 2 : 8);
}

static int map_rings(struct channels *channels, struct demand demand, size_t pages,
		     size_t sideband_pages)
{
	vec_for_each(channel, channels)
		perf_ring_unmap(&channel->ring);
	vec_for_each(channel, channels) {
		/* A mapping is told at once: its file must be opened before its process is gone. */
		int failure =
			channel->feed.sideband ?
				perf_ring_map(&channel->ring, channel->cpu, sideband_pages, 1) :
				perf_ring_map(&channel->ring, channel->cpu, pages,
					      wake_bytes(demand, pages * getpagesize()));

		if (failure)
			return failure;
		channel->feed.fd = channel->ring.fd;
	}
	return 0;
}

static struct error *out_of_locked_memory(size_t pages)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return error_new(
		"cannot lock even %zu KiB for each CPU's buffer: the locked-memory limit is %llu KiB and kernel.perf_event_mlock_kb is %" PRId64
		", which other recordings share; raise ulimit -l",
		pages * getpagesize() / KiB, (unsigned long long)limit.rlim_cur / KiB,
		perf_sysctl("mlock_kb", 0));
}

struct error *channels_map(struct channels *channels, const struct selection *selection)
{
	const struct capture_context *context = selection->context;
	const struct demand demand = demand_of(selection);
	size_t least = power_of_two_pages(largest_record(selection));
	size_t wanted = MAX(
		context->settings.ring_pages ?: default_ring_pages(demand, channels->count), least);
	size_t pages = wanted, sideband_pages = power_of_two_pages(SIDEBAND_RING);
	const struct perf_event_attr dummy = perf_dummy_attr();

	for (int failure; (failure = map_rings(channels, demand, pages, sideband_pages));) {
		if (failure != EPERM && failure != ENOMEM)
			return perf_refusal(failure, "events", &dummy, context->target, 0);
		if (sideband_pages > MAX(pages / 4, 2))
			sideband_pages /= 2;
		else if (pages > least)
			pages /= 2;
		else
			return out_of_locked_memory(pages);
	}
	/* Shrinking is routine for an ordinary user; it is news only if a size was asked for. */
	if (pages < wanted)
		warner_say(context->settings.ring_pages ? &context->warner : &context->verbose,
			   "buffers shrunk from %zu to %zu pages to fit the locked-memory limit",
			   wanted, pages);
	warner_say(&context->verbose, "%zu pages for each CPU's events", pages);
	return NULL;
}
