#include "format/resolve/content.h"

#include <fcntl.h>
#include <time.h>

#include "format/base/io.h"
#include "format/resolve/fingerprint.h"
#include "format/resolve/route.h"
#include "format/symbols/cfilimits.h"
#include "format/symbols/elfsyms.h"
#include "format/symbols/plt.h"
#include "format/symbols/search.h"

#define FRESH_MAX_SIZE (2 * MiB)
#define FRESH_MAX_SECONDS 600

static void set_id(struct content *content, struct bytes id)
{
	if (id.size > sizeof(content->id))
		id.size = 0;
	if (id.size)
		memcpy(content->id, id.data, id.size);
	content->module.build_id = bytes_of(content->id, id.size);
	module_seal(&content->module, content->origin->seed);
}

void content_init(struct content *content, const struct origin *origin, const struct module *module)
{
	*content = (struct content){ .origin = origin, .module = *module };
	content->module.path = mem_strdup(module->path);
	content->is_generated =
		starts_with(path_base(module->path), "jitted-") && ends_with(module->path, ".so");
	set_id(content, module->build_id);
	pthread_mutex_init(&content->lock, NULL);
}

static void unload(struct content *content)
{
	cfi_destroy(take(content->cfi));
	symtab_deinit(&content->variables);
	source_finder_destroy(take(content->source));
	vec_deinit(&content->functions);
	go_table_destroy(take(content->go));
	map_deinit(&content->go_calls);
	symtab_deinit(&content->stubs);
	symtab_deinit(&content->symbols);
	content_set_file(content, NULL);
}

void content_deinit(struct content *content)
{
	unload(content);
	elf_file_close(content->code);
	site_store_deinit(&content->sites.store);
	strings_deinit(&content->warnings.messages);
	pthread_mutex_destroy(&content->lock);
	free((char *)content->module.path);
}

void content_set_file(struct content *content, struct elf_file *file)
{
	elf_file_close(content->file);
	content->file = file;
	if (file && file->fd >= 0)
		fstat(file->fd, &content->status);
}

/* @file, which may be NULL, is either of the content's. */
static bool was_rewritten(const struct content *content, const struct elf_file *file)
{
	struct stat now;

	return file && file->fd >= 0 &&
	       (fstat(file->fd, &now) || !file_unchanged(&content->status, &now));
}

bool content_wants_file(const struct content *content)
{
	return !content->file || was_rewritten(content, content->file);
}

void content_copy_if_fresh(struct content *content)
{
	const size_t size = content->status.st_size;

	if (!content->file || content->file->fd < 0 || size > FRESH_MAX_SIZE ||
	    time(NULL) - content->status.st_ctime > FRESH_MAX_SECONDS)
		return;

	AUTO_FREE uint8_t *room = mem_alloc(size);
	AUTO_ELF struct elf_file *copy =
		elf_file_from_bytes(elf_file_read(content->file, 0, room, size));

	if (copy && !content_wants_file(content))
		content_set_file(content, take(copy));
}

static void warn_of(struct content *content, const char *what, const char *problem)
{
	const struct warner warner = warnings_collector(&content->warnings);

	if (problem)
		warner_say(&warner, "skipping %s %s: %s", what, content->module.path, problem);
}

static void read_file(struct content *content, int32_t pid, const struct warner *warner)
{
	const struct origin *origin = content->origin;
	AUTO_FREE char *root = origin->system->root(origin, pid);
	AUTO_ELF struct elf_file *debug =
		search_debug_file(content->file, content->module.path, root, warner);

	warn_of(content, "the symbols of", elf_symbols_borrow(content->file, &content->symbols));
	if (debug)
		warn_of(content, "the debug file of", elf_symbols_read(debug, &content->symbols));
	/* What is wrong with these tables has been said of the functions in them. */
	if (origin->has_futexes) {
		elf_variables_read(content->file, &content->variables);
		if (debug)
			elf_variables_read(debug, &content->variables);
		symtab_finish(&content->variables);
	}
	/* Before cfi_create(), which hides the DWARF of the file from libdw. */
	if (origin->keeps_source)
		content->source =
			source_finder_create_for(content->file, &content->module, root, warner);
	if (origin->has_stacks)
		content->cfi = cfi_create(content->file, take(debug), &content->functions);
	if (!content->cfi)
		cfi_limits_check_eh_frame(content->file, &content->functions);
	warn_of(content, "an unwind table of", cfi_problem(content->cfi));
	symtab_bound(&content->symbols, &content->functions);
	symtab_finish(&content->symbols);
	symtab_tell_apart(&content->symbols);
	plt_read(content->file, &content->symbols, &content->stubs);
	symtab_finish(&content->stubs);

	const char *problem;

	content->go = go_table_read(content->file, false, &problem);
	warn_of(content, "Go's pclntab in", problem);
}

