#include "format/resolve/resolver.h"

#include <sys/mman.h>

#include "format/base/io.h"
#include "format/payload/payload.h"
#include "format/resolve/cgroups.h"
#include "format/resolve/dispatcher.h"
#include "format/resolve/fieldnames.h"
#include "format/resolve/fingerprint.h"
#include "format/resolve/overlay.h"
#include "format/resolve/prepare.h"
#include "format/resolve/sharing.h"
#include "format/symbols/arch.h"
#include "format/symbols/jitdump.h"

#define KERNEL_COMM_LENGTH 15
#define LOAD_AHEAD_MIN_SIZE (4 * MiB)

struct resolver {
	struct resolver_options options;
	struct origin origin;
	bool names_frames; /* some source has samples or call chains */
	struct doorbell doorbell;
	struct binaries binaries;
	struct kernel *kernel;
	struct jits jits;
	struct previews previews;
	struct tasks tasks;
	struct lookups lookups;
	struct cgroups cgroups;
	struct field_namer field_namer;
	struct payloads *payloads; /* for RUN_NO_PAYLOAD */
	struct map schemas;	   /* from the caller's to a copy whose handle has an id */
	struct dispatcher dispatcher;

	struct strings warnings; /* that go before the next event */
	struct bytes lent;	 /* for the event at hand, until the dispatcher has it */
	uint64_t time;		 /* of that event */
	uint64_t measured;
};

static void warn(void *context, const char *message)
{
	struct resolver *resolver = context;

	if (!strings_contain(&resolver->warnings, message))
		strings_add(&resolver->warnings, message);
}

static struct error *emit_warnings(struct resolver *resolver)
{
	if (likely(!resolver->warnings.count))
		return NULL;

	AUTO(strings_deinit) struct strings warnings = resolver->warnings;

	resolver->warnings = (struct strings){ 0 };
	vec_for_each(message, &warnings) {
		struct pending_event note = { .event = { .type = EVENT_NOTE,
							 .time = resolver->time,
							 .note = bytes_of_string(*message) } };

		TRY(dispatcher_add(&resolver->dispatcher, &note));
	}
	return NULL;
}

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(struct resolver);
	const struct origin *origin = &resolver->origin;

	resolver->options = *options;
	resolver->origin = (struct origin){
		.keeps_source = options->keeps_source,
		.always_waits = !options->driver.can_wait,
		.system = options->system,
		.run = options->run,
		.symfs = options->symfs,
		.arch = options->system->same_kernel ? arch_native() :
						       arch_by_name(options->run->arch),
		.seed = options->run->id,
		.watcher = options->watcher,
		.warner = { warn, resolver },
	};
	vec_for_each(source, &options->run->sources) {
		resolver->origin.has_stacks |= source->flags & SOURCE_STACKS;
		resolver->origin.has_futexes |= source->kind == SOURCE_SCHED;
		resolver->names_frames |= origin->has_stacks || source->kind == SOURCE_SAMPLES;
	}
	doorbell_init(&resolver->doorbell, options->driver.wake, options->driver.context);
	binaries_init(&resolver->binaries, origin, options->workers, options->nice,
		      &resolver->doorbell);
	resolver->kernel = kernel_create(origin);
	jits_init(&resolver->jits, origin);
	resolver->cgroups.origin = origin;
	tasks_init(&resolver->tasks, origin->seed);
	resolver->lookups = (struct lookups){ .origin = origin,
					      .wanted = options->look_up,
					      .tasks = &resolver->tasks,
					      .previews = &resolver->previews,
					      .binaries = &resolver->binaries };
	resolver->payloads = payloads_create(NULL);
	dispatcher_init(&resolver->dispatcher, &resolver->options, &resolver->binaries);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	dispatcher_deinit(&resolver->dispatcher);
	kernel_destroy(resolver->kernel);
	field_namer_deinit(&resolver->field_namer);
	payloads_destroy(resolver->payloads);
	tasks_deinit(&resolver->tasks);
	previews_deinit(&resolver->previews);
	binaries_deinit(&resolver->binaries);
	doorbell_deinit(&resolver->doorbell);
	jits_deinit(&resolver->jits);
	cgroups_deinit(&resolver->cgroups);
	map_for_each(entry, &resolver->schemas)
		free(entry->pointer);
	map_deinit(&resolver->schemas);
	strings_deinit(&resolver->warnings);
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
	if (backing.jit && jitdump_pid_in(raw->mmap.path))
		jit_add_dump(backing.jit, raw);
	return backing;
}

