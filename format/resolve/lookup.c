#include "format/resolve/lookup.h"

#include "format/resolve/walk.h"

#define SWEEP_INTERVAL NSEC_PER_SEC

/* How long the name and the mappings of a process outside the target are believed. */
#define PEER_MAX_AGE NSEC_PER_SEC
/* As process.peer_read: it is outside the target, and nothing has needed its mappings. */
#define PEER_NEVER_READ 1

static void read_name(const struct lookups *lookups, struct thread *thread)
{
	const struct task *task = &thread->task;

	thread->scanned = true;
	if (task->tid <= 0 || previews_rename(lookups->previews, task->pid, task->tid))
		return;

	AUTO_FREE char *comm = lookups->origin->system->thread_name(task->pid, task->tid);

	if (comm)
		thread_rename(thread, comm);
}

/* Returns whether the system had any. What is known already is replaced only if it is @stale. */
static bool read_mappings(const struct lookups *lookups, struct process *process, bool stale)
{
	AUTO(procmaps_deinit) struct procmaps found = { 0 };
	struct raw_event raw = { .type = RAW_MMAP,
				 .flags = EVENT_SYNTHESIZED,
				 .pid = process->pid };

	process->scanned = true;
	lookups->origin->system->mappings(process->pid, &found);
	vec_for_each(map, &found.maps) {
		if (previews_remap(lookups->previews, process->pid, map))
			continue;
		raw.mmap = *map;

		struct binary *binary = binaries_get(lookups->binaries, &raw);

		(stale ? space_map : space_fill)(space_edit(&process->space),
						 mapping_of(map, binary));
		binary_release(binary);
	}
	process->complete |= found.maps.count;
	return found.maps.count;
}

void lookup_mappings(struct lookups *lookups, struct process *process)
{
	if (lookups->wanted & RUN_SYNTH_MMAP && !process->complete && !process->scanned)
		read_mappings(lookups, process, false);
}

struct thread *lookup_thread(struct lookups *lookups, int32_t pid, int32_t tid, uint64_t time)
{
	struct thread *thread = tasks_get(lookups->tasks, pid, tid, time);

	if (lookups->wanted & (RUN_SYNTH_TASK | RUN_SYNTH_MMAP) && !thread->named &&
	    !thread->scanned)
		read_name(lookups, thread);
	return thread;
}

static void sweep(struct lookups *lookups, bool outsiders_only)
{
	const struct system *system = lookups->origin->system;
	const uint64_t now = system->now();

	if (now <= lookups->next_sweep)
		return;
	lookups->next_sweep = add_saturating(now, SWEEP_INTERVAL);
	map_for_each(entry, &lookups->tasks->threads) {
		struct thread *thread = entry->pointer;

		if (outsiders_only && !thread->process->peer_read)
			continue;
		if (!thread->exited && system->thread_is_gone(thread->task.tid))
			tasks_exit(lookups->tasks, thread, now);
	}
}

/* No record tells of its execs and mappings, so all that is known of it is replaced. */
static void read_outsider(struct lookups *lookups, struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	/* Held meanwhile, so that the binaries that it still has are not read again. */
	struct space *old = process->space;

	process->peer_read = time;
	process->space = space_create();
	process->complete = false;
	if (lookups->origin->run->flags & RUN_SYNTH_MMAP)
		read_mappings(lookups, process, true);
	space_release(old);
	read_name(lookups, thread);
}

struct thread *lookup_peer(struct lookups *lookups, const struct raw_peer *peer, uint64_t time)
{
	const int32_t pid = peer->pid;
	const uint32_t flags = lookups->origin->run->flags;
	const bool is_new = !map_get(&lookups->tasks->processes, (uint32_t)pid);
	struct thread *thread = lookup_thread(lookups, pid, peer->tid, time);
	const uint64_t last_read = thread->process->peer_read;

	if (peer->comm && (!thread->named || last_read) && strcmp(thread->comm, peer->comm) != 0)
		thread_rename(thread, peer->comm);
	if (pid <= 0 || flags & RUN_SYSTEM_WIDE || !(flags & RUN_SYNTH_TASK))
		return thread;
	if (peer->comm && !raw_stack_has_user_part(&peer->stack))
		thread->process->peer_read = is_new ? PEER_NEVER_READ : last_read;
	else if (is_new || (last_read && time > last_read + PEER_MAX_AGE))
		read_outsider(lookups, thread, time);
	else if (!thread->named && !thread->scanned)
		read_name(lookups, thread);
	if (is_new)
		sweep(lookups, true);
	return thread;
}

void lookup_before_walk(struct lookups *lookups, struct thread *thread)
{
	struct process *process = thread->process;

	lookup_mappings(lookups, process);
	if (likely(process->losses == lookups->tasks->losses))
		return;
	process->losses = lookups->tasks->losses;
	process->sure_from = UINT64_MAX;
	process->bare = false;
	if (lookups->origin->run->flags & RUN_SYNTH_MMAP && read_mappings(lookups, process, true)) {
		read_name(lookups, thread);
		process->sure_from = lookups->origin->system->now();
	}
}

void lookup_exits(struct lookups *lookups)
{
	sweep(lookups, false);
}
