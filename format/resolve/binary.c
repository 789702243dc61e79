#include "format/resolve/binary.h"

#include <sys/resource.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/symbols/cache.h"
#include "format/symbols/jitdump.h"

#define IDLE_MAX_COUNT 64
#define OPEN_MAX_COUNT 4096

#define LOADER_COUNT 4
#define HASHER_COUNT 2

/* A file without a build-id is hashed in about a millisecond up to the first size. */
#define HASH_AT_ONCE_MAX_SIZE (4 * MiB)
#define HUGE_MIN_SIZE (256 * MiB)

void binaries_init(struct binaries *binaries, const struct origin *origin, bool threaded, int nice,
		   struct doorbell *doorbell)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*binaries = (struct binaries){
		.origin = origin,
		.open_limit = MIN(limit.rlim_cur / 4, OPEN_MAX_COUNT),
		.loaders = pool_create("kt-load", threaded ? LOADER_COUNT : 0, nice),
		/* Hashing gigabytes must not take the CPU from the threads that keep events. */
		.hashers = pool_create(
			"kt-hash", threaded && origin->system->files_change ? HASHER_COUNT : 0, 0),
		.doorbell = doorbell,
	};
	pthread_mutex_init(&binaries->lock, NULL);
	TAILQ_INIT(&binaries->idle);
}

/* Notes what the content holds, for the time when a loader has it. */
static void note_file(struct binary *binary)
{
	const struct content *content = &binary->content;

	binary->owner->open_count -= binary->has_descriptor;
	binary->has_file = content->file;
	binary->has_descriptor = (content->file && content->file->fd >= 0) || content->code_kept;
	binary->owner->open_count += binary->has_descriptor;
	binary->status = content->status;
}

static void unlist(struct binary *binary, enum binary_key kind)
{
	struct map *map = &binary->owner->by_key[kind];

	if (map_get_pointer(map, binary->keys[kind]) == binary)
		map_remove(map, binary->keys[kind]);
}

static void enlist(struct binary *binary, enum binary_key kind, uint64_t key)
{
	unlist(binary, kind);
	binary->keys[kind] = key;
	map_put_pointer(&binary->owner->by_key[kind], key, binary);
}

static void destroy(struct binary *binary)
{
	for (enum binary_key kind = 0; kind < BINARY_KEYS; kind++)
		unlist(binary, kind);
	binary->owner->open_count -= binary->has_descriptor;
	content_deinit(&binary->content);
	free(binary);
}

static void trim_idle(struct binaries *binaries, size_t most)
{
	struct binary *oldest = TAILQ_FIRST(&binaries->idle);

	for (struct binary *next; binaries->idle_count > most; oldest = next) {
		next = TAILQ_NEXT(oldest, idle);
		TAILQ_REMOVE(&binaries->idle, oldest, idle);
		binaries->idle_count--;
		destroy(oldest);
	}
}

void binaries_deinit(struct binaries *binaries)
{
	pool_destroy(binaries->loaders);
	pool_destroy(binaries->hashers);
	binaries_collect(binaries);
	pthread_mutex_destroy(&binaries->lock);
	trim_idle(binaries, 0);
	for (enum binary_key kind = 0; kind < BINARY_KEYS; kind++)
		map_deinit(&binaries->by_key[kind]);
}

struct binary *binary_hold(struct binary *binary)
{
	if (binary && !binary->users++ && binary->loaded) {
		TAILQ_REMOVE(&binary->owner->idle, binary, idle);
		binary->owner->idle_count--;
	}
	return binary;
}

void binary_release(struct binary *binary)
{
	if (!binary || --binary->users)
		return;
	if (!binary->loaded) {
		destroy(binary);
		return;
	}
	content_close_code(&binary->content);
	TAILQ_INSERT_TAIL(&binary->owner->idle, binary, idle);
	binary->owner->idle_count++;
	trim_idle(binary->owner, IDLE_MAX_COUNT);
}

/* Loading. */

static void hand_back(struct binary *binary)
{
	struct binaries *binaries = binary->owner;

	pthread_mutex_lock(&binaries->lock);
	SLIST_INSERT_HEAD(&binaries->finished, binary, finished);
	pthread_mutex_unlock(&binaries->lock);
	doorbell_ring(binaries->doorbell);
}

static void run_hash(struct work *work)
{
	struct binary *binary = container_of(work, struct binary, work);

	content_identify(&binary->content);
	hand_back(binary);
}

static void run_load(struct work *work)
{
	struct binary *binary = container_of(work, struct binary, work);

	content_load(&binary->content, &binary->mapper);
	if (binary->identified) {
		hand_back(binary);
		return;
	}
	work->run = run_hash;
	if (binary->huge)
		pool_submit(binary->owner->hashers, work);
	else
		run_hash(work);
}