struct error *resolver_poll(struct resolver *resolver)
{
	jits_poll(&resolver->jits);
	TRY(jits_store_late_names(&resolver->jits, resolver->options.sink));
	return dispatcher_poll(&resolver->dispatcher);
}

void resolver_trim(struct resolver *resolver)
{
	dispatcher_trim(&resolver->dispatcher);
}

bool resolver_wants_polling(const struct resolver *resolver)
{
	return resolver->jits.by_pid.count && resolver->jits.is_urgent;
}

struct error *resolver_finish(struct resolver *resolver)
{
	TRY(dispatcher_finish(&resolver->dispatcher));
	jits_settle(&resolver->jits, UINT64_MAX);
	TRY(jits_store_late_names(&resolver->jits, resolver->options.sink));
	TRY(emit_warnings(resolver));
	return dispatcher_finish(&resolver->dispatcher);
}

struct error *resolver_find_late_names(struct resolver *resolver, uint64_t since)
{
	TRY(dispatcher_drain(&resolver->dispatcher));
	jits_settle(&resolver->jits, since);
	return jits_store_late_names(&resolver->jits, resolver->options.sink);
}

bool resolver_is_idle(const struct resolver *resolver)
{
	return !resolver->dispatcher.open && !resolver->dispatcher.started_count;
}

bool resolver_awaits_binary(const struct resolver *resolver)
{
	return dispatcher_awaits_binary(&resolver->dispatcher);
}

uint64_t resolver_passed_on(const struct resolver *resolver)
{
	return resolver->dispatcher.emitter.passed_on;
}

struct resolver_costs resolver_costs(const struct resolver *resolver)
{
	return (struct resolver_costs){
		.unwind = pool_cpu_time(resolver->dispatcher.workers),
		.load = pool_cpu_time(resolver->binaries.loaders) +
			pool_cpu_time(resolver->binaries.hashers),
		.sink = resolver->dispatcher.sink_time,
	};
}

static bool is_known(const struct resolver *resolver, int32_t pid)
{
	return map_get(&resolver->tasks.processes, (uint32_t)pid);
}

/* Large code is slow to load and all but sure to be hit, so it does not wait for its first sample.
 */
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

/* Records. */

static const struct schema *schema_with_id(struct resolver *resolver, const struct schema *schema)
{
	struct schema *copy =
		schema ? map_get_pointer(&resolver->schemas, (uintptr_t)schema) : NULL;

	if (likely(copy || !schema))
		return copy;
	copy = mem_dup(schema, sizeof(*schema));
	map_put_pointer(&resolver->schemas, (uintptr_t)schema, copy);
	copy->handle.id = resolver->schemas.count;
	return copy;
}

/*
 * The warnings about a process's JIT code come when its last event lets go of that. Waiting for
 * queued events puts them at the end of the process, however far behind the workers are.
 */
static struct error *release_jits(struct resolver *resolver)
{
	resolver->tasks.left_jit = false;
	return resolver->options.queue_limit ? dispatcher_finish(&resolver->dispatcher) : NULL;
}

/* Sends @draft on its way, with what all kinds have in common. @thread may be NULL. */
static struct error *emit_draft(struct resolver *resolver, const struct raw_event *raw,
				struct thread *thread, struct pending_event *draft)
{
	struct event *event = &draft->event;

