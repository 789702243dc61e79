#include "format/query/filter.h"

#include <fnmatch.h>

#include "format/base/parse.h"

struct error *filter_set_time(struct filter *filter, const char *text)
{
	return time_window_parse(&filter->time, text);
}

static struct error *add_ids(struct filter *filter, bool threads, const char *list)
{
	AUTO(strings_deinit) struct strings parts = { 0 };
	typeof(&filter->pids) ids = threads ? &filter->tids : &filter->pids;

	parse_list(&parts, list);
	vec_for_each(part, &parts) {
		uint64_t id;

		TRY(parse_option_number(threads ? "--tid" : "--pid", *part, 0, INT32_MAX, &id));
		vec_push(ids, id);
	}
	return NULL;
}

struct error *filter_add_pids(struct filter *filter, const char *list)
{
	return add_ids(filter, false, list);
}

struct error *filter_add_tids(struct filter *filter, const char *list)
{
	return add_ids(filter, true, list);
}

struct error *filter_add_names(struct strings *names, const char *option, const char *list)
{
	if (!*list)
		return error_misuse("%s needs a name", option);
	parse_list(names, list);
	/* A name may itself hold commas, as in cpu/event=1,umask=2/, or end in a space. */
	if (strcmp(vec_last(names), list))
		strings_add(names, list);
	return NULL;
}

struct error *filter_add_field(struct filter *filter, const char *option, const char *name,
			       const struct field_ref **result)
{
	struct field_ref *field;

	TRY(field_ref_create(name, option, &field));
	vec_push(&filter->fields, field);
	*result = field;
	return NULL;
}

void filter_deinit(struct filter *filter)
{
	where_deinit(&filter->where);
	vec_for_each(field, &filter->fields)
		field_ref_destroy(*field);
	vec_deinit(&filter->fields);
	vec_deinit(&filter->focus);
	vec_deinit(&filter->pids);
	vec_deinit(&filter->tids);
	strings_deinit(&filter->comms);
	strings_deinit(&filter->dsos);
	strings_deinit(&filter->cgroups);
	strings_deinit(&filter->events);
}

bool filter_selects_tasks(const struct filter *filter)
{
	vec_for_each(field, &filter->where.fields)
		if (field_ref_scope(*field) == SCOPE_TASK)
			return true;
	return filter->pids.count || filter->tids.count || filter->comms.count ||
	       filter->cgroups.count;
}

bool filter_is_empty(const struct filter *filter)
{
	return !time_window_is_set(&filter->time) && !filter_selects_tasks(filter) &&
	       !filter->dsos.count && !filter->events.count && !filter->where.root;
}

struct time_range filter_window(const struct filter *filter, const struct run *run)
{
	if (filter->deferred)
		return (struct time_range){ 0, UINT64_MAX };
	return time_window_resolve(&filter->time, run);
}

static bool name_listed(const struct strings *names, const char *name)
{
	vec_for_each(pattern, names)
		if (!strcmp(*pattern, name) || !fnmatch(*pattern, name, 0))
			return true;
	return !names->count;
}

static bool id_listed(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return !count;
}

/* A cgroup stands for its descendants too, and its leading slash is optional. */
static bool cgroup_listed(const struct strings *names, const struct cgroup *cgroup)
{
	const char *path = cgroup ? cgroup->path : NAME_UNKNOWN;

	vec_for_each(name, names) {
		const char *wanted = *name + (**name == '/'), *have = path + (*path == '/');
		size_t length = strlen(wanted);

		length -= length && wanted[length - 1] == '/';
		if (cgroup && **name && !strncmp(have, wanted, length) &&
		    (!length || !have[length] || have[length] == '/'))
			return true;
	}
	return name_listed(names, path);
}

bool filter_passes_event_name(const struct filter *filter, const char *name)
{
	return name_listed(&filter->events, name);
}

bool filter_passes_context(const struct filter *filter, const struct event *event)
{
	const struct task *task = event->task;

	if (event_is(event, KIND_NOTICE))
		return true;
	if (event_is_measured(event) && !filter_passes_event_name(filter, event->schema->name) &&
	    !filter_passes_event_name(filter, event_source(event)->name))
		return false;
	if (!cgroup_listed(&filter->cgroups, event->cgroup))
		return false;
	if (!task)
		return !filter->pids.count && !filter->tids.count && !filter->comms.count;
	return id_listed(filter->pids.items, filter->pids.count, task->pid) &&
	       id_listed(filter->tids.items, filter->tids.count, task->tid) &&
	       name_listed(&filter->comms, task->comm);
}

bool filter_passes_module(const struct filter *filter, const struct module *module)
{
	if (!module)
		return name_listed(&filter->dsos, NAME_UNKNOWN);
	return name_listed(&filter->dsos, module_name(module)) ||
	       name_listed(&filter->dsos, module->path);
}
