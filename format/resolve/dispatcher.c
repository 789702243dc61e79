#include "format/resolve/dispatcher.h"

#include "format/base/io.h"
#include "format/base/prefetch.h"
#include "format/payload/wait.h"

#define WARNINGS_MAX_COUNT 50

/* The tracking thread has about half as much work for a sample as a worker, and so limits them. */
#define WORKERS_MAX_COUNT 16

/* Enough for every worker to have its next job while the oldest is slow. */
#define JOBS_PER_WORKER 4

/* How often the driver is asked again whether a binary can still be waited for. */
#define WAIT_STEP (5 * NSEC_PER_MSEC)

#define PREFETCH_NODES 10
#define PREFETCH_STEP ((size_t)4)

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
		.workers = pool_create("kt-unwind", options->workers, options->nice),
	};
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

/* Into the sink. */

static struct error *sink_add(struct dispatcher *dispatcher, const struct event *event)
{
	struct event_sink *sink = dispatcher->options->sink;

	dispatcher->passed_on++;
	return sink->ops->add(sink, event);
}

static void warn_once(void *context, const char *message)
{
	struct dispatcher *dispatcher = context;
	bool added;

	if (intern_count(&dispatcher->warnings) >= WARNINGS_MAX_COUNT)
		message = "further warnings are left out";
	intern_add(&dispatcher->warnings, bytes_of_string(message), &added);
	if (added)
		warner_say(&dispatcher->options->warner, "%s", message);
}

static struct error *store_warnings(struct dispatcher *dispatcher, uint64_t time)
{
	while (dispatcher->warnings_stored < intern_count(&dispatcher->warnings)) {
		struct event note = { .type = EVENT_NOTE, .time = time, .cpu = -1 };

		note.note = intern_key(&dispatcher->warnings, ++dispatcher->warnings_stored);
		TRY(sink_add(dispatcher, &note));
	}
	return NULL;
}

/* @task, which may be NULL, is the one that @walk is of. */
static const struct stack *take_stack(struct dispatcher *dispatcher, const struct walk *walk,
				      const struct task *task, struct event *event)
{
	const struct warner warner = { warn_once, dispatcher };

	for (const struct walk_warnings *each = walk->warnings; each; each = each->next)
		warnings_give(each->warnings, &warner);
	if (unlikely(walk->awaited))
		warner_say(&warner,
			   "no names for %s in some events, only offsets: it took too long to load",
			   walk->awaited->content.module.path);
	if (unlikely(walk->contested) && task) {
		event->flags |= EVENT_UNVERIFIED;
		warner_say(
			&warner,
			"some names of %s are unverified: its child mapped other code at their addresses, and may have shared its memory",
			task->comm);
	}
	return walk->stack;
}

static void name_futex(struct dispatcher *dispatcher, struct event *event, struct bytes name)
{
	struct wait wait = wait_decode(event);

	wait.object = name;
	dispatcher->data.size = 0;
	wait_encode(&wait, &dispatcher->data);
	event->data = buf_bytes(&dispatcher->data);
}

/* The event has its module, if it needs one. */
static struct error *pass_on(struct dispatcher *dispatcher, struct pending_event *pending)
{
	struct event *event = &pending->event;

	if (unlikely(event->type == EVENT_NOTE)) {
		warn_once(dispatcher, (const char *)event->note.data);
		return store_warnings(dispatcher, event->time);
	}
	if (pending->walks[0])
		event->stack = take_stack(dispatcher, pending->walks[0], event->task, event);
	if (pending->walks[0] && pending->walks[0]->variable_name.size)
		name_futex(dispatcher, event, pending->walks[0]->variable_name);
	if (pending->walks[1])
		event->peer.stack =
			take_stack(dispatcher, pending->walks[1], event->peer.task, event);
	if (unlikely(pending->sequence < dispatcher->newest))
		event->flags |= EVENT_LATE;
	else if (event->task)
		dispatcher->newest = pending->sequence;
	TRY(store_warnings(dispatcher, event->time));
	return sink_add(dispatcher, event);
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

/* The own walk of the event at @index, or NULL. */
static const struct walk *walk_at(const struct job *job, size_t index)
{
	return index < job->events.count ? job->events.items[index]->walks[0] : NULL;
}

/*
 * The way from an event to the sink's copy of its stack leads through memory that is not in this
 * CPU's cache. Each step of it is fetched some events ahead of the next.
 */
PREFETCHES void prefetch_ahead(struct event_sink *sink, const struct job *job, size_t index)
{
	const struct walk *far = walk_at(job, index + 3 * PREFETCH_STEP);
	const struct walk *middle = walk_at(job, index + 2 * PREFETCH_STEP);
	const struct walk *near = walk_at(job, index + PREFETCH_STEP);

	if (index + 4 * PREFETCH_STEP < job->events.count)
		prefetch_range(job->events.items[index + 4 * PREFETCH_STEP],
			       sizeof(struct pending_event));
	if (far)
		prefetch_range(&far->space, sizeof(*far) - offsetof(struct walk, space));
	if (middle && middle->stack)
		prefetch_range(middle->stack,
			       (middle->cached ? 1 : PREFETCH_NODES) * sizeof(struct stack));
	if (near && near->stack && sink->ops->expect_stack)
		sink->ops->expect_stack(sink, near->stack);
}

static struct error *send_job(struct dispatcher *dispatcher, struct job *job)
{
	const bool may_park = !job->final && (job->walker.wanted.count || dispatcher->parked.count);

