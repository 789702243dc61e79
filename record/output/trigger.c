#include "record/output/trigger.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "format/cli/message.h"
#include "record/syscall/table.h"

/* The condition is tried on these. It sees other kinds only if it names them. */
#define TRIED_TRAITS (KIND_COUNTED | KIND_INCIDENTAL)

/* Firing. */

/* A leaky bucket. */
static bool may_dump(struct trigger *trigger, uint64_t time)
{
	const uint64_t repaid_at = MAX(trigger->repaid_at, time) + TRIGGER_INTERVAL;

	if (repaid_at - time > TRIGGER_BURST * TRIGGER_INTERVAL)
		return false;
	trigger->repaid_at = repaid_at;
	return true;
}

static void describe(struct buf *out, const char *name, const struct event *event)
{
	buf_puts(out, name);
	if (event_has_duration(event)) {
		buf_puts(out, " of ");
		text_duration(out, event->duration);
	}
	if (event->task)
		buf_printf(out, " in %s %d", event->task->comm, event->task->tid);
}

static void fire(struct trigger *trigger, const char *name, const struct event *event)
{
	const uint64_t time = event_interval(event).last;

	trigger->counts.fired++;
	if (trigger->time) {
		trigger->joined++;
	} else if (may_dump(trigger, time)) {
		trigger->counts.dumps++;
		trigger->time = time;
		describe(&trigger->description, name, event);
	} else {
		trigger->counts.refused++;
	}
}

static bool holds(struct trigger *trigger, const struct event *event)
{
	return where_holds(&trigger->options->condition.where, &trigger->reader, event,
			   SCOPE_EVENT) == TRUTH_YES;
}

/* As in kt-report, a span is its start event, with the fields of its end where that has none. */
static void add_span(void *context, const struct span *span)
{
	struct trigger *trigger = context;
	struct event event = span->event;

	if (span->outcome != SPAN_WHOLE)
		return;
	if (span->end) {
		event.task = span->end->task;
		event.cgroup = span->end->cgroup;
	}
	trigger->reader.fallback = span->end;
	if (holds(trigger, &event))
		fire(trigger, trigger->options->span.text, &event);
	trigger->reader.fallback = NULL;
}

/* A span whose end was lost would pair with a later one, and seem long. */
static void add_gap(struct trigger *trigger, const struct event *event)
{
	const struct time_range gap = { event->time - MIN(event->time, event->lost.before),
					event->time + event->lost.after };

	if (!event->schema || event_source(event)->kind == SOURCE_SAMPLES)
		return;
	/*
	 * No span can be whole that began before the newest gap, so the older ones do not matter.
	 */
	trigger->gaps.count = 0;
	time_ranges_add(&trigger->gaps, gap);
}

static void list_fields(struct trigger *trigger, const struct event *event)
{
	bool *listed = vec_slot(&trigger->listed, event->schema->handle.id);

	if (!*listed)
		filter_matches_add_event(&trigger->matches, &trigger->options->condition, event);
	*listed = true;
}

static void try_event(struct trigger *trigger, const struct event *event)
{
	if (holds(trigger, event))
		fire(trigger, event->schema->name, event);
}

void trigger_add(struct trigger *trigger, const struct event *event)
{
	if (event_is_measured(event))
		list_fields(trigger, event);
	if (trigger->matcher) {
		if (event->type == EVENT_LOST)
			add_gap(trigger, event);
		matcher_add(trigger->matcher, event);
	} else if (event_is(event, TRIED_TRAITS)) {
		try_event(trigger, event);
	} else if (trigger->kinds[event->type].name && !(event->flags & EVENT_SYNTHESIZED)) {
		struct event named = *event;

		named.schema = &trigger->kinds[event->type];
		try_event(trigger, &named);
	}
}

void trigger_take(struct trigger *trigger, struct buf *out)
{
	buf_printf(out, "%s at ", buf_string(&trigger->description));
	text_seconds(out, trigger->time, 6);
	if (trigger->joined)
		buf_printf(out, ", and %" PRIu64 " more after it", trigger->joined);
	trigger->time = trigger->joined = trigger->description.size = 0;
}