static void hand_over(struct binary *binary, bool load)
{
	binary_hold(binary);
	binary->busy = true;
	binary->wants_load = load;
	binary->requested_at = clock_now();
	binary->work.run = load ? run_load : run_hash;
	pool_submit(load || !binary->huge ? binary->owner->loaders : binary->owner->hashers,
		    &binary->work);
}

void binary_request(struct binary *binary, const struct mapper *mapper)
{
	if (binary->busy || binary->loaded)
		return;
	binary->mapper = *mapper;
	hand_over(binary, true);
}

void binaries_collect(struct binaries *binaries)
{
	pthread_mutex_lock(&binaries->lock);

	struct binary *binary = SLIST_FIRST(&binaries->finished);

	SLIST_INIT(&binaries->finished);
	pthread_mutex_unlock(&binaries->lock);
	for (struct binary *next; binary; binary = next) {
		next = SLIST_NEXT(binary, finished);
		note_file(binary);
		binary->busy = binary->huge = false;
		binary->identified = true;
		binary->loaded = binary->wants_load;
		binary_release(binary);
	}
}

/* Finding. */

static uint64_t key_of(const char *path, struct bytes identity)
{
	return hash_bytes(bytes_of_string(path)) * 31 + hash_bytes(identity);
}

static uint64_t copy_key(const char *path, struct bytes id, const struct stat *status)
{
	const uint64_t copy[] = { hash_bytes(id), status->st_size, status->st_mtim.tv_sec,
				  status->st_mtim.tv_nsec };

	return key_of(path, bytes_of(copy, sizeof(copy)));
}

static struct binary *find(struct binaries *binaries, enum binary_key kind, uint64_t key)
{
	return map_get_pointer(&binaries->by_key[kind], key);
}

static struct binary *create(struct binaries *binaries, const char *path, struct bytes id,
			     uint32_t flags)
{
	const struct module module = {
		.kind = starts_with(path, "[vdso") ? MODULE_VDSO : MODULE_FILE,
		.flags = flags,
		.path = path,
		.build_id = id,
	};
	struct binary *binary = mem_new(struct binary);

	content_init(&binary->content, binaries->origin, &module);
	binary->identified = true;
	binary->owner = binaries;
	return binary;
}

/* The binary to use when no file is at hand. */
static struct binary *find_build(struct binaries *binaries, const char *path, struct bytes id,
				 uint32_t flags)
{
	struct binary *binary = find(binaries, KEY_BUILD, key_of(path, id));

	if (!binary) {
		binary = create(binaries, path, id, flags);
		enlist(binary, KEY_BUILD, key_of(path, id));
	}
	return binary;
}

static bool wants_file(const struct binary *binary)
{
	if (binary->busy || binary->loaded)
		return !binary->has_file;
	return content_wants_file(&binary->content);
}

/* Takes over @file, which may be NULL. Past the limit, it is looked for again when it is hit. */
static struct binary *find_file(struct binaries *binaries, const char *path, struct elf_file *file)
{
	AUTO_ELF struct elf_file *spare = file;
	uint8_t room[CONTENT_ID_SIZE];
	const struct bytes id = file ? cache_key(file, room) : (struct bytes){ 0 };
	struct stat status = { 0 };

	if (!id.size)
		return find_build(binaries, path, id, 0);
	fstat(file->fd, &status);

	const uint64_t key = copy_key(path, id, &status);
	struct binary *binary = find(binaries, KEY_COPY, key);

	/* One that was sought in vain keeps its nameless frames. */
	if (!binary || ((binary->busy || binary->loaded) && !binary->has_file)) {
		binary = create(binaries, path, id, file->build_id.size ? 0 : MODULE_CONTENT_ID);
		enlist(binary, KEY_BUILD, key_of(path, id));
	}
	enlist(binary, KEY_COPY, key);
	if (wants_file(binary) && binaries->open_count < binaries->open_limit) {
		content_set_file(&binary->content, take(spare));
		content_copy_if_fresh(&binary->content);
		note_file(binary);
	}
	return binary;
}

/*
 * Takes over @file, a large one without a build-id, and has it hashed on another thread. One that
 * was mapped just now is loaded first, since it may well be replaced before the hash is done.
 */
static struct binary *create_unidentified(struct binaries *binaries, const char *path,
					  struct elf_file *file, const struct raw_event *raw)
{
	struct binary *binary = create(binaries, path, (struct bytes){ 0 }, 0);

	content_set_file(&binary->content, file);
	content_keep_code(&binary->content);
	note_file(binary);
	binary->identified = false;
	binary->huge = (uint64_t)binary->status.st_size >= HUGE_MIN_SIZE;
	binary->mapper =
		(struct mapper){ raw->pid, raw->mmap.start, raw->mmap.start + raw->mmap.size };
	hand_over(binary, !(raw->flags & EVENT_SYNTHESIZED));
	return binary;
}

