#include "record/snapshot.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/map.h"
#include "record/argv.h"
#include "record/proc/cgroups.h"
#include "record/proc/maps.h"

#define THREADS_PER_SCANNER 256
#define SCANNERS_DEFAULT_MAX 8

struct thread {
	int32_t pid, tid;
	int32_t parent;	      /* of a leader */
	char *comm;	      /* NULL if it is gone */
	struct buf argv;      /* of a leader, if it is wanted */
	struct procmaps maps; /* of the first thread of each process */
	bool first;
	uint64_t read_at;
};

struct snapshot {
	uint32_t what;
	size_t argv_bytes;
	VEC(struct thread) threads; /* process by process */
	struct map by_tid, first_by_pid;
	atomic_size_t next; /* for the scanners */
	VEC(struct cgroup) cgroups;
	struct arena arena;
};

static void add_thread(struct snapshot *snapshot, int32_t pid, int32_t tid)
{
	bool first = !map_get(&snapshot->first_by_pid, pid);

	if (!pid || map_get(&snapshot->by_tid, tid))
		return;
	vec_push(&snapshot->threads, (struct thread){ .pid = pid, .tid = tid, .first = first });
	map_put(&snapshot->by_tid, tid, snapshot->threads.count);
	if (first)
		map_put(&snapshot->first_by_pid, pid, snapshot->threads.count);
}

static void add_process(struct snapshot *snapshot, int32_t pid)
{
	AUTO_NUMBERS struct numbers tids = { 0 };

	process_threads(pid, &tids);
	numbers_settle(&tids);
	add_thread(snapshot, pid, pid);
	vec_for_each(tid, &tids)
		add_thread(snapshot, pid, *tid);
}

struct member_search {
	const char *folder;
	struct numbers *pids;
};

static void add_members(void *context, UNUSED uint64_t id, const char *path)
{
	const struct member_search *search = context;
	AUTO_FREE char *file = mem_printf("%s%s/cgroup.procs", search->folder, path);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, file);

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
		vec_push(search->pids, strtol(line, NULL, 10));
}

/* A command has no past: the kernel tells all of it from its exec on. */
static void list_threads(struct snapshot *snapshot, const struct target *target)
{
	AUTO_NUMBERS struct numbers found = { 0 };

	if (target->cgroup_folder)
		cgroup_tree_walk(target->cgroup_folder, add_members,
				 &(struct member_search){ target->cgroup_folder, &found });
	else if (target->kind == TARGET_SYSTEM)
		folder_numbers("/proc", &found);
	numbers_settle(&found);
	vec_for_each(pid, &found)
		add_process(snapshot, *pid);
	vec_for_each(id, &target->ids) {
		if (target->kind == TARGET_PROCESSES)
			add_process(snapshot, *id);
		else if (target->kind == TARGET_THREADS)
			add_thread(snapshot, thread_process(*id), *id);
	}
}

/* "PID (COMM) STATE PPID ...", with anything in COMM. Only a leader needs the slower file. */
static void read_name(struct thread *thread)
{
	bool leader = thread->pid == thread->tid;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", thread->pid, thread->tid,
		 leader ? "stat" : "comm");

	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);

	if (!text || !leader) {
		thread->comm = take(text);
		return;
	}

	const char *open = strchr(text, '('), *close = strrchr(text, ')');

	if (open && close > open && strlen(close) > strlen(") S ")) {
		thread->comm = mem_strndup(open + 1, close - open - 1);
		thread->parent = (int32_t)strtol(close + strlen(") S "), NULL, 10);
	}
}

static void read_argv(struct thread *thread, size_t most)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/cmdline", thread->pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE uint8_t *room = mem_alloc(most + 1);
	ssize_t size = fd < 0 ? 0 : read(fd, room, most + 1);

	if (size > 0)
		argv_put(&thread->argv, bytes_of(room, MIN((size_t)size, most)),
			 (size_t)size > most);
}

static void *scan(void *argument)
{
	struct snapshot *snapshot = argument;

	for (size_t i; (i = snapshot->next++) < snapshot->threads.count;) {
		struct thread *thread = &snapshot->threads.items[i];

		read_name(thread);
		if (snapshot->argv_bytes && thread->pid == thread->tid)
			read_argv(thread, snapshot->argv_bytes);
		if (thread->first && snapshot->what & RUN_SYNTH_MMAP)
			procmaps_read(&thread->maps, thread->pid);
		thread->read_at = clock_now();
	}
	return NULL;
}

