#include "record/perf/selection.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "format/base/io.h"
#include "format/resolve/resolver.h"
#include "record/perf/negotiate.h"
#include "record/perf/tracefs.h"

#define DEFAULT_FREQUENCY 4000

/* The kernel's clock events tick no faster than this, and report the period asked for anyway. */
#define CLOCK_MIN_PERIOD 10000

/* The states S, D, T, t, P and I of sched_switch: neither runnable nor dead. */
#define SLEEP_FILTER "prev_state & 207"

#define COMMON_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

void selection_note(const struct selection *selection, const char *format, ...)
{
	struct strings *notes = &selection->context->run->notes;
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	if (strings_contain(notes, text))
		return;
	strings_add(notes, text);
	warner_say(&selection->context->warner, "%s", text);
}

static struct error *probe(struct selection *selection)
{
	if (!selection->probed)
		TRY(perf_features_probe(&selection->features));
	selection->probed = true;
	return NULL;
}

bool perf_event_uses_pmu(const struct perf_event *event)
{
	vec_for_each(variant, &event->spec.variants)
		if (variant->type != PERF_TYPE_SOFTWARE && variant->type != PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

bool perf_event_is_clock(const struct perf_event *event)
{
	const struct event_variant *variant = event->spec.variants.items;

	return variant->type == PERF_TYPE_SOFTWARE &&
	       (variant->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
		variant->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t allowed_frequency(const struct selection *selection, uint64_t wanted, bool clock)
{
	uint64_t most = selection->features.max_rate;

	if (wanted > most && wanted != FREQUENCY_MAX)
		selection_note(selection,
			       "sampling at %" PRIu64 " Hz, not %" PRIu64
			       ": kernel.perf_event_max_sample_rate allows no more",
			       most, wanted);
	return MIN(MIN(wanted, most), clock ? NSEC_PER_SEC / CLOCK_MIN_PERIOD : most);
}

static void set_rate(const struct selection *selection, struct perf_event *event)
{
	const struct perf_options *options = selection->options;
	const struct event_spec *spec = &event->spec;
	struct perf_event_attr *attr = &event->attr;
	uint64_t period = spec->period ?: spec->frequency ? 0 : options->period;
	uint64_t frequency = spec->frequency ?: options->frequency ?: DEFAULT_FREQUENCY;

	if (event->role == ROLE_OFF_CPU || (event->role == ROLE_TRACEPOINT && !period))
		period = 1;
	if (period && period < CLOCK_MIN_PERIOD && perf_event_is_clock(event)) {
		selection_note(selection, "%s is sampled every %d ns, the kernel's shortest period",
			       spec->name, CLOCK_MIN_PERIOD);
		period = CLOCK_MIN_PERIOD;
	}
	event->default_rate = !period && !spec->frequency && !options->frequency;
	attr->freq = !period;
	attr->sample_period =
		period ?: allowed_frequency(selection, frequency, perf_event_is_clock(event));
	/* Asked for its period, a software event reports every hit, whatever period was set. */
	if (period <= 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

/* Returns whether the kernel was left out only for lack of privilege. */
static bool set_levels(const struct selection *selection, struct perf_event *event)
{
	const struct event_spec *spec = &event->spec;
	struct perf_event_attr *attr = &event->attr;
	bool chosen = spec->user || spec->kernel || spec->hypervisor;
	bool demoted = !chosen && !selection->features.kernel && event->role == ROLE_SAMPLES;

	attr->exclude_user = chosen && !spec->user;
	attr->exclude_kernel = demoted || (chosen && !spec->kernel);
	attr->exclude_hv = demoted || (chosen && !spec->hypervisor);
	attr->exclude_guest = spec->host && !spec->guest;
	attr->exclude_host = spec->guest && !spec->host;
	attr->exclude_callchain_kernel = !selection->features.kernel;
	attr->precise_ip = spec->most_precise ? 3 : spec->precise;
	if (demoted)
		selection_note(selection,
			       "recording user space only: kernel.perf_event_paranoid is %" PRId64
			       ", and the kernel needs root or CAP_PERFMON",
			       perf_sysctl("paranoid", 2));
	return demoted;
}

static void set_stacks(const struct selection *selection, struct perf_event *event)
{
	const struct capture_settings *settings = &selection->context->settings;
	enum stack_method method = settings->stacks		       ?:
					   event->role == ROLE_OFF_CPU ? STACKS_UNWIND :
									 STACKS_NONE;
	struct perf_event_attr *attr = &event->attr;

	if (method == STACKS_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = selection->features.max_stack;
	/* Beside a copy, the chain leads on where that ends or the program has changed stacks. */
	attr->exclude_callchain_user =
		method == STACKS_UNWIND && settings->stack_bytes <= LEAF_STACK_BYTES;
	/* System-wide frame pointers are the way to profile without reading anyone's memory. */
	if (method == STACKS_FRAME_POINTERS && selection->context->target->kind == TARGET_SYSTEM)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = resolver_user_regs();
	attr->sample_stack_user =
		method == STACKS_UNWIND ? settings->stack_bytes : LEAF_STACK_BYTES;
}

/* Writes CPUs as the kernel does: "0,2-3". */
static void format_cpus(struct buf *out, const struct numbers *cpus)
{
	for (size_t first = 0, last; first < cpus->count; first = last + 1) {
		for (last = first; last + 1 < cpus->count; last++)
			if (cpus->items[last + 1] != cpus->items[last] + 1)
				break;
		buf_printf(out, "%s%d", first ? "," : "", cpus->items[first]);
		if (last > first)
			buf_printf(out, "-%d", cpus->items[last]);
	}
}

static void fit_to_pmus(const struct selection *selection, struct perf_event *event)
{
	const struct numbers *chosen = &selection->context->target->cpus;
	struct event_spec *spec = &event->spec;
	AUTO_NUMBERS struct numbers missing = { 0 };
	AUTO_BUF struct buf list = { 0 };

	if (perf_event_uses_pmu(event) || spec->most_precise)
		event_negotiate(spec, &event->attr, perf_try);
	vec_for_each(variant, &spec->variants)
		if (variant->guest_inverted && spec->host)
			selection_note(selection,
				       "%s counts guests too: its PMU cannot leave them out",
				       spec->name);
	vec_for_each(cpu, chosen)
		if (numbers_contain(&spec->missing_cpus, *cpu))
			vec_push(&missing, *cpu);
	format_cpus(&list, &missing);
	if (missing.count && missing.count < chosen->count)
		selection_note(selection,
			       "%s is not recorded on CPU%s %s: that kind of core lacks it",
			       spec->name, plural(missing.count), buf_string(&list));
}

/* Takes over @spec. */
static struct perf_event *create_event(struct selection *selection, enum perf_role role,
				       struct event_spec *spec)
{
	struct perf_event *event = mem_new(struct perf_event);

	event->role = role;
	event->spec = *spec;
	*spec = (struct event_spec){ 0 };
	event->attr = perf_dummy_attr();
	event->attr.sample_type = COMMON_FIELDS;
	event->attr.sample_id_all = 1;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
				  (selection->features.lost_counts ? PERF_FORMAT_LOST : 0);
	vec_push(&selection->events, event);
	return event;
}

static struct perf_event *add_event(struct selection *selection, enum perf_role role,
				    struct event_spec *spec)
{
	struct perf_event *event = create_event(selection, role, spec);
	struct perf_event_attr *attr = &event->attr;
	struct source source = {
		.kind = role == ROLE_TRACEPOINT ? SOURCE_TRACEPOINT : SOURCE_SAMPLES,
		.name = event->spec.name,
	};

	attr->sample_type |= PERF_SAMPLE_IP | (role == ROLE_TRACEPOINT ? PERF_SAMPLE_RAW : 0) |
			     (selection->features.cgroups ? PERF_SAMPLE_CGROUP : 0);
	attr->context_switch = role == ROLE_OFF_CPU;
	set_rate(selection, event);
	set_stacks(selection, event);
	source.flags |= set_levels(selection, event) ? SOURCE_USER_ONLY : 0;
	fit_to_pmus(selection, event);

	source.flags |= attr->sample_type & PERF_SAMPLE_CALLCHAIN ? SOURCE_STACKS : 0;
	source.flags |= perf_event_is_clock(event) ? SOURCE_NANOSECONDS : 0;
	if (role == ROLE_OFF_CPU)
		source.flags |= SOURCE_NANOSECONDS | SOURCE_OFF_CPU;
	else
		*(attr->freq ? &source.frequency : &source.period) = attr->sample_period;
	event->schema.name = event->spec.name;
	event->schema.source = run_add_source(selection->context->run, source);
	return event;
}

static struct perf_event *find_event(const struct selection *selection, const char *name)
{
	vec_for_each(event, &selection->events)
		if (!strcmp((*event)->spec.name, name))
			return *event;
	return NULL;
}

static struct event_spec simple_spec(const char *name, uint32_t type, uint64_t config)
{
	struct event_spec spec = { .name = mem_strdup(name) };

	vec_push(&spec.variants, (struct event_variant){ .type = type, .config = { config } });
	return spec;
}

/* Its name does not show them, and the gate must not compare it with one that has others. */
static void note_levels(const struct selection *selection, const struct event_spec *spec)
{
	if (spec->user != spec->kernel)
		vec_push(&selection->context->run->notes,
			 mem_printf(NOTE_SELECTION "%s: %s only", spec->name,
				    spec->user ? "user space" : "kernel"));
}

static struct error *add_tracepoint(struct selection *selection, const char *name,
				    const char *modifiers)
{
	struct perf_event *event = find_event(selection, name);
	AUTO_BUF struct buf format = { 0 };
	uint64_t id;

	TRY(tracefs_describe(selection->tracefs, name, &id, &format));

	AUTO(event_spec_deinit)
	struct event_spec spec = simple_spec(name, PERF_TYPE_TRACEPOINT, id);

	if (modifiers && !event_spec_modify(&spec, modifiers))
		return error_misuse("'%s' after %s is not a modifier", modifiers, name);
	if (event && (event->spec.user != spec.user || event->spec.kernel != spec.kernel))
		return error_misuse("%s is named twice with different modifiers", name);
	if (!event) {
		note_levels(selection, &spec);
		event = add_event(selection, ROLE_TRACEPOINT, &spec);
		buf_put(&event->format, format.data, format.size);
		event->schema.detail = buf_bytes(&event->format);
	}
	vec_push(&selection->named, event);
	return NULL;
}

/* SYSTEM:NAME[:MODIFIERS]. A tracepoint that several items match is recorded once. */
static struct error *add_tracepoints(struct selection *selection, const char *item, bool *claimed)
{
	AUTO(strings_deinit) struct strings found = { 0 };
	AUTO_FREE char *copy = mem_strdup(item);
	char *rest = copy;
	const char *systems = strsep(&rest, ":"), *names = strsep(&rest, ":");

	if (selection->tracefs < 0) {
		struct error *error = tracefs_open(&selection->tracefs);

		if (error)
			return error_wrap(error, "cannot record %s", item);
	}
	tracefs_match(selection->tracefs, systems, names, &found);
	*claimed = found.count;
	vec_for_each(name, &found)
		TRY(add_tracepoint(selection, *name, rest));
	return NULL;
}

static struct error *add_counter(struct selection *selection, const char *item, bool *claimed)
{
	AUTO(event_spec_deinit) struct event_spec spec = { 0 };

	TRY(event_spec_parse(&spec, item, PMU_FOLDER));
	TRY(probe(selection));
	*claimed = spec.variants.count;
	if (*claimed && !find_event(selection, spec.name))
		add_event(selection, ROLE_SAMPLES, &spec);
	return NULL;
}

struct counter_search {
	const char *glob, *suffix;
	struct strings *items;
};

static void match_counter(void *context, const char *name, UNUSED const char *alias, uint32_t type,
			  uint64_t config)
{
	struct counter_search *search = context;

	if (!fnmatch(search->glob, name, 0) &&
	    (type == PERF_TYPE_SOFTWARE || perf_can_count(type, config)))
		vec_push(search->items, mem_printf("%s%s", name, search->suffix));
}

/* GLOB[:MODIFIERS], over the kernel's generic events that this machine has. */
static void expand_counters(const char *item, struct strings *items)
{
	const char *suffix = strchrnul(item, ':');
	AUTO_FREE char *glob = mem_strndup(item, suffix - item);
	struct event_spec trial = { 0 };

	if (strpbrk(glob, "*?[") && (!*suffix || event_spec_modify(&trial, suffix + 1)))
		generic_events_visit(match_counter,
				     &(struct counter_search){ glob, suffix, items });
}

struct error *selection_add(struct selection *selection, const char *item, bool *claimed)
{
	AUTO(strings_deinit) struct strings counters = { 0 };

	selection->named.count = 0;
	expand_counters(item, &counters);
	if (!counters.count)
		strings_add(&counters, item);
	vec_for_each(counter, &counters)
		TRY(add_counter(selection, *counter, claimed));
	return !*claimed && strchr(item, ':') ? add_tracepoints(selection, item, claimed) : NULL;
}

bool selection_filter(struct selection *selection, const char *filter)
{
	vec_for_each(entry, &selection->named) {
		struct perf_event *event = *entry;
		AUTO_FREE char *before = event->filter;

		event->filter =
			before ? mem_printf("(%s) || (%s)", before, filter) : mem_strdup(filter);
		vec_push(&selection->context->run->notes,
			 mem_printf(NOTE_SELECTION "%s: %s", event->spec.name, filter));
	}
	return selection->named.count;
}

static struct error *add_default(struct selection *selection)
{
	AUTO(event_spec_deinit) struct event_spec spec = { 0 };

	TRY(event_spec_parse(&spec, "cycles", PMU_FOLDER));

	/* Some virtual PMUs count but cannot interrupt, so the trial must sample. */
	struct perf_event_attr trial = perf_dummy_attr();

	trial.sample_period = INT32_MAX;
	if (!event_negotiate(&spec, &trial, perf_try)) {
		event_spec_deinit(&spec);
		spec = simple_spec("cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
		strings_add(
			&selection->context->run->notes,
			"no PMU here samples cycles, so the default event fell back to cpu-clock");
	}
	add_event(selection, ROLE_SAMPLES, &spec);
	return NULL;
}

static void add_sideband(struct selection *selection)
{
	struct event_spec spec =
		simple_spec("task records", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attr = &create_event(selection, ROLE_SIDEBAND, &spec)->attr;

	attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
	attr->build_id = selection->features.build_ids;
	attr->cgroup = selection->features.cgroups;
	attr->ksymbol = selection->features.cgroups && selection->features.kernel;
}

static struct error *find_switch_tracepoint(struct selection *selection, uint64_t *id)
{
	AUTO_BUF struct buf format = { 0 };

	if (selection->tracefs < 0)
		TRY(tracefs_open(&selection->tracefs));
	return tracefs_describe(selection->tracefs, "sched:sched_switch", id, &format);
}

/* Without tracefs, preemptions are marked too, and one that is lost passes for a sleep. */
static void add_sleep_marks(struct selection *selection, const struct perf_event *off_cpu)
{
	uint64_t id = 0;
	struct error *error = find_switch_tracepoint(selection, &id);
	struct event_spec spec =
		error ? simple_spec("off-cpu", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) :
			simple_spec("off-cpu", PERF_TYPE_TRACEPOINT, id);
	struct perf_event *event = create_event(selection, ROLE_SLEEP_MARK, &spec);

	event->marked = off_cpu;
	event->attr.sample_period = 1;
	event->attr.exclude_kernel = off_cpu->attr.exclude_kernel;
	event->filter = error ? NULL : mem_strdup(SLEEP_FILTER);
	error_free(error);
}

static bool wants_default(const struct selection *selection)
{
	vec_for_each(event, &selection->events)
		if ((*event)->role == ROLE_SAMPLES)
			return false;
	return selection->options->keep_default || !selection->context->run->sources.count;
}

struct error *selection_complete(struct selection *selection)
{
	TRY(probe(selection));
	if (wants_default(selection))
		TRY(add_default(selection));
	if (!selection->events.count &&
	    (selection->options->frequency || selection->options->period))
		warner_say(
			&selection->context->warner,
			"-F and -c have no effect on syscalls and probes; add -e cpu-clock for samples");
	if (selection->options->off_cpu) {
		struct event_spec spec =
			simple_spec("off-cpu", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);

		add_sleep_marks(selection, add_event(selection, ROLE_OFF_CPU, &spec));
	}
	add_sideband(selection);
	fd_close(&selection->tracefs);
	return NULL;
}

void selection_deinit(struct selection *selection)
{
	vec_for_each(event, &selection->events) {
		event_spec_deinit(&(*event)->spec);
		buf_deinit(&(*event)->format);
		free((*event)->filter);
		free(*event);
	}
	vec_deinit(&selection->events);
	vec_deinit(&selection->named);
	fd_close(&selection->tracefs);
}