void trigger_take_refusals(struct trigger *trigger, struct buf *out)
{
	const uint64_t count = trigger->counts.refused - trigger->refused_before;

	if (count)
		buf_printf(out, "; %" PRIu64 " trigger%s since the last dump made none", count,
			   plural(count));
	trigger->refused_before = trigger->counts.refused;
}

/* Names. */

static bool is_syscall(const char *name)
{
	for (const struct syscall_row *row = syscall_rows; row->name; row++)
		if (!strcmp(row->name, name))
			return true;
	return false;
}

/* Whether an event of @source may be called @name. In doubt, it may. */
static bool may_have_event(const struct source *source, const char *name)
{
	switch (source->kind) {
	case SOURCE_SYSCALLS:
		return is_syscall(name);
	case SOURCE_SCHED:
		return !strcmp(name, "wait");
	case SOURCE_SIGNALS:
		return starts_with(name, "SIG");
	case SOURCE_IO_URING:
		return starts_with(name, "io_uring");
	default:
		return !strcmp(name, source->name);
	}
}

/* Takes the NAME of an `event == "NAME"`. */
static struct error *add_event_name(struct trigger *trigger, const char *name)
{
	for (enum event_type type = 0; type < EVENT_TYPES; type++) {
		if (kind_is_stored(type) && !kind_is(type, TRIED_TRAITS) &&
		    !strcmp(name, event_type_name(type))) {
			trigger->kinds[type].name = event_type_name(type);
			return NULL;
		}
	}
	vec_for_each(source, &trigger->run->sources)
		if (may_have_event(source, name))
			return NULL;
	return error_misuse("--dump-on names the event '%s', which is not recorded; %s", name,
			    is_syscall(name) ? "add --syscalls" :
					       "add it with -e, or correct its name");
}

/* Recursion is bounded by WHERE_MAX_NESTING. */
static struct error *find_event_names(struct trigger *trigger, const struct condition *condition)
{
	for (const struct condition *each = condition->operands; each; each = each->next)
		TRY(find_event_names(trigger, each));
	if (condition->op != OP_EQUAL || condition->negated || condition->other ||
	    strcmp(condition->field->name, "event") != 0)
		return NULL;
	return add_event_name(trigger, (const char *)condition->literal.text.data);
}

struct error *trigger_init(struct trigger *trigger, const struct continuous_options *options,
			   const struct run *run)
{
	*trigger = (struct trigger){ .options = options, .run = run };
	if (options->span.text)
		trigger->matcher =
			matcher_create(&(struct matcher_options){ .spec = &options->span,
								  .gaps = &trigger->gaps,
								  .live = true,
								  .sink = { add_span, trigger } });
	return options->triggers.count ? find_event_names(trigger, options->condition.where.root) :
					 NULL;
}

/* Why the condition may never have held; or NULL. */
static struct error *diagnose(const struct trigger *trigger)
{
	if (trigger->counts.fired)
		return NULL;
	if (trigger->matcher && !matcher_findings(trigger->matcher)->whole)
		return error_new("there was no span of %s", trigger->options->span.text);
	return filter_matches_check_fields(&trigger->matches, &trigger->options->condition);
}

void trigger_conclude(const struct trigger *trigger, bool quiet)
{
	const struct trigger_counts *counts = &trigger->counts;
	struct error *doubt = diagnose(trigger);

	if (!quiet)
		message("%" PRIu64 " trigger%s made %" PRIu64 " dump%s", counts->fired,
			plural(counts->fired), counts->dumps, plural(counts->dumps));
	if (counts->refused)
		message("warning: %" PRIu64
			" trigger%s made no dump: the limit is %d in a row, then one in %" PRIu64
			" minutes",
			counts->refused, plural(counts->refused), TRIGGER_BURST,
			TRIGGER_INTERVAL / NSEC_PER_SEC / 60);
	if (doubt)
		message("warning: no trigger came: %s", doubt->message);
	error_free(doubt);
}

void trigger_deinit(struct trigger *trigger)
{
	matcher_destroy(trigger->matcher);
	field_reader_deinit(&trigger->reader);
	filter_matches_deinit(&trigger->matches);
	vec_deinit(&trigger->gaps);
	vec_deinit(&trigger->listed);
	buf_deinit(&trigger->description);
}
