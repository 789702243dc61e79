#include "record/output/inventory.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "format/base/io.h"
#include "record/proc/cgroups.h"

/* No event tells of munmap(), so a process that maps code at ever new addresses needs a limit. */
#define MAPPINGS_MAX_COUNT 4096

/* Shared by a process and the children that it forks. */
struct known_mapping {
	size_t users;
	uint64_t start, size, offset;
	uint32_t prot;
	struct module module;
	char bytes[]; /* the module's path, then its build-id */
};

struct known_process {
	size_t threads;
	struct buf argv;
	VEC(struct known_mapping *) mappings;
};

struct known_thread {
	struct task task; /* owns its comm */
	struct known_process *process;
	int32_t parent_pid, parent_tid; /* 0 and -1 if no FORK was seen */
	uint64_t cgroup;
	uint64_t missed_at; /* when the kernel was found not to know it; or 0 */
};

struct known_cgroup {
	struct cgroup cgroup;
	uint64_t missed_at;
	char path[];
};

/* Mappings. */

static void mapping_release(struct known_mapping *mapping)
{
	if (!--mapping->users)
		free(mapping);
}

static struct known_mapping *mapping_create(const struct event *event)
{
	const struct module *module = event->mmap.module;
	const size_t path_size = strlen(module->path) + 1, id_size = module->build_id.size;
	struct known_mapping *mapping = mem_alloc(sizeof(*mapping) + path_size + id_size);

	*mapping = (struct known_mapping){ .users = 1,
					   .start = event->mmap.start,
					   .size = event->mmap.size,
					   .offset = event->mmap.offset,
					   .prot = event->mmap.prot,
					   .module = *module };
	mapping->module.path = memcpy(mapping->bytes, module->path, path_size);
	if (id_size)
		mapping->module.build_id.data =
			memcpy(mapping->bytes + path_size, module->build_id.data, id_size);
	return mapping;
}

/* At the limit, one from the middle goes: the oldest are the program and its libraries. */
static void process_map(struct known_process *process, const struct event *event)
{
	const uint64_t start = event->mmap.start, end = start + event->mmap.size;
	const size_t count = process->mappings.count;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct known_mapping *old = process->mappings.items[i];
		const bool covered = old->start >= start && old->start + old->size <= end;

		if (covered || (count == MAPPINGS_MAX_COUNT && i == count / 2))
			mapping_release(old);
		else
			process->mappings.items[kept++] = old;
	}
	process->mappings.count = kept;
	vec_push(&process->mappings, mapping_create(event));
}

/* Processes and threads. */

static void process_clear(struct known_process *process)
{
	vec_for_each(mapping, &process->mappings)
		mapping_release(*mapping);
	vec_deinit(&process->mappings);
	buf_deinit(&process->argv);
}

static void process_inherit(struct known_process *child, const struct known_process *parent)
{
	process_clear(child);
	buf_put(&child->argv, parent->argv.data, parent->argv.size);
	vec_for_each(mapping, &parent->mappings) {
		(*mapping)->users++;
		vec_push(&child->mappings, *mapping);
	}
}

static void thread_destroy(struct inventory *inventory, struct known_thread *thread)
{
	struct known_process *process = thread->process;

	if (!--process->threads) {
		map_remove(&inventory->processes, (uint32_t)thread->task.pid);
		process_clear(process);
		free(process);
	}
	free((char *)thread->task.comm);
	free(thread);
}

static void thread_forget(struct inventory *inventory, int32_t tid)
{
	struct known_thread *thread = map_get_pointer(&inventory->threads, (uint32_t)tid);

	if (!thread)
		return;
	map_remove(&inventory->threads, (uint32_t)tid);
	thread_destroy(inventory, thread);
}

static struct known_thread *thread_create(struct inventory *inventory, const struct task *task)
{
	struct known_thread *thread = mem_new(struct known_thread);

	thread_forget(inventory, task->tid);
	thread->process = map_get_pointer(&inventory->processes, (uint32_t)task->pid);
	if (!thread->process) {
		thread->process = mem_new(struct known_process);
		map_put_pointer(&inventory->processes, (uint32_t)task->pid, thread->process);
	}
	thread->process->threads++;
	thread->parent_tid = -1;
	map_put_pointer(&inventory->threads, (uint32_t)task->tid, thread);
	return thread;
}

