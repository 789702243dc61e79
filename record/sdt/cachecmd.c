#include "record/sdt/cachecmd.h"

#include <fcntl.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/symbols/cache.h"
#include "record/sdt/catalog.h"

static struct error *add_file(const char *name, const struct warner *warner)
{
	AUTO(sdt_sites_deinit) struct sdt_sites sites = { 0 };
	AUTO_ELF struct elf_file *file = NULL;
	AUTO_FREE char *path = NULL;

	TRY(named_file_open(name, &file, &path));
	sdt_sites_read(file, &sites);
	return cache_add(file, path, &sites, warner);
}

/* As realpath(), but the file itself need not exist any more. */
static char *absolute_path(const char *name)
{
	const char *base = path_base(name);
	AUTO_FREE char *folder = mem_printf("%.*s.", (int)(base - name), name);
	AUTO_FREE char *real_folder = realpath(folder, NULL);
	char *real = realpath(name, NULL);

	if (real || !real_folder)
		return real ?: mem_strdup(name);
	return mem_printf("%s/%s", strcmp(real_folder, "/") ? real_folder : "", base);
}

static struct error *remove_file(const char *name)
{
	AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, name);
	AUTO_FREE char *path = absolute_path(name);
	uint8_t room[CONTENT_ID_SIZE];
	size_t removed;

	TRY(cache_remove(path, file ? cache_key(file, room) : bytes_of(NULL, 0), &removed));
	return removed ? NULL : error_new("%s is not in the cache; see --cache-list", name);
}

static struct error *list_entries(const struct warner *warner, struct buf *out)
{
	AUTO(cache_entries_deinit) struct cache_entries entries = { 0 };

	TRY(cache_read(&entries, warner));
	vec_for_each(entry, &entries.list) {
		text_plain(out, bytes_of_string(entry->path));
		buf_puts(out, " (");
		buf_hex_bytes(out, entry->id);
		buf_puts(out, "):\n");
		vec_for_each(probe, &entry->probes) {
			buf_puts(out, "    ");
			text_plain(out, bytes_of_string(probe->name));
			buf_printf(out, " (%u site%s)\n", probe->sites, plural(probe->sites));
		}
	}
	return NULL;
}

struct error *cache_command(const struct cache_options *options, const struct warner *warner,
			    struct buf *out)
{
	if (options->purge)
		TRY(cache_purge());
	vec_for_each(name, &options->remove)
		TRY(remove_file(*name));
	vec_for_each(name, &options->add)
		TRY(add_file(*name, warner));
	return options->list ? list_entries(warner, out) : NULL;
}
