#include "format/resolve/binary.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/resolve/procmaps.h"
#include "format/symbols/cache.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/plt.h"
#include "format/symbols/search.h"

#define FRESH_MAX_SIZE (2 * MiB)
#define FRESH_MAX_SECONDS 600
#define IDLE_MAX_COUNT 64
#define OPEN_MAX_COUNT 4096

void binaries_init(struct binaries *binaries, const struct origin *origin)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*binaries = (struct binaries){ .origin = origin,
				       .open_limit = MIN(limit.rlim_cur / 4, OPEN_MAX_COUNT) };
	TAILQ_INIT(&binaries->idle);
}

static bool holds_descriptor(const struct binary *binary)
{
	return binary->file && binary->file->fd >= 0;
}

/* Takes over @file, which may be NULL. */
static void set_file(struct binary *binary, struct elf_file *file)
{
	binary->owner->open_count -= holds_descriptor(binary);
	elf_file_close(binary->file);
	binary->file = file;
	if (holds_descriptor(binary)) {
		binary->owner->open_count++;
		fstat(file->fd, &binary->status);
	}
}

static void close_code(struct binary *binary)
{
	elf_file_close(take(binary->code));
	binary->code_sought = false;
}

static void unload(struct binary *binary)
{
	close_code(binary);
	cfi_destroy(take(binary->cfi));
	symtab_deinit(&binary->stubs);
	image_forget(&binary->image);
	symtab_deinit(&binary->symbols);
	binary->loaded = false;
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
	unload(binary);
	set_file(binary, NULL);
	image_deinit(&binary->image);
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
	close_code(binary);
	TAILQ_INSERT_TAIL(&binary->owner->idle, binary, idle);
	binary->owner->idle_count++;
	trim_idle(binary->owner, IDLE_MAX_COUNT);
}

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

static struct binary *create(struct binaries *binaries, const char *path, struct bytes id)
{
	const enum module_kind kind = starts_with(path, "[vdso") ? MODULE_VDSO : MODULE_FILE;
	struct binary *binary = mem_new(struct binary);

	image_init(&binary->image, kind, path, id);
	if (!binaries->origin->live && !id.size && kind == MODULE_FILE)
		binary->image.module.flags = MODULE_UNVERIFIED;
	binary->owner = binaries;
	enlist(binary, KEY_BUILD, key_of(path, id));
	return binary;
}

/* The binary to use when no file is at hand. */
static struct binary *find_build(struct binaries *binaries, const char *path, struct bytes id)
{
	return find(binaries, KEY_BUILD, key_of(path, id)) ?: create(binaries, path, id);
}

static bool was_rewritten(const struct binary *binary)
{
	struct stat now;

	return holds_descriptor(binary) &&
	       (fstat(binary->file->fd, &now) || !file_unchanged(&binary->status, &now));
}

static bool wants_file(const struct binary *binary)
{
	return !binary->file || was_rewritten(binary);
}

/* A program that was just written may be overwritten again before its samples have their turn. */
static void copy_if_fresh(struct binary *binary)
{
	const size_t size = binary->status.st_size;

	if (!holds_descriptor(binary) || size > FRESH_MAX_SIZE ||
	    time(NULL) - binary->status.st_ctime > FRESH_MAX_SECONDS)
		return;

	AUTO_FREE uint8_t *room = mem_alloc(size);
	struct elf_file *copy = elf_file_from_bytes(elf_file_read(binary->file, 0, room, size));

	if (copy && !was_rewritten(binary))
		set_file(binary, take(copy));
	elf_file_close(copy);
}

/* Takes over @file, which may be NULL. Past the limit, it is looked for again when it is hit. */
static struct binary *find_file(struct binaries *binaries, const char *path, struct elf_file *file)
{
	AUTO_ELF struct elf_file *spare = file;
	uint8_t room[CONTENT_ID_SIZE];
	const struct bytes id = file ? cache_key(file, room) : (struct bytes){ 0 };
	struct stat status = { 0 };

	if (!id.size)
		return find_build(binaries, path, id);
	fstat(file->fd, &status);

	const uint64_t key = copy_key(path, id, &status);
	struct binary *binary = find(binaries, KEY_COPY, key);

	/* One that was read in vain keeps its nameless frames. */
	if (!binary || (binary->loaded && !binary->file))
		binary = create(binaries, path, id);
	enlist(binary, KEY_COPY, key);
	binary->image.module.flags = file->build_id.size ? 0 : MODULE_CONTENT_ID;
	if (!binary->loaded && wants_file(binary) && binaries->open_count < binaries->open_limit) {
		set_file(binary, take(spare));
		copy_if_fresh(binary);
	}
	return binary;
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
	if (binary && scanned && holds_descriptor(binary) && !was_rewritten(binary))
		return binary;

	AUTO_CLOSE int fd = locate_by_inode(raw->pid, map, scanned ? UINT64_MAX : raw->time);
	struct stat status = { 0 };

