#include "format/resolve/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/payload/payload.h"
#include "format/resolve/cgroups.h"
#include "format/resolve/fieldnames.h"
#include "format/resolve/preview.h"
#include "format/resolve/procmaps.h"
#include "format/resolve/sharing.h"
#include "format/resolve/walk.h"
#include "format/symbols/arch.h"

#define WARNINGS_MAX_COUNT 50
#define KERNEL_COMM_LENGTH 15

struct resolver {
	struct resolver_options options;
	struct origin origin;
	struct binaries binaries;
	struct jits jits;
	struct previews previews;
	struct tasks tasks;
	struct cgroups cgroups;
	struct walker walker;
	struct field_namer field_namer;
	struct payloads *payloads; /* for RUN_NO_PAYLOAD */
	uint64_t next_sweep;
	uint64_t measured;

	struct intern warnings;
	uint32_t warnings_written;
};

static void warn_once(void *context, const char *message)
{
	struct resolver *resolver = context;
	bool added;

	if (intern_count(&resolver->warnings) >= WARNINGS_MAX_COUNT)
		message = "further warnings are left out";
	intern_add(&resolver->warnings, bytes_of_string(message), &added);
	if (added)
		warner_say(&resolver->options.warner, "%s", message);
}

static struct error *write_warnings(struct resolver *resolver, uint64_t time)
{
	while (resolver->warnings_written < intern_count(&resolver->warnings)) {
		struct event note = { .type = EVENT_NOTE, .time = time, .cpu = -1 };

		note.note = intern_key(&resolver->warnings, ++resolver->warnings_written);
		TRY(trace_writer_add(resolver->options.writer, &note));
	}
	return NULL;
}

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(struct resolver);

	resolver->options = *options;
	if (!options->live)
		resolver->options.look_up = 0;
	resolver->origin = (struct origin){
		.live = options->live,
		.run = options->run,
		.symfs = options->symfs,
		.arch = options->live ? arch_native() : arch_by_name(options->run->arch),
		.warner = { warn_once, resolver },
	};
	vec_for_each(source, &options->run->sources)
		resolver->origin.has_stacks |= source->flags & SOURCE_STACKS;
	binaries_init(&resolver->binaries, &resolver->origin);
	tasks_init(&resolver->tasks);
	resolver->jits.origin = &resolver->origin;
	walker_init(&resolver->walker, &resolver->origin, &resolver->jits);
	resolver->payloads = payloads_create(NULL);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	walker_deinit(&resolver->walker);
	field_namer_deinit(&resolver->field_namer);
	payloads_destroy(resolver->payloads);
	tasks_deinit(&resolver->tasks);
	previews_deinit(&resolver->previews);
	binaries_deinit(&resolver->binaries);
	jits_deinit(&resolver->jits);
	cgroups_deinit(&resolver->cgroups);
	intern_deinit(&resolver->warnings);
	free(resolver);
}

void resolver_expect_exec(struct resolver *resolver, int32_t pid, const char *path)
{
	AUTO_FREE char *comm = mem_printf("%.*s", KERNEL_COMM_LENGTH, path_base(path));

	thread_rename(tasks_get(&resolver->tasks, pid, pid, 0), comm);
}

uint64_t resolver_user_regs(void)
{
	return arch_native() ? arch_register_mask(arch_native()) : 0;
}

static bool is_synthesized(const struct raw_event *raw)
{
	return raw->flags & EVENT_SYNTHESIZED;
}

static struct backing open_backing(struct resolver *resolver, const struct raw_event *raw)
{
	struct backing backing = { .binary = binaries_get(&resolver->binaries, raw) };

	if (!backing.binary)
		backing.jit = jits_get(&resolver->jits, raw->pid, raw->time);
	return backing;
}

void resolver_poll(struct resolver *resolver)
{
	jits_poll(&resolver->jits);
}

static bool is_known(const struct resolver *resolver, int32_t pid)
{
	return map_get(&resolver->tasks.processes, (uint32_t)pid);
}

