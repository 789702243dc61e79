#include "report/function.h"

#include "format/base/text.h"

#define CANDIDATES_SHOWN 8
#define TYPOS_MAX 2

enum {
	KEY_MODULE,
	KEY_SYMBOL
};

/* How well a typed name fits a function. Only the best fits count. */
enum fit {
	FIT_NONE,
	FIT_SIMILAR,
	FIT_NAME,  /* its name, which namesakes share */
	FIT_EXACT, /* also what tells it from them */
};

struct candidate {
	uint32_t place;
	double share; /* percent, in the event where it is largest */
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

void function_profile_init(struct profile *profile, struct keyset *keys,
			   const struct filter *filter, const struct field_ref *sum)
{
	/* Only a key that is a field has a use for the filter. */
	error_free(keyset_parse(keys, "dso,sym", NULL));
	profile->keys = keys;
	profile->options = (struct profile_options){ .traits = filter_counted_traits(filter),
						     .stacks = true,
						     .merges_sites = true,
						     .sum = sum };
}

static const struct key_value *value_at(const struct keyset *keys, uint32_t place, size_t key)
{
	return keyset_value(keys, (struct row_key){ .place = place }, key);
}

const struct key_value *function_symbol(const struct keyset *keys, uint32_t place)
{
	return value_at(keys, place, KEY_SYMBOL);
}

const char *function_module(const struct keyset *keys, uint32_t place)
{
	return value_at(keys, place, KEY_MODULE)->name;
}

/* The name that no other function of its module has. */
static const char *own_name(const struct key_value *symbol)
{
	if (symbol->function)
		return symbol->function;
	return symbol->site ? symbol->site : symbol->name;
}

char *function_full_name(const struct keyset *keys, uint32_t place)
{
	return mem_printf("%s@%s", own_name(function_symbol(keys, place)),
			  function_module(keys, place));
}

/* Whether @typed is @name, alone or followed by "@MODULE". */
static bool spells(const char *typed, const char *name, const char *module)
{
	if (!starts_with(typed, name))
		return false;
	typed += strlen(name);
	return !*typed || (*typed == '@' && !strcmp(typed + 1, module));
}

/* A function that has no namesake in the trace shows no qualifier, but one may still be typed. */
static bool spells_qualified(const struct keyset *keys, const char *typed,
			     const struct key_value *symbol, const char *module)
{
	if (symbol->function || !starts_with(typed, symbol->name))
		return false;

	uint32_t name = intern_find(&keys->texts, bytes_of_string(symbol->name));
	const char *qualifier =
		name < keys->namesakes.count ? keys->namesakes.items[name].first : NULL;

	return qualifier && spells(typed + strlen(symbol->name), qualifier, module);
}

/* Text marks each name as the kernel's or not. */
static const char *without_marker(const char *name)
{
	return starts_with(name, "[.] ") || starts_with(name, "[k] ") ? name + strlen("[.] ") :
									name;
}

bool function_is_called(const char *typed, const char *name, const char *qualifier,
			const char *module)
{
	typed = without_marker(typed);
	return spells(typed, name, module) || (qualifier && starts_with(typed, name) &&
					       spells(typed + strlen(name), qualifier, module));
}

static enum fit fit_by_name(const struct keyset *keys, uint32_t place, const char *typed)
{
	const struct key_value *symbol = function_symbol(keys, place);
	const char *module = function_module(keys, place);

	/* A bare name must not choose among namesakes, even if only one lacks a qualifier. */
	if (!strcmp(typed, symbol->name))
		return FIT_NAME;
	if (spells(typed, own_name(symbol), module) ||
	    spells(typed, without_marker(symbol->label), module) ||
	    spells_qualified(keys, typed, symbol, module))
		return FIT_EXACT;
	return spells(typed, symbol->name, module) ? FIT_NAME : FIT_NONE;
}

static enum fit fit_by_likeness(const struct keyset *keys, uint32_t place, const char *typed)
{
	const struct key_value *symbol = function_symbol(keys, place);
	size_t length = strlen(symbol->name), typos = MIN(TYPOS_MAX, strlen(typed) / 3);