	event->flags |= raw->flags;
	event->time = raw->time;
	event->cpu = raw->cpu;
	event->schema = schema_with_id(resolver, event->schema);
	event->parts |= raw->parts;
	event->duration = raw->duration;
	event->ret = raw->ret;
	if (thread) {
		if (raw->cgroup && (!thread->cgroup || thread->cgroup->inode != raw->cgroup)) {
			repeater_reset(&resolver->dispatcher.repeater);
			thread->cgroup = cgroups_find(&resolver->cgroups, raw->cgroup,
						      resolver->options.look_up & RUN_SYNTH_CGROUP);
		}
		event->task = &thread->task;
		event->cgroup = thread->cgroup;
	}
	if (unlikely(resolver->tasks.left_jit))
		TRY(release_jits(resolver));
	TRY(emit_warnings(resolver));
	if (raw->untraced)
		return NULL;
	draft->lent = resolver->lent;
	resolver->lent = (struct bytes){ 0 };
	return dispatcher_add(&resolver->dispatcher, draft);
}

static struct error *emit(struct resolver *resolver, const struct raw_event *raw,
			  struct thread *thread, const struct event *event)
{
	return emit_draft(resolver, raw, thread, &(struct pending_event){ .event = *event });
}

/* The task is copied to @name, since finding the event's own thread may replace this one. */
static void add_peer(struct resolver *resolver, const struct raw_event *raw,
		     struct pending_event *draft, struct walk *walk, struct thread *name)
{
	const struct raw_peer *peer = &raw->peer;
	struct thread *thread = lookup_peer(&resolver->lookups, peer, raw->time);

	draft->event.parts |= PART_PEER;
	if (peer->tid >= 0) {
		*name = *thread;
		name->task.comm = name->comm;
		draft->event.peer.task = &name->task;
	}
	if (!raw_stack_is_present(&peer->stack))
		return;
	*walk = (struct walk){ .raw = peer->stack,
			       .time = peer->time ? peer->time : resolver->time,
			       .whole = true };
	walk->outdated = peer->time && peer->time < thread->process->exec_time;
	walk_prepare(walk, thread, &draft->event, &resolver->lookups, &resolver->jits,
		     resolver->kernel);
	/* It was not on its way out yet when the stack was captured. */
	walk->exited &= !peer->time;
	draft->walks[1] = walk;
}

static bool wants_whole_stack(const struct run *run, const struct schema *schema)
{
	return schema && schema->source < run->sources.count &&
	       run->sources.items[schema->source].flags & SOURCE_STACKS;
}

static inline bool may_repeat(const struct resolver *resolver, const struct raw_event *raw)
{
	return resolver->options.stack_cache_limit && raw_is_bare_sample(raw);
}

/* Whether tracking the next sample like @draft would change nothing, and find nothing new. */
static bool is_steady(const struct thread *thread, const struct pending_event *draft)
{
	const struct walk *walk = draft->walks[0];

	return !draft->event.flags && !thread->exited &&
	       !(walk->whole && thread->process->starting) && !jit_view_is_dated(walk->jit);
}

static struct error *add_measured(struct resolver *resolver, const struct raw_event *raw)
{
	struct pending_event draft = { .event = { .type = raw->event_type,
						  .flags = raw->flags,
						  .parts = raw->parts,
						  .ret = raw->ret,
						  .time = raw->time,
						  .schema = raw->schema,
						  .period = raw->period,
						  .data = raw->data } };
	struct walk own, peers;
	struct thread peer;

	if (unlikely(raw->peer.present))
		add_peer(resolver, raw, &draft, &peers, &peer);

	const uint64_t last_serial = resolver->tasks.serial;
	struct thread *thread = lookup_thread(&resolver->lookups, raw->pid, raw->tid, raw->time);

	/* A new thread may have replaced that of a model. */
	if (unlikely(resolver->tasks.serial != last_serial))
		repeater_reset(&resolver->dispatcher.repeater);
	if (resolver->origin.run->flags & RUN_NO_PAYLOAD && raw->data.size)
		payloads_strip(resolver->payloads, &draft.event);
	if (raw->event_type == EVENT_TRACEPOINT)
		field_namer_apply(&resolver->field_namer, resolver->kernel,
				  &resolver->origin.warner, &draft.event);
	if (raw_stack_is_present(&raw->stack) || raw->futex) {
		own = (struct walk){ .raw = raw->stack,
				     .variable = raw->futex,
				     .time = raw->time,
				     .whole =
					     wants_whole_stack(resolver->origin.run, raw->schema) };
		walk_prepare(&own, thread, &draft.event, &resolver->lookups, &resolver->jits,
			     resolver->kernel);
		draft.walks[0] = &own;
		if (may_repeat(resolver, raw) && is_steady(thread, &draft))
			draft.repeatable = raw;
	}
	resolver->measured += event_is_measured(&draft.event) && !(raw->flags & EVENT_INTERIM);

