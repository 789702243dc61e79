#include "record/perf/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/perf/buffers.h"
#include "record/perf/hotplug.h"
#include "record/perf/negotiate.h"
#include "record/python/python.h"

/* A process that starts threads faster than we can list them is covered by inheritance. */
#define ATTACH_ROUNDS 8

#define INITIAL_PID_NAMESPACE 0xeffffffc

struct perf_capture {
	struct capture capture;
	const struct capture_context *context;
	struct selection selection;
	struct channel_group group;
	struct channels channels;
	struct map attached; /* tids */
	int hotplug_fd;
	char *exclusions; /* a tracepoint filter that leaves out the bystanders */
	bool paused;
};

static struct perf_capture *perf_of(struct capture *capture)
{
	return container_of(capture, struct perf_capture, capture);
}

static struct error *perf_select(struct capture *capture, const char *item, bool *claimed)
{
	return selection_add(&perf_of(capture)->selection, item, claimed);
}

static bool perf_filter(struct capture *capture, const char *filter)
{
	return selection_filter(&perf_of(capture)->selection, filter);
}

/*
 * A CPU that is offline now may come online; mappings may be made on any CPU. With -G, the task
 * records of all tasks are followed too: a task may leave and return.
 */
static void plan_channels(struct perf_capture *perf)
{
	const struct target *target = perf->context->target;
	AUTO_NUMBERS struct numbers cpus = { 0 };
	bool has_events = perf->selection.events.count > 1;
	struct channel channel;

	cpus_read("present", &cpus);
	vec_for_each(cpu, &cpus) {
		if (target->cgroup_fd >= 0) {
			channel_init(&channel, &perf->group, *cpu, true);
			channel.untraced = true;
			vec_push(&perf->channels, channel);
		}
		channel_init(&channel, &perf->group, *cpu, true);
		vec_push(&perf->channels, channel);
		if (!has_events || (target->some_cpus && !numbers_contain(&target->cpus, *cpu)))
			continue;
		channel_init(&channel, &perf->group, *cpu, false);
		vec_push(&perf->channels, channel);
	}
}

static bool is_offline(int cpu)
{
	AUTO_NUMBERS struct numbers online = { 0 };

	cpus_read("online", &online);
	return !numbers_contain(&online, cpu);
}

/* Not a tracepoint: a program there would run, and could drop events, for all of its users. */
static bool takes_python_frames(const struct perf_capture *perf, const struct perf_event *event)
{
	return event->attr.type != PERF_TYPE_TRACEPOINT && event->attr.sample_stack_user &&
	       perf->context->settings.stacks != STACKS_FRAME_POINTERS;
}

/* A pause leaves the task records on, and --off-cpu, which has to know who is asleep after it. */
static bool is_on(const struct perf_capture *perf, const struct perf_event *event)
{
	return !perf->paused || (event->role != ROLE_SAMPLES && event->role != ROLE_TRACEPOINT);
}

/* Opens @event on the CPU of @channel, for thread @tid or with -1 for all. */
static struct error *open_counter(struct perf_capture *perf, struct channel *channel,
				  const struct perf_event *event, int tid, size_t *opened)
{
	const struct target *target = perf->context->target;
	bool cgroup = target->cgroup_fd >= 0 && !channel->untraced;

	vec_for_each(variant, &event->spec.variants) {
		struct perf_event_attr attr = variant_attr(variant, &event->attr);

		if (variant->cpus.count && !numbers_contain(&variant->cpus, channel->cpu))
			continue;
		attr.enable_on_exec = target->kind == TARGET_COMMAND && is_on(perf, event);
		attr.inherit = tid >= 0 && target->kind != TARGET_THREADS;

		int fd = perf_open(&attr, cgroup ? target->cgroup_fd : tid, channel->cpu,
				   cgroup ? PERF_FLAG_PID_CGROUP : 0);
		int failure = fd < 0 ? errno : channel_add(channel, fd, tid, event);

		/* The thread may have exited since it was listed, and a CPU may be offline. */
		if (failure && failure != ESRCH && !(tid < 0 && is_offline(channel->cpu)))
			return perf_refusal(failure, event->spec.name, &attr, target, tid);
		if (!failure && takes_python_frames(perf, event))
			python_add_counter(perf->context->python, fd, attr.inherit);
		++*opened;
	}
	return NULL;
}

static struct error *attach(struct perf_capture *perf, int tid, bool sideband_only)
{
	map_put(&perf->attached, tid, 1);
	vec_for_each(event, &perf->selection.events) {
		bool sideband = (*event)->role == ROLE_SIDEBAND;
		size_t opened = 0;

		if (sideband_only && !sideband)
			continue;
		vec_for_each(channel, &perf->channels)
			if (channel->feed.sideband == sideband)
				TRY(open_counter(perf, channel, *event, tid, &opened));
		if (!opened)
			return error_new("cannot record %s: its PMU is on none of the chosen CPUs",
					 (*event)->spec.name);
	}
	return NULL;
}