/* The thread of @event, with the name and the cgroup that it has there. */
static struct known_thread *thread_update(struct inventory *inventory, const struct event *event)
{
	const struct task *task = event->task;
	struct known_thread *thread = map_get_pointer(&inventory->threads, (uint32_t)task->tid);

	if (!thread || thread->task.serial != task->serial)
		thread = thread_create(inventory, task);
	free((char *)thread->task.comm);
	thread->task = *task;
	thread->task.comm = mem_strdup(task->comm);
	if (event->cgroup)
		thread->cgroup = event->cgroup->inode;
	return thread;
}

static void add_fork(struct inventory *inventory, const struct event *event)
{
	struct known_thread *thread = thread_update(inventory, event);
	const struct known_process *parent =
		map_get_pointer(&inventory->processes, (uint32_t)event->parent.pid);

	thread->parent_pid = event->parent.pid;
	thread->parent_tid = event->parent.tid;
	/* A process that was found in /proc has events of its own for what it has inherited. */
	if (parent && parent != thread->process && !(event->flags & EVENT_SYNTHESIZED) &&
	    event->task->pid == event->task->tid)
		process_inherit(thread->process, parent);
}

static void add_comm(struct inventory *inventory, const struct event *event)
{
	struct known_process *process = thread_update(inventory, event)->process;

	if (event->flags & EVENT_EXEC)
		process_clear(process);
	if (event->data.size) {
		process->argv.size = 0;
		buf_put(&process->argv, event->data.data, event->data.size);
	}
}

static void add_cgroup(struct inventory *inventory, const struct cgroup *cgroup)
{
	const size_t size = strlen(cgroup->path) + 1;
	struct known_cgroup *known = mem_zalloc(1, sizeof(*known) + size);

	known->cgroup = *cgroup;
	known->cgroup.path = memcpy(known->path, cgroup->path, size);
	free(map_get_pointer(&inventory->cgroups, cgroup->inode));
	map_put_pointer(&inventory->cgroups, cgroup->inode, known);
}

static void add_task_record(struct inventory *inventory, const struct event *event)
{
	if (event->type == EVENT_FORK)
		add_fork(inventory, event);
	else if (event->type == EVENT_COMM)
		add_comm(inventory, event);
	else if (event->type == EVENT_EXIT)
		thread_forget(inventory, event->task->tid);
	else if (event->type == EVENT_MMAP)
		process_map(thread_update(inventory, event)->process, event);
}

void inventory_add(struct inventory *inventory, const struct event *event)
{
	if (event->type == EVENT_CGROUP)
		add_cgroup(inventory, event->cgroup);
	else if (event->type == EVENT_NOTE)
		vec_push(&inventory->notes,
			 mem_strndup((const char *)event->note.data, event->note.size));
	else if (event->task && event->task->tid > 0)
		add_task_record(inventory, event);
}

/* Pruning. The events lag behind the kernel, so what is missed stays until they have caught up. */

static bool thread_is_gone(struct known_thread *thread, uint64_t time)
{
	if (!thread->missed_at && kill(thread->task.tid, 0) && errno == ESRCH)
		thread->missed_at = clock_now();
	return thread->missed_at && thread->missed_at < time;
}

static bool cgroup_is_gone(struct known_cgroup *known, const char *mount, uint64_t time)
{
	AUTO_FREE char *path = mem_printf("%s%s", mount, known->path);
	struct stat status;

	if (!known->missed_at &&
	    (stat(path, &status) ? errno == ENOENT : status.st_ino != known->cgroup.inode))
		known->missed_at = clock_now();
	return known->missed_at && known->missed_at < time;
}

void inventory_prune(struct inventory *inventory, uint64_t time)
{
	AUTO_FREE char *mount = inventory->cgroups.count ? cgroup_tree_mount() : NULL;
	VEC(uint64_t) gone = { 0 };

	map_for_each(entry, &inventory->threads)
		if (thread_is_gone(entry->pointer, time))
			vec_push(&gone, entry->key);
	vec_for_each(tid, &gone)
		thread_forget(inventory, (int32_t)*tid);

	gone.count = 0;
	map_for_each(entry, &inventory->cgroups)
		if (mount && cgroup_is_gone(entry->pointer, mount, time))
			vec_push(&gone, entry->key);
	vec_for_each(id, &gone) {
		free(map_get_pointer(&inventory->cgroups, *id));
		map_remove(&inventory->cgroups, *id);
	}
	vec_deinit(&gone);
}