	struct error *error = emit_draft(resolver, raw, thread, &draft);

	walk_release(draft.walks[0]);
	walk_release(draft.walks[1]);
	return error;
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

	struct thread *parent =
		lookup_thread(&resolver->lookups, raw->parent.pid, raw->parent.tid, raw->time);

	/* The child may be gone before /proc can be asked about it. */
	if (raw->pid == raw->tid) {
		lookup_mappings(&resolver->lookups, parent->process);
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

	struct event event = { .type = EVENT_COMM };

	if (!(resolver->origin.run->flags & RUN_NO_PAYLOAD))
		event.data = raw->data;
	return emit(resolver, raw, thread, &event);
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
	/* It stays bare, so that its first mapping undoes the copy of this exit that -G gets. */
	if (resolver->origin.run->flags & RUN_SYSTEM_WIDE)
		return NULL;
	thread->process->bare = false;
	warner_say(
		&resolver->origin.warner,
		"the kernel gives no samples, tracepoints or mappings of %s or its children, since it is set-user-ID, set-group-ID, unreadable or has file capabilities; use -a or -G as root",
		thread->comm);
	return emit_warnings(resolver);
}

static struct error *add_exit(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_EXIT, .parent = { raw->parent.pid, raw->parent.tid } };
	struct thread *thread = lookup_thread(&resolver->lookups, raw->pid, raw->tid, raw->time);

	if (is_detachment(resolver, thread->process))
		return add_detachment(resolver, thread);
	tasks_exit(&resolver->tasks, thread, raw->time);
	return emit(resolver, raw, thread, &event);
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
	return emit_draft(resolver, raw, thread,
			  &(struct pending_event){ .event = event, .mapped = backing.binary });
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
			       .lost = { .count = raw->lost.count, .cause = raw->lost.cause } };

	if (raw->lost.since)
		event.lost.before = raw->time - MIN(raw->time, raw->lost.since);
	event.lost.after = raw->lost.until - MIN(raw->lost.until, raw->time);
	if (!raw->schema && raw->lost.count) {
		resolver->tasks.losses++;
		resolver->tasks.gap_end = MAX(resolver->tasks.gap_end, raw->lost.until);
		lookup_exits(&resolver->lookups);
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

struct error *resolver_add_lent(struct resolver *resolver, const struct raw_event *raw,
				struct bytes memory)
{
	const struct resolver_driver *driver = &resolver->options.driver;

	resolver->lent = memory;

	struct error *error = resolver_add(resolver, raw);

	if (resolver->lent.data)
		driver->give_back(driver->context, memory.data);
	resolver->lent = (struct bytes){ 0 };
	return error;
}

static struct error *track(struct resolver *resolver, const struct raw_event *raw)
{
	if (raw->type != RAW_MEASURED) {
		repeater_reset(&resolver->dispatcher.repeater);
		tasks_reap(&resolver->tasks, raw->time);
	}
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
		kernel_change(resolver->kernel, raw);
		return NULL;
	case RAW_LOST:
		return add_loss(resolver, raw);
	case RAW_THROTTLE:
		return emit(resolver, raw, NULL,
			    &(struct event){ .type = EVENT_THROTTLE, .schema = raw->schema });
	case RAW_PAUSE:
		return emit(resolver, raw, NULL, &(struct event){ .type = EVENT_PAUSE });
	default:
		return NULL;
	}
}

struct error *resolver_add(struct resolver *resolver, const struct raw_event *raw)
{
	resolver->time = raw->time;
	if (!may_repeat(resolver, raw) || resolver->warnings.count ||
	    !repeater_add(&resolver->dispatcher.repeater, raw))
		return track(resolver, raw);
	resolver->measured++;
	return NULL;
}
