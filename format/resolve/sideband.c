/*
 * Follows the side-band records: those of tasks, mappings and cgroups, which tell whose an event is
 * and what its addresses mean. Some are seen twice: as a preview, and then in the order of time.
 */
#include <sys/mman.h>

#include "format/resolve/fingerprint.h"
#include "format/resolve/overlay.h"
#include "format/resolve/sharing.h"
#include "format/resolve/tracker.h"
#include "format/symbols/jitdump.h"

#define LOAD_AHEAD_MIN_SIZE (4 * MiB)

static bool is_synthesized(const struct raw_event *raw)
{
	return raw->flags & EVENT_SYNTHESIZED;
}

static struct backing open_backing(struct resolver *resolver, const struct raw_event *raw)
{
	struct backing backing = { .binary = binaries_get(&resolver->binaries, raw) };

	if (!backing.binary)
		backing.jit = jits_get(&resolver->jits, raw->pid, raw->time);
	if (backing.jit && jitdump_pid_in(raw->mmap.path))
		jit_add_dump(backing.jit, raw);
	return backing;
}

static bool is_known(const struct resolver *resolver, int32_t pid)
{
	return map_get(&resolver->tasks.processes, (uint32_t)pid);
}

/* Large code is slow to load and all but sure to be hit, so it is loaded before that. */
static void load_ahead(const struct resolver *resolver, const struct raw_event *raw,
		       struct binary *binary)
{
	const struct raw_mmap *map = &raw->mmap;

	if (resolver->names_frames && !raw->untraced && map->size >= LOAD_AHEAD_MIN_SIZE)
		binary_request(binary,
			       &(struct mapper){ raw->pid, map->start, map->start + map->size });
}

static void preview_mapping(struct resolver *resolver, const struct raw_event *raw)
{
	struct backing backing = { 0 };

	if (!raw->untraced || is_known(resolver, raw->pid))
		backing = open_backing(resolver, raw);
	if (backing.binary) {
		load_ahead(resolver, raw, backing.binary);
		backing.with_parent =
			sharing_with_parent(&resolver->origin, &resolver->previews, raw);
	}
	previews_add(&resolver->previews, raw, backing);
}

void resolver_preview(struct resolver *resolver, const struct raw_event *raw)
{
	sharing_preview(&resolver->previews, raw);
	if (raw->type == RAW_MMAP && !raw->mmap.kernel && raw->mmap.prot & PROT_EXEC)
		preview_mapping(resolver, raw);
	else if (raw->type == RAW_COMM && !is_synthesized(raw))
		previews_add(&resolver->previews, raw, (struct backing){ 0 });
}

static struct error *add_fork(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_FORK, .parent = { raw->parent.pid, raw->parent.tid } };
	struct thread *thread;

	if (is_synthesized(raw)) {
		thread = tasks_get(&resolver->tasks, raw->pid, raw->tid, raw->time);
		if (raw->parent.comm && !thread->named)
			thread_rename(thread, raw->parent.comm);
		return tracker_emit(resolver, raw, thread, &event);
	}

	struct thread *parent =
		lookup_thread(&resolver->lookups, raw->parent.pid, raw->parent.tid, raw->time);

	/* The child may be gone before /proc can be asked about it. */
	if (raw->pid == raw->tid) {
		lookup_mappings(&resolver->lookups, parent->process);
		jits_disown(&resolver->jits, raw->pid, raw->time);
	}
	thread = tasks_fork(&resolver->tasks, raw->pid, raw->tid, parent, raw->time);
	return tracker_emit(resolver, raw, thread, &event);
}

static struct error *add_comm(struct resolver *resolver, const struct raw_event *raw)
{
	struct thread *thread = tasks_get(&resolver->tasks, raw->pid, raw->tid, raw->time);
	struct backing none = { 0 };

	previews_take(&resolver->previews, raw, &none);
	if (raw->flags & EVENT_EXEC && !is_synthesized(raw))
		tasks_exec(&resolver->tasks, thread, raw->time);
	if (!is_synthesized(raw) || !thread->named)
		thread_rename(thread, raw->comm);

	struct event event = { .type = EVENT_COMM };

	if (!(resolver->origin.run->flags & RUN_NO_PAYLOAD))
		event.data = raw->data;
	return tracker_emit(resolver, raw, thread, &event);
}

/*
 * At the exec of a program that its user may not inspect, the kernel takes the task's own counters
 * away, and reports that as an exit. A real one cannot come before the program is mapped.
 */
static bool is_detachment(const struct resolver *resolver, const struct process *process)
{
	return resolver->options.has_mappings && process->bare &&
	       process->losses == resolver->tasks.losses;
}

