#include "format/symbols/bootcache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/base/cursor.h"
#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/symbols/cachedir.h"

#define COPY_MAX_SIZE (64 * MiB)
#define HASH_SIZE 8

/* After the boot's id. NULL if there is none. */
static char *copy_name(void)
{
	AUTO_FREE char *id = file_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
	struct buf name = { 0 };

	if (!id)
		return NULL;
	for (const char *at = id; *at; at++)
		if (*at != '-')
			buf_putc(&name, *at);
	buf_puts(&name, BOOT_CACHE_SUFFIX);
	return buf_string(&name);
}

static int open_copy(void)
{
	AUTO(cache_dir_close) struct cache_dir dir;
	struct error *error = cache_dir_open(&dir, CACHE_READ);
	AUTO_FREE char *name = error || dir.fd < 0 ? NULL : copy_name();

	error_free(error);
	return name ? cache_dir_open_file(&dir, name) : -1;
}

/* The copy is the text, then its hash. */
bool boot_cache_load(struct kallsyms *kallsyms)
{
	AUTO_CLOSE int fd = open_copy();
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || (uint64_t)status.st_size > COPY_MAX_SIZE)
		return false;

	ssize_t size = fd_read(fd, buf_room(&text, status.st_size), status.st_size);

	if (size <= HASH_SIZE)
		return false;
	text.size = size - HASH_SIZE;

	struct cursor hash = cursor_over(bytes_of(text.data + text.size, HASH_SIZE));

	return cursor_u64(&hash) == hash_bytes(buf_bytes(&text)) && kallsyms_adopt(kallsyms, &text);
}

void boot_cache_save(struct kallsyms *kallsyms)
{
	AUTO_FREE char *name = copy_name();
	AUTO(cache_dir_close) struct cache_dir dir;
	struct error *error = cache_dir_open(&dir, CACHE_CREATE);
	struct buf *text = &kallsyms->text;

	if (!error && name && kallsyms_read_all(kallsyms)) {
		buf_le(text, hash_bytes(buf_bytes(text)), HASH_SIZE);
		cache_dir_trim(&dir, BOOT_CACHE_SUFFIX, 0, 0);
		error = cache_dir_store(&dir, name, buf_bytes(text), -1);
		text->size -= HASH_SIZE;
	}
	error_free(error);
}