static void preview_mapping(struct resolver *resolver, const struct raw_event *raw)
{
	struct backing backing = { 0 };

	if (!raw->untraced || is_known(resolver, raw->pid))
		backing = open_backing(resolver, raw);
	if (backing.binary)
		backing.with_parent = sharing_with_parent(&resolver->previews, raw);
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

/* Private reads of /proc. */

static void read_name(struct resolver *resolver, struct thread *thread)
{
	const struct task *task = &thread->task;

	thread->scanned = true;
	if (task->tid <= 0 || previews_rename(&resolver->previews, task->pid, task->tid))
		return;

	AUTO_FREE char *path = mem_printf("/proc/%d/task/%d/comm", task->pid, task->tid);
	AUTO_FREE char *comm = file_read_text(AT_FDCWD, path);

	if (comm)
		thread_rename(thread, comm);
}

static struct mapping mapping_of(const struct raw_mmap *map, struct binary *binary)
{
	return (struct mapping){ map->start, add_saturating(map->start, map->size), map->offset,
				 binary, false };
}

/* Returns whether /proc had any. What is known already is replaced only if it is @stale. */
static bool read_mappings(struct resolver *resolver, struct process *process, bool stale)
{
	AUTO(procmaps_deinit) struct procmaps found = { 0 };
	struct raw_event raw = { .type = RAW_MMAP,
				 .flags = EVENT_SYNTHESIZED,
				 .pid = process->pid };

	process->scanned = true;
	if (process->pid <= 0 || procmaps_read(&found, process->pid))
		return false;
	vec_for_each(map, &found.maps) {
		if (previews_remap(&resolver->previews, process->pid, map))
			continue;
		raw.mmap = *map;

		struct binary *binary = binaries_get(&resolver->binaries, &raw);

		(stale ? space_map : space_fill)(&process->space, mapping_of(map, binary));
		binary_release(binary);
	}
	process->complete |= found.maps.count;
	return found.maps.count;
}

static void look_up_mappings(struct resolver *resolver, struct process *process)
{
	if (resolver->options.look_up & RUN_SYNTH_MMAP && !process->complete && !process->scanned)
		read_mappings(resolver, process, false);
}

static struct thread *find_thread(struct resolver *resolver, int32_t pid, int32_t tid,
				  uint64_t time)
{
	struct thread *thread = tasks_get(&resolver->tasks, pid, tid, time);

	if (resolver->options.look_up & (RUN_SYNTH_TASK | RUN_SYNTH_MMAP) && !thread->named &&
	    !thread->scanned)
		read_name(resolver, thread);
	return thread;
}

/* After a loss of task records. */

static void catch_up(struct resolver *resolver, struct thread *thread)
{
	struct process *process = thread->process;
	const bool may_scan = resolver->origin.live && resolver->origin.run->flags & RUN_SYNTH_MMAP;

	process->losses = resolver->tasks.losses;
	process->sure_from = UINT64_MAX;
	process->bare = false;
	if (may_scan && read_mappings(resolver, process, true)) {
		read_name(resolver, thread);
		process->sure_from = clock_now();
	}
}

/* Threads whose EXIT was lost would stay for ever. */
static void sweep_threads(struct resolver *resolver)
{
	const uint64_t now = clock_now();

	if (!resolver->origin.live || now < resolver->next_sweep)
		return;
	resolver->next_sweep = now + NSEC_PER_SEC;
	map_for_each(entry, &resolver->tasks.threads) {
		struct thread *thread = entry->pointer;

		if (!thread->exited && thread->task.tid > 0 && kill(thread->task.tid, 0) &&
		    errno == ESRCH)
			tasks_exit(&resolver->tasks, thread, now);
	}
}

/* Records. */

/* Writes @event with what all kinds have in common. @thread may be NULL. */
static struct error *emit(struct resolver *resolver, const struct raw_event *raw,
			  struct thread *thread, struct event *event)
{
	event->flags |= raw->flags;
	event->time = raw->time;
	event->cpu = raw->cpu;
	if (thread) {
		if (raw->cgroup && (!thread->cgroup || thread->cgroup->inode != raw->cgroup))
			thread->cgroup = cgroups_find(&resolver->cgroups, raw->cgroup,
						      resolver->options.look_up & RUN_SYNTH_CGROUP);
		event->task = &thread->task;
		event->cgroup = thread->cgroup;
	}
	TRY(write_warnings(resolver, raw->time));
	if (raw->untraced)
		return NULL;
	return trace_writer_add(resolver->options.writer, event);
}

static struct error *add_measured(struct resolver *resolver, const struct raw_event *raw)
{
	const struct run *run = resolver->origin.run;
	struct thread *thread = find_thread(resolver, raw->pid, raw->tid, raw->time);
	struct process *process = thread->process;
	struct event event = { .type = raw->event_type,
			       .schema = raw->schema,
			       .period = raw->period,
			       .data = raw->data,
			       .parts = raw->parts,
			       .duration = raw->duration,
			       .ret = raw->ret };

	if (run->flags & RUN_NO_PAYLOAD && event.data.size)
		payloads_strip(resolver->payloads, &event);
	if (event.type == EVENT_TRACEPOINT) {
		kernel_refresh(resolver->walker.kernel, raw->time);
		field_namer_apply(&resolver->field_namer, resolver->walker.kernel, &event);
	}
	if (raw->stack.mode != RAW_MODE_NONE || raw->stack.chain.size || raw->stack.regs.size) {
		const bool whole = raw->schema->source < run->sources.count &&
				   run->sources.items[raw->schema->source].flags & SOURCE_STACKS;

		look_up_mappings(resolver, process);
		if (unlikely(process->losses != resolver->tasks.losses))
			catch_up(resolver, thread);
		if (process->jit)
			jits_poll(&resolver->jits);
		event.stack = walker_walk(&resolver->walker, thread, raw, whole);
		if (unlikely(raw->time < process->sure_from) && process->space.count)
			event.flags |= EVENT_UNVERIFIED;
		if (unlikely(resolver->walker.contested)) {
			event.flags |= EVENT_UNVERIFIED;
			warner_say(
				&resolver->origin.warner,
				"some names of %s are unverified: its child mapped other code at their addresses, and may have shared its memory",
				thread->comm);
		}
	}
	resolver->measured++;
	return emit(resolver, raw, thread, &event);
}

uint64_t resolver_measured(const struct resolver *resolver)
{
	return resolver->measured;
}

static struct error *add_fork(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_FORK, .parent = { raw->parent.pid, raw->parent.tid } };
	struct thread *thread;

	if (is_synthesized(raw)) {
		thread = tasks_get(&resolver->tasks, raw->pid, raw->tid, raw->time);
		if (raw->parent.comm && !thread->named)
			thread_rename(thread, raw->parent.comm);
		return emit(resolver, raw, thread, &event);
	}

	struct thread *parent = find_thread(resolver, raw->parent.pid, raw->parent.tid, raw->time);

	/* The child may be gone before /proc can be asked about it. */
	if (raw->pid == raw->tid) {
		look_up_mappings(resolver, parent->process);
		jits_disown(&resolver->jits, raw->pid, raw->time);
	}
	thread = tasks_fork(&resolver->tasks, raw->pid, raw->tid, parent, raw->time);
	return emit(resolver, raw, thread, &event);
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
	return emit(resolver, raw, thread, &(struct event){ .type = EVENT_COMM });
}

