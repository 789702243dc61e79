#include "format/resolve/dispatcher.h"

#include "format/base/io.h"

/* The tracking thread has about half as much work for a sample as a worker, and so limits them. */
#define WORKERS_MAX_COUNT 16

/* Enough for every worker to have its next job while the oldest is slow. */
#define JOBS_PER_WORKER 4

/* How often the driver is asked again whether a binary can still be waited for. */
#define WAIT_STEP (5 * NSEC_PER_MSEC)

/* The events of the processes that wait for one binary, in their order. */
struct backlog {
	VEC(int32_t) pids;
	struct binary *awaited; /* by the first, which holds it */
	struct jobs jobs;
	size_t size;
};

unsigned resolver_default_workers(void)
{
	const unsigned cpus = usable_cpus();

	return MIN(cpus, WORKERS_MAX_COUNT);
}

void dispatcher_init(struct dispatcher *dispatcher, const struct resolver_options *options,
		     struct binaries *binaries)
{
	*dispatcher = (struct dispatcher){
		.options = options,
		.origin = binaries->origin,
		.binaries = binaries,
		.doorbell = binaries->doorbell,
		.emitter.options = options,
		.repeater.cache = &dispatcher->cache,
		.workers = pool_create("kt-unwind", options->workers, options->nice),
	};
	TAILQ_INIT(&dispatcher->queued);
	TAILQ_INIT(&dispatcher->started);
	TAILQ_INIT(&dispatcher->spare);
}

static size_t most_jobs(const struct dispatcher *dispatcher)
{
	return JOBS_PER_WORKER * ((size_t)dispatcher->options->workers + 1);
}

static struct job *new_job(struct dispatcher *dispatcher)
{
	struct job *job = TAILQ_FIRST(&dispatcher->spare);

	if (!job)
		return job_create(dispatcher->origin, dispatcher->doorbell);
	TAILQ_REMOVE(&dispatcher->spare, job, link);
	dispatcher->spare_count--;
	return job;
}

static void give_back(const struct dispatcher *dispatcher, const struct pending_event *pending)
{
	const struct resolver_driver *driver = &dispatcher->options->driver;

	if (pending->lent.data)
		driver->give_back(driver->context, pending->lent.data);
}

static void recycle(struct dispatcher *dispatcher, struct job *job)
{
	vec_for_each(pending, &job->events)
		give_back(dispatcher, *pending);
	job_clear(job);
	if (dispatcher->spare_count > most_jobs(dispatcher)) {
		job_destroy(job);
		return;
	}
	TAILQ_INSERT_HEAD(&dispatcher->spare, job, link);
	dispatcher->spare_count++;
}

/* Parking. */

static struct backlog *backlog_of(const struct dispatcher *dispatcher, const struct event *event)
{
	return event->task ? map_get_pointer(&dispatcher->parked, (uint32_t)event->task->pid) :
			     NULL;
}

static struct backlog *join_backlog(struct dispatcher *dispatcher, int32_t pid,
				    struct binary *awaited)
{
	struct backlog *backlog = map_get_pointer(&dispatcher->backlogs, (uintptr_t)awaited);

	if (!backlog) {
		backlog = mem_new(struct backlog);
		backlog->awaited = awaited;
		TAILQ_INIT(&backlog->jobs);
		map_put_pointer(&dispatcher->backlogs, (uintptr_t)awaited, backlog);
	}
	vec_push(&backlog->pids, pid);
	map_put_pointer(&dispatcher->parked, (uint32_t)pid, backlog);
	return backlog;
}

static void backlog_destroy(struct backlog *backlog)
{
	vec_deinit(&backlog->pids);
	free(backlog);
}

static void park(struct dispatcher *dispatcher, const struct pending_event *pending)
{
	struct backlog *backlog = backlog_of(dispatcher, &pending->event);
	struct pending_event draft = *pending;

	if (!backlog)
		backlog = join_backlog(dispatcher, pending->event.task->pid,
				       pending_awaited(pending));

	struct job *job = TAILQ_LAST(&backlog->jobs, jobs);

	if (!job || job_is_full(job)) {
		job = job_create(dispatcher->origin, dispatcher->doorbell);
		TAILQ_INSERT_TAIL(&backlog->jobs, job, link);
	}

	const size_t before = job->arena.held;

	/* A copy, since one lent record would keep a whole block of the recorder's queue. */
	draft.lent = (struct bytes){ 0 };
	job_add(job, &draft);
	backlog->size += job->arena.held - before;
	dispatcher->parked_size += job->arena.held - before;
}