/*
 * A thread that starts while we attach inherits its parent's counters only if the parent has them
 * by then, and nothing tells which. So it gets its own as well, and duplicates are dropped later.
 */
static struct error *attach_processes(struct perf_capture *perf)
{
	for (size_t round = 0, before = SIZE_MAX;
	     round < ATTACH_ROUNDS && before != perf->attached.count; round++) {
		AUTO_NUMBERS struct numbers tids = { 0 };

		before = perf->attached.count;
		vec_for_each(pid, &perf->context->target->ids)
			process_threads(*pid, &tids);
		vec_for_each(tid, &tids)
			if (!map_get(&perf->attached, *tid))
				TRY(attach(perf, *tid, false));
		perf->group.may_overlap |= round && before != perf->attached.count;
	}
	return NULL;
}

/* What the other threads of a process map is mapped for the chosen ones too. */
static struct error *attach_threads(struct perf_capture *perf)
{
	AUTO_NUMBERS struct numbers siblings = { 0 };

	vec_for_each(tid, &perf->context->target->ids) {
		TRY(attach(perf, *tid, false));
		process_threads(*tid, &siblings);
	}
	vec_for_each(tid, &siblings)
		if (!map_get(&perf->attached, *tid))
			TRY(attach(perf, *tid, true));
	return NULL;
}

static struct error *attach_target(struct perf_capture *perf)
{
	const struct target *target = perf->context->target;

	if (target->kind == TARGET_PROCESSES)
		return attach_processes(perf);
	if (target->kind == TARGET_THREADS)
		return attach_threads(perf);
	return attach(perf, target->kind == TARGET_COMMAND ? target->ids.items[0] : -1, false);
}

static struct error *perf_open_all(struct capture *capture, struct feeds *feeds)
{
	struct perf_capture *perf = perf_of(capture);

	TRY(selection_complete(&perf->selection));
	perf->group.lost_counts = perf->selection.features.lost_counts;
	perf->group.has_off_cpu = perf->selection.options->off_cpu;
	plan_channels(perf);
	if (perf->group.has_off_cpu)
		channel_watch_gaps(perf->channels.items);
	TRY(channels_map(&perf->channels, &perf->selection));
	if (perf->context->target->kind == TARGET_SYSTEM)
		perf->hotplug_fd = hotplug_open();
	TRY(attach_target(perf));
	vec_for_each(channel, &perf->channels)
		vec_push(feeds, &channel->feed);
	return NULL;
}

/* Filters see the pids of the initial namespace; from any other, only names can be matched. */
static void exclude_bystanders(const struct target *target, struct strings *terms)
{
	AUTO_NUMBERS struct numbers tids = { 0 };
	struct stat status;
	bool initial = stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE;

	if (target->kind != TARGET_SYSTEM)
		return;
	if (!initial) {
		strings_add(terms, "!(COMM ~ \"kt-*\")");
		return;
	}
	vec_for_each(pid, &target->bystanders)
		process_threads(*pid, &tids);
	/* The kernel takes a page of text. */
	tids.count = MIN(tids.count, 100);
	vec_for_each(tid, &tids)
		vec_push(terms, mem_printf("common_pid != %d", *tid));
}

static struct error *set_filter(const struct counter *counter, const char *exclusions)
{
	const struct perf_event *event = counter->event;
	AUTO_FREE char *filter = event->filter && *exclusions ?
					 mem_printf("(%s) && %s", event->filter, exclusions) :
					 mem_strdup(event->filter ?: exclusions);