/*
 * At the exec of a program that its user may not inspect, the kernel takes the task's own counters
 * away, and reports that as an exit. A real one cannot come before the program is mapped.
 */
static bool is_detachment(const struct resolver *resolver, const struct process *process)
{
	return resolver->origin.live && process->bare && process->losses == resolver->tasks.losses;
}

static struct error *add_detachment(struct resolver *resolver, struct thread *thread, uint64_t time)
{
	thread->process->bare = false;
	if (!(resolver->origin.run->flags & RUN_SYSTEM_WIDE))
		warner_say(
			&resolver->origin.warner,
			"the kernel gives no samples, tracepoints or mappings of %s or its children, since it is set-user-ID, set-group-ID, unreadable or has file capabilities; use -a or -G as root",
			thread->comm);
	return write_warnings(resolver, time);
}

static struct error *add_exit(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_EXIT, .parent = { raw->parent.pid, raw->parent.tid } };
	struct thread *thread = find_thread(resolver, raw->pid, raw->tid, raw->time);

	if (is_detachment(resolver, thread->process))
		return add_detachment(resolver, thread, raw->time);
	tasks_exit(&resolver->tasks, thread, raw->time);
	return emit(resolver, raw, thread, &event);
}

static struct error *add_mmap(struct resolver *resolver, const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;
	struct thread *thread = find_thread(resolver, raw->pid, raw->tid, raw->time);
	struct process *process = thread->process;
	struct module plain = { .kind = map->prot & PROT_EXEC ? MODULE_JIT : MODULE_FILE,
				.path = map->path };
	struct event event = { .type = EVENT_MMAP,
			       .mmap = { map->start, map->size, map->offset, map->prot, &plain } };
	AUTO(backing_release) struct backing backing = { 0 };

	/* Its exit was a detachment, which could not be told at the time. */
	if (process->bare && !is_synthesized(raw)) {
		process->bare = false;
		tasks_revive(&resolver->tasks, thread);
	}
	if (map->kernel) {
		event.mmap.module = kernel_map(resolver->walker.kernel, map);
	} else if (map->prot & PROT_EXEC) {
		previews_take(&resolver->previews, raw, &backing);
		if (!backing.binary && !backing.jit)
			backing = open_backing(resolver, raw);
		if (backing.binary)
			event.mmap.module = &backing.binary->image.module;
		else if (!process->jit)
			process->jit = take(backing.jit);

		const struct mapping mapping = mapping_of(map, backing.binary);

		if (!is_synthesized(raw)) {
			space_map(&process->space, mapping);
			sharing_spread(&resolver->origin, &resolver->previews, process, map,
				       mapping, backing.with_parent);
		} else if (!previews_remap(&resolver->previews, raw->pid, map)) {
			space_fill(&process->space, mapping);
		}
		process->complete |= is_synthesized(raw);
	}
	return emit(resolver, raw, thread, &event);
}

