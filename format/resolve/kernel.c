#include "format/resolve/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "format/base/intern.h"
#include "format/base/io.h"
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
	struct image *image;
	const char *symbol; /* that covers all of it; NULL for a module */
	bool removed;
};

struct kernel {
	const struct origin *origin;
	struct map sites[2]; /* as in an image, but of all of them */
	struct intern image_keys;
	VEC(struct image *) images; /* by key */
	VEC(struct region) regions; /* oldest first */
	struct intern region_names;

	struct image *core;
	struct kallsyms kallsyms;
	bool opened;
	bool worth_saving; /* its symbols are this boot's, and not in the cache */
	bool ours;	   /* the recorded kernel is the build that runs here */
	/* A perf.data says where one symbol was, which tells how far KASLR had moved them all. */
	char *reference;
	uint64_t reference_address, slide;

	/* The modules and BPF programs that run here. */
	struct kernel_parts parts;
	char *modules; /* /proc/modules when they were read; NULL before that */
	uint64_t next_check;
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

static bool runs_here(const struct image *image)
{
	AUTO_BUF struct buf notes = { 0 };

	return build_id_equal(running_build_id(image->module.path, &notes), image->module.build_id);
}

static struct image *image_for(struct kernel *kernel, const char *name, struct bytes id)
{
	AUTO_BUF struct buf key = { 0 };

	buf_blob(&key, id);
	buf_puts(&key, name);

	struct image **slot = vec_slot(&kernel->images,
				       intern_add(&kernel->image_keys, buf_bytes(&key), NULL) - 1);

	if (!*slot) {
		*slot = mem_new(struct image);
		image_init(*slot, MODULE_KERNEL, name, id);
	}
	return *slot;
}

static struct image *running_image(struct kernel *kernel, const char *name)
{
	AUTO_BUF struct buf notes = { 0 };

	return image_for(kernel, name, running_build_id(name, &notes));
}

struct kernel *kernel_create(const struct origin *origin)
{
	struct kernel *kernel = mem_new(struct kernel);

