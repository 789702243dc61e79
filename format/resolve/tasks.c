#include "format/resolve/tasks.h"

#include <stdio.h>

#include "format/resolve/fingerprint.h"

#define LINGER_TIME NSEC_PER_SEC
#define LINGER_MAX_COUNT 4096

void tasks_init(struct tasks *tasks, uint64_t seed)
{
	*tasks = (struct tasks){ .seed = seed };
	TAILQ_INIT(&tasks->leaving);
}

static struct process *process_create(struct tasks *tasks, int32_t pid)
{
	struct process *process = mem_new(struct process);

	process->pid = pid;
	process->space = space_create();
	map_put_pointer(&tasks->processes, (uint32_t)pid, process);
	return process;
}

static void process_disown(struct process *child)
{
	if (take(child->parent))
		LIST_REMOVE(child, siblings);
}

static void process_leave(struct tasks *tasks, struct process *process)
{
	if (--process->threads)
		return;
	process_disown(process);
	while (!LIST_EMPTY(&process->children))
		process_disown(LIST_FIRST(&process->children));
	if (map_get_pointer(&tasks->processes, (uint32_t)process->pid) == process)
		map_remove(&tasks->processes, (uint32_t)process->pid);
	tasks->left_jit |= process->jit || process->heritage;
	space_release(process->space);
	jit_release(process->jit);
	jit_heritage_release(process->heritage);
	free(process);
}

void tasks_revive(struct tasks *tasks, struct thread *thread)
{
	if (!thread->exited)
		return;
	TAILQ_REMOVE(&tasks->leaving, thread, leaving);
	tasks->leaving_count--;
	thread->exited = false;
}

static void thread_destroy(struct tasks *tasks, struct thread *thread)
{
	tasks_revive(tasks, thread);
	process_leave(tasks, thread->process);
	free(thread);
}

void tasks_deinit(struct tasks *tasks)
{
	map_for_each(entry, &tasks->threads)
		thread_destroy(tasks, entry->pointer);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
}

void thread_rename(struct thread *thread, const char *comm)
{
	snprintf(thread->comm, sizeof(thread->comm), "%s", comm);
	thread->named = true;
	thread->task.handle.id = fingerprint_text(thread->print, thread->comm);
}

/* Replaces whichever thread had @tid. */
static struct thread *thread_create(struct tasks *tasks, struct process *process, int32_t tid)
{
	struct thread *old = map_get_pointer(&tasks->threads, (uint32_t)tid);
	struct thread *thread = mem_new(struct thread);

	thread->task = (struct task){
		.pid = process->pid, .tid = tid, .serial = ++tasks->serial, .comm = thread->comm
	};
	thread->task.handle.id = thread->print = fingerprint(tasks->seed, tasks->serial);
	thread->process = process;
	process->threads++;
	if (tid)
		snprintf(thread->comm, sizeof(thread->comm), ":%d", tid);
	else
		thread_rename(thread, "swapper");
	if (old)
		thread_destroy(tasks, old);
	map_put_pointer(&tasks->threads, (uint32_t)tid, thread);
	return thread;
}

static struct process *process_get(struct tasks *tasks, int32_t pid)
{
	struct process *process = map_get_pointer(&tasks->processes, (uint32_t)pid);

	return process ? process : process_create(tasks, pid);
}

struct thread *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time)
{
	struct thread *thread = map_get_pointer(&tasks->threads, (uint32_t)tid);

	if (!thread || (thread->task.pid != pid && (pid >= 0 || tid < 0)))
		return thread_create(tasks, process_get(tasks, pid), tid);
	if (unlikely(thread->exited))
		tasks_exit(tasks, thread, time);
	return thread;
}

static struct process *process_fork(struct tasks *tasks, int32_t pid, const struct thread *parent,
				    uint64_t time)
{
	struct process *process = process_create(tasks, pid);

	process->born = time;
	process->losses = tasks->losses;
	if (parent) {
		process->parent = parent->process;
		LIST_INSERT_HEAD(&parent->process->children, process, siblings);
		space_release(process->space);
		process->space = space_hold(parent->process->space);
		process->heritage =
			jit_bequeath(parent->process->jit, parent->process->heritage, time);
		process->complete = parent->process->complete;
		process->losses = parent->process->losses;
		process->sure_from = parent->process->sure_from > time ? UINT64_MAX : 0;
	}
	return process;
}

struct thread *tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid,
			  const struct thread *parent, uint64_t time)
{
	/* A copy, since damaged input can make a thread its own parent. */
	const struct thread before = parent ? *parent : (struct thread){ 0 };
	struct process *process =
		pid == tid ? process_fork(tasks, pid, parent, time) : process_get(tasks, pid);
	struct thread *thread = thread_create(tasks, process, tid);

	thread->cgroup = before.cgroup;
	if (before.named && before.task.tid && tid)
		thread_rename(thread, before.comm);
	return thread;
}

void tasks_exec(struct tasks *tasks, struct thread *thread, uint64_t time)
{
	struct process *old = thread->process, *process = process_create(tasks, old->pid);

	/*
	 * When another thread calls exec, the leader exits and the caller takes over its tid. No
	 * EXIT ever names the caller's own.
	 */
	if (thread->exited) {
		map_for_each(entry, &tasks->threads) {
			struct thread *other = entry->pointer;

			if (other->process == old && !other->exited)
				tasks_exit(tasks, other, time);
		}
		tasks_revive(tasks, thread);
	}
	process->threads = 1;
	process->born = old->born;
	process->exec_time = time;
	/* A loss that is still going on may take the new image's records too. */
	process->losses = tasks->losses - (time < tasks->gap_end);
	process->complete = process->starting = process->bare = true;
	thread->process = process;
	process_leave(tasks, old);
}

void tasks_exit(struct tasks *tasks, struct thread *thread, uint64_t time)
{
	tasks_revive(tasks, thread);
	thread->exited = true;
	thread->last_seen = MAX(thread->last_seen, time);
	TAILQ_INSERT_TAIL(&tasks->leaving, thread, leaving);
	tasks->leaving_count++;
}

void tasks_forget(struct tasks *tasks, struct thread *thread)
{
	map_remove(&tasks->threads, (uint32_t)thread->task.tid);
	thread_destroy(tasks, thread);
}

void tasks_reap(struct tasks *tasks, uint64_t time)
{
	for (struct thread *thread = TAILQ_FIRST(&tasks->leaving), *next; thread; thread = next) {
		if (tasks->leaving_count <= LINGER_MAX_COUNT &&
		    add_saturating(thread->last_seen, LINGER_TIME) > time)
			break;
		next = TAILQ_NEXT(thread, leaving);
		tasks_forget(tasks, thread);
	}
}