static void scan_in_parallel(struct snapshot *snapshot, size_t wanted)
{
	size_t useful = MIN(snapshot->threads.count / THREADS_PER_SCANNER, SCANNERS_DEFAULT_MAX);
	size_t count = wanted ?: MIN(useful, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
	AUTO_FREE pthread_t *scanners = mem_zalloc(count, sizeof(*scanners));
	size_t started = 0;

	while (started + 1 < MIN(count, snapshot->threads.count) &&
	       !pthread_create(&scanners[started], NULL, scan, snapshot))
		started++;
	scan(snapshot);
	while (started--)
		pthread_join(scanners[started], NULL);
}

static void add_cgroup(void *context, uint64_t id, const char *path)
{
	struct snapshot *snapshot = context;

	vec_push(&snapshot->cgroups,
		 (struct cgroup){ .inode = id, .path = arena_strdup(&snapshot->arena, path) });
}

struct snapshot *snapshot_take(const struct target *target, uint32_t what, unsigned threads,
			       size_t argv_bytes)
{
	struct snapshot *snapshot = mem_new(struct snapshot);
	AUTO_FREE char *mount = what & RUN_SYNTH_CGROUP ? cgroup_tree_mount() : NULL;

	snapshot->what = what;
	snapshot->argv_bytes = argv_bytes;
	if (what & RUN_SYNTH_TASK) {
		list_threads(snapshot, target);
		scan_in_parallel(snapshot, threads);
	}
	if (mount)
		cgroup_tree_walk(mount, add_cgroup, snapshot);
	return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	vec_for_each(thread, &snapshot->threads) {
		free(thread->comm);
		buf_deinit(&thread->argv);
		procmaps_deinit(&thread->maps);
	}
	vec_deinit(&snapshot->threads);
	map_deinit(&snapshot->by_tid);
	map_deinit(&snapshot->first_by_pid);
	vec_deinit(&snapshot->cgroups);
	arena_deinit(&snapshot->arena);
	free(snapshot);
}

/* The entry for @id, if it was read after @time. */
static struct thread *read_after(const struct snapshot *snapshot, const struct map *index,
				 int32_t id, uint64_t time)
{
	size_t number = map_get(index, id);
	struct thread *thread = number ? &snapshot->threads.items[number - 1] : NULL;

	return thread && thread->read_at > time ? thread : NULL;
}

void snapshot_reconcile(struct snapshot *snapshot, const struct raw_event *raw)
{
	struct thread *thread = read_after(snapshot, &snapshot->by_tid, raw->tid, raw->time);
	struct thread *first = read_after(snapshot, &snapshot->first_by_pid, raw->pid, raw->time);
	bool exec = raw->type == RAW_COMM && raw->flags & EVENT_EXEC;

	if (thread && (raw->type == RAW_FORK || exec))
		free(take(thread->comm));
	if (!first)
		return;
	if (exec || (raw->type == RAW_FORK && raw->pid == raw->tid))
		first->maps.maps.count = 0;
	vec_for_each(map, &first->maps.maps)
		if (raw->type == RAW_MMAP && map->start >= raw->mmap.start &&
		    map->start + map->size <= raw->mmap.start + raw->mmap.size)
			map->size = 0;
}

static struct error *emit_thread(const struct thread *thread, struct resolver *resolver,
				 struct raw_event raw)
{
	raw.pid = thread->pid;
	raw.tid = thread->tid;
	if (thread->comm) {
		raw.type = RAW_FORK;
		raw.parent.pid = raw.parent.tid = raw.pid == raw.tid ? thread->parent : raw.pid;
		raw.parent.comm = thread->comm;
		TRY(resolver_add(resolver, &raw));
		raw.type = RAW_COMM;
		raw.comm = thread->comm;
		raw.data = buf_bytes(&thread->argv);
		TRY(resolver_add(resolver, &raw));
		raw.data = (struct bytes){ 0 };
	}
	raw.type = RAW_MMAP;
	vec_for_each(map, &thread->maps.maps) {
		raw.mmap = *map;
		if (map->size)
			TRY(resolver_add(resolver, &raw));
	}
	return NULL;
}

struct error *snapshot_emit(const struct snapshot *snapshot, struct resolver *resolver,
			    uint64_t time)
{
	const struct raw_event blank = {
		.flags = EVENT_SYNTHESIZED, .pid = -1, .tid = -1, .cpu = -1, .time = time
	};

	vec_for_each(cgroup, &snapshot->cgroups) {
		struct raw_event raw = blank;

		raw.type = RAW_CGROUP;
		raw.cgroup = cgroup->inode;
		raw.cgroup_path = cgroup->path;
		TRY(resolver_add(resolver, &raw));
	}
	vec_for_each(thread, &snapshot->threads)
		TRY(emit_thread(thread, resolver, blank));
	return NULL;
}
