#include "format/perfdata/export/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/symbols/elffile.h"

void perf_binaries_begin_segment(struct perf_binaries *binaries)
{
	binaries->by_module.count = binaries->by_symbol.count = 0;
}

/* The trace chose the name, so it must not be able to lead anywhere. */
static const char *file_name(struct arena *arena, const struct module *module)
{
	const char *name = module_name(module);
	char *safe = arena_string(arena, bytes_of(name, strnlen(name, NAME_MAX)));

	for (char *slash = safe; (slash = strchr(slash, '/'));)
		*slash = '_';
	return safe[strspn(safe, ".")] ? safe : "unnamed";
}

static struct perf_binary *binary_create(struct perf_binaries *binaries,
					 const struct module *module)
{
	struct perf_binary *binary = arena_new(&binaries->arena, struct perf_binary);
	bool jit = module->kind == MODULE_JIT;
	struct bytes id = module->build_id;

	vec_push(&binaries->all, binary);
	binary->name = file_name(&binaries->arena, module);
	binary->original = (struct perf_object){
		.number = 2 * binaries->all.count - 1,
		.path = arena_strdup(&binaries->arena, jit ? "//anon" : module->path),
		.anonymous = jit,
	};
	if (id.size <= PERF_BUILD_ID_ROOM)
		binary->original.build_id = arena_bytes(&binaries->arena, id);
	if (binaries->folder) {
		AUTO_FREE char *path = mem_printf("%s/%zu/%s", binaries->folder,
						  binaries->all.count, binary->name);

		binary->substitute.number = 2 * binaries->all.count;
		binary->substitute.path = arena_strdup(&binaries->arena, path);
	}
	return binary;
}

struct perf_binary *perf_binaries_find(struct perf_binaries *binaries, const struct module *module)
{
	struct perf_binary **known = vec_slot(&binaries->by_module, module->handle.id);

	if (*known)
		return *known;

	AUTO_BUF struct buf key = { 0 };
	bool added;

	buf_putc(&key, module->kind);
	buf_blob(&key, module->build_id);
	buf_puts(&key, module->path);

	uint32_t id = intern_add(&binaries->keys, buf_bytes(&key), &added);

	return *known = added ? binary_create(binaries, module) : binaries->all.items[id - 1];
}

static void check(struct perf_binaries *binaries, struct perf_binary *binary,
		  const struct module *module)
{
	struct perf_object *original = &binary->original;

	binary->checked = true;
	if (module->kind == MODULE_FILE && module->path[0] == '/') {
		AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, module->path);

		binary->at_hand = file && elf_file_has_id(file, module->build_id);
	}
	/* perf knows no hash of content. But as a build-id, one keeps it from a different file. */
	if (module->flags & MODULE_CONTENT_ID && binary->at_hand)
		original->build_id.size = 0;
	if (original->build_id.size)
		perf_catalog_add_build_id(binaries->catalog, original->path, original->build_id);
}

uint64_t perf_binaries_address(struct perf_binaries *binaries, const struct frame *frame,
			       uint64_t offset)
{
	struct perf_binary *binary = perf_binaries_find(binaries, frame->module);
	const struct symbol *symbol = frame->symbol;

	if (!binary->checked)
		check(binaries, binary, frame->module);

	bool needs_standin = symbol && !binary->at_hand;

	binary->unnamed |= needs_standin && !binaries->folder;
	if (!needs_standin || !binaries->folder)
		return perf_spaces_address(binaries->spaces, &binary->original, offset);

	uint64_t *start = vec_slot(&binaries->by_symbol, symbol->handle.id);

	*start = *start ?: standin_add(&binary->standin, symbol);
	return perf_spaces_address(binaries->spaces, &binary->substitute,
				   *start +
					   MIN(offset - symbol->start, standin_extent(symbol) - 1));
}

/* Others may be able to write where the output goes, so no link is followed. */
static int open_folder(int parent, const char *name)
{
	if (mkdirat(parent, name, 0700) && errno != EEXIST)
		return -1;
	return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Returns 0 or an errno. */
static int write_standin(const char *folder, size_t number, const struct perf_binary *binary)
{
	AUTO_FREE char *inner_name = mem_printf("%zu", number);
	AUTO_CLOSE int outer = open_folder(AT_FDCWD, folder);
	AUTO_CLOSE int inner = outer < 0 ? -1 : open_folder(outer, inner_name);

	if (inner < 0 || (unlinkat(inner, binary->name, 0) && errno != ENOENT))
		return errno;

	AUTO_CLOSE int fd =
		openat(inner, binary->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	AUTO_BUF struct buf image = { 0 };

	if (fd < 0)
		return errno;
	standin_image(&binary->standin, &image);
	return fd_write_all(fd, buf_bytes(&image));
}

struct error *perf_binaries_write(const struct perf_binaries *binaries, size_t *count)
{
	*count = 0;
	for (size_t i = 0; i < binaries->all.count; i++) {
		const struct perf_binary *binary = binaries->all.items[i];

		if (!binary->standin.size)
			continue;

		int errnum = write_standin(binaries->folder, i + 1, binary);

		if (errnum)
			return error_errno(errnum, "cannot write %s", binary->substitute.path);
		++*count;
	}
	return NULL;
}

void perf_binaries_deinit(struct perf_binaries *binaries)
{
	vec_for_each(binary, &binaries->all)
		standin_deinit(&(*binary)->standin);
	intern_deinit(&binaries->keys);
	vec_deinit(&binaries->all);
	arena_deinit(&binaries->arena);
	vec_deinit(&binaries->by_module);
	vec_deinit(&binaries->by_symbol);
}
