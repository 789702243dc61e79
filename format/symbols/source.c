#include "format/symbols/source.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#include "format/base/io.h"
#include "format/symbols/debuginfod.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/gotable.h"
#include "format/symbols/plt.h"
#include "format/symbols/search.h"

#define WARNINGS_MAX_COUNT 10
#define BIAS_MAX_TRIES 64

/* What has been found of one build. */
struct build {
	struct elf_file *binary, *debug, *supplement; /* any may be NULL */
	struct debuginfo *info;
	struct go_table *go;
	struct map trails[2]; /* by address; the second has those of return addresses */
	struct map code;      /* struct function_code, by the offset of a function */
	struct stat status;   /* of @binary, when it was opened */
	char *problem;	      /* the first, until it has been told */
	bool warned;

	/* Without the binary, symbols tell how offsets and addresses relate. */
	struct symtab symbols;
	uint64_t bias;
	unsigned bias_tries;

	/* With the binary, @symbols and these are read only to name the target of a call. */
	struct symtab stubs;
	bool has_names;
};

struct source_finder {
	const char *symfs;
	const struct warner *warner; /* NULL once the recorder's has been made */
	bool with_code;
	bool is_recorders;

	pthread_mutex_t lock; /* for the rest */
	struct debuginfod debuginfod;
	struct intern ids;
	VEC(struct build *) builds; /* by id */
	struct intern store;
	unsigned warnings;
};

struct source_finder *source_finder_create(const char *symfs, bool with_code,
					   const struct warner *warner)
{
	struct source_finder *finder = mem_new(struct source_finder);

	finder->symfs = symfs;
	finder->with_code = with_code;
	finder->warner = warner;
	pthread_mutex_init(&finder->lock, NULL);
	return finder;
}

void source_finder_destroy(struct source_finder *finder)
{
	if (!finder)
		return;
	vec_for_each(slot, &finder->builds) {
		struct build *build = *slot;

		debuginfo_destroy(build->info);
		go_table_destroy(build->go);
		elf_file_close(build->binary);
		elf_file_close(build->debug);
		elf_file_close(build->supplement);
		map_deinit(&build->trails[0]);
		map_deinit(&build->trails[1]);
		map_deinit(&build->code);
		free(build->problem);
		symtab_deinit(&build->symbols);
		symtab_deinit(&build->stubs);
		free(build);
	}
	vec_deinit(&finder->builds);
	intern_deinit(&finder->ids);
	intern_deinit(&finder->store);
	debuginfod_deinit(&finder->debuginfod);
	pthread_mutex_destroy(&finder->lock);
	free(finder);
}

static struct elf_file *fetch(struct source_finder *finder, struct bytes id)
{
	return finder->is_recorders ? NULL :
				      debuginfod_fetch(&finder->debuginfod, id, finder->warner);
}

static struct elf_file *find_debug_file(struct source_finder *finder, const struct module *module,
					const struct elf_file *binary)
{
	AUTO_ELF struct elf_file *file =
		binary ? search_debug_file(binary, module->path, finder->symfs, finder->warner) :
			 search_debug_file_by_id(module->build_id, finder->symfs, finder->warner);

	if (file && debuginfo_is_in(file))
		return take(file);
	if (module->flags & MODULE_CONTENT_ID)
		return NULL;
	return fetch(finder, module->build_id);
}

/* The file with the build @id at @name, which may be relative to the folder of the file @from. */
static struct elf_file *follow_link(const struct source_finder *finder, struct bytes id,
				    const char *from, const char *name)
{
	const int folder = *name == '/' || !from ? 0 : (int)(path_base(from) - from);
	AUTO_FREE char *path = mem_printf("%.*s%s", folder, from ? from : "", name);
	const char *problem, *its_link;
	AUTO_ELF struct elf_file *file = search_binary(id, path, finder->symfs, &problem);

	if (file)
		return take(file);
	file = search_binary((struct bytes){ 0 }, path, finder->symfs, &problem);
	return file && bytes_equal(debuginfo_supplement(file, &its_link), id) && !*its_link ?
		       take(file) :
		       NULL;
}

static void find_supplement(struct source_finder *finder, struct build *build,
			    const struct module *module, const struct elf_file *file)
{
	const char *name;
	const struct bytes id = debuginfo_supplement(file, &name);

	if (!id.size)
		return;

	AUTO_FREE char *path = elf_file_path(file);

	build->supplement = follow_link(finder, id, path, name);
	if (!build->supplement)
		build->supplement = follow_link(finder, id, module->path, name);
	if (!build->supplement)
		build->supplement = search_debug_file_by_id(id, finder->symfs, finder->warner);
	if (!build->supplement)
		build->supplement = fetch(finder, id);
	if (!build->supplement)
		build->problem =
			mem_printf("its dwz file, %s, is missing or of another build", name);
}

