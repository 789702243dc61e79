#include "format/resolve/job.h"

#include "format/base/prefetch.h"
#include "format/resolve/prepare.h"

/* Waking a worker would cost more than these few walks. */
#define INLINE_MAX_COUNT 4

#define PREFETCH_STACK_BYTES KiB

struct binary *pending_awaited(const struct pending_event *pending)
{
	for (size_t i = 0; i < ARRAY_SIZE(pending->walks); i++)
		if (pending->walks[i] && pending->walks[i]->awaited)
			return pending->walks[i]->awaited;
	return pending->mapped && !pending->mapped->identified ? pending->mapped : NULL;
}

struct job *job_create(const struct origin *origin, struct doorbell *doorbell)
{
	struct job *job = mem_new(struct job);

	job->doorbell = doorbell;
	job->walker.origin = origin;
	return job;
}

static struct bytes keep_bytes(struct job *job, struct bytes bytes, struct bytes lent)
{
	if (!bytes.size || (uintptr_t)bytes.data - (uintptr_t)lent.data < lent.size)
		return bytes;
	return arena_bytes(&job->arena, bytes);
}

static const struct task *keep_task(struct job *job, const struct task *task)
{
	if (!task)
		return NULL;
	if (job->last_task && job->last_task->handle.id == task->handle.id)
		return job->last_task;

	struct task *copy = arena_new(&job->arena, struct task);

	*copy = *task;
	copy->comm = arena_strdup(&job->arena, task->comm);
	job->last_task = copy;
	return copy;
}

static const struct module *keep_module(struct job *job, const struct module *module)
{
	struct module *copy = arena_new(&job->arena, struct module);

	*copy = *module;
	copy->path = arena_strdup(&job->arena, module->path);
	copy->build_id = arena_bytes(&job->arena, module->build_id);
	return copy;
}

static struct walk *copy_walk(struct job *job, const struct walk *walk, struct bytes lent)
{
	struct walk *copy = arena_new(&job->arena, struct walk);
	struct raw_stack *raw = &copy->raw;

	*copy = *walk;
	/* Any other result stays behind with the walker that made it. */
	copy->done = walk->done && walk->cached;
	if (copy->done)
		return copy;
	raw->chain = keep_bytes(job, raw->chain, lent);
	raw->regs = keep_bytes(job, raw->regs, lent);
	raw->memory = keep_bytes(job, raw->memory, lent);
	raw->script = keep_bytes(job, raw->script, lent);
	job->stack_bytes += raw->chain.size + raw->memory.size;
	vec_push(&job->walks, copy);
	return copy;
}

static struct walk *keep_walk(struct job *job, const struct walk *walk, struct bytes lent)
{
	walk_hold(walk);
	if (walk->space != job->last_space)
		job->space_bytes += walk->space->count * sizeof(struct mapping);
	job->last_space = walk->space;
	return copy_walk(job, walk, lent);
}

void job_add_walk(struct job *job, const struct walk *walk)
{
	copy_walk(job, walk, (struct bytes){ 0 });
}

void job_add(struct job *job, const struct pending_event *draft)
{
	struct pending_event *pending = arena_new(&job->arena, struct pending_event);
	struct event *event = &pending->event;

	*pending = *draft;
	event->peer.task = keep_task(job, event->peer.task);
	event->task = keep_task(job, event->task);
	event->data = keep_bytes(job, event->data, draft->lent);
	if (event->type == EVENT_NOTE)
		event->note = arena_bytes(&job->arena, event->note);
	if (event->type == EVENT_MMAP && !draft->mapped)
		event->mmap.module = keep_module(job, event->mmap.module);
	binary_hold(draft->mapped);
	if (draft->mapped && !draft->mapped->identified)
		vec_push(&job->unidentified, draft->mapped);
	for (size_t i = 0; i < ARRAY_SIZE(draft->walks); i++)
		if (draft->walks[i])
			pending->walks[i] = keep_walk(job, draft->walks[i], draft->lent);
	pending->repeats_before = job->repeats.count;
	vec_push(&job->events, pending);
}

size_t job_size(const struct job *job)
{
	return job->arena.held + job->space_bytes + job->repeats.count * sizeof(struct repeat);
}

/* Other CPUs wrote the walks and their stacks. Each is fetched before the step that needs it. */
PREFETCHES void prefetch_walks(const struct job *job, size_t index)
{
	if (index + 2 < job->walks.count)
		prefetch_range(job->walks.items[index + 2], sizeof(struct walk));
	if (index + 1 >= job->walks.count)
		return;

	const struct raw_stack *next = &job->walks.items[index + 1]->raw;

	if (next->regs.size)
		prefetch_range(next->regs.data, next->regs.size);
	if (next->memory.size)
		prefetch_range(next->memory.data, MIN(next->memory.size, PREFETCH_STACK_BYTES));
}

static void make_walks(struct job *job)
{
	/* Cleared here, since the memory then is in the cache of the CPU that fills it. */
	if (job->stale)
		walker_clear(&job->walker);
	job->stale = false;
	vec_for_each(walk, &job->walks) {
		prefetch_walks(job, walk - job->walks.items);
		if (!(*walk)->done)
			walker_walk(&job->walker, *walk);
	}
}

static void run_job(struct work *work)
{
	struct job *job = container_of(work, struct job, work);
	struct doorbell *doorbell = job->doorbell;

	make_walks(job);
	job->finished = true;
	doorbell_ring(doorbell);
}

/* A kernel address may need /proc/kallsyms, which is too slow for the tracking thread. */
static bool is_quick(const struct job *job)
{
	if (job->walks.count > INLINE_MAX_COUNT)
		return false;
	vec_for_each(walk, &job->walks)
		if ((*walk)->kernel && !(*walk)->done)
			return false;
	return true;
}

void job_start(struct job *job, struct pool *workers)
{
	job->walker.wanted.count = 0;
	vec_for_each(binary, &job->unidentified)
		if (!(*binary)->identified)
			walker_want(&job->walker, *binary, (*binary)->mapper);
	if (is_quick(job)) {
		make_walks(job);
		job->finished = true;
		return;
	}
	job->finished = false;
	job->work.run = run_job;
	pool_submit(workers, &job->work);
}

void job_clear(struct job *job)
{
	vec_for_each(pending, &job->events) {
		walk_release((*pending)->walks[0]);
		walk_release((*pending)->walks[1]);
		binary_release((*pending)->mapped);
	}
	job->events.count = job->unidentified.count = job->walks.count = 0;
	job->repeats.count = job->stack_bytes = job->space_bytes = 0;
	job->last_space = NULL;
	job->last_task = NULL;
	job->final = false;
	job->stale = true;
	arena_clear(&job->arena);
}

void job_destroy(struct job *job)
{
	vec_deinit(&job->events);
	vec_deinit(&job->repeats);
	vec_deinit(&job->unidentified);
	vec_deinit(&job->walks);
	arena_deinit(&job->arena);
	walker_deinit(&job->walker);
	free(job);
}
