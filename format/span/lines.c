#include "format/span/lines.h"

#include "format/profile/tree.h"

#define ARGUMENTS_SHOWN 400 /* bytes */
#define WAKER_DEPTH 2	    /* functions */

/* Steps below this share of their span are summed in one line. */
#define LEAST_PERCENT 1

struct line_sink {
	void (*add)(void *context, const struct path_line *line);
	void *context;
	uint64_t whole;
};

static void put_place(struct buf *out, const struct place *place, size_t most)
{
	for (size_t i = 0; i < most && place->functions[i]; i++)
		buf_printf(out, "%s%s", i ? " < " : " in ", place->functions[i]);
}

static void put_wait(struct buf *out, const struct path_step *step)
{
	buf_puts(out, step->cause == WAIT_OTHER ? "blocked" : wait_cause_name(step->cause));
	if (step->object && *step->object)
		buf_printf(out, " %s", step->object);
	put_place(out, &step->place, PLACE_DEPTH);
	if (step->peer) {
		buf_printf(out, ", woken by %s %d", step->peer->comm, step->peer->tid);
		put_place(out, &step->peer_place, WAKER_DEPTH);
	} else if (step->ended_by == ENDER_TIMER || step->ended_by == ENDER_INTERRUPT) {
		buf_puts(out, step->ended_by == ENDER_TIMER ? ", ended by a timer" :
							      ", ended by an interrupt");
	}
}

static void put_step(struct buf *out, const struct path_step *step)
{
	if (step->state == STATE_BLOCKED) {
		put_wait(out, step);
	} else if (step->state == STATE_RUNNABLE) {
		buf_puts(out, "runnable");
		if (step->peer)
			buf_printf(out, ", preempted by %s %d", step->peer->comm, step->peer->tid);
		else if (step->cause != WAIT_OTHER)
			buf_printf(out, ", %s", wait_cause_name(step->cause));
		else if (!step->parts.count)
			buf_puts(out, " after a wake-up");
	} else if (step->state == STATE_UNKNOWN) {
		buf_puts(out, "not recorded");
	} else {
		buf_puts(out, "running");
		put_place(out, &step->place, PLACE_DEPTH);
		if (!step->place.functions[0] && step->parent->state == STATE_RUNNING)
			buf_puts(out, ", not sampled");
	}
}

static void add_parts(const struct line_sink *sink, const struct path_step *parent, unsigned depth)
{
	AUTO_BUF struct buf what = { 0 };
	struct path_line rest = { .whole = sink->whole, .depth = depth };
	size_t hidden = 0;

	vec_for_each(part, &parent->parts) {
		const struct path_step *step = *part;

		if (percent_of(step->duration, sink->whole) < LEAST_PERCENT) {
			rest.duration += step->duration;
			hidden++;
			continue;
		}
		if (step->state != STATE_BLOCKED && step->parts.count == 1)
			step = step->parts.items[0];
		what.size = 0;
		put_step(&what, step);
		sink->add(sink->context, &(struct path_line){ step->duration, sink->whole, depth,
							      step, buf_string(&what) });
		add_parts(sink, step, depth + 1);
	}
	if (!hidden)
		return;
	what.size = 0;
	buf_printf(&what, "%zu shorter step%s", hidden, plural(hidden));
	rest.text = buf_string(&what);
	sink->add(sink->context, &rest);
}

void path_lines(const struct critical_path *path,
		void (*add)(void *context, const struct path_line *line), void *context)
{
	add_parts(&(struct line_sink){ add, context, path->root.duration }, &path->root, 0);
}

const char *span_event_line(struct buf *text, struct payloads *payloads, const struct event *event)
{
	buf_printf(text, "%s%s", event->schema->name, event_is(event, KIND_CALL) ? "" : ": ");
	payloads_text(payloads, event, text);
	if (text->size > ARGUMENTS_SHOWN) {
		text->size = ARGUMENTS_SHOWN;
		/* The cut must not fall inside a UTF-8 character. */
		while (text->size && (text->data[text->size] & 0xc0) == 0x80)
			text->size--;
		buf_puts(text, "...");
	}
	return buf_string(text);
}