	kernel->origin = origin;
	kernel->kallsyms.fd = -1;
	kernel->core = origin->live ? running_image(kernel, KERNEL_NAME) :
				      image_for(kernel, KERNEL_NAME, (struct bytes){ 0 });
	return kernel;
}

static void forget_sites(struct kernel *kernel)
{
	if (!kernel->sites[0].count && !kernel->sites[1].count)
		return;
	map_deinit(&kernel->sites[0]);
	map_deinit(&kernel->sites[1]);
	vec_for_each(image, &kernel->images)
		image_forget(*image);
}

void kernel_destroy(struct kernel *kernel)
{
	if (kernel->worth_saving)
		boot_cache_save(&kernel->kallsyms);
	forget_sites(kernel);
	vec_for_each(image, &kernel->images) {
		image_deinit(*image);
		free(*image);
	}
	vec_deinit(&kernel->images);
	vec_deinit(&kernel->regions);
	intern_deinit(&kernel->image_keys);
	intern_deinit(&kernel->region_names);
	kallsyms_deinit(&kernel->kallsyms);
	kernel_parts_deinit(&kernel->parts);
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
	forget_sites(kernel);
	if (!starts_with(map->path, KERNEL_NAME)) {
		AUTO_FREE char *label = module_label(map->path);
		struct image *image = image_for(kernel, label, map->build_id);

		/* The entry trampolines are mapped as well, but are part of the kernel. */
		if (starts_with(label, "__entry"))
			return &kernel->core->module;
		vec_push(&kernel->regions,
			 (struct region){ .start = map->start, .size = map->size, .image = image });
		return &image->module;
	}
	if (!kernel->opened) {
		kernel->core = image_for(kernel, KERNEL_NAME, map->build_id);
		free(kernel->reference);
		kernel->reference = mem_strdup(map->path + strlen(KERNEL_NAME));
		kernel->reference_address = map->offset;
	}
	return &kernel->core->module;
}

void kernel_change(struct kernel *kernel, const struct raw_event *raw)
{
	const char *owner = raw->ksymbol.module ?: raw->ksymbol.bpf ? "[bpf]" : "[trampoline]";
	const struct region region = {
		.start = raw->ksymbol.start,
		.size = raw->ksymbol.size,
		.image = image_for(kernel, owner, (struct bytes){ 0 }),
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
	forget_sites(kernel);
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

void kernel_refresh(struct kernel *kernel, uint64_t time)
{
	if (likely(!kernel->modules || time < kernel->next_check || !kernel->origin->live))
		return;

	AUTO_FREE char *modules = read_modules();

	kernel->next_check = time + MODULES_CHECK_INTERVAL;
	if (same_modules(kernel->modules, modules))
		return;
	forget_sites(kernel);
	kernel_parts_deinit(&kernel->parts);
	free(take(kernel->modules));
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
	struct kallsyms *kallsyms = &kernel->kallsyms;
	struct bytes id = kernel->core->module.build_id;
	AUTO_FREE char *saved = search_perf_cache_path(id, "kallsyms");
	/* perf records no build-ids in a pipe or with -z. The same boot is then the best proof. */
	const bool by_boot =
		!kernel->origin->live && !id.size && recorded_here(kernel->origin->run);

	kernel->ours = kernel->origin->live || by_boot || runs_here(kernel->core);
	if (kernel->ours || saved)
		kallsyms->fd =
			file_open_regular(AT_FDCWD, kernel->ours ? "/proc/kallsyms" : saved, 0);
	if (kallsyms->fd < 0)
		return kernel->ours ? "/proc/kallsyms cannot be read" :
		       id.size	    ? "it is not the one that runs here" :
				      "its build-id was not recorded";
	if (!kallsyms_address_of(kallsyms, "_stext"))
		return "/proc/kallsyms hides its addresses from this user; see kernel.kptr_restrict";
	if (kernel->ours && !boot_cache_load(kallsyms))
		kernel->worth_saving = kernel->origin->live;
	if (kernel->origin->live)
		return NULL;

	uint64_t here = kallsyms_address_of(kallsyms, kernel->reference ?: "");

	kernel->slide = here - kernel->reference_address;
	if (!here || !kernel->reference_address)
		return "its address was not recorded";
	if (by_boot && kernel->slide)
		return "its build-id was not recorded, and this machine has rebooted since";
	if (by_boot)
		warner_say(
			&kernel->origin->warner,
			"the kernel was recorded without a build-id; its names are unverified, though its host, release and address are the running one's");
	return NULL;
}

static bool find_in_core(struct kernel *kernel, uint64_t address, struct symtab_entry *entry)
{
	if (!kernel->opened) {
		const char *problem = open_symbols(kernel);

		kernel->opened = true;
		if (problem) {
			warner_say(&kernel->origin->warner, "no names for the kernel: %s", problem);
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
	if (!region->image->module.build_id.size || !runs_here(region->image))
		return false;
	vec_for_each(part, running_parts(kernel)) {
		uint64_t slide = part->start - region->start;
		const struct symtab_entry *found = symtab_find(&part->symbols, address + slide);

		if (found && part->start && !strcmp(part->name, region->image->module.path)) {
			*entry = *found;
			entry->start -= slide;
			return true;
		}
	}
	return false;
}

static struct site *add_site(struct kernel *kernel, uint64_t address, bool is_return)
{
	const uint64_t inside = address - is_return;
	struct symtab_entry entry;

	for (size_t i = kernel->regions.count; i--;) {
		const struct region *region = &kernel->regions.items[i];

		if (inside - region->start < region->size) {
			bool found = find_in_region(kernel, region, inside, &entry);

			/* One name can be loaded at several addresses. */
			map_clear(&region->image->symbols);
			return image_add_site(region->image, address, is_return,
					      found ? &entry : NULL);
		}
	}
	if (find_in_core(kernel, inside, &entry))
		return image_add_site(kernel->core, address, is_return, &entry);
	if (kernel->origin->live && kernel->kallsyms.last) {
		vec_for_each(part, running_parts(kernel)) {
			const struct symtab_entry *found = symtab_find(&part->symbols, inside);

			if (found)
				return image_add_site(running_image(kernel, part->name), address,
						      is_return, found);
		}
	}
	return image_add_site(kernel->core, address, is_return, NULL);
}

struct site *kernel_site(struct kernel *kernel, uint64_t address, bool is_return)
{
	struct site *site = map_get_pointer(&kernel->sites[is_return], address);

	if (unlikely(!site)) {
		site = add_site(kernel, address, is_return);
		map_put_pointer(&kernel->sites[is_return], address, site);
	}
	return site;
}
