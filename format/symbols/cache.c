#include "format/symbols/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/model/defs.h"
#include "format/symbols/bootcache.h"
#include "format/symbols/cachedir.h"

#define BINARY ".elf"
#define ENTRY ".entry"
#define ENTRY_MAGIC "kt cache entry 1"
#define ENTRY_MAX_SIZE (16 * MiB)
#define ENTRIES_MAX_SIZE (64 * MiB)

#define AUTO_DIR AUTO(cache_dir_close)

static char *binary_name(struct bytes id)
{
	struct buf name = { 0 };

	buf_hex_bytes(&name, id);
	buf_puts(&name, BINARY);
	return buf_string(&name);
}

static char *entry_name(struct bytes id, const char *path)
{
	struct buf name = { 0 };

	buf_hex_bytes(&name, id);
	buf_printf(&name, ".%016" PRIx64 ENTRY, (uint64_t)XXH3_64bits(path, strlen(path)));
	return buf_string(&name);
}

struct bytes cache_key(const struct elf_file *file, uint8_t room[CONTENT_ID_SIZE])
{
	if (file->build_id.size)
		return file->build_id;
	return bytes_of(room, elf_file_content_id(file, room) ? CONTENT_ID_SIZE : 0);
}

static struct elf_file *open_binary(const struct cache_dir *dir, const char *name, struct bytes id)
{
	AUTO_ELF struct elf_file *file = elf_file_from_fd(cache_dir_open_file(dir, name));

	return file && elf_file_has_id(file, id) ? take(file) : NULL;
}

struct elf_file *cache_find_binary(struct bytes id)
{
	AUTO_DIR struct cache_dir dir;
	struct error *error = cache_dir_open(&dir, CACHE_READ);
	struct elf_file *file = NULL;

	/* An id that was padded with zeroes is stored without them. */
	for (struct bytes key = id; !error && dir.fd >= 0 && key.size && !file; key.size--) {
		AUTO_FREE char *name = binary_name(key);

		file = open_binary(&dir, name, id);
		if (key.data[key.size - 1])
			break;
	}
	error_free(error);
	return file;
}

/* An entry: the magic, a path, an id, names with their numbers of sites, and a checksum. */

static void entry_encode(struct buf *out, const char *path, struct bytes id,
			 const struct sdt_sites *sites)
{
	buf_put(out, ENTRY_MAGIC, sizeof(ENTRY_MAGIC));
	buf_put(out, path, strlen(path) + 1);
	buf_blob(out, id);
	for (size_t i = 0, count; i < sites->list.count; i += count) {
		const char *name = sites->list.items[i].name;

		count = sdt_sites_alike(sites, i);
		buf_put(out, name, strlen(name) + 1);
		buf_varint(out, count);
	}
	buf_le(out, XXH3_64bits(out->data, out->size), sizeof(uint64_t));
}

/* Adds the entry that @stored encodes. False if it is damaged. */
static bool cache_entry_parse(struct bytes stored, struct cache_entries *entries)
{
	struct cursor whole = cursor_over(stored);
	struct bytes body = cursor_take(&whole, stored.size - sizeof(uint64_t));
	struct cursor in = cursor_over(body);

	if (cursor_u64(&whole) != XXH3_64bits(body.data, body.size) ||
	    strcmp(cursor_cstring(&in), ENTRY_MAGIC) != 0)
		return false;

	struct cache_entry entry = { .path = arena_strdup(&entries->arena, cursor_cstring(&in)) };

	entry.id = arena_bytes(&entries->arena, cursor_blob(&in));
	while (cursor_left(&in)) {
		const char *name = arena_strdup(&entries->arena, cursor_cstring(&in));

		vec_push(&entry.probes,
			 (struct cache_probe){ name, cursor_bounded(&in, SDT_MAX_SITES, "sites") });
	}
	if (!cursor_ok(&in) || *entry.path != '/' || !entry.id.size ||
	    entry.id.size > BUILD_ID_MAX_SIZE) {
		vec_deinit(&entry.probes);
		return false;
	}
	vec_push(&entries->list, entry);
	return true;
}

/* Returns NULL, or why the entry cannot be used. One that has just been removed is no problem. */
static const char *read_entry(const struct cache_dir *dir, const char *name,
			      struct cache_entries *entries)
{
	AUTO_CLOSE int fd = cache_dir_open_file(dir, name);
	AUTO_BUF struct buf stored = { 0 };
	struct stat status;

	if (fd < 0 && errno == EPERM)
		return "another user can write to it";
	if (fd < 0 || fstat(fd, &status))
		return errno == ENOENT ? NULL : "it cannot be read";

	size_t size = MIN((uint64_t)status.st_size, ENTRY_MAX_SIZE);
	ssize_t count = fd_read(fd, buf_room(&stored, size), size);

	stored.size = MAX(count, 0);
	return cache_entry_parse(buf_bytes(&stored), entries) ? NULL : "it is damaged";
}

static int compare_entries(const void *left, const void *right)
{
	const struct cache_entry *a = left, *b = right;

	return strcmp(a->path, b->path) ?:
					  memcmp(a->id.data, b->id.data, MIN(a->id.size, b->id.size));
}

