#include "format/resolve/binary.h"

#include <sys/resource.h>
#include <unistd.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/plt.h"
#include "format/symbols/search.h"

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

static void unlist(struct map *map, uint64_t key, const struct binary *binary)
{
	if (map_get_pointer(map, key) == binary)
		map_remove(map, key);
}

static void destroy(struct binary *binary)
{
	unlist(&binary->owner->by_id, binary->id_key, binary);
	unlist(&binary->owner->by_inode, binary->inode_key, binary);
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
	map_deinit(&binaries->by_id);
	map_deinit(&binaries->by_inode);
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

static struct binary *get_by_id(struct binaries *binaries, const char *path, struct bytes id)
{
	uint64_t key = key_of(path, id);
	struct binary *binary = map_get_pointer(&binaries->by_id, key);

	if (binary && bytes_equal(binary->image.module.build_id, id) &&
	    !strcmp(binary->image.module.path, path))
		return binary_hold(binary);
	binary = mem_new(struct binary);
	image_init(&binary->image, starts_with(path, "[vdso") ? MODULE_VDSO : MODULE_FILE, path,
		   id);
	if (!binaries->origin->live && !id.size && binary->image.module.kind == MODULE_FILE)
		binary->image.module.flags = MODULE_UNVERIFIED;
	binary->owner = binaries;
	binary->id_key = key;
	map_put_pointer(&binaries->by_id, key, binary);
	return binary_hold(binary);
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

/* Takes over @file. Past the limit, the binary is looked for again when it is hit. */
static void offer_file(struct binary *binary, struct elf_file *file)
{
	if (file && wants_file(binary) &&
	    (binary->loaded || binary->owner->open_count < binary->owner->open_limit)) {
		unload(binary);
		set_file(binary, file);
	} else {
		elf_file_close(file);
	}
}

static struct binary *get_by_file(struct binaries *binaries, const char *path,
				  struct elf_file *file)
{
	uint8_t content[CONTENT_ID_SIZE];
	bool hashed = file && !file->build_id.size && elf_file_content_id(file, content);
	struct bytes id = file ? file->build_id : (struct bytes){ 0 };
	struct binary *binary =
		get_by_id(binaries, path, hashed ? bytes_of(content, sizeof(content)) : id);

	if (hashed)
		binary->image.module.flags |= MODULE_CONTENT_ID;
	offer_file(binary, hashed || id.size ? take(file) : NULL);
	elf_file_close(file);
	return binary;
}

static struct binary *get_by_inode(struct binaries *binaries, const char *path,
				   const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;
	const uint64_t inode[] = { map->major, map->minor, map->inode };
	const uint64_t key = key_of(path, bytes_of(inode, sizeof(inode)));
	const bool scanned = raw->flags & EVENT_SYNTHESIZED;
	struct binary *binary = map_get_pointer(&binaries->by_inode, key);

	/* A scan of /proc meets the same libraries in every process. */
	if (binary && scanned && holds_descriptor(binary) && !was_rewritten(binary))
		return binary_hold(binary);

	AUTO_CLOSE int fd = locate_by_inode(raw->pid, map, scanned ? UINT64_MAX : raw->time);
	struct stat status = { 0 };

	if (fd >= 0 && !fstat(fd, &status) && binary && binary->file &&
	    file_unchanged(&binary->status, &status) &&
	    !memcmp(&binary->status.st_ctim, &status.st_ctim, sizeof(status.st_ctim)))
		return binary_hold(binary);

	struct elf_file *file = elf_file_from_fd(fd_take(&fd));

	/* Some JIT compilers write their code to a memory file. */
	if (!file && starts_with(path, "/memfd:"))
		return NULL;
	binary = get_by_file(binaries, path, file);
	if (binary->file && file_unchanged(&binary->status, &status)) {
		unlist(&binaries->by_inode, binary->inode_key, binary);
		binary->inode_key = key;
		map_put_pointer(&binaries->by_inode, key, binary);
	}
	return binary;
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

struct binary *binaries_get(struct binaries *binaries, const struct raw_event *raw)
{
	const struct raw_mmap *map = &raw->mmap;
	AUTO_FREE char *path = path_undeleted(map->path);
	const char *problem;

	if (is_anonymous(path))
		return NULL;
	if (!binaries->origin->live)
		return get_by_id(binaries, path, map->build_id);
	/* A 32-bit process has another vDSO, which is not in this one. */
	if (!strcmp(path, "[vdso]") && map->start > UINT32_MAX)
		return get_by_file(binaries, path, locate_own_vdso());
	if (!map->build_id.size && map->inode)
		return get_by_inode(binaries, path, raw);

	struct binary *binary = get_by_id(binaries, path, map->build_id);

	if (wants_file(binary))
		offer_file(binary, locate_by_id(binaries->origin, &binary->image.module, raw->pid,
						map, &problem));
	return binary;
}

static void read_file(struct binary *binary, int32_t pid)
{
	const struct origin *origin = binary->owner->origin;
	AUTO_FREE char *root = origin->live ? mem_printf("/proc/%d/root", pid) : NULL;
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