	if ((event->role != ROLE_TRACEPOINT && !event->filter) || !*filter ||
	    !ioctl(counter->fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return NULL;
	if (errno == EINVAL && event->filter)
		return error_misuse(
			"the kernel does not accept the filter '%s' for %s; check its syntax and field names",
			event->filter, event->spec.name);
	return error_errno(errno, "cannot set a filter on %s", event->spec.name);
}

static void enable_counters(struct perf_capture *perf, bool sideband)
{
	vec_for_each(channel, &perf->channels)
		if (channel->feed.sideband == sideband)
			vec_for_each(counter, &channel->counters)
				if (is_on(perf, (*counter)->event))
					ioctl((*counter)->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* The last CPU first, so that a thread's counter there is on only while all its others are. */
static void disable_counters(struct perf_capture *perf, bool sideband)
{
	for (size_t i = perf->channels.count; i--;)
		if (perf->channels.items[i].feed.sideband == sideband)
			vec_for_each(counter, &perf->channels.items[i].counters)
				ioctl((*counter)->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static struct error *perf_start(struct capture *capture)
{
	struct perf_capture *perf = perf_of(capture);
	AUTO(strings_deinit) struct strings terms = { 0 };

	/* Only now do all our own threads exist. */
	exclude_bystanders(perf->context->target, &terms);
	perf->exclusions = strings_join(&terms, " && ");
	vec_for_each(channel, &perf->channels)
		vec_for_each(counter, &channel->counters)
			TRY(set_filter(*counter, perf->exclusions));
	if (perf->context->target->kind != TARGET_COMMAND) {
		enable_counters(perf, true);
		enable_counters(perf, false);
	}
	return NULL;
}

static void perf_pause(struct capture *capture, bool paused)
{
	struct perf_capture *perf = perf_of(capture);

	perf->paused = paused;
	if (!paused) {
		enable_counters(perf, false);
		return;
	}
	/* In the order of disable_counters(). */
	for (size_t i = perf->channels.count; i--;)
		vec_for_each(counter, &perf->channels.items[i].counters)
			if (!is_on(perf, (*counter)->event))
				ioctl((*counter)->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static struct error *reopen(struct perf_capture *perf, struct channel *channel)
{
	size_t old = channel->counters.count, opened = 0;

	/* They died with the CPU, unless it came online just as they were opened. */
	vec_for_each(counter, &channel->counters)
		ioctl((*counter)->fd, PERF_EVENT_IOC_DISABLE, 0);
	vec_for_each(event, &perf->selection.events)
		if (channel->feed.sideband == ((*event)->role == ROLE_SIDEBAND))
			TRY(open_counter(perf, channel, *event, -1, &opened));
	for (size_t i = old; i < channel->counters.count; i++) {
		TRY(set_filter(channel->counters.items[i], perf->exclusions));
		if (is_on(perf, channel->counters.items[i]->event))
			ioctl(channel->counters.items[i]->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	return NULL;
}

/* A task's counters outlast a CPU that goes offline. Those of the whole CPU do not. */
static struct error *perf_tend(struct capture *capture)
{
	struct perf_capture *perf = perf_of(capture);
	AUTO_NUMBERS struct numbers cpus = { 0 };

	hotplug_read(perf->hotplug_fd, &cpus);
	vec_for_each(channel, &perf->channels)
		if (numbers_contain(&cpus, channel->cpu))
			TRY(reopen(perf, channel));
	vec_for_each(cpu, &cpus)
		warner_say(&perf->context->noter,
			   "CPU %d came online; its first moments were not recorded", *cpu);
	return NULL;
}

static void read_times(const struct perf_capture *perf, const struct perf_event *event,
		       struct counter_times_list *times)
{
	times->count = 0;
	vec_for_each(channel, &perf->channels)
		channel_read_times(channel, event, times);
}

static void report_multiplexing(const struct perf_capture *perf)
{
	struct run *run = perf->context->run;
	struct multiplexing *found = arena_alloc(&run->arena, run->sources.count * sizeof(*found));
	double tolerance = perf->context->target->cgroup_fd >= 0 ? MULTIPLEX_TOLERANCE_IN_CGROUP :
								   MULTIPLEX_TOLERANCE;
	struct counter_times_list times = { 0 }, sideband = { 0 };
	size_t count = 0;

	vec_for_each(event, &perf->selection.events) {
		if (!perf_event_uses_pmu(*event) || count == MULTIPLEXED_MAX_COUNT)
			continue;
		if (!sideband.count)
			read_times(perf, vec_last(&perf->selection.events), &sideband);
		read_times(perf, *event, &times);
		found[count].source = (*event)->schema.source;
		count += multiplexing_measure(&times, &sideband, tolerance, &found[count]);
	}
	run->totals.multiplexed = found;
	run->totals.multiplexed_count = count;
	vec_deinit(&times);
	vec_deinit(&sideband);
}

static void perf_survey(struct capture *capture)
{
	perf_of(capture)->group.off_cpu.survey_wanted = true;
}

static void perf_stop(struct capture *capture)
{
	disable_counters(perf_of(capture), false);
	disable_counters(perf_of(capture), true);
	report_multiplexing(perf_of(capture));
}

static void perf_destroy(struct capture *capture)
{
	struct perf_capture *perf = perf_of(capture);

	vec_for_each(channel, &perf->channels)
		channel_deinit(channel);
	vec_deinit(&perf->channels);
	channel_group_deinit(&perf->group);
	selection_deinit(&perf->selection);
	map_deinit(&perf->attached);
	fd_close(&perf->hotplug_fd);
	free(perf->exclusions);
	free(perf);
}

struct capture *perf_capture_create(const struct capture_context *context,
				    const struct perf_options *options)
{
	static const struct capture_ops ops = {
		.select = perf_select,
		.filter = perf_filter,
		.open = perf_open_all,
		.start = perf_start,
		.tend = perf_tend,
		.pause = perf_pause,
		.survey = perf_survey,
		.stop = perf_stop,
		.destroy = perf_destroy,
	};
	struct perf_capture *perf = mem_new(struct perf_capture);

	perf->capture.ops = &ops;
	perf->context = context;
	perf->selection =
		(struct selection){ .context = context, .options = options, .tracefs = -1 };
	perf->group =
		(struct channel_group){ .python = context->python, .target = context->target };
	perf->hotplug_fd = -1;
	perf->paused = context->starts_paused;
	return &perf->capture;
}