/* Its jobs go before all others, among which are the later events of its processes. */
static void resume(struct dispatcher *dispatcher, struct backlog *backlog, bool final)
{
	struct job *job;

	TAILQ_FOREACH(job, &backlog->jobs, link)
	{
		job->final = final;
		job_start(job, dispatcher->workers);
		dispatcher->started_count++;
	}
	TAILQ_CONCAT(&backlog->jobs, &dispatcher->started, link);
	TAILQ_CONCAT(&dispatcher->started, &backlog->jobs, link);
	vec_for_each(pid, &backlog->pids)
		map_remove(&dispatcher->parked, (uint32_t)*pid);
	map_remove(&dispatcher->backlogs, (uintptr_t)backlog->awaited);
	dispatcher->parked_size -= backlog->size;
	backlog_destroy(backlog);
}

/* Resumes one whose binary has come, or else the largest if they take too much memory. */
static bool resume_one(struct dispatcher *dispatcher)
{
	struct backlog *largest = NULL;

	if (likely(!dispatcher->parked.count))
		return false;
	map_for_each(entry, &dispatcher->backlogs) {
		struct backlog *backlog = entry->pointer;

		if (!backlog->awaited->busy) {
			resume(dispatcher, backlog, false);
			return true;
		}
		if (!largest || backlog->size > largest->size)
			largest = backlog;
	}
	if (!largest || dispatcher->parked_size <= dispatcher->options->driver.parked_limit)
		return false;
	resume(dispatcher, largest, true);
	return true;
}

/* Jobs. */

static struct error *send_job(struct dispatcher *dispatcher, struct job *job)
{
	const bool may_park = !job->final && (job->walker.wanted.count || dispatcher->parked.count);
	size_t repeats = 0;

	for (size_t index = 0; index < job->events.count; index++) {
		struct pending_event *pending = job->events.items[index];

		TRY(emitter_send_repeats(&dispatcher->emitter, job, repeats,
					 pending->repeats_before));
		repeats = pending->repeats_before;
		emitter_prefetch(&dispatcher->emitter, job, index);
		if (may_park &&
		    (pending_awaited(pending) || backlog_of(dispatcher, &pending->event))) {
			park(dispatcher, pending);
			continue;
		}
		if (pending->mapped)
			pending->event.mmap.module = walker_module(&job->walker, pending->mapped);
		TRY(emitter_send(&dispatcher->emitter, pending));
	}
	return emitter_send_repeats(&dispatcher->emitter, job, repeats, job->repeats.count);
}

static struct error *retire(struct dispatcher *dispatcher, struct job *job)
{
	if (dispatcher->options->stack_cache_limit)
		stack_cache_learn(&dispatcher->cache, job);

	const uint64_t began = thread_cpu_time();
	struct error *error = send_job(dispatcher, job);

	dispatcher->sink_time += thread_cpu_time() - began;
	TAILQ_REMOVE(&dispatcher->started, job, link);
	dispatcher->started_count--;
	recycle(dispatcher, job);
	return error;
}

/*
 * Has the binaries loaded that a finished job wants, and starts it again once they have come. If
 * it may have to leave without some, any one is worth that.
 */
static void tend(struct dispatcher *dispatcher, struct job *job)
{
	while (job->finished && !job->final) {
		size_t loaded = 0;

		vec_for_each(wanted, &job->walker.wanted) {
			binary_request(wanted->binary, &wanted->mapper);
			loaded += !wanted->binary->busy;
		}
		if (!loaded ||
		    (dispatcher->origin->always_waits && loaded < job->walker.wanted.count))
			return;
		job_start(job, dispatcher->workers);
	}
}

static bool can_wait(const struct dispatcher *dispatcher, const struct binary *binary)
{
	const struct resolver_driver *driver = &dispatcher->options->driver;

	/* A worker may have asked for it only since the job was tended. */
	if (!driver->can_wait || !binary->busy)
		return true;
	return !binary->huge &&
	       driver->can_wait(driver->context, clock_now() - binary->requested_at);
}

static bool can_leave(const struct dispatcher *dispatcher, const struct job *job)
{
	if (!job->finished)
		return false;
	vec_for_each(wanted, &job->walker.wanted)
		if (!job->final && can_wait(dispatcher, wanted->binary))
			return false;
	return true;
}

static void start_queued_jobs(struct dispatcher *dispatcher)
{
	struct job *job;

	while (dispatcher->started_count < most_jobs(dispatcher) &&
	       (job = TAILQ_FIRST(&dispatcher->queued))) {
		TAILQ_REMOVE(&dispatcher->queued, job, link);
		dispatcher->queued_size -= job_size(job);
		TAILQ_INSERT_TAIL(&dispatcher->started, job, link);
		dispatcher->started_count++;
		job_start(job, dispatcher->workers);
	}
}

static struct error *advance(struct dispatcher *dispatcher)
{
	struct job *job;

	binaries_collect(dispatcher->binaries);
	while (resume_one(dispatcher))
		continue;
	TAILQ_FOREACH(job, &dispatcher->started, link)
	tend(dispatcher, job);
	while ((job = TAILQ_FIRST(&dispatcher->started)) && can_leave(dispatcher, job)) {
		TRY(retire(dispatcher, job));
		start_queued_jobs(dispatcher);
	}
	return NULL;
}