static struct elf_file *locate(const struct content *content, const struct mapper *mapper,
			       const char **problem)
{
	const struct raw_mmap map = { .start = mapper->start,
				      .size = mapper->end - mapper->start,
				      .path = content->module.path };

	return locate_by_id(content->origin, &content->module, mapper->pid, &map, problem);
}

void content_load(struct content *content, const struct mapper *mapper)
{
	const struct warner warner = warnings_collector(&content->warnings);
	const struct module *module = &content->module;
	const char *problem = NULL;

	if (content->is_foreign)
		return;
	if (content_wants_file(content))
		content_set_file(content, locate(content, mapper, &problem));
	if (content->file)
		read_file(content, mapper->pid, &warner);
	if (was_rewritten(content, content->file)) {
		unload(content);
		problem = "the file changed while it was being read";
	}
	if (!content->file) {
		if (module->path[0] == '/')
			warner_say(&warner, "no names for %s, only offsets: %s", module->path,
				   problem);
		return;
	}
	if (module->flags & MODULE_UNVERIFIED)
		warner_say(
			&warner,
			"some binaries were recorded without a build-id; their names are unverified, and come from the files that are at their paths now");
	elf_file_detach(content->file);
}

void content_keep_code(struct content *content)
{
	content->code = elf_file_from_fd(fcntl(content->file->fd, F_DUPFD_CLOEXEC, 0));
	content->code_sought = content->code_kept = true;
}

void content_identify(struct content *content)
{
	uint8_t id[CONTENT_ID_SIZE];

	if (!content->code || was_rewritten(content, content->code) ||
	    !elf_file_content_id(content->code, id) || was_rewritten(content, content->code))
		return;
	content->module.flags |= MODULE_CONTENT_ID;
	set_id(content, bytes_of(id, sizeof(id)));
}

const struct elf_file *content_code(struct content *content, const struct mapper *mapper)
{
	const char *problem;

	if (content->file->memory)
		return content->file;
	if (!content->code_sought)
		content->code = locate(content, mapper, &problem);
	content->code_sought = true;
	if (!content->code || content->code->machine != content->file->machine)
		return NULL;
	return content->code;
}

void content_close_code(struct content *content)
{
	if (content->code_kept)
		return;
	elf_file_close(take(content->code));
	content->code_sought = false;
}

/* The function that covers the file offset @inside, in file offsets. It may have no name. */
static bool find_symbol(const struct content *content, uint64_t inside, struct symtab_entry *entry)
{
	uint64_t address;

	if (!content->file || !elf_file_address_of(content->file, inside, &address))
		return false;

	const struct symtab_entry *found = symtab_find(&content->stubs, address);

	if (!found)
		found = symtab_find(&content->symbols, address);

	const struct extent *extent = found ? NULL : extents_find(&content->functions, address);
	struct symtab_entry stripped = { .name = NAME_UNKNOWN };
	struct go_function go;

	if (!found && go_function_at(content->go, address, &go)) {
		stripped = (struct symtab_entry){ go.start, go.size, .name = go.name };
		found = &stripped;
	} else if (extent) {
		stripped.start = extent->start;
		stripped.size = extent->end - extent->start;
		found = &stripped;
	}
	if (!found || address - found->start > inside)
		return false;
	*entry = *found;
	entry->start = inside - (address - found->start);
	return true;
}

const struct site *content_add_site(struct content *content, uint64_t offset, bool is_return,
				    const struct mapper *mapper)
{
	struct symtab_entry entry;
	bool named = find_symbol(content, offset - is_return, &entry);

	pthread_mutex_lock(&content->lock);

	const struct site *found = site_table_find(&content->sites, offset, is_return);

	if (!found) {
		const bool is_planted = is_return && route_is_planted(content, offset, mapper);

		if (is_planted)
			named = find_symbol(content, offset, &entry);

		struct site *site = site_create(&content->sites.store, &content->module, offset,
						is_return, named ? &entry : NULL);

		if (content->warnings.messages.count)
			site->warnings = &content->warnings;
		if (content->source)
			site->frame.trail = source_finder_find(content->source, &site->frame);
		if (is_planted)
			site->way = WAY_OUTERMOST;
		else if (content->origin->has_stacks)
			route_plan(content, site, mapper);
		site_table_add(&content->sites, site);
		found = site;
	}
	pthread_mutex_unlock(&content->lock);
	return found;
}
