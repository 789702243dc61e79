#include "format/resolve/tracker.h"

struct error *tracker_emit_warnings(struct resolver *resolver)
{
	if (likely(!resolver->warnings.count))
		return NULL;

	AUTO(strings_deinit) struct strings warnings = resolver->warnings;

	resolver->warnings = (struct strings){ 0 };
	vec_for_each(message, &warnings) {
		struct pending_event note = { .event = { .type = EVENT_NOTE,
							 .time = resolver->time,
							 .note = bytes_of_string(*message) } };

		TRY(dispatcher_add(&resolver->dispatcher, &note));
	}
	return NULL;
}

static const struct schema *schema_with_id(struct resolver *resolver, const struct schema *schema)
{
	struct schema *copy =
		schema ? map_get_pointer(&resolver->schemas, (uintptr_t)schema) : NULL;

	if (likely(copy || !schema))
		return copy;
	copy = mem_dup(schema, sizeof(*schema));
	map_put_pointer(&resolver->schemas, (uintptr_t)schema, copy);
	copy->handle.id = resolver->schemas.count;
	return copy;
}

/*
 * The warnings about a process's JIT code come when its last event lets go of that. Waiting for
 * queued events puts them at the end of the process, however far behind the workers are.
 */
static struct error *release_jits(struct resolver *resolver)
{
	resolver->tasks.left_jit = false;
	return resolver->options.queue_limit ? dispatcher_finish(&resolver->dispatcher) : NULL;
}

struct error *tracker_emit_draft(struct resolver *resolver, const struct raw_event *raw,
				 struct thread *thread, struct pending_event *draft)
{
	struct event *event = &draft->event;

	event->flags |= raw->flags;
	event->time = raw->time;
	event->cpu = raw->cpu;
	event->schema = schema_with_id(resolver, event->schema);
	event->parts |= raw->parts;
	event->duration = raw->duration;
	event->ret = raw->ret;
	if (thread) {
		if (raw->cgroup && (!thread->cgroup || thread->cgroup->inode != raw->cgroup)) {
			repeater_reset(&resolver->dispatcher.repeater);
			thread->cgroup = cgroups_find(&resolver->cgroups, raw->cgroup,
						      resolver->options.look_up & RUN_SYNTH_CGROUP);
		}
		event->task = &thread->task;
		event->cgroup = thread->cgroup;
	}
	if (unlikely(resolver->tasks.left_jit))
		TRY(release_jits(resolver));
	TRY(tracker_emit_warnings(resolver));
	if (raw->untraced)
		return NULL;
	draft->lent = resolver->lent;
	resolver->lent = (struct bytes){ 0 };
	return dispatcher_add(&resolver->dispatcher, draft);
}

struct error *tracker_emit(struct resolver *resolver, const struct raw_event *raw,
			   struct thread *thread, const struct event *event)
{
	return tracker_emit_draft(resolver, raw, thread,
				  &(struct pending_event){ .event = *event });
}
