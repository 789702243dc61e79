#include "format/resolve/kernel.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/utsname.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/resolve/fingerprint.h"
#include "format/symbols/bootcache.h"
#include "format/symbols/elffile.h"
#include "format/symbols/kallsyms.h"
#include "format/symbols/search.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define TEXT_MAX_SIZE (256 * MiB)
#define MODULES_CHECK_INTERVAL (100 * NSEC_PER_MSEC)

/* Code that a record announced. */
struct region {
	uint64_t start, size;
	const struct module *module;
	const char *symbol; /* that covers all of it; NULL for a module */
	bool removed;
};

struct regions {
	struct region *items; /* oldest first */
	size_t count, capacity;
};

struct kernel_view {
	uint64_t serial;
	uint32_t users;
	struct kernel *kernel;
	struct regions regions;
	struct site_table sites; /* by address */
};

/* Modules by name and build-id. One thread at a time. */
struct modules {
	struct map by_print;
	struct arena arena;
};

struct kernel {
	const struct origin *origin;
	struct modules announced;
	struct regions regions;
	struct intern region_names;
	struct kernel_view *view; /* the current one, or NULL */
	uint64_t last_view;
	uint64_t next_check;

	/* These are settled before the first view is made, and are read-only from then on. */
	bool viewed;
	const struct module *core;
	/* A perf.data says where one symbol was, which tells how far KASLR had moved them all. */
	char *reference;
	uint64_t reference_address;

	pthread_mutex_t lock; /* for the rest, and for adding to the sites of a view */
	struct warnings warnings;
	struct modules running;
	struct kallsyms kallsyms;
	bool opened;
	bool worth_saving; /* its symbols are this boot's, and not in the cache */
	bool ours;	   /* the recorded kernel is the build that runs here */
	uint64_t slide;

	/* The modules and BPF programs that run here. */
	struct kernel_parts parts;
	char *modules; /* /proc/modules when they were read; NULL before that */
};

static struct bytes read_build_id(const char *path, struct buf *notes)
{
	return file_read(AT_FDCWD, path, MiB, notes) ? (struct bytes){ 0 } :
						       build_id_in_notes(buf_bytes(notes), 4);
}

/* Of what runs here under @name, which is in brackets. */
static struct bytes running_build_id(const char *name, struct buf *notes)
{
	if (!strcmp(name, KERNEL_NAME))
		return read_build_id("/sys/kernel/notes", notes);
	if (strchr(name, '/') || strlen(name) < 3)
		return (struct bytes){ 0 };

	AUTO_FREE char *path = mem_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
					  (int)strlen(name) - 2, name + 1);

	return read_build_id(path, notes);
}

static bool runs_here(const struct module *module)
{
	AUTO_BUF struct buf notes = { 0 };

	return build_id_equal(running_build_id(module->path, &notes), module->build_id);
}

static const struct module *module_for(const struct kernel *kernel, struct modules *modules,
				       const char *name, struct bytes id)
{
	struct module wanted = { .kind = MODULE_KERNEL, .path = name };

	if (id.size <= BUILD_ID_MAX_SIZE)
		wanted.build_id = id;
	module_seal(&wanted, kernel->origin->seed);

	struct module *module = map_get_pointer(&modules->by_print, wanted.handle.id);

	if (!module) {
		module = arena_new(&modules->arena, struct module);
		*module = wanted;
		module->path = arena_strdup(&modules->arena, name);
		module->build_id = arena_bytes(&modules->arena, wanted.build_id);
		map_put_pointer(&modules->by_print, wanted.handle.id, module);
	}
	return module;
}

static void modules_deinit(struct modules *modules)
{
	map_deinit(&modules->by_print);
	arena_deinit(&modules->arena);
}

static const struct module *announced_module(struct kernel *kernel, const char *name,
					     struct bytes id)
{
	return module_for(kernel, &kernel->announced, name, id);
}