static void detach(struct elf_file *file)
{
	if (file)
		elf_file_detach(file);
}

/* @build has its binary, if that was found. */
static void open_build(struct source_finder *finder, struct build *build,
		       const struct module *module)
{
	/* What the cache holds may be only a debug file. */
	if (build->binary && !build->binary->segments.count)
		build->debug = take(build->binary);
	else if (!build->binary || !debuginfo_is_in(build->binary))
		build->debug = find_debug_file(finder, module, build->binary);

	struct elf_file *file = build->debug ?: build->binary;

	/* A kernel module's addresses are not final. */
	if (file && file->relocatable)
		file = NULL;
	if (file && debuginfo_is_in(file)) {
		find_supplement(finder, build, module, file);
		build->info = debuginfo_create(file, build->supplement);
	}
	if (build->info && !build->binary) {
		elf_symbols_read(file, &build->symbols);
		symtab_finish(&build->symbols);
	}
	if (file && file->refusal && !build->problem)
		build->problem = mem_strdup(file->refusal);

	const char *problem = NULL;

	if (build->binary)
		build->go = go_table_read(build->binary, true, &problem);
	if (problem && !build->info && !build->problem)
		build->problem = mem_printf("Go's pclntab cannot be used: %s", problem);
	if (build->binary && finder->with_code)
		fstat(build->binary->fd, &build->status);
	else
		detach(build->binary);
	detach(build->debug);
	detach(build->supplement);
}

/* A library that simply has no debug information is nothing to remark on. */
static void warn(struct source_finder *finder, struct build *build, const struct module *module)
{
	const char *problem = build->problem;

	if (!problem && build->info)
		problem = debuginfo_problem(build->info);
	if (!problem || build->warned || !finder->warner)
		return;
	build->warned = true;
	if (finder->warnings++ < WARNINGS_MAX_COUNT)
		warner_say(finder->warner, "%s for %s: %s",
			   build->info ? "incomplete debug information" : "no source lines",
			   module->path, problem);
}

struct source_finder *source_finder_create_for(const struct elf_file *binary,
					       const struct module *module, const char *root,
					       const struct warner *warner)
{
	struct source_finder *finder = source_finder_create(root, true, warner);
	struct build *build = mem_new(struct build);

	finder->is_recorders = true;
	vec_push(&finder->builds, build);
	build->binary = elf_file_reopen(binary);
	open_build(finder, build, module);
	warn(finder, build, module);
	finder->symfs = NULL;
	finder->warner = NULL;
	return finder;
}

static struct build *find_build(struct source_finder *finder, const struct module *module)
{
	const char *problem = NULL;

	if (finder->is_recorders)
		return finder->builds.items[0];

	struct build **slot =
		vec_slot(&finder->builds, intern_add(&finder->ids, module->build_id, NULL) - 1);

	if (*slot)
		return *slot;

	struct build *build = *slot = mem_new(struct build);

	if (module->kind == MODULE_FILE)
		build->binary =
			search_binary(module->build_id, module->path, finder->symfs, &problem);
	open_build(finder, build, module);
	if (problem && !build->binary && !build->info && !build->problem)
		build->problem = mem_strdup(problem);
	return build;
}

static bool is_same_symbol(const struct symtab_entry *entry, const struct symbol *symbol)
{
	AUTO_BUF struct buf name = { 0 };

	/* The kernel does not tell the sizes of its functions. */
	if (!entry || (entry->size != symbol->size && symbol->module->kind != MODULE_KERNEL))
		return false;
	demangle(&name, entry->name);
	return !strcmp(buf_string(&name), symbol->name);
}

static bool bias_fits(const struct build *build, const struct symbol *symbol)
{
	const struct symtab_entry *entry =
		symtab_find(&build->symbols, symbol->start + build->bias);

	return is_same_symbol(entry, symbol) && entry->start == symbol->start + build->bias;
}

/* A debug file does not keep the binary's offsets, but has the same symbols as the trace. */
static bool find_bias(struct build *build, const struct symbol *symbol)
{
	const struct symtab_entry *match = NULL;

	if (bias_fits(build, symbol))
		return true;
	if (build->bias_tries == BIAS_MAX_TRIES)
		return false;
	build->bias_tries++;
	vec_for_each(entry, &build->symbols.entries) {
		if ((entry->start - symbol->start) % (4 * KiB) || !is_same_symbol(entry, symbol))
			continue;
		if (match)
			return false;
		match = entry;
	}
	if (match)
		build->bias = match->start - symbol->start;
	return match;
}