/* Some JIT compilers map one file twice, to write their code and to run it. */
static bool is_jit_memory(const struct raw_mmap *map)
{
	return starts_with(map->path, "/memfd:") ||
	       (map->prot & PROT_SHARED && ends_with(map->path, " (deleted)"));
}

static struct binary *create_foreign(struct binaries *binaries, const char *path)
{
	struct binary *binary = create(binaries, path, (struct bytes){ 0 }, 0);

	binary->content.is_foreign = binary->content.is_generated = true;
	return binary;
}

static bool is_same_inode(const struct binary *binary, const struct stat *status)
{
	return binary->has_file && file_unchanged(&binary->status, status) &&
	       !memcmp(&binary->status.st_ctim, &status->st_ctim, sizeof(status->st_ctim));
}

static struct binary *find_by_inode(struct binaries *binaries, const char *path,
				    const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;
	const uint64_t inode[] = { map->major, map->minor, map->inode };
	const uint64_t key = key_of(path, bytes_of(inode, sizeof(inode)));
	const bool scanned = raw->flags & EVENT_SYNTHESIZED;
	struct binary *binary = find(binaries, KEY_INODE, key);

	/* A scan of /proc meets the same libraries in every process. */
	if (binary && scanned && binary->has_descriptor && !binary->busy && !binary->loaded &&
	    !wants_file(binary))
		return binary;

	AUTO_CLOSE int fd = binaries->origin->system->open_inode(raw->pid, map,
								 scanned ? UINT64_MAX : raw->time);
	struct stat status = { 0 };

	if (fd >= 0 && !fstat(fd, &status) && binary && is_same_inode(binary, &status))
		return binary;

	const bool found = fd >= 0;
	struct elf_file *file = elf_file_from_fd(fd_take(&fd));

	/* A shared file that changed after it was mapped, or has gone, is a JIT compiler's too. */
	if (!file && (is_jit_memory(map) || (map->prot & PROT_SHARED && !found)))
		return NULL;
	if (!file && found)
		return create_foreign(binaries, path);
	if (file && !file->build_id.size && (uint64_t)status.st_size > HASH_AT_ONCE_MAX_SIZE &&
	    binaries->open_count < binaries->open_limit)
		binary = create_unidentified(binaries, path, file, raw);
	else
		binary = find_file(binaries, path, file);
	if (binary->has_file && file_unchanged(&binary->status, &status))
		enlist(binary, KEY_INODE, key);
	return binary;
}

static struct binary *find_by_id(struct binaries *binaries, const char *path,
				 const struct raw_event *raw)
{
	const struct module module = { .kind = MODULE_FILE,
				       .path = path,
				       .build_id = raw->mmap.build_id };
	struct binary *binary = NULL;
	const char *problem;
	struct stat status;

	if (binaries->origin->system->mapped_status(raw->pid, &raw->mmap, &status))
		binary = find(binaries, KEY_COPY, copy_key(path, module.build_id, &status));
	if (binary && !wants_file(binary))
		return binary;

	struct elf_file *file =
		locate_by_id(binaries->origin, &module, raw->pid, &raw->mmap, &problem);

	return file ? find_file(binaries, path, file) :
		      find_build(binaries, path, module.build_id, 0);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[heap]", "[stack",    "[anon" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path || jitdump_pid_in(path);
}

static struct binary *find_mapped(struct binaries *binaries, const char *path,
				  const struct raw_event *raw)
{
	const struct system *system = binaries->origin->system;
	const struct raw_mmap *map = &raw->mmap;
	const bool is_vdso = starts_with(path, "[vdso");

	/* A 32-bit process has another vDSO, which is not in this one. */
	if (is_vdso && system->same_kernel && map->start > UINT32_MAX)
		return find_file(binaries, path, locate_own_vdso());
	if (is_vdso && system->compat_vdso)
		return find_file(binaries, path, system->compat_vdso());
	if (!system->files_change && !map->build_id.size && is_jit_memory(map))
		return NULL;
	if (!system->files_change && !map->build_id.size && ends_with(path, ".dll"))
		return create_foreign(binaries, path);
	if (!system->files_change)
		return find_build(binaries, path, map->build_id,
				  map->build_id.size || is_vdso ? 0 : MODULE_UNVERIFIED);
	if (map->build_id.size)
		return find_by_id(binaries, path, raw);
	if (map->inode)
		return find_by_inode(binaries, path, raw);
	return find_build(binaries, path, map->build_id, 0);
}

struct binary *binaries_get(struct binaries *binaries, const struct raw_event *raw)
{
	const struct mapping_watcher *watcher = &binaries->origin->watcher;

	if (watcher->see)
		watcher->see(watcher->context, raw->pid, &raw->mmap, &binaries->origin->warner);

	AUTO_FREE char *path = path_undeleted(raw->mmap.path);

	return is_anonymous(path) ? NULL : binary_hold(find_mapped(binaries, path, raw));
}