static const struct module *running_module(struct kernel *kernel, const char *name)
{
	AUTO_BUF struct buf notes = { 0 };

	return module_for(kernel, &kernel->running, name, running_build_id(name, &notes));
}

struct kernel *kernel_create(const struct origin *origin)
{
	struct kernel *kernel = mem_new(struct kernel);

	kernel->origin = origin;
	kernel->kallsyms.fd = -1;
	pthread_mutex_init(&kernel->lock, NULL);
	kernel->core = origin->system->same_kernel ?
			       running_module(kernel, KERNEL_NAME) :
			       announced_module(kernel, KERNEL_NAME, (struct bytes){ 0 });
	return kernel;
}

uint64_t kernel_view_serial(const struct kernel_view *view)
{
	return view ? view->serial : 0;
}

void kernel_view_hold(struct kernel_view *view)
{
	if (view)
		view->users++;
}

void kernel_view_release(struct kernel_view *view)
{
	if (!view || --view->users)
		return;
	vec_deinit(&view->regions);
	site_store_deinit(&view->sites.store);
	free(view);
}

static void end_view(struct kernel *kernel)
{
	kernel_view_release(take(kernel->view));
}

void kernel_destroy(struct kernel *kernel)
{
	if (kernel->worth_saving)
		boot_cache_save(&kernel->kallsyms);
	end_view(kernel);
	modules_deinit(&kernel->announced);
	modules_deinit(&kernel->running);
	vec_deinit(&kernel->regions);
	intern_deinit(&kernel->region_names);
	strings_deinit(&kernel->warnings.messages);
	kallsyms_deinit(&kernel->kallsyms);
	kernel_parts_deinit(&kernel->parts);
	pthread_mutex_destroy(&kernel->lock);
	free(kernel->modules);
	free(kernel->reference);
	free(kernel);
}

/* From /lib/modules/.../snd-hda.ko.xz to [snd_hda], as the kernel calls it. */
static char *module_label(const char *path)
{
	const char *base = path_base(path), *suffix = strstr(base, ".ko");

	if (!suffix)
		return mem_strdup(path);

	char *label = mem_printf("[%.*s]", (int)(suffix - base), base);

	for (char *dash = label; (dash = strchr(dash, '-'));)
		*dash = '_';
	return label;
}

const struct module *kernel_map(struct kernel *kernel, const struct raw_mmap *map)
{
	end_view(kernel);
	if (!starts_with(map->path, KERNEL_NAME)) {
		AUTO_FREE char *label = module_label(map->path);
		const struct module *module = announced_module(kernel, label, map->build_id);

		/* The entry trampolines are mapped as well, but are part of the kernel. */
		if (starts_with(label, "__entry"))
			return kernel->core;
		vec_push(&kernel->regions, (struct region){ .start = map->start,
							    .size = map->size,
							    .module = module });
		return module;
	}
	if (!kernel->viewed) {
		kernel->core = announced_module(kernel, KERNEL_NAME, map->build_id);
		free(kernel->reference);
		kernel->reference = mem_strdup(map->path + strlen(KERNEL_NAME));
		kernel->reference_address = map->offset;
	}
	return kernel->core;
}

void kernel_change(struct kernel *kernel, const struct raw_event *raw)
{
	const char *kind = raw->ksymbol.bpf ? "[bpf]" : "[trampoline]";
	const char *owner = raw->ksymbol.module ? raw->ksymbol.module : kind;
	const struct region region = {
		.start = raw->ksymbol.start,
		.size = raw->ksymbol.size,
		.module = announced_module(kernel, owner, (struct bytes){ 0 }),
		.symbol = intern_text(&kernel->region_names,
				      intern_string(&kernel->region_names, raw->ksymbol.name)),
		.removed = raw->ksymbol.removed,
	};
	size_t kept = 0;

	vec_for_each(old, &kernel->regions)
		if (!old->symbol || old->start - region.start >= region.size)
			kernel->regions.items[kept++] = *old;
	kernel->regions.count = kept;
	vec_push(&kernel->regions, region);
	end_view(kernel);
}

