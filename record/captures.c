#include "record/captures.h"

#include "format/model/kind.h"
#include "record/bpf/tracer.h"
#include "record/perf/events.h"
#include "record/perf/list.h"
#include "record/python/python.h"
#include "record/signal/capture.h"
#include "record/uring/capture.h"

/*
 * perf's events follow the other sources: they choose a default only if nothing else was selected.
 * They start first and stop last, since their task records must cover all other events.
 * The tracer follows its clients, the BPF captures, since it loads what they have opened.
 * Python frames come last, since they serve the captures before them.
 */
static void create_all(struct captures *captures, const struct record_options *options,
		       const struct capture_context *context)
{
	struct tracer *tracer = tracer_create(context);

	vec_push(&captures->all, sdt_capture_create(context, tracer, &options->sdt));
	vec_push(&captures->all, func_capture_create(context, tracer, &options->functions));
	vec_push(&captures->all, syscall_capture_create(context, tracer, &options->syscalls));
	vec_push(&captures->all, uring_capture_create(context, tracer, &options->syscalls));
	vec_push(&captures->all, sched_capture_create(context, tracer, &options->sched));
	vec_push(&captures->all,
		 signal_capture_create(context, tracer,
				       options->syscalls.wanted ? ~options->unwanted_signals : 0));
	vec_push(&captures->all, tracer_capture(tracer));
	vec_push(&captures->all, perf_capture_create(context, &options->perf));
	vec_push(&captures->all, python_capture(context->python));
}

/* Whether it is a glob whose form does not tie it to one kind of event. */
static bool spans_kinds(const char *name)
{
	return strpbrk(name, "*?[") && !strpbrk(name, ":/") && !sdt_is_pattern(name);
}

/* The first capture that knows @name takes it; a glob that spans kinds goes to all. */
static struct error *offer(struct captures *captures, const char *name, const char *filter,
			   bool *claimed)
{
	vec_for_each(entry, &captures->all) {
		struct capture *capture = *entry;
		bool taken = false;

		if (capture->ops->select)
			TRY(capture->ops->select(capture, name, &taken));
		if (!taken)
			continue;
		*claimed = true;
		if (filter && !(capture->ops->filter && capture->ops->filter(capture, filter)))
			return error_misuse("--filter is for tracepoints, and %s is not one", name);
		if (!spans_kinds(name))
			break;
	}
	return NULL;
}

static struct error *select_item(struct captures *captures, const struct event_item *item,
				 const struct warner *warner)
{
	AUTO(strings_deinit) struct strings tracepoints = { 0 };
	bool claimed = false;

	TRY(offer(captures, item->name, item->filter, &claimed));
	if (spans_kinds(item->name))
		perf_match_tracepoints(item->name, &tracepoints, warner);
	vec_for_each(name, &tracepoints)
		TRY(offer(captures, *name, item->filter, &claimed));
	return claimed ? NULL : perf_unknown_event(item->name);
}

static struct error *check_narrowing(const struct syscall_options *options, const struct run *run)
{
	if (!options->failed && !options->least_duration)
		return NULL;
	vec_for_each(source, &run->sources)
		if (source_is(source, KIND_CALL | KIND_FUNCTION))
			return NULL;
	return error_misuse("%s is for syscalls and function calls; add --syscalls or -e",
			    options->failed ? "--failed" : "--duration");
}

/* The run's flags do not show these, and the gate must not compare it with one that has others. */
static void note_target(const struct target_options *target, struct run *run)
{
	if (target->cpus)
		vec_push(&run->notes, mem_printf(NOTE_SELECTION "CPUs: %s", target->cpus));
	if (target->cgroup)
		strings_add(&run->notes, NOTE_SELECTION "tasks: those of a cgroup");
	if (target->tids.count)
		strings_add(&run->notes, NOTE_SELECTION "tasks: single threads");
}

struct error *captures_open(struct captures *captures, const struct record_options *options,
			    const struct capture_context *context)
{
	note_target(&options->target, context->run);
	create_all(captures, options, context);
	vec_for_each(item, &options->events)
		TRY(select_item(captures, item, &context->warner));
	vec_for_each(capture, &captures->all)
		TRY((*capture)->ops->open(*capture, &captures->feeds));
	return check_narrowing(&options->syscalls, context->run);
}

struct error *captures_start(struct captures *captures)
{
	for (; captures->started < captures->all.count; captures->started++) {
		struct capture *capture =
			captures->all.items[captures->all.count - 1 - captures->started];

		if (capture->ops->start)
			TRY(capture->ops->start(capture));
	}
	return NULL;
}

struct error *captures_tend(struct captures *captures)
{
	vec_for_each(capture, &captures->all)
		if ((*capture)->ops->tend)
			TRY((*capture)->ops->tend(*capture));
	return NULL;
}

void captures_pause(struct captures *captures, bool paused)
{
	vec_for_each(capture, &captures->all)
		if ((*capture)->ops->pause)
			(*capture)->ops->pause(*capture, paused);
}

void captures_survey(struct captures *captures)
{
	vec_for_each(capture, &captures->all)
		if ((*capture)->ops->survey)
			(*capture)->ops->survey(*capture);
}

void captures_stop(struct captures *captures)
{
	for (; captures->started; captures->started--) {
		struct capture *capture =
			captures->all.items[captures->all.count - captures->started];

		if (capture->ops->stop)
			capture->ops->stop(capture);
	}
}

void captures_deinit(struct captures *captures)
{
	vec_for_each(capture, &captures->all)
		(*capture)->ops->destroy(*capture);
	vec_deinit(&captures->all);
	vec_deinit(&captures->feeds);
}