	if (strcasestr(own_name(symbol), typed) ||
	    (starts_with(typed, symbol->name) && strchr("@( .+", typed[length])) ||
	    (length <= strlen(typed) + typos && strlen(typed) <= length + typos &&
	     text_distance(symbol->name, typed) <= typos))
		return FIT_SIMILAR;
	return FIT_NONE;
}

static int compare_candidates(const void *left, const void *right, void *keys)
{
	const struct candidate *a = left, *b = right;

	if (a->share != b->share)
		return COMPARE(b->share, a->share);
	return keyset_compare(keys, (struct row_key){ .place = a->place },
			      (struct row_key){ .place = b->place });
}

static void add_candidate(struct candidates *found, struct map *indexes, struct candidate candidate)
{
	if (!map_get(indexes, candidate.place))
		map_put(indexes, candidate.place, found->count + 1);

	struct candidate *kept = vec_slot(found, map_get(indexes, candidate.place) - 1);

	*kept = (struct candidate){ candidate.place, MAX(kept->share, candidate.share) };
}

/* Lists the functions that fit @typed best, the heaviest first. */
static void list_candidates(const struct profile *profile, const char *typed,
			    enum fit (*fit_of)(const struct keyset *, uint32_t, const char *),
			    struct candidates *found)
{
	AUTO(map_deinit) struct map indexes = { 0 };
	enum fit best = FIT_SIMILAR;

	vec_for_each(row, &profile->rows) {
		enum fit fit = fit_of(profile->keys, row->key.place, typed);
		uint64_t whole = profile->metrics.items[row->root->metric].total.period;

		if (fit < best || !row->total.samples)
			continue;
		if (fit > best) {
			best = fit;
			found->count = 0;
			map_clear(&indexes);
		}
		add_candidate(
			found, &indexes,
			(struct candidate){ row->key.place, percent_of(row->total.period, whole) });
	}
	if (found->count)
		qsort_r(found->items, found->count, sizeof(*found->items), compare_candidates,
			profile->keys);
}

static struct error *offer(const struct keyset *keys, const struct candidates *found,
			   struct buf *text)
{
	for (size_t i = 0; i < MIN(found->count, CANDIDATES_SHOWN); i++) {
		AUTO_FREE char *name = function_full_name(keys, found->items[i].place);

		buf_printf(text, "\n  %6.2f%%  ", found->items[i].share);
		text_plain(text, bytes_of_string(name));
	}
	if (found->count > CANDIDATES_SHOWN)
		buf_printf(text, "\n  and %zu more", found->count - CANDIDATES_SHOWN);
	return error_new("%s", buf_string(text));
}

struct error *function_find(const struct profile *profile, const char *typed, uint32_t *place)
{
	struct candidates found = { 0 };
	AUTO_BUF struct buf text = { 0 }, plain = { 0 };
	struct error *error = NULL;

	typed = without_marker(typed);
	text_plain(&plain, bytes_of_string(typed));
	list_candidates(profile, typed, fit_by_name, &found);
	if (found.count == 1) {
		*place = found.items->place;
	} else if (found.count) {
		buf_printf(&text, "%zu functions are called '%s'; name one of them:", found.count,
			   buf_string(&plain));
		error = offer(profile->keys, &found, &text);
	} else {
		list_candidates(profile, typed, fit_by_likeness, &found);
		buf_printf(&text, "no event has a function '%s' on its stack; %s",
			   buf_string(&plain),
			   found.count ? "these have a similar name:" :
					 "kt-report -s sym -g none lists them all");
		error = offer(profile->keys, &found, &text);
	}
	vec_deinit(&found);
	return error;
}
