/* Drafts a measured event, with all that a worker needs to make its stack and its peer's. */
#include "format/resolve/prepare.h"
#include "format/resolve/tracker.h"

/* The task is copied to @name, since finding the event's own thread may replace this one. */
static void add_peer(struct resolver *resolver, const struct raw_event *raw,
		     struct pending_event *draft, struct walk *walk, struct thread *name)
{
	const struct raw_peer *peer = &raw->peer;
	struct thread *thread = lookup_peer(&resolver->lookups, peer, raw->time);

	draft->event.parts |= PART_PEER;
	if (peer->tid >= 0) {
		*name = *thread;
		name->task.comm = name->comm;
		draft->event.peer.task = &name->task;
	}
	if (!raw_stack_is_present(&peer->stack))
		return;
	*walk = (struct walk){ .raw = peer->stack,
			       .time = peer->time ? peer->time : resolver->time,
			       .whole = true };
	walk->outdated = peer->time && peer->time < thread->process->exec_time;
	walk_prepare(walk, thread, &draft->event, &resolver->lookups, &resolver->jits,
		     resolver->kernel);
	/* It was not on its way out yet when the stack was captured. */
	walk->exited &= !peer->time;
	draft->walks[1] = walk;
}

static bool wants_whole_stack(const struct run *run, const struct schema *schema)
{
	return schema && schema->source < run->sources.count &&
	       run->sources.items[schema->source].flags & SOURCE_STACKS;
}

/* Whether tracking the next sample like @draft would change nothing, and find nothing new. */
static bool is_steady(const struct thread *thread, const struct pending_event *draft)
{
	const struct walk *walk = draft->walks[0];

	return !draft->event.flags && !thread->exited &&
	       !(walk->whole && thread->process->starting) && !jit_view_is_dated(walk->jit);
}

struct error *track_measured(struct resolver *resolver, const struct raw_event *raw)
{
	struct pending_event draft = { .event = { .type = raw->event_type,
						  .flags = raw->flags,
						  .parts = raw->parts,
						  .ret = raw->ret,
						  .time = raw->time,
						  .schema = raw->schema,
						  .period = raw->period,
						  .data = raw->data } };
	struct walk own, peers;
	struct thread peer;

	if (unlikely(raw->peer.present))
		add_peer(resolver, raw, &draft, &peers, &peer);

	const uint64_t last_serial = resolver->tasks.serial;
	struct thread *thread = lookup_thread(&resolver->lookups, raw->pid, raw->tid, raw->time);

	/* A new thread may have replaced that of a model. */
	if (unlikely(resolver->tasks.serial != last_serial))
		repeater_reset(&resolver->dispatcher.repeater);
	if (resolver->origin.run->flags & RUN_NO_PAYLOAD && raw->data.size)
		payloads_strip(resolver->payloads, &draft.event);
	if (raw->event_type == EVENT_TRACEPOINT)
		field_namer_apply(&resolver->field_namer, resolver->kernel,
				  &resolver->origin.warner, &draft.event);
	if (raw_stack_is_present(&raw->stack) || raw->futex) {
		own = (struct walk){ .raw = raw->stack,
				     .variable = raw->futex,
				     .time = raw->time,
				     .whole =
					     wants_whole_stack(resolver->origin.run, raw->schema) };
		walk_prepare(&own, thread, &draft.event, &resolver->lookups, &resolver->jits,
			     resolver->kernel);
		draft.walks[0] = &own;
		if (tracker_may_repeat(resolver, raw) && is_steady(thread, &draft))
			draft.repeatable = raw;
	}
	resolver->measured += event_is_measured(&draft.event) && !(raw->flags & EVENT_INTERIM);

	struct error *error = tracker_emit_draft(resolver, raw, thread, &draft);

	walk_release(draft.walks[0]);
	walk_release(draft.walks[1]);
	return error;
}