static bool find_address(struct build *build, const struct frame *frame, uint64_t offset,
			 uint64_t *address)
{
	if (build->binary)
		return elf_file_address_of(build->binary, offset, address);
	if (!frame->symbol || !find_bias(build, frame->symbol))
		return false;
	*address = offset + build->bias;
	return true;
}

static bool was_rewritten(const struct build *build)
{
	struct stat now;

	return !build->binary->memory &&
	       (fstat(build->binary->fd, &now) ||
		memcmp(&now.st_mtim, &build->status.st_mtim, sizeof(now.st_mtim)) != 0);
}

/* Empty if it is too large, or cannot be read any more. */
static struct function_code find_code(struct source_finder *finder, struct build *build,
				      const struct symbol *function)
{
	if (!build->binary || !function || function->size > CODE_MAX_SIZE)
		return (struct function_code){ 0 };

	struct function_code *code = map_get_pointer(&build->code, function->start);

	if (!code) {
		struct arena *arena = &finder->store.arena;

		code = arena_new(arena, struct function_code);
		code->machine = build->binary->machine;
		code->bytes = elf_file_read(build->binary, function->start,
					    arena_alloc(arena, function->size), function->size);
		if (was_rewritten(build) ||
		    !elf_file_address_of(build->binary, function->start, &code->address))
			code->bytes.size = 0;
		map_put_pointer(&build->code, function->start, code);
	}
	return code->bytes.size == function->size ? *code : (struct function_code){ 0 };
}

static const struct source_trail *find_trail(struct source_finder *finder, struct build *build,
					     const struct frame *frame)
{
	const struct symbol *function = frame_function(frame);
	/* The return address at the root of a fiber is the start of a function, after no call. */
	const bool after_call = frame->is_return && !(function && function->start == frame->offset);
	uint64_t address;

	if (!find_address(build, frame, frame->offset - after_call, &address))
		return NULL;

	struct source_trail *trail = map_get_pointer(&build->trails[frame->is_return], address);

	if (trail)
		return trail;
	trail = go_trail_at(build->go, address, &finder->store.arena);
	if (!trail && build->info)
		trail = debuginfo_find(build->info, address, &finder->store);
	if (!trail)
		trail = arena_new(&finder->store.arena, struct source_trail);
	if (finder->with_code && !frame->is_return)
		trail->code = find_code(finder, build, function);
	map_put_pointer(&build->trails[frame->is_return], address, trail);
	return trail;
}

const struct source_trail *source_finder_find(struct source_finder *finder,
					      const struct frame *frame)
{
	if (!finder->is_recorders && !frame->module->build_id.size)
		return NULL;
	pthread_mutex_lock(&finder->lock);

	struct build *build = find_build(finder, frame->module);
	const struct source_trail *trail =
		build->binary || build->info ? find_trail(finder, build, frame) : NULL;

	/* What the trace has stored needs no file. */
	if (!frame->trail)
		warn(finder, build, frame->module);
	pthread_mutex_unlock(&finder->lock);
	return trail;
}

/* The debug file was closed after its DWARF was read, so its symbols take opening it again. */
static void read_names(struct source_finder *finder, struct build *build,
		       const struct module *module)
{
	AUTO_ELF struct elf_file *debug =
		search_debug_file(build->binary, module->path, finder->symfs, NULL);

	build->has_names = true;
	elf_symbols_read(build->binary, &build->symbols);
	if (debug)
		elf_symbols_read(debug, &build->symbols);
	symtab_finish(&build->symbols);
	plt_read(build->binary, &build->symbols, &build->stubs);
	symtab_finish(&build->stubs);
}

bool source_finder_name(struct source_finder *finder, const struct module *module, uint64_t address,
			struct buf *name)
{
	const struct symtab_entry *entry = NULL;

	if (!module->build_id.size)
		return false;
	pthread_mutex_lock(&finder->lock);

	struct build *build = find_build(finder, module);

	if (build->binary) {
		if (!build->has_names)
			read_names(finder, build, module);
		entry = symtab_find(&build->stubs, address);
		if (!entry)
			entry = symtab_find(&build->symbols, address);
	}
	if (entry)
		demangle(name, entry->name);
	if (entry && entry->start != address)
		buf_printf(name, "+0x%" PRIx64, address - entry->start);
	pthread_mutex_unlock(&finder->lock);
	return entry;
}

uint64_t source_finder_build_time(struct source_finder *finder, const struct module *module)
{
	if (!module->build_id.size)
		return 0;
	pthread_mutex_lock(&finder->lock);

	const struct timespec time = find_build(finder, module)->status.st_mtim;

	pthread_mutex_unlock(&finder->lock);
	return time.tv_sec > 0 ? time.tv_sec * NSEC_PER_SEC + time.tv_nsec : 0;
}