static struct error *add_detachment(struct resolver *resolver, struct thread *thread)
{
	/* It stays bare until its first mapping, since -G gets this exit twice. */
	if (resolver->origin.run->flags & RUN_SYSTEM_WIDE)
		return NULL;
	thread->process->bare = false;
	warner_say(
		&resolver->origin.warner,
		"the kernel gives no samples, tracepoints or mappings of %s or its children, since it is set-user-ID, set-group-ID, unreadable or has file capabilities; use -a or -G as root",
		thread->comm);
	return tracker_emit_warnings(resolver);
}

static struct error *add_exit(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_EXIT, .parent = { raw->parent.pid, raw->parent.tid } };
	struct thread *thread = lookup_thread(&resolver->lookups, raw->pid, raw->tid, raw->time);

	if (is_detachment(resolver, thread->process))
		return add_detachment(resolver, thread);
	tasks_exit(&resolver->tasks, thread, raw->time);
	return tracker_emit(resolver, raw, thread, &event);
}

static struct error *add_mmap(struct resolver *resolver, const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;
	struct thread *thread = lookup_thread(&resolver->lookups, raw->pid, raw->tid, raw->time);
	struct process *process = thread->process;
	struct module plain = { .kind = map->prot & PROT_EXEC ? MODULE_JIT : MODULE_FILE,
				.path = map->path };
	struct event event = { .type = EVENT_MMAP,
			       .mmap = { map->start, map->size, map->offset, map->prot, &plain } };
	AUTO(backing_release) struct backing backing = { 0 };

	process->peer_read = 0;
	/* Its exit was a detachment, which could not be told at the time. */
	if (process->bare && !is_synthesized(raw)) {
		process->bare = false;
		tasks_revive(&resolver->tasks, thread);
	}
	module_seal(&plain, resolver->origin.seed);
	if (map->kernel) {
		event.mmap.module = kernel_map(resolver->kernel, map);
	} else if (map->prot & PROT_EXEC) {
		previews_take(&resolver->previews, raw, &backing);
		if (!backing.binary && !backing.jit)
			backing = open_backing(resolver, raw);
		if (!backing.binary && !process->jit)
			process->jit = take(backing.jit);

		const struct mapping mapping = mapping_of(map, backing.binary);
		struct copies copies = { 0 };

		overlay_find_copies(&resolver->origin, raw->pid, process->space, mapping,
				    is_synthesized(raw), &copies);
		if (!is_synthesized(raw)) {
			space_map(space_edit(&process->space), mapping);
			sharing_spread(&resolver->origin, &resolver->previews, process, map,
				       mapping, backing.with_parent);
		} else if (!previews_remap(&resolver->previews, raw->pid, map)) {
			space_fill(space_edit(&process->space), mapping);
		}
		overlay_restore_copies(&process->space, &copies);
		process->complete |= is_synthesized(raw);
	}
	return tracker_emit_draft(
		resolver, raw, thread,
		&(struct pending_event){ .event = event, .mapped = backing.binary });
}

static struct error *add_cgroup(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_CGROUP };
	const char *path = raw->cgroup_path;

	if (resolver->options.look_up & RUN_SYNTH_CGROUP && !(raw->flags & EVENT_SYNTHESIZED))
		path = cgroups_local_path(&resolver->cgroups, raw->cgroup, path);
	event.cgroup = cgroups_add(&resolver->cgroups, raw->cgroup, path);
	return tracker_emit(resolver, raw, NULL, &event);
}

struct error *track_sideband(struct resolver *resolver, const struct raw_event *raw)
{
	switch (raw->type) {
	case RAW_FORK:
		return add_fork(resolver, raw);
	case RAW_COMM:
		return add_comm(resolver, raw);
	case RAW_EXIT:
		return add_exit(resolver, raw);
	case RAW_MMAP:
		return add_mmap(resolver, raw);
	case RAW_CGROUP:
		return add_cgroup(resolver, raw);
	default:
		return NULL;
	}
}

/*
 * Keeps a process up to date that has left the target, since it may return. One that is still
 * inside has each record twice, which changes nothing.
 */
struct error *track_untraced(struct resolver *resolver, const struct raw_event *raw)
{
	struct thread *thread = map_get_pointer(&resolver->tasks.threads, (uint32_t)raw->tid);
	AUTO(backing_release) struct backing unused = { 0 };

	if (raw->type == RAW_MMAP && is_known(resolver, raw->pid))
		return add_mmap(resolver, raw);
	if (raw->type == RAW_COMM && is_known(resolver, raw->pid))
		return add_comm(resolver, raw);
	if (raw->type == RAW_EXIT && thread && !is_detachment(resolver, thread->process))
		tasks_exit(&resolver->tasks, thread, raw->time);
	else if (raw->type == RAW_FORK && thread && thread->exited)
		tasks_forget(&resolver->tasks, thread);
	previews_take(&resolver->previews, raw, &unused);
	return NULL;
}
