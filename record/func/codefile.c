#include "record/func/codefile.h"

#include <limits.h>

#include "format/symbols/arch.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/search.h"

/* Names. */

/* What compilers append to the name of a copy of a function. */
static const struct suffix {
	const char *text;
	bool changes_arguments;
} suffixes[] = {
	{ ".isra.", true },   { ".constprop.", true }, { ".specialized.", true },
	{ ".argprom", true }, { ".argelim", true },    { ".lto_priv.", false },
	{ ".llvm.", false },  { ".__uniq.", false },   { ".localalias", false },
};

bool symbol_is_cold_part(const char *name)
{
	return ends_with(name, ".cold") || strstr(name, ".cold.");
}

static bool is_clone(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (suffixes[i].changes_arguments && strstr(name, suffixes[i].text))
			return true;
	return false;
}

void event_name_put(struct buf *out, const char *name, bool is_go)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && !is_go; i++) {
		const char *suffix = strstr(name, suffixes[i].text);

		if (suffix)
			length = MIN(length, (size_t)(suffix - name));
	}

	AUTO_FREE char *bare = mem_strndup(name, length);
	AUTO_BUF struct buf readable = { 0 };

	demangle(&readable, bare);

	/* Nobody types the tag of a function that returns a std::string: name[abi:cxx11]. */
	const char *rest = buf_string(&readable), *tag;

	buf_puts(out, FUNC_PREFIX);
	while ((tag = strstr(rest, "[abi:")) && strchr(tag, ']')) {
		buf_put(out, rest, tag - rest);
		rest = strchr(tag, ']') + 1;
	}
	buf_puts(out, rest);
}

/* Reading a file. */

static void find_ifuncs(const struct elf_file *file, struct map *addresses)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
				map_put(addresses, symbol.st_value, true);
	}
}

/* A Go program may hold C functions, and assembly (NAME.abi0) that keeps no goroutine register. */
static bool is_go_function(const char *name)
{
	return strchr(name, '.') && !is_clone(name) && !symbol_is_cold_part(name) &&
	       !strstr(name, ".part.") && !ends_with(name, ".abi0");
}

/* A symbol without a size may label data, which a probe would change. */
static void list_functions(struct code_file *binary)
{
	const struct elf_file *elf = binary->file->elf;
	AUTO(map_deinit) struct map ifuncs = { 0 };
	AUTO_BUF struct buf event = { 0 };
	GElf_Shdr header;
	const bool has_go = elf_file_section(elf, ".go.buildinfo", &header);

	find_ifuncs(elf, &ifuncs);
	if (binary->debug_file && binary->debug_file->elf)
		find_ifuncs(binary->debug_file, &ifuncs);
	vec_for_each(entry, &binary->symbols.entries) {
		const bool is_go = has_go && is_go_function(entry->name);

		/* NAME.part.N is the rest of a call that has begun elsewhere. */
		if (entry->unsized || symbol_is_cold_part(entry->name) ||
		    strstr(entry->name, ".part."))
			continue;
		event.size = 0;
		event_name_put(&event, entry->name, is_go);
		vec_push(&binary->functions,
			 (struct function){
				 .binary = binary,
				 .event = arena_string(&binary->symbols.names, buf_bytes(&event)),
				 .symbol = entry->name,
				 .address = entry->start,
				 .size = entry->size,
				 .is_go = is_go,
				 .is_clone = is_clone(entry->name),
				 .is_ifunc = map_get(&ifuncs, entry->start),
			 });
	}
}

void code_file_read(struct code_file *binary, const struct warner *warner)
{
	const struct probe_file *file = binary->file;
	const char *problem = elf_symbols_read(file->elf, &binary->symbols);

	if (problem)
		warner_say(warner, "not looking for functions in %s: %s", file->path, problem);
	if (!debuginfo_is_in(file->elf))
		binary->debug_file = search_debug_file(file->elf, file->path, file->root, warner);
	if (binary->debug_file)
		elf_symbols_read(binary->debug_file, &binary->symbols);
	list_functions(binary);
	symtab_finish(&binary->symbols);
}

void code_file_deinit(struct code_file *binary)
{
	debuginfo_destroy(binary->dwarf);
	elf_file_close(binary->debug_file);
	elf_file_close(binary->supplement);
	symtab_deinit(&binary->symbols);
	functions_deinit(&binary->functions);
}

static bool is_native(const struct elf_file *file)
{
	return file->elf && file->machine == arch_native()->machine &&
	       gelf_getclass(file->elf) == ELFCLASS64;
}

