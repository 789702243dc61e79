#include "record/perf/spec.h"

#include <stdio.h>
#include <strings.h>

#include "format/base/parse.h"
#include "record/perf/pmu.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
} generic[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
	{ "dummy", NULL, SOFTWARE(DUMMY) },
};

/* In the order of the kernel's numbers. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const cache_results[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

void generic_events_visit(void (*visit)(void *context, const char *name, const char *alias,
					uint32_t type, uint64_t config),
			  void *context)
{
	char name[48];

	for (size_t i = 0; i < ARRAY_SIZE(generic); i++)
		visit(context, generic[i].name, generic[i].alias, generic[i].type,
		      generic[i].config);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t i = 0; i < 2 * ARRAY_SIZE(cache_results); i++) {
			snprintf(name, sizeof(name), "%s-%s", caches[cache],
				 cache_results[i / 2][i % 2]);
			visit(context, name, NULL, PERF_TYPE_HW_CACHE,
			      cache | i / 2 << 8 | i % 2 << 16);
		}
	}
}

struct search {
	const char *name;
	struct event_variant variant;
	bool found;
};

static void match(void *context, const char *name, const char *alias, uint32_t type,
		  uint64_t config)
{
	struct search *search = context;

	if (strcasecmp(search->name, name) && (!alias || strcasecmp(search->name, alias)))
		return;
	search->variant = (struct event_variant){ .type = type, .config = { config } };
	search->found = true;
}

static bool find_generic(const char *name, struct event_variant *variant)
{
	struct search search = { .name = name };

	generic_events_visit(match, &search);
	*variant = search.variant;
	return search.found;
}

static bool find_raw(const char *name, struct event_variant *variant)
{
	/* The syscall happens to be an r and three hexadecimal digits. */
	if (*name != 'r' || !strcmp(name, "read"))
		return false;

	AUTO_FREE char *number = mem_printf("0x%s", name + (starts_with(name, "r0x") ? 3 : 1));

	*variant = (struct event_variant){ .type = PERF_TYPE_RAW };
	return parse_unsigned(number, &variant->config[0]);
}

/* @variant of an event of the CPU, as @pmu counts it. */
static struct event_variant on_core(struct event_variant variant, const struct pmu *pmu)
{
	if (variant.type == PERF_TYPE_RAW)
		variant.type = pmu->type;
	else
		variant.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	pmu_cpus(pmu, &variant.cpus);
	return variant;
}

static size_t count_cores(const struct pmus *pmus)
{
	size_t cores = 0;

	vec_for_each(pmu, pmus)
		cores += pmu->core;
	return cores;
}

/* A name without a PMU stands for the event on every kind of core, or every PMU, that has it. */
static struct error *parse_plain(struct event_spec *spec, const char *name, const char *folder)
{
	AUTO(pmus_deinit) struct pmus pmus = { 0 };
	struct event_variant variant;
	bool known = find_generic(name, &variant) || find_raw(name, &variant);
	bool on_a_core = false;

	if (!known || variant.type != PERF_TYPE_SOFTWARE)
		pmus_read(&pmus, folder);
	if (known && count_cores(&pmus) < 2) {
		vec_push(&spec->variants, variant);
		return NULL;
	}
	vec_for_each(pmu, &pmus) {
		size_t before = spec->variants.count;

		if (known && pmu->core)
			vec_push(&spec->variants, on_core(variant, pmu));
		else if (!known && pmu_has_event(pmu, name))
			TRY(pmu_add_variant(pmu, name, spec));
		else if (pmu->core)
			pmu_cpus(pmu, &spec->missing_cpus);
		on_a_core |= pmu->core && spec->variants.count > before;
	}
	if (!on_a_core)
		spec->missing_cpus.count = 0;
	return NULL;
}

/* PMU/TERMS/MODIFIERS */
static struct error *parse_with_pmu(struct event_spec *spec, char *text, const char *folder)
{
	AUTO(pmus_deinit) struct pmus pmus = { 0 };
	const char *name = strsep(&text, "/"), *terms = strsep(&text, "/");
	struct event_variant variant;

	if (!text || !event_spec_modify(spec, text + (*text == ':')))
		return error_misuse("expected PMU/TERMS/ and then only modifiers");
	pmus_read(&pmus, folder);
	vec_for_each(pmu, &pmus) {
		if (strcmp(pmu->name, name))
			continue;
		if (!pmu->core || pmu_has_event(pmu, terms) ||
		    !(find_generic(terms, &variant) || find_raw(terms, &variant)) ||
		    variant.type == PERF_TYPE_SOFTWARE)
			return pmu_add_variant(pmu, terms, spec);
		vec_push(&spec->variants, count_cores(&pmus) > 1 ? on_core(variant, pmu) : variant);
		return NULL;
	}
	return error_new("this machine has no PMU named '%s'; see %s", name, folder);
}

bool event_spec_modify(struct event_spec *spec, const char *letters)
{
	unsigned precise = 0;

	for (const char *letter = letters; *letter; letter++)
		precise += *letter == 'p';
	if (letters[strspn(letters, "ukhHGpP")] || precise > 3)
		return false;
	spec->user = strchr(letters, 'u');
	spec->kernel = strchr(letters, 'k');
	spec->hypervisor = strchr(letters, 'h');
	spec->host = strchr(letters, 'H');
	spec->guest = strchr(letters, 'G');
	spec->most_precise = strchr(letters, 'P');
	spec->precise = precise;
	return true;
}

struct error *event_spec_parse(struct event_spec *spec, const char *text, const char *pmus)
{
	AUTO_FREE char *copy = mem_strdup(text);
	char *modifiers = copy;
	struct error *error;

	*spec = (struct event_spec){ .name = mem_strdup(text) };
	if (strchr(text, '/')) {
		error = parse_with_pmu(spec, copy, pmus);
	} else {
		error = parse_plain(spec, strsep(&modifiers, ":"), pmus);
		if (!error && spec->variants.count && modifiers &&
		    !event_spec_modify(spec, modifiers))
			error = error_misuse(
				"the modifiers are u, k, h, H, G, P and up to three p");
	}
	return error ? error_wrap(error, "event '%s'", text) : NULL;
}

void event_spec_deinit(struct event_spec *spec)
{
	vec_for_each(variant, &spec->variants)
		vec_deinit(&variant->cpus);
	vec_deinit(&spec->variants);
	vec_deinit(&spec->missing_cpus);
	free(take(spec->name));
}
