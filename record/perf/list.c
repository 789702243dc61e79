#include "record/perf/list.h"

#include <errno.h>
#include <fnmatch.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "record/perf/kernel.h"
#include "record/perf/pmu.h"
#include "record/perf/tracefs.h"

#define SUGGESTIONS 3

struct catalogue {
	struct strings names;
	VEC(const char *) kinds;
};

static void add(struct catalogue *catalogue, const char *name, const char *kind)
{
	strings_add(&catalogue->names, name);
	vec_push(&catalogue->kinds, kind);
}

static void add_generic(void *context, const char *name, UNUSED const char *alias, uint32_t type,
			uint64_t config)
{
	if (type == PERF_TYPE_SOFTWARE)
		add(context, name, "software");
	else if (perf_can_count(type, config))
		add(context, name, type == PERF_TYPE_HARDWARE ? "hardware" : "hardware cache");
}

static void add_pmu_events(struct catalogue *catalogue)
{
	AUTO(pmus_deinit) struct pmus pmus = { 0 };

	pmus_read(&pmus, PMU_FOLDER);
	vec_for_each(pmu, &pmus) {
		AUTO(strings_deinit) struct strings events = { 0 };

		pmu_events(pmu, &events);
		vec_for_each(event, &events) {
			AUTO_FREE char *name = mem_printf("%s/%s/", pmu->name, *event);

			add(catalogue, name, "PMU");
		}
	}
}

static struct error *read_tracepoints(struct strings *tracepoints)
{
	AUTO_CLOSE int tracefs = -1;

	TRY(tracefs_open(&tracefs));
	tracefs_match(tracefs, "*", "*", tracepoints);
	return NULL;
}

/* Fails if tracefs is out of reach; the rest is there all the same. */
static struct error *catalogue_read(struct catalogue *catalogue)
{
	AUTO(strings_deinit) struct strings tracepoints = { 0 };

	generic_events_visit(add_generic, catalogue);
	add_pmu_events(catalogue);
	TRY(read_tracepoints(&tracepoints));
	vec_for_each(name, &tracepoints)
		add(catalogue, *name, "tracepoint");
	return NULL;
}

static void catalogue_deinit(struct catalogue *catalogue)
{
	strings_deinit(&catalogue->names);
	vec_deinit(&catalogue->kinds);
}

/* Takes over @error, which may be NULL. */
static void warn_of(const struct warner *warner, struct error *error)
{
	if (error)
		warner_say(warner, "%s", error->message);
	error_free(error);
}

void perf_match_tracepoints(const char *glob, struct strings *names, const struct warner *warner)
{
	AUTO(strings_deinit) struct strings tracepoints = { 0 };

	warn_of(warner, read_tracepoints(&tracepoints));
	vec_for_each(name, &tracepoints)
		if (!fnmatch(glob, *name, 0))
			strings_add(names, *name);
}

void perf_list(struct buf *out, const char *glob, const struct warner *warner)
{
	AUTO(catalogue_deinit) struct catalogue catalogue = { 0 };
	/* A plain word is looked for anywhere in a name, and as a kind. */
	AUTO_FREE char *pattern =
		glob && strpbrk(glob, "*?[") ? mem_strdup(glob) : mem_printf("*%s*", glob ?: "");

	warn_of(warner, catalogue_read(&catalogue));
	for (size_t i = 0; i < catalogue.names.count; i++) {
		const char *name = catalogue.names.items[i], *kind = catalogue.kinds.items[i];

		if (!fnmatch(pattern, name, 0) || (glob && !strcmp(glob, kind)))
			buf_printf(out, "%-52s [%s]\n", name, kind);
	}
}

/* A tracepoint is also near to its name without the system. */
static size_t distance_to(const char *wanted, const char *name)
{
	const char *colon = strchr(name, ':');
	size_t whole = text_distance(wanted, name);

	return colon ? MIN(whole, text_distance(wanted, colon + 1)) : whole;
}

struct error *perf_unknown_event(const char *name)
{
	AUTO(catalogue_deinit) struct catalogue catalogue = { 0 };
	AUTO(strings_deinit) struct strings nearest = { 0 };
	size_t best = MIN(strlen(name) / 3 + 1, 8);

	error_free(catalogue_read(&catalogue));
	vec_for_each(known, &catalogue.names) {
		size_t distance = strlen(name) > KiB ? SIZE_MAX : distance_to(name, *known);

		if (distance < best)
			strings_deinit(&nearest);
		best = MIN(best, distance);
		if (distance == best && nearest.count < SUGGESTIONS)
			strings_add(&nearest, *known);
	}

	AUTO_FREE char *list = strings_join(&nearest, " or ");

	return error_new("no event matches '%s'; %s%s%skt-record --list shows them all", name,
			 *list ? "did you mean " : "", list, *list ? "? " : "");
}
