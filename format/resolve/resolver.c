#include "format/resolve/resolver.h"

#include "format/base/io.h"
#include "format/resolve/tracker.h"
#include "format/symbols/arch.h"

#define KERNEL_COMM_LENGTH 15

static void warn(void *context, const char *message)
{
	struct resolver *resolver = context;

	if (!strings_contain(&resolver->warnings, message))
		strings_add(&resolver->warnings, message);
}

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(struct resolver);
	const struct origin *origin = &resolver->origin;

	resolver->options = *options;
	resolver->origin = (struct origin){
		.keeps_source = options->keeps_source,
		.always_waits = !options->driver.can_wait,
		.system = options->system,
		.run = options->run,
		.symfs = options->symfs,
		.arch = options->system->same_kernel ? arch_native() :
						       arch_by_name(options->run->arch),
		.seed = options->run->id,
		.watcher = options->watcher,
		.warner = { warn, resolver },
	};
	vec_for_each(source, &options->run->sources) {
		resolver->origin.has_stacks |= source->flags & SOURCE_STACKS;
		resolver->origin.has_futexes |= source->kind == SOURCE_SCHED;
		resolver->names_frames |= origin->has_stacks || source->kind == SOURCE_SAMPLES;
	}
	doorbell_init(&resolver->doorbell, options->driver.wake, options->driver.context);
	binaries_init(&resolver->binaries, origin, options->workers, options->nice,
		      &resolver->doorbell);
	resolver->kernel = kernel_create(origin);
	jits_init(&resolver->jits, origin);
	resolver->cgroups.origin = origin;
	tasks_init(&resolver->tasks, origin->seed);
	resolver->lookups = (struct lookups){ .origin = origin,
					      .wanted = options->look_up,
					      .tasks = &resolver->tasks,
					      .previews = &resolver->previews,
					      .binaries = &resolver->binaries };
	resolver->payloads = payloads_create(NULL);
	dispatcher_init(&resolver->dispatcher, &resolver->options, &resolver->binaries);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	dispatcher_deinit(&resolver->dispatcher);
	kernel_destroy(resolver->kernel);
	field_namer_deinit(&resolver->field_namer);
	payloads_destroy(resolver->payloads);
	tasks_deinit(&resolver->tasks);
	previews_deinit(&resolver->previews);
	binaries_deinit(&resolver->binaries);
	doorbell_deinit(&resolver->doorbell);
	jits_deinit(&resolver->jits);
	cgroups_deinit(&resolver->cgroups);
	map_for_each(entry, &resolver->schemas)
		free(entry->pointer);
	map_deinit(&resolver->schemas);
	strings_deinit(&resolver->warnings);
	free(resolver);
}

void resolver_expect_exec(struct resolver *resolver, int32_t pid, const char *path)
{
	AUTO_FREE char *comm = mem_printf("%.*s", KERNEL_COMM_LENGTH, path_base(path));

	thread_rename(tasks_get(&resolver->tasks, pid, pid, 0), comm);
}

uint64_t resolver_user_regs(void)
{
	return arch_native() ? arch_register_mask(arch_native()) : 0;
}

struct error *resolver_poll(struct resolver *resolver)
{
	jits_poll(&resolver->jits);
	TRY(jits_store_late_names(&resolver->jits, resolver->options.sink));
	return dispatcher_poll(&resolver->dispatcher);
}

void resolver_trim(struct resolver *resolver)
{
	dispatcher_trim(&resolver->dispatcher);
}

bool resolver_wants_polling(const struct resolver *resolver)
{
	return resolver->jits.by_pid.count && resolver->jits.is_urgent;
}

struct error *resolver_finish(struct resolver *resolver)
{
	TRY(dispatcher_finish(&resolver->dispatcher));
	jits_settle(&resolver->jits, UINT64_MAX);
	TRY(jits_store_late_names(&resolver->jits, resolver->options.sink));
	TRY(tracker_emit_warnings(resolver));
	return dispatcher_finish(&resolver->dispatcher);
}

struct error *resolver_find_late_names(struct resolver *resolver, uint64_t since)
{
	TRY(dispatcher_drain(&resolver->dispatcher));
	jits_settle(&resolver->jits, since);
	return jits_store_late_names(&resolver->jits, resolver->options.sink);
}

bool resolver_is_idle(const struct resolver *resolver)
{
	return !resolver->dispatcher.open && !resolver->dispatcher.started_count;
}

bool resolver_awaits_binary(const struct resolver *resolver)
{
	return dispatcher_awaits_binary(&resolver->dispatcher);
}

uint64_t resolver_passed_on(const struct resolver *resolver)
{
	return resolver->dispatcher.emitter.passed_on;
}

struct resolver_costs resolver_costs(const struct resolver *resolver)
{
	return (struct resolver_costs){
		.unwind = pool_cpu_time(resolver->dispatcher.workers),
		.load = pool_cpu_time(resolver->binaries.loaders) +
			pool_cpu_time(resolver->binaries.hashers),
		.sink = resolver->dispatcher.sink_time,
	};
}

uint64_t resolver_measured(const struct resolver *resolver)
{
	return resolver->measured;
}

static struct error *add_loss(struct resolver *resolver, const struct raw_event *raw)
{
	struct event event = { .type = EVENT_LOST,
			       .schema = raw->schema,
			       .lost = { .count = raw->lost.count, .cause = raw->lost.cause } };

	if (raw->lost.since)
		event.lost.before = raw->time - MIN(raw->time, raw->lost.since);
	event.lost.after = raw->lost.until - MIN(raw->lost.until, raw->time);
	if (!raw->schema && raw->lost.count) {
		resolver->tasks.losses++;
		resolver->tasks.gap_end = MAX(resolver->tasks.gap_end, raw->lost.until);
		lookup_exits(&resolver->lookups);
	}
	return tracker_emit(resolver, raw, NULL, &event);
}

struct error *resolver_add_lent(struct resolver *resolver, const struct raw_event *raw,
				struct bytes memory)
{
	const struct resolver_driver *driver = &resolver->options.driver;

	resolver->lent = memory;

	struct error *error = resolver_add(resolver, raw);

	if (resolver->lent.data)
		driver->give_back(driver->context, memory.data);
	resolver->lent = (struct bytes){ 0 };
	return error;
}

static struct error *track(struct resolver *resolver, const struct raw_event *raw)
{
	if (raw->type != RAW_MEASURED) {
		repeater_reset(&resolver->dispatcher.repeater);
		tasks_reap(&resolver->tasks, raw->time);
	}
	if (unlikely(raw->untraced))
		return track_untraced(resolver, raw);
	switch (raw->type) {
	case RAW_MEASURED:
		return track_measured(resolver, raw);
	case RAW_KSYMBOL:
		kernel_change(resolver->kernel, raw);
		return NULL;
	case RAW_LOST:
		return add_loss(resolver, raw);
	case RAW_THROTTLE:
		return tracker_emit(
			resolver, raw, NULL,
			&(struct event){ .type = EVENT_THROTTLE, .schema = raw->schema });
	case RAW_PAUSE:
		return tracker_emit(resolver, raw, NULL, &(struct event){ .type = EVENT_PAUSE });
	default:
		return track_sideband(resolver, raw);
	}
}

struct error *resolver_add(struct resolver *resolver, const struct raw_event *raw)
{
	resolver->time = raw->time;
	if (!tracker_may_repeat(resolver, raw) || resolver->warnings.count ||
	    !repeater_add(&resolver->dispatcher.repeater, raw))
		return track(resolver, raw);
	resolver->measured++;
	return NULL;
}