static void read_entries(const struct cache_dir *dir, struct cache_entries *entries,
			 const struct warner *warner)
{
	AUTO(strings_deinit) struct strings names = { 0 };

	cache_dir_list(dir, ENTRY, &names);
	vec_for_each(name, &names) {
		const char *problem = read_entry(dir, *name, entries);

		if (problem)
			warner_say(warner,
				   "ignoring %s/%s: %s; kt-record --cache-purge empties the cache",
				   dir->path, *name, problem);
	}
	vec_sort(&entries->list, compare_entries);
}

struct error *cache_read(struct cache_entries *entries, const struct warner *warner)
{
	AUTO_DIR struct cache_dir dir;

	TRY(cache_dir_open(&dir, CACHE_READ));
	read_entries(&dir, entries, warner);
	return NULL;
}

void cache_entries_deinit(struct cache_entries *entries)
{
	vec_for_each(entry, &entries->list)
		vec_deinit(&entry->probes);
	vec_deinit(&entries->list);
	arena_deinit(&entries->arena);
}

static uint64_t size_of(const struct elf_file *file)
{
	struct stat status;

	return file && !fstat(file->fd, &status) ? status.st_size : 0;
}

static struct error *store_binary(const struct cache_dir *dir, const struct elf_file *file,
				  struct bytes id, uint64_t limit)
{
	AUTO_FREE char *name = binary_name(id);
	AUTO_ELF struct elf_file *old = open_binary(dir, name, id);

	/* Stripping keeps the build-id, and the larger file knows more. */
	if (size_of(old) >= size_of(file)) {
		futimens(old ? old->fd : -1, NULL);
		cache_dir_trim(dir, BINARY, CACHE_MAX_ENTRIES, limit);
		return NULL;
	}
	cache_dir_trim(dir, BINARY, CACHE_MAX_ENTRIES - 1, limit - size_of(file));
	return cache_dir_store(dir, name, bytes_of(NULL, 0), file->fd);
}

struct error *cache_add(const struct elf_file *file, const char *path,
			const struct sdt_sites *sites, const struct warner *warner)
{
	const char *wish = getenv("KT_CACHE_MIB");
	uint64_t limit = CACHE_DEFAULT_MIB;
	uint8_t room[CONTENT_ID_SIZE];
	struct bytes id = cache_key(file, room);
	AUTO_BUF struct buf entry = { 0 };

	if (wish && *wish)
		TRY(parse_option_number("KT_CACHE_MIB", wish, 0, UINT32_MAX, &limit));
	entry_encode(&entry, path, id, sites);
	if (!id.size || entry.size > ENTRY_MAX_SIZE)
		return error_new("cannot cache %s: it is too large", path);

	AUTO_DIR struct cache_dir dir;
	AUTO_FREE char *name = entry_name(id, path);

	TRY(cache_dir_open(&dir, CACHE_CREATE));
	if (size_of(file) <= limit * MiB)
		TRY(store_binary(&dir, file, id, limit * MiB));
	else if (limit)
		warner_say(warner,
			   "%s is larger than the cache (%" PRIu64 " MiB; see KT_CACHE_MIB), "
			   "so only its probes are kept",
			   path, limit);
	TRY(cache_dir_store(&dir, name, buf_bytes(&entry), -1));
	cache_dir_trim(&dir, ENTRY, CACHE_MAX_ENTRIES, ENTRIES_MAX_SIZE);
	return NULL;
}

static bool is_doomed(const struct cache_entry *entry, const char *path, struct bytes id)
{
	return !strcmp(entry->path, path) || bytes_equal(entry->id, id);
}

struct error *cache_remove(const char *path, struct bytes id, size_t *removed)
{
	AUTO(cache_entries_deinit) struct cache_entries entries = { 0 };
	AUTO_DIR struct cache_dir dir;

	*removed = 0;
	TRY(cache_dir_open(&dir, CACHE_CHANGE));
	read_entries(&dir, &entries, &(struct warner){ 0 });
	vec_for_each(entry, &entries.list) {
		if (!is_doomed(entry, path, id))
			continue;

		AUTO_FREE char *name = entry_name(entry->id, entry->path);
		AUTO_FREE char *binary = binary_name(entry->id);
		bool needed = false;

		vec_for_each(other, &entries.list)
			needed |= bytes_equal(other->id, entry->id) && !is_doomed(other, path, id);
		if (!needed)
			TRY(cache_dir_unlink(&dir, binary));
		TRY(cache_dir_unlink(&dir, name));
		++*removed;
	}
	return NULL;
}

struct error *cache_purge(void)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	AUTO_DIR struct cache_dir dir;

	TRY(cache_dir_open(&dir, CACHE_CHANGE));
	cache_dir_list(&dir, ENTRY, &names);
	cache_dir_list(&dir, BINARY, &names);
	cache_dir_list(&dir, BOOT_CACHE_SUFFIX, &names);
	vec_for_each(name, &names)
		TRY(cache_dir_unlink(&dir, *name));
	return NULL;
}
