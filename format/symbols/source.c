#include "format/symbols/source.h"

#include "format/symbols/debuginfod.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/search.h"

#define WARNINGS_MAX_COUNT 10
#define BIAS_MAX_TRIES 64

/* What has been found of one build. */
struct build {
	struct elf_file *binary, *debug, *supplement; /* any may be NULL */
	struct debuginfo *info;
	struct map trails; /* by address; the build itself stands for none */

	/* Without the binary, symbols tell how offsets and addresses relate. */
	struct symtab symbols;
	uint64_t bias;
	unsigned bias_tries;
};

struct source_finder {
	const char *symfs;
	const struct warner *warner;
	struct debuginfod debuginfod;
	struct intern ids;
	VEC(struct build *) builds; /* by id */
	struct intern store;
	unsigned warnings;
};

struct source_finder *source_finder_create(const char *symfs, const struct warner *warner)
{
	struct source_finder *finder = mem_new(struct source_finder);

	finder->symfs = symfs;
	finder->warner = warner;
	return finder;
}

void source_finder_destroy(struct source_finder *finder)
{
	if (!finder)
		return;
	vec_for_each(slot, &finder->builds) {
		struct build *build = *slot;

		debuginfo_destroy(build->info);
		elf_file_close(build->binary);
		elf_file_close(build->debug);
		elf_file_close(build->supplement);
		map_deinit(&build->trails);
		symtab_deinit(&build->symbols);
		free(build);
	}
	vec_deinit(&finder->builds);
	intern_deinit(&finder->ids);
	intern_deinit(&finder->store);
	debuginfod_deinit(&finder->debuginfod);
	free(finder);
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
	return debuginfod_fetch(&finder->debuginfod, module->build_id, finder->warner);
}

static struct elf_file *find_supplement(struct source_finder *finder, const struct elf_file *file)
{
	const char *name, *problem;
	const struct bytes id = debuginfo_supplement(file, &name);

	if (!id.size)
		return NULL;
	return search_binary(id, name, finder->symfs, &problem)			  ?:
		       search_debug_file_by_id(id, finder->symfs, finder->warner) ?:
		       debuginfod_fetch(&finder->debuginfod, id, finder->warner);
}

static void detach(struct elf_file *file)
{
	if (file)
		elf_file_detach(file);
}

static void open_build(struct source_finder *finder, struct build *build,
		       const struct module *module)
{
	const char *problem = NULL;

	if (module->kind == MODULE_FILE)
		build->binary =
			search_binary(module->build_id, module->path, finder->symfs, &problem);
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
		build->supplement = find_supplement(finder, file);
		build->info = debuginfo_create(file, build->supplement);
	}
	if (build->info && !build->binary) {
		elf_symbols_read(file, &build->symbols);
		symtab_finish(&build->symbols);
	}
	if (file && file->refusal && finder->warnings++ < WARNINGS_MAX_COUNT)
		warner_say(finder->warner, "no source lines for %s: %s", module->path,
			   file->refusal);
	/* A library that simply has no debug information is nothing to remark on. */
	if (!build->info && !build->binary && problem && finder->warnings++ < WARNINGS_MAX_COUNT)
		warner_say(finder->warner, "no source lines for %s: %s", module->path, problem);
	detach(build->binary);
	detach(build->debug);
	detach(build->supplement);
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

const struct source_trail *source_finder_find(struct source_finder *finder,
					      const struct frame *frame)
{
	const struct module *module = frame->module;
	const uint64_t offset = frame->offset - frame->is_return;
	uint64_t address;

	if (!module->build_id.size)
		return NULL;

	struct build **slot =
		vec_slot(&finder->builds, intern_add(&finder->ids, module->build_id, NULL) - 1);

	if (!*slot) {
		*slot = mem_new(struct build);
		open_build(finder, *slot, module);
	}

	struct build *build = *slot;

	if (!build->info)
		return NULL;

	if (!find_address(build, frame, offset, &address))
		return NULL;

	const void *trail = map_get_pointer(&build->trails, address);

	if (!trail) {
		trail = debuginfo_find(build->info, address, &finder->store);
		map_put_pointer(&build->trails, address, trail ?: build);
	}
	return trail == build ? NULL : trail;
}