/* Restating. */

struct entries {
	struct map_entry *items;
	size_t count, capacity;
};

static void entries_deinit(struct entries *entries)
{
	vec_deinit(entries);
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(((const struct map_entry *)left)->key,
		       ((const struct map_entry *)right)->key);
}

/* In the order of their ids, which puts parents first. */
static struct error *restate_cgroups(const struct inventory *inventory, struct event event,
				     struct event_sink *sink)
{
	AUTO(entries_deinit) struct entries sorted = { 0 };

	map_for_each(entry, &inventory->cgroups)
		vec_push(&sorted, *entry);
	vec_sort(&sorted, compare_keys);
	event.type = EVENT_CGROUP;
	vec_for_each(entry, &sorted) {
		event.cgroup = &((const struct known_cgroup *)entry->pointer)->cgroup;
		TRY(sink->ops->add(sink, &event));
	}
	return NULL;
}

/* The @first thread of a process also has its argv and its mappings. */
static struct error *restate_thread(const struct known_thread *thread, bool first,
				    struct event event, struct event_sink *sink)
{
	event.task = &thread->task;
	if (thread->parent_tid >= 0) {
		event.type = EVENT_FORK;
		event.parent.pid = thread->parent_pid;
		event.parent.tid = thread->parent_tid;
		TRY(sink->ops->add(sink, &event));
	}
	event.type = EVENT_COMM;
	if (!first)
		return sink->ops->add(sink, &event);
	event.data = buf_bytes(&thread->process->argv);
	TRY(sink->ops->add(sink, &event));

	event.type = EVENT_MMAP;
	event.data = (struct bytes){ 0 };
	vec_for_each(entry, &thread->process->mappings) {
		const struct known_mapping *mapping = *entry;

		event.mmap.start = mapping->start;
		event.mmap.size = mapping->size;
		event.mmap.offset = mapping->offset;
		event.mmap.prot = mapping->prot;
		event.mmap.module = &mapping->module;
		TRY(sink->ops->add(sink, &event));
	}
	return NULL;
}

/* In the order of their serials, which is that of the events that told of them. */
static struct error *restate_threads(const struct inventory *inventory, struct event event,
				     struct event_sink *sink)
{
	AUTO(entries_deinit) struct entries sorted = { 0 };
	AUTO(map_deinit) struct map restated_pids = { 0 };

	map_for_each(entry, &inventory->threads) {
		struct known_thread *thread = entry->pointer;

		vec_push(&sorted,
			 (struct map_entry){ .key = thread->task.serial, .pointer = thread });
	}
	vec_sort(&sorted, compare_keys);
	vec_for_each(entry, &sorted) {
		const struct known_thread *thread = entry->pointer;
		const struct known_cgroup *known =
			map_get_pointer(&inventory->cgroups, thread->cgroup);
		const uint32_t pid = thread->task.pid;

		event.cgroup = known ? &known->cgroup : NULL;
		TRY(restate_thread(thread, !map_get(&restated_pids, pid), event, sink));
		map_put(&restated_pids, pid, true);
	}
	return NULL;
}

struct error *inventory_restate(const struct inventory *inventory, uint64_t time,
				struct event_sink *sink)
{
	struct event event = { .flags = EVENT_SYNTHESIZED | EVENT_RESTATED,
			       .time = time,
			       .cpu = -1 };

	TRY(restate_cgroups(inventory, event, sink));
	TRY(restate_threads(inventory, event, sink));
	event.type = EVENT_NOTE;
	vec_for_each(note, &inventory->notes) {
		event.note = bytes_of_string(*note);
		TRY(sink->ops->add(sink, &event));
	}
	return NULL;
}

void inventory_deinit(struct inventory *inventory)
{
	map_for_each(entry, &inventory->threads)
		thread_destroy(inventory, entry->pointer);
	map_for_each(entry, &inventory->cgroups)
		free(entry->pointer);
	map_deinit(&inventory->threads);
	map_deinit(&inventory->processes);
	map_deinit(&inventory->cgroups);
	strings_deinit(&inventory->notes);
}