static void close_open_job(struct dispatcher *dispatcher)
{
	struct job *job = take(dispatcher->open);

	if (!job)
		return;
	repeater_reset(&dispatcher->repeater);
	TAILQ_INSERT_TAIL(&dispatcher->queued, job, link);
	dispatcher->queued_size += job_size(job);
	start_queued_jobs(dispatcher);
}

/* Whether the tracking thread may begin another job. */
static bool has_room(const struct dispatcher *dispatcher)
{
	return dispatcher->started_count < most_jobs(dispatcher) ||
	       dispatcher->queued_size < dispatcher->options->queue_limit;
}

static bool can_bypass_jobs(const struct dispatcher *dispatcher, const struct pending_event *draft)
{
	return !dispatcher->open && !dispatcher->started_count && !draft->walks[0] &&
	       !draft->walks[1] && !pending_awaited(draft) &&
	       !backlog_of(dispatcher, &draft->event);
}

struct error *dispatcher_add(struct dispatcher *dispatcher, struct pending_event *draft)
{
	draft->sequence = ++dispatcher->sequence;
	if (can_bypass_jobs(dispatcher, draft)) {
		if (draft->mapped)
			draft->event.mmap.module = &draft->mapped->content.module;

		struct error *error = emitter_send(&dispatcher->emitter, draft);

		give_back(dispatcher, draft);
		return error;
	}
	if (!dispatcher->open)
		dispatcher->open = new_job(dispatcher);
	if (dispatcher->options->stack_cache_limit && draft->walks[0])
		stack_cache_look_up(&dispatcher->cache, draft->walks[0]);
	job_add(dispatcher->open, draft);
	if (draft->repeatable)
		repeater_add_model(&dispatcher->repeater, dispatcher->open, draft->repeatable);
	if (!job_is_full(dispatcher->open))
		return NULL;
	if (unlikely(stack_cache_size(&dispatcher->cache) >
		     dispatcher->options->stack_cache_limit)) {
		/* The events on their way still point into it. */
		TRY(dispatcher_finish(dispatcher));
		stack_cache_clear(&dispatcher->cache);
		return NULL;
	}
	close_open_job(dispatcher);
	for (;;) {
		TRY(advance(dispatcher));
		if (has_room(dispatcher))
			return NULL;
		doorbell_wait(dispatcher->doorbell, WAIT_STEP);
	}
}

struct error *dispatcher_poll(struct dispatcher *dispatcher)
{
	TRY(advance(dispatcher));
	/* The open job could not leave before the others, so it may as well grow meanwhile. */
	if (dispatcher->started_count || !dispatcher->open)
		return NULL;
	close_open_job(dispatcher);
	return advance(dispatcher);
}

static struct error *wait_for_jobs(struct dispatcher *dispatcher, bool parked_too)
{
	close_open_job(dispatcher);
	for (;;) {
		TRY(advance(dispatcher));
		if (!dispatcher->started_count && !(parked_too && dispatcher->parked.count))
			return NULL;
		doorbell_wait(dispatcher->doorbell, WAIT_STEP);
	}
}

struct error *dispatcher_drain(struct dispatcher *dispatcher)
{
	return wait_for_jobs(dispatcher, false);
}

struct error *dispatcher_finish(struct dispatcher *dispatcher)
{
	return wait_for_jobs(dispatcher, true);
}

bool dispatcher_awaits_binary(const struct dispatcher *dispatcher)
{
	const struct job *first = TAILQ_FIRST(&dispatcher->started);

	return dispatcher->parked.count || (first && first->finished && first->walker.wanted.count);
}

static void drop_jobs(struct dispatcher *dispatcher, struct jobs *jobs)
{
	for (struct job *job = TAILQ_FIRST(jobs), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		vec_for_each(pending, &job->events)
			give_back(dispatcher, *pending);
		job_clear(job);
		job_destroy(job);
	}
}

void dispatcher_trim(struct dispatcher *dispatcher)
{
	drop_jobs(dispatcher, &dispatcher->spare);
	TAILQ_INIT(&dispatcher->spare);
	dispatcher->spare_count = 0;
}

void dispatcher_deinit(struct dispatcher *dispatcher)
{
	pool_destroy(dispatcher->workers);
	if (dispatcher->open)
		recycle(dispatcher, dispatcher->open);
	drop_jobs(dispatcher, &dispatcher->queued);
	drop_jobs(dispatcher, &dispatcher->started);
	drop_jobs(dispatcher, &dispatcher->spare);
	map_for_each(entry, &dispatcher->backlogs) {
		drop_jobs(dispatcher, &((struct backlog *)entry->pointer)->jobs);
		backlog_destroy(entry->pointer);
	}
	map_deinit(&dispatcher->backlogs);
	map_deinit(&dispatcher->parked);
	repeater_deinit(&dispatcher->repeater);
	stack_cache_deinit(&dispatcher->cache);
	emitter_deinit(&dispatcher->emitter);
}
