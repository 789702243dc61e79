#include "record/sdt/libraries.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/symbols/elffile.h"
#include "record/command.h"

#define MAX_FILES 4096
#define MAX_DYNAMIC_ENTRIES 4096
#define MAX_SCRIPT_DEPTH 5
#define LINKER_CACHE_MAGIC "glibc-ld.so.cache1.1"
#define DEFAULT_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

#define AUTO_STRINGS AUTO(strings_deinit)

struct search {
	uint16_t machine;
	struct buf linker_cache;
	struct strings *paths;
	struct strings inherited; /* for each of @paths, the DT_RPATH of those that led to it */
	struct strings names;	  /* the linker loads each only once */
};

/* What one file asks of the linker. Folders are joined by colons, with $ORIGIN filled in. */
struct needs {
	struct strings names;
	struct buf rpath, runpath;
};

static void needs_deinit(struct needs *needs)
{
	strings_deinit(&needs->names);
	buf_deinit(&needs->rpath);
	buf_deinit(&needs->runpath);
}

static const char *string_at(struct bytes bytes, uint64_t offset)
{
	struct cursor in = cursor_over(bytes);

	cursor_take(&in, offset);
	return cursor_cstring(&in);
}

void linker_cache_find(struct bytes cache, const char *name, struct strings *paths)
{
	/* Before glibc 2.32, a table in an older format comes first. */
	const uint8_t *start = cache.size ? memmem(cache.data, cache.size, LINKER_CACHE_MAGIC,
						   strlen(LINKER_CACHE_MAGIC)) :
					    NULL;

	if (!start)
		return;
	cache = bytes_of(start, cache.data + cache.size - start);

	struct cursor in = cursor_over(cache);

	cursor_take(&in, strlen(LINKER_CACHE_MAGIC));

	uint32_t count = cursor_u32(&in);

	cursor_take(&in, 24);
	for (; count && cursor_ok(&in); count--) {
		cursor_u32(&in);

		uint32_t key = cursor_u32(&in), value = cursor_u32(&in);

		cursor_take(&in, 12);
		if (cursor_ok(&in) && !strcmp(string_at(cache, key), name))
			strings_add(paths, string_at(cache, value));
	}
}

static void put_with_origin(struct buf *out, const char *text, const char *path)
{
	while (*text) {
		size_t size = starts_with(text, "$ORIGIN")   ? strlen("$ORIGIN") :
			      starts_with(text, "${ORIGIN}") ? strlen("${ORIGIN}") :
							       0;

		if (size)
			buf_put(out, path, path_base(path) - path);
		else
			buf_putc(out, *text);
		text += size ?: 1;
	}
}

static void read_needs(const struct elf_file *file, const char *path, struct needs *needs)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; i < MAX_DYNAMIC_ENTRIES && gelf_getdyn(data, i, &entry) && entry.d_tag;
	     i++) {
		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH &&
		    entry.d_tag != DT_RUNPATH)
			continue;

		const char *text = elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) ?: "";
		AUTO_BUF struct buf name = { 0 };

		put_with_origin(entry.d_tag == DT_NEEDED ? &name :
				entry.d_tag == DT_RPATH	 ? &needs->rpath :
							   &needs->runpath,
				text, path);
		if (name.size)
			strings_add(&needs->names, buf_string(&name));
	}
}

/* False if the linker would pass over the file. */
static bool try_file(struct search *search, const char *path, const char *inherited)
{
	AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, path);

	if (!file || file->machine != search->machine)
		return false;
	if (!strings_contain(search->paths, path) && search->paths->count < MAX_FILES) {
		strings_add(search->paths, path);
		strings_add(&search->inherited, inherited);
	}
	return true;
}

static bool try_folder(struct search *search, const char *folder, const char *name,
		       const char *inherited)
{
	AUTO_FREE char *variants = mem_printf("%s/glibc-hwcaps", folder);
	AUTO_FREE char *path = mem_printf("%s/%s", folder, name);
	AUTO_STRINGS struct strings levels = { 0 };

	folder_list(AT_FDCWD, variants, &levels);
	vec_for_each(level, &levels) {
		AUTO_FREE char *variant = mem_printf("%s/%s/%s", variants, *level, name);

		try_file(search, variant, inherited);
	}
	return try_file(search, path, inherited);
}

