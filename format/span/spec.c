#include "format/span/spec.h"

#include "format/base/parse.h"

/* Cuts @text at its "..", and returns what follows; NULL if it has none. */
static char *split_sides(char *text)
{
	char *dots = strstr(text, "..");

	if (!dots)
		return NULL;
	*dots = 0;
	return dots + 2;
}

struct error *span_spec_set_events(struct span_spec *spec, const char *text)
{
	AUTO_FREE char *start = mem_strdup(text);
	char *end = split_sides(start);

	if (spec->text)
		return error_misuse("--span is given twice; each of its ends takes a comma list");
	if (!*parse_trim(start) || (end && (!*parse_trim(end) || *end == '.' || strstr(end, ".."))))
		return error_misuse(
			"--span takes START..END, or one event that has a duration, not '%s'",
			text);
	spec->text = mem_strdup(text);
	TRY(filter_add_names(&spec->names[SPAN_START], "--span", start));
	return end ? filter_add_names(&spec->names[SPAN_END], "--span", end) : NULL;
}

struct error *span_spec_add_keys(struct span_spec *spec, const char *list, struct filter *filter)
{
	AUTO(strings_deinit) struct strings items = { 0 };

	parse_list(&items, list);
	vec_for_each(item, &items) {
		const char *other = split_sides(*item);
		const struct field_ref *start, *end;

		TRY(filter_add_field(filter, "--span-key", *item, &start));
		TRY(filter_add_field(filter, "--span-key", other ? other : *item, &end));
		vec_push(&spec->keys[SPAN_START], start);
		vec_push(&spec->keys[SPAN_END], end);
	}
	return NULL;
}

struct error *span_spec_check(const struct span_spec *spec)
{
	if (spec->keys[SPAN_START].count && !span_spec_is_pair(spec))
		return error_misuse("--span-key needs --span START..END");
	return NULL;
}

void span_spec_deinit(struct span_spec *spec)
{
	free(spec->text);
	for (enum span_side side = 0; side < SPAN_SIDES; side++) {
		strings_deinit(&spec->names[side]);
		vec_deinit(&spec->keys[side]);
	}
}

bool span_spec_names(const struct span_spec *spec, enum span_side side, const char *name)
{
	struct filter by_name = { .events = spec->names[side] };

	return by_name.events.count && filter_passes_event_name(&by_name, name);
}
