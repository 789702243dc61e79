#include "format/span/pairer.h"

#include "format/base/buf.h"

struct open_span {
	struct span span;
	struct buf data; /* of its start */
	uint64_t holder;
	uint32_t depth;
	struct open_span *outer; /* or the next spare one */
};

static void recycle(struct pairer *pairer, struct open_span *open)
{
	open->outer = pairer->spare;
	pairer->spare = open;
}

static bool has_gap(const struct pairer *pairer, uint64_t first, uint64_t last)
{
	return pairer->gaps->count &&
	       time_ranges_overlap(pairer->gaps, (struct time_range){ first, last });
}

/* Makes @event a point in time, at its end. */
static void reduce_to_end(struct event *event)
{
	event->time = event_interval(event).last;
	event->duration = 0;
	event->parts &= ~(PART_DURATION | PART_PRECEDES);
}

/* Gives up @open and those around it, whose ends have not come by @time. */
static void give_up(struct pairer *pairer, struct open_span *open, uint64_t time)
{
	for (struct open_span *outer; open; open = outer) {
		struct span *span = &open->span;

		outer = open->outer;
		span->outcome =
			has_gap(pairer, span->event.time, time) ? SPAN_LOST : SPAN_UNMATCHED;
		span->nested = 0;
		pairer->sink.add(pairer->sink.context, span);
		recycle(pairer, open);
	}
}

void pairer_abandon(struct pairer *pairer, uint64_t slot, uint64_t time)
{
	struct open_span *open = map_get_pointer(&pairer->open, slot);

	if (!open)
		return;
	map_remove(&pairer->open, slot);
	give_up(pairer, open, time);
}

/* The innermost open span of @key that an event at @time can belong to. Gives up stale ones. */
static struct open_span *find_open(struct pairer *pairer, struct span_key key, uint64_t time)
{
	struct open_span *open = map_get_pointer(&pairer->open, key.slot);

	if (!open || (open->holder == key.holder && !has_gap(pairer, open->span.event.time, time)))
		return open;
	pairer_abandon(pairer, key.slot, time);
	return NULL;
}

static void drop_older_half(struct pairer *pairer, struct open_span *open, uint64_t time)
{
	for (; open->depth > SPAN_MAX_NESTING / 2 + 1; open = open->outer)
		open->depth -= SPAN_MAX_NESTING / 2;
	open->depth = 1;
	give_up(pairer, take(open->outer), time);
}

void pairer_start(struct pairer *pairer, struct span_key key, const struct event *event)
{
	uint64_t time = event_interval(event).last;
	struct open_span *outer = find_open(pairer, key, time);

	if (outer && pairer->joins) {
		outer->span.joined++;
		return;
	}
	if (outer && outer->depth == SPAN_MAX_NESTING)
		drop_older_half(pairer, outer, time);

	struct open_span *open = pairer->spare ? pairer->spare : mem_new(struct open_span);

	pairer->spare = open->outer;
	open->data.size = 0;
	buf_put(&open->data, event->data.data, event->data.size);
	open->span = (struct span){ .event = *event };
	open->span.event.data = buf_bytes(&open->data);
	reduce_to_end(&open->span.event);
	open->holder = key.holder;
	open->depth = outer ? outer->depth + 1 : 1;
	open->outer = outer;
	map_put_pointer(&pairer->open, key.slot, open);
}

void pairer_end(struct pairer *pairer, struct span_key key, const struct event *event)
{
	uint64_t time = event_interval(event).last;
	struct open_span *open = map_get_pointer(&pairer->open, key.slot);
	bool after_gap = has_gap(pairer, open ? open->span.event.time : time, time);

	open = find_open(pairer, key, time);
	/* Only a late event can end before the open span began. */
	if (!open || time < open->span.event.time) {
		struct span stray = { after_gap ? SPAN_LOST : SPAN_UNMATCHED, .event = *event };

		reduce_to_end(&stray.event);
		pairer->sink.add(pairer->sink.context, &stray);
		return;
	}
	if (open->outer) {
		open->outer->span.nested++;
		map_put_pointer(&pairer->open, key.slot, open->outer);
	} else {
		map_remove(&pairer->open, key.slot);
	}
	open->span.event.parts |= PART_DURATION;
	open->span.event.duration = time - open->span.event.time;
	open->span.end = event;
	pairer->sink.add(pairer->sink.context, &open->span);
	recycle(pairer, open);
}

void pairer_finish(struct pairer *pairer, uint64_t time)
{
	map_for_each(entry, &pairer->open)
		give_up(pairer, entry->pointer, time);
	map_clear(&pairer->open);
}

static void free_list(struct open_span *open)
{
	for (struct open_span *outer; open; open = outer) {
		outer = open->outer;
		buf_deinit(&open->data);
		free(open);
	}
}

void pairer_deinit(struct pairer *pairer)
{
	map_for_each(entry, &pairer->open)
		free_list(entry->pointer);
	free_list(pairer->spare);
	map_deinit(&pairer->open);
}
