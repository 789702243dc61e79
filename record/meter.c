#include "record/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/pool.h"
#include "record/perf/kernel.h"
#include "record/perf/multiplex.h"
#include "record/perf/spec.h"

#define WAITER_NICE (-20)
#define IO_TEXT_SIZE 512

static const char *const event_names[METER_EVENTS] = { COUNTER_INSTRUCTIONS, COUNTER_CYCLES };

static int open_variant(const struct event_variant *variant, pid_t pid, bool user_only)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = variant->type,
		.config = variant->config[0],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = user_only,
		.exclude_hv = user_only,
	};
	int fd = perf_open(&attr, pid, -1, 0);

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	/* Apple's PMU takes no event without exclude_guest. */
	attr.exclude_guest = 1;
	return perf_open(&attr, pid, -1, 0);
}

static void close_event(struct meter_event *event)
{
	vec_for_each(fd, &event->fds)
		close(*fd);
	vec_deinit(&event->fds);
}

/* Returns 0 or an errno. A count that lacks one kind of core would be too low, so it is none. */
static int open_variants(struct meter_event *event, const struct event_spec *spec, pid_t pid)
{
	vec_for_each(variant, &spec->variants) {
		int fd = open_variant(variant, pid, event->user_only), failure = errno;

		if (fd < 0) {
			close_event(event);
			return failure;
		}
		vec_push(&event->fds, fd);
	}
	return 0;
}

static void open_event(struct meter_event *event, const char *name, pid_t pid)
{
	AUTO(event_spec_deinit) struct event_spec spec = { 0 };

	error_free(event_spec_parse(&spec, name, PMU_FOLDER));
	event->user_only = open_variants(event, &spec, pid) == EACCES;
	if (event->user_only)
		open_variants(event, &spec, pid);
}

void meter_attach(struct meter *meter, pid_t pid)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/io", pid);

	/* Once the process has exited, the file belongs to root and cannot be opened. */
	*meter = (struct meter){ .pid = pid, .io_fd = open(path, O_RDONLY | O_CLOEXEC) };
	for (int i = 0; i < METER_EVENTS; i++)
		open_event(&meter->events[i], event_names[i], pid);
}

/* /proc/PID/io of a zombie covers all its threads, and the children that it has reaped. */
static void note_exit(struct meter *meter)
{
	char text[IO_TEXT_SIZE];

	meter->end_time = clock_now();

	ssize_t size = pread(meter->io_fd, text, sizeof(text), 0);

	buf_put(&meter->io, text, MAX(size, 0));
	buf_putc(&meter->io, 0);
}

static void *wait_for_exit(void *argument)
{
	struct meter *meter = argument;
	siginfo_t info;

	thread_set_up("kt-wait", WAITER_NICE);
	if (!TEMP_FAILURE_RETRY(waitid(P_PID, meter->pid, &info, WEXITED | WNOWAIT)))
		note_exit(meter);
	return NULL;
}

void meter_start(struct meter *meter)
{
	if (!meter->pid)
		return;
	meter->waiting = !pthread_create(&meter->waiter, NULL, wait_for_exit, meter);
	meter->start_time = clock_now();
}

void meter_stop(struct meter *meter)
{
	if (meter->waiting)
		pthread_join(meter->waiter, NULL);
	meter->waiting = false;
	if (meter->start_time && !meter->end_time)
		note_exit(meter);
}

struct counter_list {
	struct run_counter *items;
	size_t count, capacity;
};

static void add(struct counter_list *list, const char *name, enum counter_unit unit, uint64_t value)
{
	vec_push(list, (struct run_counter){ .name = name, .unit = unit, .value = value });
}

static uint64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

static void add_usage(struct counter_list *list, const struct rusage *usage)
{
	add(list, COUNTER_USER, COUNTER_IN_NANOSECONDS, nanoseconds(usage->ru_utime));
	add(list, COUNTER_SYSTEM, COUNTER_IN_NANOSECONDS, nanoseconds(usage->ru_stime));
	add(list, COUNTER_RSS, COUNTER_IN_BYTES, usage->ru_maxrss * KiB);
	add(list, COUNTER_MINOR_FAULTS, COUNTER_IN_EVENTS, usage->ru_minflt);
	add(list, COUNTER_MAJOR_FAULTS, COUNTER_IN_EVENTS, usage->ru_majflt);
	add(list, COUNTER_VOLUNTARY_SWITCHES, COUNTER_IN_EVENTS, usage->ru_nvcsw);
	add(list, COUNTER_INVOLUNTARY_SWITCHES, COUNTER_IN_EVENTS, usage->ru_nivcsw);
}

static void add_io(struct counter_list *list, const char *text)
{
	/* The newline tells write_bytes from cancelled_write_bytes. */
	static const char *const fields[][2] = {
		{ COUNTER_READ, "rchar:" },
		{ COUNTER_WRITTEN, "wchar:" },
		{ COUNTER_DISK_READ, "read_bytes:" },
		{ COUNTER_DISK_WRITTEN, "\nwrite_bytes:" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *found = strstr(text, fields[i][1]);

		if (found)
			add(list, fields[i][0], COUNTER_IN_BYTES,
			    strtoull(found + strlen(fields[i][1]), NULL, 10));
	}
}

/* On a hybrid machine each kind of core's counter is always enabled, and runs only on its kind. */
static void add_event(struct counter_list *list, const struct meter_event *event, const char *name)
{
	struct run_counter counter = { .name = name };

	vec_for_each(fd, &event->fds) {
		struct {
			uint64_t value, enabled, running;
		} count;

		if (read(*fd, &count, sizeof(count)) != sizeof(count))
			return;
		counter.value += count.value;
		counter.enabled = MAX(counter.enabled, count.enabled);
		counter.running += count.running;
	}
	if (event->fds.count > 1 &&
	    (double)counter.running >= (double)counter.enabled * (1 - MULTIPLEX_TOLERANCE))
		counter.running = counter.enabled;
	if (counter.enabled)
		vec_push(list, counter);
}

void meter_read(const struct meter *meter, const struct rusage *usage, struct arena *arena,
		struct run_totals *totals)
{
	static const char *const user_names[METER_EVENTS] = { COUNTER_INSTRUCTIONS ":u",
							      COUNTER_CYCLES ":u" };
	struct counter_list list = { 0 };

	if (meter->waiting || !meter->end_time)
		return;
	add(&list, COUNTER_WALL, COUNTER_IN_NANOSECONDS,
	    MAX(meter->end_time, meter->start_time) - meter->start_time);
	add_usage(&list, usage);
	add_io(&list, (const char *)meter->io.data);
	for (int i = 0; i < METER_EVENTS; i++)
		add_event(&list, &meter->events[i],
			  meter->events[i].user_only ? user_names[i] : event_names[i]);

	size_t size = list.count * sizeof(*list.items);

	totals->counters = memcpy(arena_alloc(arena, size), list.items, size);
	totals->counter_count = list.count;
	vec_deinit(&list);
}

struct demand meter_demand(const struct meter *meter, const struct rusage *usage)
{
	if (meter->waiting || meter->end_time <= meter->start_time)
		return (struct demand){ 0 };
	return (struct demand){ .cpu_time =
					nanoseconds(usage->ru_utime) + nanoseconds(usage->ru_stime),
				.wall_time = meter->end_time - meter->start_time };
}

void meter_deinit(struct meter *meter)
{
	if (!meter->pid)
		return;
	meter_stop(meter);
	fd_close(&meter->io_fd);
	for (int i = 0; i < METER_EVENTS; i++)
		close_event(&meter->events[i]);
	buf_deinit(&meter->io);
}
