/* kt-record --list for SDT probes. */
#include <inttypes.h>

#include "format/base/text.h"
#include "format/symbols/sdtsyms.h"
#include "record/sdt/catalog.h"
#include "record/sdt/sdt.h"
#include "record/sdt/types.h"

static void put_type(struct buf *out, struct probe_arg arg, const struct sdt_operand *operand)
{
	buf_puts(out, probe_type_name(arg.type));
	if (arg.type != PROBE_STR)
		buf_decimal(out, 8 * arg.size);
	if (operand->kind == SDT_UNREADABLE) {
		buf_puts(out, " [unreadable: ");
		text_plain(out, operand->text);
		buf_putc(out, ']');
	}
}

static struct error *put_site(struct buf *out, struct sdt_symbols *symbols,
			      const struct sdt_site *site, struct type_rules *rules)
{
	struct probe_signature signature;
	struct sdt_args args;

	sdt_site_args(symbols, site, &args);
	TRY(type_rules_apply(rules, site->name, &args, &signature));
	buf_puts(out, "    ");
	text_plain(out, bytes_of_string(symbols->path));
	buf_printf(out, "+0x%" PRIx64 " (", site->offset);
	for (size_t i = 0; i < args.count; i++) {
		buf_puts(out, i ? ", " : "");
		put_type(out, signature.args[i], &args.items[i]);
	}
	buf_puts(out, site->semaphore ? ") semaphore\n" : ")\n");
	return NULL;
}

struct listing {
	struct catalog catalog;
	struct type_rules rules;
	struct strings names;
	/* For each file. Its sites are in the order of @names, so one pass over them will do. */
	VEC(struct sdt_symbols) symbols;
	VEC(size_t) next_site;
};

static void listing_deinit(struct listing *listing)
{
	vec_for_each(symbols, &listing->symbols)
		sdt_symbols_deinit(symbols);
	vec_deinit(&listing->symbols);
	vec_deinit(&listing->next_site);
	strings_deinit(&listing->names);
	type_rules_deinit(&listing->rules);
	catalog_deinit(&listing->catalog);
}

static struct error *put_probe(struct buf *out, struct listing *listing, const char *name)
{
	AUTO_BUF struct buf title = { 0 };
	AUTO_BUF struct buf lines = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < listing->symbols.count; i++) {
		const struct sdt_sites *sites = &listing->catalog.files.items[i].sites;

		for (size_t *next = vec_slot(&listing->next_site, i); *next < sites->list.count;
		     ++*next) {
			const struct sdt_site *site = &sites->list.items[*next];
			int order = strcmp(site->name, name);

			if (order > 0)
				break;
			if (order < 0)
				continue;
			TRY(put_site(&lines, &listing->symbols.items[i], site, &listing->rules));
			count++;
		}
	}
	text_plain(&title, bytes_of_string(name));
	buf_printf(out, "%-52s [SDT probe, %zu site%s]\n%s", buf_string(&title), count,
		   plural(count), buf_string(&lines));
	return NULL;
}

struct error *sdt_list(const char *pattern, const struct sdt_options *options,
		       const struct target *target, const struct warner *warner, struct buf *out)
{
	AUTO(listing_deinit) struct listing listing = { 0 };

	TRY(type_rules_parse(&listing.rules, &options->types));
	TRY(catalog_build(&listing.catalog, &options->files, target, warner));
	catalog_match(&listing.catalog, pattern, &listing.names);
	if (!listing.names.count && sdt_is_pattern(pattern))
		return catalog_no_match(&listing.catalog, pattern);
	vec_for_each(file, &listing.catalog.files)
		vec_push(&listing.symbols,
			 (struct sdt_symbols){ .file = file->elf, .path = file->path });
	vec_for_each(name, &listing.names)
		TRY(put_probe(out, &listing, *name));
	return NULL;
}
