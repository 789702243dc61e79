#include "record/perf/buffers.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define RING_LEAST (8 * KiB) /* for a mapping record with the longest path */
#define RING_MIN (512 * KiB) /* by default */
#define RING_MAX (32 * MiB)
#define RINGS_MAX (1024 * MiB)
#define RING_BURSTY (4 * MiB) /* for events with no set rate */
#define SIDEBAND_RING (512 * KiB)

/* A ring holds about this fraction of a second. */
#define RING_REFILLS_PER_SECOND 20

/* Up to this many samples a second on each CPU, the drain takes its time. */
#define QUIET_MAX_FREQUENCY 100
#define QUIET_REFILLS_PER_SECOND 2

/* Where locked memory is short, a ring must still hold the drain's interval, and a burst. */
#define RING_LEAST_RECORDS 16

/* The steps by which defaults give way, in order. A lower rate costs less than a cut stack. */
static const struct economy {
	uint64_t frequency;
	uint32_t stack_bytes;
} economies[] = {
	{ 2000, UINT32_MAX }, { 1000, UINT32_MAX }, { 1000, 16384 }, { 1000, 8192 },
	{ 500, 8192 },	      { 250, 8192 },	    { 250, 4096 },   { 100, 4096 },
};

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
	size_t per_second;  /* of those with a set rate */
	uint64_t frequency; /* their rates together */
	size_t burst;	    /* room for the others; 0 if there are none */
	bool adapts;	    /* the kernel only aims at some rate, and can overshoot it */
};

static struct demand demand_of(const struct selection *selection)
{
	struct demand demand = { 0 };

	vec_for_each(event, &selection->events) {
		const struct perf_event_attr *attr = &(*event)->attr;
		size_t record = attr->sample_stack_user +
				(attr->sample_type & PERF_SAMPLE_CALLCHAIN ? 600 : 64);

		demand.frequency += attr->freq ? attr->sample_freq : 0;
		demand.adapts |= attr->freq && !perf_event_is_clock(*event);
		if (attr->freq)
			demand.per_second += attr->sample_freq * record;
		else if ((*event)->role != ROLE_SIDEBAND)
			demand.burst = MAX(demand.burst, record > 4 * KiB ? RING_MAX : RING_BURSTY);
	}
	return demand;
}

static bool is_sparse(struct demand demand)
{
	return !demand.burst && demand.frequency <= QUIET_MAX_FREQUENCY;
}

static size_t default_ring_pages(struct demand demand, size_t rings)
{
	const size_t refills =
		is_sparse(demand) ? QUIET_REFILLS_PER_SECOND : RING_REFILLS_PER_SECOND;
	size_t bytes = MAX(demand.per_second / refills, demand.burst);

	bytes = MIN(bytes, MIN(RING_MAX, RINGS_MAX / MAX(rings, 1)));
	return power_of_two_pages(MAX(bytes, RING_MIN));
}

/*
 * The kernel interrupts the traced thread to wake the drain each time that this many more bytes
 * have been written, even if they have been read already. Where the drain's timer is sure to be
 * enough, this is the whole ring, which is the most that the kernel allows.
 */
static size_t wake_bytes(struct demand demand, size_t size)
{
	if (demand.burst || demand.per_second * FEED_INTERVAL_MS / 1000 >= size / 2)
		return size / 8;
	return demand.adapts ? size / 2 : size;
}

static bool is_quiet(struct demand demand, size_t size)
{
	return is_sparse(demand) && demand.per_second * FEED_QUIET_INTERVAL_MS / 1000 < size / 2;
}

/*
 * A mapping is told at once: its file must be opened before its process is gone. Those of the
 * whole machine beside a cgroup can wait, or each process there would wake the recorder.
 */
static size_t sideband_wake_bytes(const struct channel *channel, size_t size)
{
	return channel->untraced ? size / 4 : 1;
}