/* Only the names, sizes and addresses count: the numbers of users change all the time. */
static bool same_modules(const char *before, const char *after)
{
	AUTO(kernel_parts_deinit) struct kernel_parts a = { 0 };
	AUTO(kernel_parts_deinit) struct kernel_parts b = { 0 };

	kernel_parts_parse(&a, (struct bytes){ 0 }, bytes_of_string(before));
	kernel_parts_parse(&b, (struct bytes){ 0 }, bytes_of_string(after));
	for (size_t i = 0; i < MIN(a.count, b.count); i++)
		if (a.items[i].start != b.items[i].start || a.items[i].end != b.items[i].end ||
		    strcmp(a.items[i].name, b.items[i].name))
			return false;
	return a.count == b.count;
}

static char *read_modules(void)
{
	return file_read_text(AT_FDCWD, "/proc/modules") ?: mem_strdup("");
}

/* Modules come and go with no record. If a worker has the lock, a later event checks. */
static void check_modules(struct kernel *kernel, uint64_t time)
{
	if (pthread_mutex_trylock(&kernel->lock))
		return;

	AUTO_FREE char *modules = kernel->modules ? read_modules() : NULL;

	kernel->next_check = time + MODULES_CHECK_INTERVAL;
	if (modules && !same_modules(kernel->modules, modules)) {
		end_view(kernel);
		kernel_parts_deinit(&kernel->parts);
		free(take(kernel->modules));
	}
	pthread_mutex_unlock(&kernel->lock);
}

struct kernel_view *kernel_view(struct kernel *kernel, uint64_t time)
{
	if (unlikely(time >= kernel->next_check) && kernel->origin->system->same_kernel)
		check_modules(kernel, time);
	if (likely(kernel->view))
		return kernel->view;
	kernel->viewed = true;
	kernel->view = mem_new(struct kernel_view);
	kernel->view->serial = ++kernel->last_view;
	kernel->view->users = 1;
	kernel->view->kernel = kernel;
	vec_for_each(region, &kernel->regions)
		vec_push(&kernel->view->regions, *region);
	return kernel->view;
}

static const struct kernel_parts *running_parts(struct kernel *kernel)
{
	AUTO_BUF struct buf text = { 0 };

	if (kernel->modules)
		return &kernel->parts;
	kernel->modules = read_modules();
	if (!file_read(AT_FDCWD, "/proc/kallsyms", TEXT_MAX_SIZE, &text))
		kernel_parts_parse(&kernel->parts, buf_bytes(&text),
				   bytes_of_string(kernel->modules));
	return &kernel->parts;
}

static bool recorded_here(const struct run *run)
{
	struct utsname here;

	return !uname(&here) && !strcmp(run->host, here.nodename) &&
	       !strcmp(run->kernel, here.release);
}

/* Returns what stands in the way of names, or NULL. */
static const char *open_symbols(struct kernel *kernel)
{
	const bool same_kernel = kernel->origin->system->same_kernel;
	const struct warner warner = warnings_collector(&kernel->warnings);
	struct kallsyms *kallsyms = &kernel->kallsyms;
	struct bytes id = kernel->core->build_id;
	AUTO_FREE char *saved = search_perf_cache_path(id, "kallsyms");
	/* perf records no build-ids in a pipe or with -z. The same boot is then the best proof. */
	const bool by_boot = !same_kernel && !id.size && recorded_here(kernel->origin->run);

	kernel->ours = same_kernel || by_boot || runs_here(kernel->core);
	if (kernel->ours || saved)
		kallsyms->fd =
			file_open_regular(AT_FDCWD, kernel->ours ? "/proc/kallsyms" : saved, 0);
	if (kallsyms->fd < 0 && kernel->ours)
		return "/proc/kallsyms cannot be read";
	if (kallsyms->fd < 0)
		return id.size ? "it is not the one that runs here" :
				 "its build-id was not recorded";
	if (!kallsyms_address_of(kallsyms, "_stext"))
		return "/proc/kallsyms hides its addresses from this user; see kernel.kptr_restrict";
	if (kernel->ours && !boot_cache_load(kallsyms))
		kernel->worth_saving = same_kernel;
	if (same_kernel)
		return NULL;

	uint64_t here = kallsyms_address_of(kallsyms, kernel->reference ?: "");

	kernel->slide = here - kernel->reference_address;
	if (!here || !kernel->reference_address)
		return "its address was not recorded";
	if (by_boot && kernel->slide)
		return "its build-id was not recorded, and this machine has rebooted since";
	if (by_boot)
		warner_say(
			&warner,
			"the kernel was recorded without a build-id; its names are unverified, though its host, release and address are the running one's");
	return NULL;
}