static bool try_folders(struct search *search, const char *list, const char *name,
			const char *inherited)
{
	AUTO_STRINGS struct strings folders = { 0 };

	if (list && *list)
		strings_split(&folders, list, ':');
	vec_for_each(folder, &folders)
		if (try_folder(search, **folder ? *folder : ".", name, inherited))
			return true;
	return false;
}

static bool try_linker_cache(struct search *search, const char *name, const char *inherited)
{
	AUTO_STRINGS struct strings paths = { 0 };
	bool found = false;

	linker_cache_find(buf_bytes(&search->linker_cache), name, &paths);
	vec_for_each(path, &paths)
		found |= try_file(search, *path, inherited);
	return found;
}

static void find_library(struct search *search, const char *name, const char *rpath,
			 const char *runpath)
{
	if (!*name || strings_contain(&search->names, name) || search->names.count == MAX_FILES)
		return;
	strings_add(&search->names, name);
	if (strchr(name, '/'))
		try_file(search, name, rpath);
	else if (!try_folders(search, *runpath ? NULL : rpath, name, rpath) &&
		 !try_folders(search, getenv("LD_LIBRARY_PATH"), name, rpath) &&
		 !try_folders(search, runpath, name, rpath) &&
		 !try_linker_cache(search, name, rpath))
		try_folders(search, DEFAULT_FOLDERS, name, rpath);
}

static void add_words(struct strings *words, const char *text, const char *separators)
{
	AUTO_FREE char *copy = mem_strdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, separators));)
		if (*word)
			strings_add(words, word);
}

static void add_startup_needs(const struct elf_file *file, struct needs *needs)
{
	add_words(&needs->names, string_at(elf_file_section_bytes(file, ".interp"), 0), "");
	if (needs->names.count)
		add_words(&needs->names, getenv("LD_PRELOAD") ?: "", ": ");
}

static void follow_needs(struct search *search, size_t index)
{
	const char *path = search->paths->items[index];
	const char *inherited = search->inherited.items[index];
	AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, path);
	AUTO(needs_deinit) struct needs needs = { 0 };

	if (!file)
		return;
	if (!index)
		add_startup_needs(file, &needs);
	read_needs(file, path, &needs);
	if (needs.runpath.size)
		needs.rpath.size = 0;
	if (*inherited)
		buf_printf(&needs.rpath, "%s%s", needs.rpath.size ? ":" : "", inherited);
	vec_for_each(name, &needs.names)
		find_library(search, *name, buf_string(&needs.rpath), buf_string(&needs.runpath));
}

static char *find_in_path(const char *name)
{
	AUTO_FREE char *path = NULL;

	return executable_find(name, &path) ? NULL : take(path);
}

/* What the #! line of @path runs, seen through env; or NULL. */
static char *script_interpreter(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0);
	AUTO_STRINGS struct strings words = { 0 };
	char line[257] = "";

	if (fd < 0 || fd_read(fd, line, sizeof(line) - 1) < 2 || !starts_with(line, "#!"))
		return NULL;
	*strchrnul(line, '\n') = 0;
	add_words(&words, line + 2, " \t");
	if (words.count && strcmp(path_base(words.items[0]), "env") != 0)
		return mem_strdup(words.items[0]);
	for (size_t i = 1; i < words.count; i++)
		if (*words.items[i] != '-' && !strchr(words.items[i], '='))
			return find_in_path(words.items[i]);
	return NULL;
}

void libraries_find(const char *executable, struct strings *paths)
{
	AUTO_FREE char *program = mem_strdup(executable);

	for (int depth = 0; depth < MAX_SCRIPT_DEPTH; depth++) {
		char *interpreter = script_interpreter(program);

		if (!interpreter)
			break;
		free(program);
		program = interpreter;
	}

	/* $ORIGIN is where the executable really is, not where a link to it is. */
	AUTO_FREE char *real = realpath(program, NULL);
	AUTO_ELF struct elf_file *file = real ? elf_file_open(AT_FDCWD, real) : NULL;
	AUTO_STRINGS struct strings found = { 0 };

	if (!file)
		return;

	struct search search = { .machine = file->machine, .paths = &found };

	if (file_read(AT_FDCWD, "/etc/ld.so.cache", 64 * MiB, &search.linker_cache))
		search.linker_cache.size = 0;
	try_file(&search, real, "");
	for (size_t i = 0; i < found.count; i++)
		follow_needs(&search, i);
	vec_for_each(path, &found)
		strings_add(paths, *path);
	buf_deinit(&search.linker_cache);
	strings_deinit(&search.inherited);
	strings_deinit(&search.names);
}