/* The files of -x and the command come first. Libraries follow, with those of other ABIs. */
static bool was_asked_for(const struct code_files *binaries, const struct probe_file *file,
			  const struct strings *files, const struct target *target)
{
	return (size_t)(file - binaries->catalog.files.items) < files->count + !!target->executable;
}

struct error *code_files_open(struct code_files *binaries, const struct strings *files,
			      const struct target *target, const struct warner *warner)
{
	binaries->warner = warner;
	binaries->catalog.keeps_all = true;
	TRY(catalog_build(&binaries->catalog, files, target, warner));
	vec_for_each(file, &binaries->catalog.files) {
		if (is_native(file->elf))
			vec_push(&binaries->list, (struct code_file){ .file = file });
		else if (file->elf->elf && was_asked_for(binaries, file, files, target))
			warner_say(warner,
				   "not looking for functions in %s: it is not 64-bit %s code",
				   file->path, arch_native()->name);
	}
	vec_for_each(binary, &binaries->list)
		code_file_read(binary, warner);
	return NULL;
}

void code_files_deinit(struct code_files *binaries)
{
	vec_for_each(binary, &binaries->list)
		code_file_deinit(binary);
	vec_deinit(&binaries->list);
	catalog_deinit(&binaries->catalog);
}

static struct elf_file *find_supplement(const struct elf_file *file, const char *root,
					const struct warner *warner)
{
	const char *name, *problem;
	const struct bytes id = debuginfo_supplement(file, &name);
	struct elf_file *found = id.size ? search_binary(id, name, root, &problem) : NULL;

	return found || !id.size ? found : search_debug_file_by_id(id, root, warner);
}

struct debuginfo *code_file_dwarf(struct code_file *binary, const struct warner *warner)
{
	struct elf_file *file = binary->debug_file ? binary->debug_file : binary->file->elf;

	if (binary->tried_dwarf || !debuginfo_is_in(file))
		return binary->dwarf;
	binary->tried_dwarf = true;
	binary->supplement = find_supplement(file, binary->file->root, warner);
	binary->dwarf = debuginfo_create_with_locations(file, binary->supplement);
	if (!binary->dwarf && file->refusal)
		warner_say(warner, "no types for the functions of %s: %s", binary->file->path,
			   file->refusal);
	return binary->dwarf;
}

/* Matching. */

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	const int order = strcmp(a->event, b->event);

	if (order)
		return order;
	return a->binary == b->binary ? COMPARE(a->address, b->address) :
					COMPARE(a->binary, b->binary);
}

static void match_in(const struct code_file *binary, const char *pattern, struct functions *matches)
{
	AUTO(map_deinit) struct map taken = { 0 }; /* by address: 1 + the index in @matches */

	vec_for_each(function, &binary->functions) {
		if (!probe_name_matches(pattern, function->event) &&
		    strcmp(pattern + strlen(FUNC_PREFIX), function->symbol))
			continue;

		const size_t number = map_get(&taken, function->address);

		if (!number) {
			vec_push(matches, *function);
			map_put(&taken, function->address, matches->count);
		} else if (strlen(function->event) < strlen(matches->items[number - 1].event)) {
			matches->items[number - 1] = *function;
		}
	}
}

void code_files_match(struct code_files *binaries, const char *pattern, struct functions *matches)
{
	vec_for_each(binary, &binaries->list)
		match_in(binary, pattern, matches);
	vec_sort(matches, compare_functions);
}

/* A report names the functions of such a program all the same, from Go's own table. */
static bool is_stripped_go(const struct code_file *binary)
{
	GElf_Shdr header;

	return !binary->debug_file && !elf_file_section(binary->file->elf, ".symtab", &header) &&
	       elf_file_section(binary->file->elf, ".go.buildinfo", &header);
}

struct error *code_files_no_match(struct code_files *binaries, const char *pattern)
{
	AUTO(functions_deinit) struct functions all = { 0 };
	AUTO(strings_deinit) struct strings names = { 0 };

	vec_for_each(binary, &binaries->list)
		if (is_stripped_go(binary))
			warner_say(
				binaries->warner,
				"%s is stripped, so its Go functions cannot be probed; build it without -ldflags=-s",
				binary->file->path);
	code_files_match(binaries, FUNC_PREFIX "*", &all);
	vec_for_each(function, &all)
		if (!names.count || strcmp(vec_last(&names), function->event))
			strings_add(&names, function->event);
	return catalog_miss(&binaries->catalog, "function", pattern, &names);
}