static bool find_in_core(struct kernel *kernel, uint64_t address, struct symtab_entry *entry)
{
	if (!kernel->opened) {
		const char *problem = open_symbols(kernel);

		kernel->opened = true;
		if (problem) {
			const struct warner warner = warnings_collector(&kernel->warnings);

			warner_say(&warner, "no names for the kernel: %s", problem);
			kallsyms_deinit(&kernel->kallsyms);
			kernel->kallsyms = (struct kallsyms){ .fd = -1, .whole = true };
		}
	}
	if (!kallsyms_find(&kernel->kallsyms, address + kernel->slide, entry))
		return false;
	entry->start -= kernel->slide;
	return true;
}

/* A recorded module has names if the same build of it is loaded here, at whatever address. */
static bool find_in_region(struct kernel *kernel, const struct region *region, uint64_t address,
			   struct symtab_entry *entry)
{
	if (region->symbol) {
		*entry = (struct symtab_entry){ .start = region->start,
						.size = region->size,
						.name = region->symbol };
		return !region->removed;
	}
	if (!region->module->build_id.size || !runs_here(region->module))
		return false;
	vec_for_each(part, running_parts(kernel)) {
		uint64_t slide = part->start - region->start;
		const struct symtab_entry *found = symtab_find(&part->symbols, address + slide);

		if (found && part->start && !strcmp(part->name, region->module->path)) {
			*entry = *found;
			entry->start -= slide;
			return true;
		}
	}
	return false;
}

static struct site *make_site(struct kernel_view *view, uint64_t address, bool is_return)
{
	struct site_store *store = &view->sites.store;
	struct kernel *kernel = view->kernel;
	const uint64_t inside = address - is_return;
	struct symtab_entry entry;

	for (size_t i = view->regions.count; i--;) {
		const struct region *region = &view->regions.items[i];

		if (inside - region->start < region->size)
			return site_create(store, region->module, address, is_return,
					   find_in_region(kernel, region, inside, &entry) ? &entry :
											    NULL);
	}

	const bool named = find_in_core(kernel, inside, &entry);

	if (!named && kernel->origin->system->same_kernel && kernel->kallsyms.last) {
		vec_for_each(part, running_parts(kernel)) {
			const struct symtab_entry *found = symtab_find(&part->symbols, inside);

			if (found)
				return site_create(store, running_module(kernel, part->name),
						   address, is_return, found);
		}
	}

	struct site *site =
		site_create(store, kernel->core, address, is_return, named ? &entry : NULL);

	if (kernel->warnings.messages.count)
		site->warnings = &kernel->warnings;
	return site;
}

const struct site *kernel_site(struct kernel_view *view, uint64_t address, bool is_return)
{
	const struct site *found = site_table_find(&view->sites, address, is_return);

	if (likely(found))
		return found;
	pthread_mutex_lock(&view->kernel->lock);
	found = site_table_find(&view->sites, address, is_return);
	if (!found) {
		struct site *site = make_site(view, address, is_return);

		/* The names of modules are freed when one comes or goes. */
		site->mangled = NULL;
		site_table_add(&view->sites, site);
		found = site;
	}
	pthread_mutex_unlock(&view->kernel->lock);
	return found;
}