	if (fd >= 0 && !fstat(fd, &status) && binary && binary->file &&
	    file_unchanged(&binary->status, &status) &&
	    !memcmp(&binary->status.st_ctim, &status.st_ctim, sizeof(status.st_ctim)))
		return binary;

	struct elf_file *file = elf_file_from_fd(fd_take(&fd));

	/* Some JIT compilers write their code to a memory file. */
	if (!file && starts_with(path, "/memfd:"))
		return NULL;
	binary = find_file(binaries, path, file);
	if (binary->file && file_unchanged(&binary->status, &status))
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

	if (locate_status(raw->pid, &raw->mmap, &status))
		binary = find(binaries, KEY_COPY, copy_key(path, module.build_id, &status));
	if (binary && !wants_file(binary))
		return binary;

	struct elf_file *file =
		locate_by_id(binaries->origin, &module, raw->pid, &raw->mmap, &problem);

	return file ? find_file(binaries, path, file) : find_build(binaries, path, module.build_id);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[heap]", "[stack",    "[anon" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

static struct binary *find_mapped(struct binaries *binaries, const char *path,
				  const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;

	if (!binaries->origin->live)
		return find_build(binaries, path, map->build_id);
	/* A 32-bit process has another vDSO, which is not in this one. */
	if (!strcmp(path, "[vdso]") && map->start > UINT32_MAX)
		return find_file(binaries, path, locate_own_vdso());
	if (map->build_id.size)
		return find_by_id(binaries, path, raw);
	return map->inode ? find_by_inode(binaries, path, raw) :
			    find_build(binaries, path, map->build_id);
}

struct binary *binaries_get(struct binaries *binaries, const struct raw_event *raw)
{
	AUTO_FREE char *path = path_undeleted(raw->mmap.path);

	return is_anonymous(path) ? NULL : binary_hold(find_mapped(binaries, path, raw));
}

static void read_file(struct binary *binary, int32_t pid)
{
	const struct origin *origin = binary->owner->origin;
	AUTO_FREE char *root =
		origin->live ? mem_printf("/proc/%d/root", process_living_thread(pid)) : NULL;
	AUTO_ELF struct elf_file *debug = search_debug_file(binary->file, binary->image.module.path,
							    root ?: origin->symfs, &origin->warner);

	elf_symbols_read(binary->file, &binary->symbols);
	if (debug)
		elf_symbols_read(debug, &binary->symbols);
	symtab_finish(&binary->symbols);
	plt_read(binary->file, &binary->symbols, &binary->stubs);
	symtab_finish(&binary->stubs);
	if (origin->has_stacks)
		binary->cfi = cfi_create(binary->file, take(debug));
}

static struct elf_file *locate(const struct binary *binary, const struct mapper *mapper,
			       const char **problem)
{
	const struct raw_mmap map = { .start = mapper->start,
				      .size = mapper->end - mapper->start,
				      .path = binary->image.module.path };

	return locate_by_id(binary->owner->origin, &binary->image.module, mapper->pid, &map,
			    problem);
}

const struct elf_file *binary_code(struct binary *binary, const struct mapper *mapper)
{
	const char *problem;

	if (binary->file->memory)
		return binary->file;
	if (!binary->code_sought)
		binary->code = locate(binary, mapper, &problem);
	binary->code_sought = true;
	return binary->code && binary->code->machine == binary->file->machine ? binary->code : NULL;
}

static void load(struct binary *binary, const struct mapper *mapper)
{
	const struct origin *origin = binary->owner->origin;
	const struct module *module = &binary->image.module;
	const char *problem = NULL;

	if (wants_file(binary))
		set_file(binary, locate(binary, mapper, &problem));
	if (binary->file)
		read_file(binary, mapper->pid);
	if (was_rewritten(binary)) {
		unload(binary);
		set_file(binary, NULL);
		problem = "the file changed while it was being read";
	}
	binary->loaded = true;
	if (!binary->file) {
		if (module->path[0] == '/')
			warner_say(&origin->warner, "no names for %s, only offsets: %s",
				   module->path, problem);
		return;
	}
	if (module->flags & MODULE_UNVERIFIED)
		warner_say(
			&origin->warner,
			"some binaries were recorded without a build-id; their names are unverified, and come from the files that are at their paths now");
	binary->owner->open_count -= holds_descriptor(binary);
	elf_file_detach(binary->file);
}

struct site *binary_add_site(struct binary *binary, uint64_t offset, bool is_return,
			     const struct mapper *mapper)
{
	const uint64_t inside = offset - is_return;
	const struct symtab_entry *found = NULL;
	struct symtab_entry entry;
	uint64_t address;

	if (!binary->loaded)
		load(binary, mapper);
	if (binary->file && elf_file_address_of(binary->file, inside, &address))
		found = symtab_find(&binary->stubs, address) ?:
							       symtab_find(&binary->symbols, address);
	if (!found || address - found->start > inside)
		return image_add_site(&binary->image, offset, is_return, NULL);
	entry = *found;
	entry.start = inside - (address - found->start);
	return image_add_site(&binary->image, offset, is_return, &entry);
}
