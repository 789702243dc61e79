#include "record/perf/pmu.h"

#include <fcntl.h>

#include "format/base/io.h"
#include "format/base/parse.h"

static char *read_entry(const struct pmu *pmu, const char *subfolder, const char *name)
{
	AUTO_FREE char *path = mem_printf("%s/%s%s", pmu->folder, subfolder, name);

	/* A name with a dot is an event's unit or scale, or a way out of the folder. */
	return strpbrk(name, "./") ? NULL : file_read_text(AT_FDCWD, path);
}

void pmus_read(struct pmus *pmus, const char *folder)
{
	AUTO(strings_deinit) struct strings names = { 0 };

	folder_list(AT_FDCWD, folder, &names);
	vec_for_each(name, &names) {
		struct pmu pmu = { .folder = mem_printf("%s/%s", folder, *name) };
		AUTO_FREE char *type = read_entry(&pmu, "", "type");
		AUTO_FREE char *cpus = read_entry(&pmu, "", "cpus");

		pmu.name = path_base(pmu.folder);
		pmu.type = type ? strtoul(type, NULL, 10) : PERF_TYPE_MAX;
		pmu.core = cpus || !strcmp(*name, "cpu");
		vec_push(pmus, pmu);
	}
}

void pmus_deinit(struct pmus *pmus)
{
	vec_for_each(pmu, pmus)
		free(pmu->folder);
	vec_deinit(pmus);
}

void pmu_cpus(const struct pmu *pmu, struct numbers *cpus)
{
	AUTO_FREE char *list = read_entry(pmu, "", "cpus") ?: read_entry(pmu, "", "cpumask");

	/* A kind of core that is all offline has an empty list, which must not mean "all". */
	if (list && !numbers_parse(cpus, list, true))
		vec_push(cpus, -1);
}

void pmu_events(const struct pmu *pmu, struct strings *names)
{
	AUTO_FREE char *folder = mem_printf("%s/events", pmu->folder);
	AUTO(strings_deinit) struct strings entries = { 0 };

	folder_list(AT_FDCWD, folder, &entries);
	vec_for_each(entry, &entries)
		if (!strchr(*entry, '.'))
			strings_add(names, *entry);
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *terms = read_entry(pmu, "events/", name);

	return terms;
}

static uint64_t *config_word(struct event_variant *variant, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return &variant->config[i];
	return NULL;
}

/* @format is like "config:0-7,32-35": the value's bits go to those places, lowest first. */
static struct error *scatter(struct event_variant *variant, const char *name, char *format,
			     uint64_t value)
{
	uint64_t *word = config_word(variant, strsep(&format, ":"));
	AUTO_NUMBERS struct numbers bits = { 0 };

	if (!word || !format || !numbers_parse(&bits, format, true) || vec_last(&bits) > 63)
		return error_new("the kernel's format for the term '%s' is not supported", name);
	vec_for_each(bit, &bits) {
		*word = (*word & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	if (value)
		return error_misuse("the value of '%s' does not fit its %zu bit%s", name,
				    bits.count, plural(bits.count));
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *folder = mem_printf("%s/format", pmu->folder);
	AUTO(strings_deinit) struct strings names = { 0 };

	folder_list(AT_FDCWD, folder, &names);
	strings_split(&names, "config,config1,config2,period,freq,name", ',');

	AUTO_FREE char *list = strings_join(&names, ", ");

	return error_misuse("%s has no event or term '%s'; its terms are %s", pmu->name, name,
			    list);
}

static struct error *apply_number(const struct pmu *pmu, const char *name, const char *text,
				  struct event_spec *spec)
{
	struct event_variant *variant = &vec_last(&spec->variants);
	AUTO_FREE char *format = read_entry(pmu, "format/", name);
	uint64_t *plain = !strcmp(name, "period") ? &spec->period :
			  !strcmp(name, "freq")	  ? &spec->frequency :
						    config_word(variant, name);
	uint64_t value = 1;

	if (!plain && !format)
		return unknown_term(pmu, name);
	if (text && !parse_unsigned(text, &value))
		return error_misuse("the term '%s' takes a number, not '%s'", name, text);
	if (!plain)
		return scatter(variant, name, format, value);
	*plain = value;
	return NULL;
}

/* An event's own definition may leave a term open, as "core=?", for the user's list to fill. */
static struct error *apply_terms(const struct pmu *pmu, const char *list, const char *outer,
				 struct event_spec *spec)
{
	AUTO(strings_deinit) struct strings terms = { 0 };

	if (*list)
		parse_list(&terms, list);
	vec_for_each(term, &terms) {
		char *value = *term;
		const char *name = strsep(&value, "=");
		AUTO_FREE char *event = value || outer ? NULL : read_entry(pmu, "events/", name);

		if (event) {
			TRY(apply_terms(pmu, event, list, spec));
		} else if (value && !strcmp(name, "name")) {
			free(spec->name);
			spec->name = mem_strdup(value);
		} else if (!(outer && value && !strcmp(value, "?") && strstr(outer, name))) {
			TRY(apply_number(pmu, name, value, spec));
		}
	}
	return NULL;
}

struct error *pmu_add_variant(const struct pmu *pmu, const char *terms, struct event_spec *spec)
{
	vec_push(&spec->variants, (struct event_variant){ .type = pmu->type });
	pmu_cpus(pmu, &vec_last(&spec->variants).cpus);
	return apply_terms(pmu, terms, NULL, spec);
}
