#include "format/query/matches.h"

/* The list of names that is @list, or NULL if that holds ids. */
static const struct strings *names_of(const struct filter *filter, enum filter_list list)
{
	const struct strings *const lists[FILTER_LISTS] = {
		[LIST_COMMS] = &filter->comms,
		[LIST_CGROUPS] = &filter->cgroups,
		[LIST_EVENTS] = &filter->events,
		[LIST_DSOS] = &filter->dsos,
	};

	return lists[list];
}

static size_t length_of(const struct filter *filter, enum filter_list list)
{
	if (names_of(filter, list))
		return names_of(filter, list)->count;
	return list == LIST_PIDS ? filter->pids.count : filter->tids.count;
}

/* A filter that borrows item @index of @list, and has nothing else. */
static struct filter only_item(const struct filter *filter, enum filter_list list, size_t index)
{
	switch (list) {
	case LIST_PIDS:
		return (struct filter){ .pids = { filter->pids.items + index, 1, 1 } };
	case LIST_TIDS:
		return (struct filter){ .tids = { filter->tids.items + index, 1, 1 } };
	case LIST_COMMS:
		return (struct filter){ .comms = { filter->comms.items + index, 1, 1 } };
	case LIST_CGROUPS:
		return (struct filter){ .cgroups = { filter->cgroups.items + index, 1, 1 } };
	case LIST_EVENTS:
		return (struct filter){ .events = { filter->events.items + index, 1, 1 } };
	default:
		return (struct filter){ .dsos = { filter->dsos.items + index, 1, 1 } };
	}
}

static bool has_matched(const struct filter_matches *matches, enum filter_list list, size_t index)
{
	return index < matches->items[list].count && matches->items[list].items[index];
}

static void add_field_names(struct filter_matches *matches, const struct event *event)
{
	const uint64_t key[] = { hash_bytes(event->schema->detail), event->type, event->parts };
	bool added;

	intern_string(&matches->sources, event_source(event)->name);
	intern_add(&matches->listed, bytes_of(key, sizeof(key)), &added);
	if (added)
		field_names_add(&matches->reader, event, &matches->field_names);
}

bool filter_matches_know_fields(const struct filter_matches *matches, const struct source *source)
{
	return source->kind == SOURCE_SAMPLES ||
	       intern_find(&matches->sources, bytes_of_string(source->name));
}

struct error *filter_matches_check_fields(const struct filter_matches *matches,
					  const struct filter *filter)
{
	vec_for_each(field, &filter->where.fields)
		TRY(field_ref_check(*field, &matches->field_names));
	vec_for_each(field, &filter->fields)
		TRY(field_ref_check(*field, &matches->field_names));
	return NULL;
}

void filter_matches_add_event(struct filter_matches *matches, const struct filter *filter,
			      const struct event *event)
{
	if (event_is(event, KIND_NOTICE))
		return;
	if ((filter->where.root || filter->fields.count) && event_is_measured(event))
		add_field_names(matches, event);
	for (enum filter_list list = 0; list < FILTER_LISTS; list++) {
		if (list == LIST_DSOS || (list == LIST_EVENTS && !event_is_measured(event)))
			continue;
		for (size_t i = 0; i < length_of(filter, list); i++) {
			if (has_matched(matches, list, i))
				continue;

			struct filter item = only_item(filter, list, i);

			*vec_slot(&matches->items[list], i) = filter_passes_context(&item, event);
		}
	}
}

void filter_matches_add_module(struct filter_matches *matches, const struct filter *filter,
			       const struct module *module)
{
	for (size_t i = 0; i < filter->dsos.count; i++) {
		struct filter item = only_item(filter, LIST_DSOS, i);

		if (!has_matched(matches, LIST_DSOS, i))
			*vec_slot(&matches->items[LIST_DSOS], i) =
				filter_passes_module(&item, module);
	}
}

/* filter_add_names() keeps a list whole as well as in pieces, since a name may hold commas. */
static bool is_whole_list(const char *name)
{
	return strchr(name, ',') || starts_with(name, " ") || ends_with(name, " ");
}

static bool name_is_unmatched(const struct filter_matches *matches, enum filter_list list,
			      const struct strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (has_matched(matches, list, i) && is_whole_list(names->items[i]) &&
		    strstr(names->items[i], name))
			return false;
	return *name && !is_whole_list(name);
}

void filter_matches_list_unmatched(const struct filter_matches *matches,
				   const struct filter *filter, struct strings *unmatched)
{
	static const char *const options[FILTER_LISTS] = { "--pid",    "--tid",	  "--comm",
							   "--cgroup", "--event", "--dso" };

	for (enum filter_list list = 0; list < FILTER_LISTS; list++) {
		const struct strings *names = names_of(filter, list);
		const int32_t *ids = list == LIST_PIDS ? filter->pids.items : filter->tids.items;

		for (size_t i = 0; i < length_of(filter, list); i++) {
			if (has_matched(matches, list, i))
				continue;
			if (!names)
				vec_push(unmatched, mem_printf("%s %d", options[list], ids[i]));
			else if (name_is_unmatched(matches, list, names, names->items[i]))
				vec_push(unmatched,
					 mem_printf("%s '%s'", options[list], names->items[i]));
		}
	}
}

void filter_matches_deinit(struct filter_matches *matches)
{
	for (enum filter_list list = 0; list < FILTER_LISTS; list++)
		vec_deinit(&matches->items[list]);
	intern_deinit(&matches->field_names);
	intern_deinit(&matches->sources);
	intern_deinit(&matches->listed);
	field_reader_deinit(&matches->reader);
}