	vec_for_each(entry, &job->events) {
		struct pending_event *pending = *entry;

		prefetch_ahead(dispatcher->options->sink, job, entry - job->events.items);
		if (may_park &&
		    (pending_awaited(pending) || backlog_of(dispatcher, &pending->event))) {
			park(dispatcher, pending);
			continue;
		}
		if (pending->mapped)
			pending->event.mmap.module = walker_module(&job->walker, pending->mapped);
		TRY(pass_on(dispatcher, pending));
	}
	return NULL;
}

static struct error *retire(struct dispatcher *dispatcher, struct job *job)
{
	const uint64_t began = thread_cpu_time();
	struct error *error = send_job(dispatcher, job);

	dispatcher->sink_time += thread_cpu_time() - began;
	if (dispatcher->options->stack_cache_limit)
		stack_cache_learn(&dispatcher->cache, job);
	TAILQ_REMOVE(&dispatcher->started, job, link);
	dispatcher->started_count--;
	recycle(dispatcher, job);
	return error;
}

/* Has the binaries loaded that a finished job wants, and starts it again once any has come. */
static void tend(struct dispatcher *dispatcher, struct job *job)
{
	for (bool again = true; again && job->finished && !job->final;) {
		again = false;
		vec_for_each(wanted, &job->walker.wanted) {
			binary_request(wanted->binary, &wanted->mapper);
			again |= !wanted->binary->busy;
		}
		if (again)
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

static struct error *advance(struct dispatcher *dispatcher)
{
	struct job *job;

	binaries_collect(dispatcher->binaries);
	while (resume_one(dispatcher))
		continue;
	TAILQ_FOREACH(job, &dispatcher->started, link)
	tend(dispatcher, job);
	while ((job = TAILQ_FIRST(&dispatcher->started)) && can_leave(dispatcher, job))
		TRY(retire(dispatcher, job));
	return NULL;
}

static void start_open_job(struct dispatcher *dispatcher)
{
	struct job *job = take(dispatcher->open);

	if (!job)
		return;
	if (dispatcher->options->stack_cache_limit)
		stack_cache_apply(&dispatcher->cache, job);
	TAILQ_INSERT_TAIL(&dispatcher->started, job, link);
	dispatcher->started_count++;
	job_start(job, dispatcher->workers);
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

		struct error *error = pass_on(dispatcher, draft);

		give_back(dispatcher, draft);
		return error;
	}
	if (!dispatcher->open)
		dispatcher->open = new_job(dispatcher);
	job_add(dispatcher->open, draft);
	if (!job_is_full(dispatcher->open))
		return NULL;
	if (unlikely(stack_cache_size(&dispatcher->cache) >
		     dispatcher->options->stack_cache_limit)) {
		/* The events on their way still point into it. */
		TRY(dispatcher_finish(dispatcher));
		stack_cache_clear(&dispatcher->cache);
		return NULL;
	}
	start_open_job(dispatcher);
	for (;;) {
		TRY(advance(dispatcher));
		if (dispatcher->started_count < most_jobs(dispatcher))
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
	start_open_job(dispatcher);
	return advance(dispatcher);
}

static struct error *wait_for_jobs(struct dispatcher *dispatcher, bool parked_too)
{
	start_open_job(dispatcher);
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
	drop_jobs(dispatcher, &dispatcher->started);
	drop_jobs(dispatcher, &dispatcher->spare);
	map_for_each(entry, &dispatcher->backlogs) {
		drop_jobs(dispatcher, &((struct backlog *)entry->pointer)->jobs);
		backlog_destroy(entry->pointer);
	}
	map_deinit(&dispatcher->backlogs);
	map_deinit(&dispatcher->parked);
	stack_cache_deinit(&dispatcher->cache);
	intern_deinit(&dispatcher->warnings);
	buf_deinit(&dispatcher->data);
}
