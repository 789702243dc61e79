/* kt-record --list for functions. */
#include <inttypes.h>

#include "format/base/text.h"
#include "record/func/inlined.h"
#include "record/func/probes.h"
#include "record/func/rules.h"
#include "record/func/types.h"

struct listing {
	struct code_files binaries;
	struct argument_rules rules;
	struct functions matches;
	struct inlinings inlinings;
	struct intern seen;
	struct strings events; /* with a site, or only inlined */
	struct arena arena;
};

static void listing_deinit(struct listing *listing)
{
	arena_deinit(&listing->arena);
	strings_deinit(&listing->events);
	intern_deinit(&listing->seen);
	inlinings_deinit(&listing->inlinings);
	functions_deinit(&listing->matches);
	argument_rules_deinit(&listing->rules);
	code_files_deinit(&listing->binaries);
}

static void put_type(struct buf *out, const struct shape *shape)
{
	static const char *const styles[STYLE_COUNT] = {
		[STYLE_UNSIGNED] = "uint", [STYLE_SIGNED] = "int", [STYLE_HEX] = "hex",
		[STYLE_ADDRESS] = "hex",   [STYLE_REAL] = "float",
	};

	if (shape->kind == SHAPE_POINTER)
		buf_puts(out, shape->inner->kind == SHAPE_TEXT ? "str" : "struct *");
	else if (shape->kind != SHAPE_NUMBER)
		buf_puts(out, shape->kind == SHAPE_STRUCT ? "struct" : "array");
	else if (shape->count)
		buf_puts(out, "enum");
	else
		buf_printf(out, "%s%u", styles[shape->style], 8 * shape->size);
}

static void put_prototype(struct buf *out, const struct prototype *prototype)
{
	buf_puts(out, " (");
	for (size_t i = 0; i < prototype->count; i++) {
		const struct argument *argument = &prototype->args[i];

		buf_printf(out, "%s%s: ", i ? ", " : "", argument->name);
		if (argument->shape && argument->load_count)
			put_type(out, argument->shape);
		else
			buf_putc(out, '?');
	}
	buf_putc(out, ')');
	if (!prototype->result)
		return;
	buf_puts(out, " = ");
	if (prototype->result_is_certain)
		put_type(out, prototype->result_is_string ? &shape_string : prototype->result);
	else
		buf_putc(out, '?');
}

static struct error *put_site(struct buf *out, struct listing *listing,
			      const struct function *function)
{
	const struct probe_file *file = function->binary->file;
	AUTO(probes_deinit) struct probes probes = { 0 };
	struct prototype prototype;
	uint64_t offset = 0;

	arena_clear(&listing->arena);
	TRY(argument_rules_apply(&listing->rules, function, listing->binaries.warner,
				 &listing->arena, &prototype));
	probes_find(function, &probes);
	elf_file_offset_of(file->elf, function->address, &offset);
	buf_puts(out, "    ");
	text_plain(out, bytes_of_string(file->path));
	buf_printf(out, "+0x%" PRIx64, offset);
	if (probes.points.count)
		put_prototype(out, &prototype);
	if (probes.problem)
		buf_printf(out, " [%s: %s]", probes.points.count ? "entry only" : "not probed",
			   probes.problem);
	else if (probes.jumps_away)
		buf_puts(out, " [some calls may stay unfinished]");
	buf_putc(out, '\n');
	return NULL;
}

/* @next is the first match that has not been listed. */
static struct error *put_event(struct buf *out, struct listing *listing, const char *event,
			       size_t *next)
{
	const size_t inlined = inlinings_count(&listing->inlinings, event);
	const struct functions *matches = &listing->matches;
	AUTO_BUF struct buf title = { 0 };
	size_t sites = 0;

	while (*next + sites < matches->count &&
	       !strcmp(matches->items[*next + sites].event, event))
		sites++;
	text_plain(&title, bytes_of_string(event));
	buf_printf(out, "%-52s [function, ", buf_string(&title));
	if (sites)
		buf_printf(out, "%zu site%s%s", sites, plural(sites), inlined ? "; also " : "");
	if (inlined)
		buf_printf(out, "%sinlined in %zu place%s", sites ? "" : "only ", inlined,
			   plural(inlined));
	buf_puts(out, "]\n");
	while (sites--)
		TRY(put_site(out, listing, &matches->items[(*next)++]));
	return NULL;
}

static void add_event(struct listing *listing, const char *event)
{
	bool added;

	intern_add(&listing->seen, bytes_of_string(event), &added);
	if (added)
		strings_add(&listing->events, event);
}

struct error *func_list(const char *pattern, const struct func_options *options,
			const struct target *target, const struct warner *warner, struct buf *out)
{
	AUTO(listing_deinit) struct listing listing = { 0 };
	size_t next = 0;

	TRY(argument_rules_parse(&listing.rules, &options->types));
	TRY(code_files_open(&listing.binaries, options->files, target, warner));
	code_files_match(&listing.binaries, pattern, &listing.matches);
	inlinings_search_all(&listing.inlinings, &listing.binaries, pattern);
	vec_for_each(function, &listing.matches)
		add_event(&listing, function->event);
	/* An alias that another name stands for has a site too, so it is not only inlined. */
	vec_for_each(binary, &listing.binaries.list)
		vec_for_each(function, &binary->functions)
			intern_string(&listing.seen, function->event);
	for (uint32_t id = 1; id <= intern_count(&listing.inlinings.events); id++)
		add_event(&listing, intern_text(&listing.inlinings.events, id));
	if (!listing.events.count)
		return code_files_no_match(&listing.binaries, pattern);
	strings_sort(&listing.events);
	vec_for_each(event, &listing.events)
		TRY(put_event(out, &listing, *event, &next));
	return NULL;
}
