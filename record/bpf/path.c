#include "record/bpf/path.h"

#include <linux/magic.h>

#define PIDFS_MAGIC 0x50494446

static void spell_path(struct buf *out, struct bytes names, bool deleted)
{
	for (const uint8_t *end = names.data + names.size; end > names.data;) {
		const uint8_t *slash = memrchr(names.data, '/', end - 1 - names.data);
		const uint8_t *name = slash ? slash + 1 : names.data;

		buf_putc(out, '/');
		buf_put(out, name, end - 1 - name);
		end = name;
	}
	if (!names.size)
		buf_putc(out, '/');
	if (deleted)
		buf_puts(out, " (deleted)");
}

/* As /proc/PID/fd has it. */
static void spell_pathless(struct buf *out, struct bytes bytes)
{
	const struct pathless *about = (const struct pathless *)bytes.data;
	const uint8_t *name = (const uint8_t *)(about + 1);
	size_t length = bytes.size - sizeof(*about) - 1;

	switch (about->magic) {
	case PIPEFS_MAGIC:
	case SOCKFS_MAGIC:
		buf_puts(out, about->magic == PIPEFS_MAGIC ? "pipe:[" : "socket:[");
		buf_decimal(out, about->inode);
		buf_putc(out, ']');
		break;
	case ANON_INODE_FS_MAGIC:
		buf_puts(out, "anon_inode:");
		buf_put(out, name, length);
		break;
	case PIDFS_MAGIC:
		buf_puts(out, "anon_inode:[pidfd]");
		break;
	case TMPFS_MAGIC:
	case HUGETLBFS_MAGIC:
		buf_putc(out, '/');
		buf_put(out, name, length);
		buf_puts(out, " (deleted)");
		break;
	}
}

void path_spell(struct buf *out, struct bytes bytes, uint32_t form)
{
	if (form & PATH_NAMES)
		spell_path(out, bytes, form & PATH_DELETED);
	else if (form & PATH_NONE && bytes.size > sizeof(struct pathless))
		spell_pathless(out, bytes);
}