static struct error *add_cgroup(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_CGROUP };
	const char *path = raw->cgroup_path;

	if (resolver->options.look_up & RUN_SYNTH_CGROUP && !(raw->flags & EVENT_SYNTHESIZED))
		path = cgroups_local_path(&resolver->cgroups, raw->cgroup, path);
	event.cgroup = cgroups_add(&resolver->cgroups, raw->cgroup, path);
	return emit(resolver, raw, NULL, &event);
}

static struct error *add_loss(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_LOST,
			       .schema = raw->schema,
			       .lost = { raw->lost.count, raw->lost.cause } };

	if (!raw->schema && raw->lost.count) {
		resolver->tasks.losses++;
		resolver->tasks.gap_end = MAX(resolver->tasks.gap_end, raw->lost.until);
		sweep_threads(resolver);
	}
	return emit(resolver, raw, NULL, &event);
}

/*
 * Keeps a process up to date that has left the target, since it may return. One that is still
 * inside has each record twice, which changes nothing.
 */
static struct error *add_untraced(struct resolver *resolver, const struct raw_event *raw)
{
	struct thread *thread = map_get_pointer(&resolver->tasks.threads, (uint32_t)raw->tid);
	AUTO(backing_release) struct backing unused = { 0 };

	if (raw->type == RAW_MMAP && is_known(resolver, raw->pid))
		return add_mmap(resolver, raw);
	if (raw->type == RAW_COMM && is_known(resolver, raw->pid))
		return add_comm(resolver, raw);
	if (raw->type == RAW_EXIT && thread)
		tasks_exit(&resolver->tasks, thread, raw->time);
	else if (raw->type == RAW_FORK && thread && thread->exited)
		tasks_forget(&resolver->tasks, thread);
	previews_take(&resolver->previews, raw, &unused);
	return NULL;
}

struct error *resolver_add(struct resolver *resolver, const struct raw_event *raw)
{
	if (raw->type != RAW_MEASURED)
		tasks_reap(&resolver->tasks, raw->time);
	if (unlikely(raw->untraced))
		return add_untraced(resolver, raw);
	switch (raw->type) {
	case RAW_MEASURED:
		return add_measured(resolver, raw);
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
	case RAW_KSYMBOL:
		kernel_change(resolver->walker.kernel, raw);
		return NULL;
	case RAW_LOST:
		return add_loss(resolver, raw);
	case RAW_THROTTLE:
		return emit(resolver, raw, NULL,
			    &(struct event){ .type = EVENT_THROTTLE, .schema = raw->schema });
	default:
		return NULL;
	}
}
