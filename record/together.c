#include "record/together.h"

#include <errno.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/buf.h"
#include "format/base/pool.h"

/* How far past a whole number of CPUs a command must go to get one more. */
#define SPARE_CPU_SHARE 0.25

/* Each command should get this many turns, within what switching may cost and what ticks give. */
#define TURNS 100
#define INTERVAL_MIN (300 * NSEC_PER_USEC)
#define INTERVAL_MAX (4 * NSEC_PER_MSEC)

/* The shortest time slice that a task may ask for, since Linux 6.12. Earlier kernels ignore it. */
#define SLICE (100 * NSEC_PER_USEC)

/* The kernel's struct sched_attr, whose header clashes with that of an older C library. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/* Beginning at the CPU that the scheduler found for this process spreads several recordings. */
static struct error *choose_cpus(cpu_set_t *chosen, int wanted, const struct warner *warner)
{
	AUTO_BUF struct buf list = { 0 };
	int first = MAX(sched_getcpu(), 0);
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return error_errno(errno, "--pairing together cannot list the CPUs");
	for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(chosen) < wanted; i++) {
		int cpu = (first + i) % CPU_SETSIZE;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_SET(cpu, chosen);
		buf_printf(&list, "%s%d", list.size ? "," : "", cpu);
	}
	warner_say(warner, "both commands run on CPU%s %s", plural(CPU_COUNT(chosen)),
		   buf_string(&list));
	return NULL;
}

struct error *together_plan(struct together *together, const struct demand *demands, size_t count,
			    const struct warner *warner)
{
	uint64_t cpu_time = UINT64_MAX;
	double busy = 0;

	for (size_t i = 0; i < count; i++) {
		cpu_time = MIN(cpu_time, demands[i].cpu_time);
		busy = fmax(busy,
			    (double)demands[i].cpu_time / (double)MAX(demands[i].wall_time, 1));
	}
	TRY(choose_cpus(&together->cpus, MAX((int)ceil(busy - SPARE_CPU_SHARE), 1), warner));

	uint64_t interval = cpu_time / MAX(CPU_COUNT(&together->cpus), 1) / TURNS;

	together->interval = interval < INTERVAL_MAX ? MAX(interval, INTERVAL_MIN) : 0;
	return NULL;
}

struct error *together_admit(const struct together *together, pid_t command)
{
	struct scheduling scheduling;

	if (sched_setaffinity(command, sizeof(together->cpus), &together->cpus))
		return error_errno(errno, "cannot put both commands on the same CPUs");
	if (together->interval &&
	    !syscall(SYS_sched_getattr, command, &scheduling, sizeof(scheduling), 0) &&
	    scheduling.policy == SCHED_OTHER) {
		scheduling.runtime = SLICE;
		syscall(SYS_sched_setattr, command, &scheduling, 0);
	}
	return NULL;
}

static void *keep_waking(void *argument)
{
	struct together *together = argument;

	thread_set_up("kt-wake", 0);
	while (!together->stopping)
		usleep(together->interval / NSEC_PER_USEC);
	return NULL;
}

void together_start(struct together *together)
{
	for (int cpu = 0; cpu < CPU_SETSIZE && together->interval; cpu++) {
		pthread_t thread;
		cpu_set_t one;

		if (!CPU_ISSET(cpu, &together->cpus) ||
		    pthread_create(&thread, NULL, keep_waking, together))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_setaffinity_np(thread, sizeof(one), &one);
		vec_push(&together->wakers, thread);
	}
}

void together_stop(struct together *together)
{
	together->stopping = true;
	vec_for_each(thread, &together->wakers)
		pthread_join(*thread, NULL);
	vec_deinit(&together->wakers);
}