static int map_rings(struct channels *channels, struct demand demand, size_t pages,
		     size_t sideband_pages)
{
	vec_for_each(channel, channels)
		perf_ring_unmap(&channel->ring);
	vec_for_each(channel, channels) {
		const bool sideband = channel->feed.sideband;
		const size_t own_pages = sideband ? sideband_pages : pages;
		const size_t size = own_pages * getpagesize();
		const size_t wake =
			sideband ? sideband_wake_bytes(channel, size) : wake_bytes(demand, size);
		int failure = perf_ring_map(&channel->ring, channel->cpu, own_pages, wake);

		if (failure)
			return failure;
		channel->feed.fd = wake < size ? channel->ring.fd : -1;
		channel->feed.quiet = sideband || is_quiet(demand, size);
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

static bool ring_suffices(const struct selection *selection, size_t pages)
{
	size_t bytes = pages * getpagesize();

	return demand_of(selection).per_second * FEED_INTERVAL_MS / 1000 <= bytes &&
	       (!demand_of(selection).burst ||
		largest_record(selection) * RING_LEAST_RECORDS <= bytes) &&
	       largest_record(selection) <= bytes;
}

/* Lowers the rates and stack sizes that the user did not choose, until a ring of @pages will do. */
static void economize(struct selection *selection, size_t pages)
{
	const struct capture_context *context = selection->context;
	struct economy taken = { 0 };
	AUTO_BUF struct buf changes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(economies) && !ring_suffices(selection, pages); i++) {
		vec_for_each(entry, &selection->events) {
			struct perf_event *event = *entry;
			struct perf_event_attr *attr = &event->attr;

			if (event->default_rate && attr->sample_freq > economies[i].frequency) {
				attr->sample_freq = taken.frequency = economies[i].frequency;
				context->run->sources.items[event->schema.source].frequency =
					attr->sample_freq;
			}
			if (!context->settings.stack_bytes_chosen &&
			    attr->sample_stack_user > economies[i].stack_bytes)
				attr->sample_stack_user = taken.stack_bytes =
					economies[i].stack_bytes;
		}
	}
	if (taken.frequency)
		buf_printf(&changes, " -F %" PRIu64, taken.frequency);
	if (taken.stack_bytes)
		buf_printf(&changes, " --call-graph dwarf,%u", taken.stack_bytes);
	if (changes.size)
		selection_note(
			selection,
			"recording with%s: the locked-memory limit leaves %zu KiB for each CPU's buffer; raise ulimit -l for the defaults",
			buf_string(&changes), pages * getpagesize() / KiB);
}

/* The pages of each CPU's two rings. */
struct ring_sizes {
	size_t events, sideband;
};

/* Halves one of the two. False if both are as small as they can be. */
static bool shrink(struct ring_sizes *sizes)
{
	size_t least = power_of_two_pages(RING_LEAST);

	if (sizes->sideband > MAX(sizes->events / 8, least))
		sizes->sideband /= 2;
	else if (sizes->events > least)
		sizes->events /= 2;
	else
		return false;
	return true;
}

/* Tells each channel whether a larger -m could have kept it from overflowing. */
static void set_overflow_causes(struct channels *channels, bool shrunk)
{
	size_t locked = 0;

	vec_for_each(channel, channels)
		locked += channel->ring.size + getpagesize();

	bool at_limit = shrunk || locked > perf_lockable_bytes() / 2;

	vec_for_each(channel, channels)
		channel->overflow_cause = at_limit ? LOSS_MEMLOCK : LOSS_RING;
}

static struct error *map_what_fits(struct channels *channels, const struct selection *selection,
				   struct ring_sizes *sizes)
{
	const struct perf_event_attr dummy = perf_dummy_attr();

	for (int failure; (failure = map_rings(channels, demand_of(selection), sizes->events,
					       sizes->sideband));) {
		if (failure != EPERM && failure != ENOMEM)
			return perf_refusal(failure, "events", &dummy, selection->context->target,
					    0);
		if (!shrink(sizes))
			return out_of_locked_memory(sizes->events);
	}
	return NULL;
}

struct error *channels_map(struct channels *channels, struct selection *selection)
{
	const struct capture_context *context = selection->context;
	size_t asked = context->settings.ring_pages;
	size_t wanted = asked ? asked : default_ring_pages(demand_of(selection), channels->count);

	wanted = MAX(wanted, power_of_two_pages(largest_record(selection)));

	size_t sideband_wanted = MAX(power_of_two_pages(SIDEBAND_RING), asked / 4);
	struct ring_sizes sizes = { wanted, sideband_wanted };

	TRY(map_what_fits(channels, selection, &sizes));
	if (sizes.events < wanted) {
		/* Shrinking is routine for an ordinary user; it is news if a size was asked for. */
		warner_say(asked ? &context->warner : &context->verbose,
			   "buffers shrunk from %zu to %zu pages to fit the locked-memory limit",
			   wanted, sizes.events);
		economize(selection, sizes.events);
	}
	if (largest_record(selection) > sizes.events * getpagesize())
		return out_of_locked_memory(power_of_two_pages(largest_record(selection)));
	set_overflow_causes(channels, sizes.events < wanted || sizes.sideband < sideband_wanted);
	warner_say(&context->verbose, "%zu pages for each CPU's events", sizes.events);
	return NULL;
}
