#include "format/resolve/emitter.h"

#include "format/base/prefetch.h"
#include "format/payload/wait.h"
#include "format/resolve/stackcache.h"

#define WARNINGS_MAX_COUNT 50

/* The sink is told of this many stacks at a time. */
#define EXPECTED_COUNT 128

#define PREFETCH_NODES 10
#define PREFETCH_STEP ((size_t)4)

static struct error *sink_add(struct emitter *emitter, const struct event *event)
{
	struct event_sink *sink = emitter->options->sink;

	emitter->passed_on++;
	return sink->ops->add(sink, event);
}

static void warn_once(void *context, const char *message)
{
	struct emitter *emitter = context;
	bool added;

	if (intern_count(&emitter->warnings) >= WARNINGS_MAX_COUNT)
		message = "further warnings are left out";
	intern_add(&emitter->warnings, bytes_of_string(message), &added);
	if (added)
		warner_say(&emitter->options->warner, "%s", message);
}

static inline struct error *store_warnings(struct emitter *emitter, uint64_t time)
{
	while (emitter->warnings_stored < intern_count(&emitter->warnings)) {
		struct event note = { .type = EVENT_NOTE, .time = time, .cpu = -1 };

		note.note = intern_key(&emitter->warnings, ++emitter->warnings_stored);
		TRY(sink_add(emitter, &note));
	}
	return NULL;
}

static void give_warnings(struct emitter *emitter, const struct walk_warnings *list)
{
	for (; list; list = list->next)
		warnings_give(list->warnings, &(struct warner){ warn_once, emitter });
}

static void flag_contested(struct emitter *emitter, const struct task *task, struct event *event)
{
	event->flags |= EVENT_UNVERIFIED;
	warner_say(
		&(struct warner){ warn_once, emitter },
		"some names of %s are unverified: its child mapped other code at their addresses, and may have shared its memory",
		task->comm);
}

static const struct stack *take_cached(struct emitter *emitter, struct cached_stack *cached,
				       struct event *event)
{
	if (unlikely(cached->warnings))
		give_warnings(emitter, take(cached->warnings));
	if (unlikely(cached->contested))
		flag_contested(emitter, event->task, event);
	return cached_stack_get(cached);
}

/* @task, which may be NULL, is the one that @walk is of. */
static const struct stack *take_stack(struct emitter *emitter, const struct walk *walk,
				      const struct task *task, struct event *event)
{
	if (walk->cached)
		return take_cached(emitter, walk->cached, event);
	give_warnings(emitter, walk->warnings);
	if (unlikely(walk->awaited))
		warner_say(&(struct warner){ warn_once, emitter },
			   "no names for %s in some events, only offsets: it took too long to load",
			   walk->awaited->content.module.path);
	if (unlikely(walk->contested) && task)
		flag_contested(emitter, task, event);
	return walk->stack;
}

static void name_futex(struct emitter *emitter, struct event *event, struct bytes name)
{
	struct wait wait = wait_decode(event);

	wait.object = name;
	emitter->data.size = 0;
	wait_encode(&wait, &emitter->data);
	event->data = buf_bytes(&emitter->data);
}

struct error *emitter_send(struct emitter *emitter, struct pending_event *pending)
{
	struct event *event = &pending->event;

	if (unlikely(event->type == EVENT_NOTE)) {
		warn_once(emitter, (const char *)event->note.data);
		return store_warnings(emitter, event->time);
	}
	if (pending->walks[0])
		event->stack = take_stack(emitter, pending->walks[0], event->task, event);
	if (pending->walks[0] && pending->walks[0]->variable_name.size)
		name_futex(emitter, event, pending->walks[0]->variable_name);
	if (pending->walks[1])
		event->peer.stack = take_stack(emitter, pending->walks[1], event->peer.task, event);
	if (unlikely(pending->sequence < emitter->newest))
		event->flags |= EVENT_LATE;
	else if (event->task)
		emitter->newest = pending->sequence;
	TRY(store_warnings(emitter, event->time));
	return sink_add(emitter, event);
}

/* The own walk of the event at @index, or NULL. */
static const struct walk *walk_at(const struct job *job, size_t index)
{
	return index < job->events.count ? job->events.items[index]->walks[0] : NULL;
}

/*
 * The way from an event to its stack leads through memory that is not in this CPU's cache. Each
 * step of it is fetched some events ahead of the next.
 */
PREFETCHES void prefetch_ahead(const struct job *job, size_t index)
{
	const struct walk *far = walk_at(job, index + 3 * PREFETCH_STEP);
	const struct walk *middle = walk_at(job, index + 2 * PREFETCH_STEP);

	if (index + 4 * PREFETCH_STEP < job->events.count)
		prefetch_range(job->events.items[index + 4 * PREFETCH_STEP],
			       sizeof(struct pending_event));
	if (far)
		prefetch_range(&far->space, sizeof(*far) - offsetof(struct walk, space));
	if (middle && middle->stack && !middle->cached)
		prefetch_range(middle->stack, PREFETCH_NODES * sizeof(struct stack));
}

static void expect_repeats(struct event_sink *sink, const struct job *job, size_t first)
{
	const struct stack *stacks[EXPECTED_COUNT];
	size_t count = 0;

	for (size_t i = first; i < MIN(first + EXPECTED_COUNT, job->repeats.count); i++)
		prefetch_range(job->repeats.items[i].stack, sizeof(struct cached_stack));
	for (size_t i = first; i < MIN(first + EXPECTED_COUNT, job->repeats.count); i++) {
		stacks[count] = cached_stack_get(job->repeats.items[i].stack);
		count += stacks[count] != NULL;
	}
	sink->ops->expect_stacks(sink, stacks, count);
}

static void expect_events(struct event_sink *sink, const struct job *job, size_t first)
{
	const struct stack *stacks[EXPECTED_COUNT];
	size_t count = 0;

	for (size_t i = first; i < first + EXPECTED_COUNT; i++) {
		const struct walk *walk = walk_at(job, i);

		if (!walk)
			continue;
		stacks[count] = walk->cached ? cached_stack_get(walk->cached) : walk->stack;
		count += stacks[count] != NULL;
	}
	sink->ops->expect_stacks(sink, stacks, count);
}

struct error *emitter_send_repeats(struct emitter *emitter, struct job *job, size_t first,
				   size_t end)
{
	struct event_sink *sink = emitter->options->sink;

	for (size_t i = first; i < end; i++) {
		const struct repeat *repeat = &job->repeats.items[i];
		struct event *event = &job->events.items[repeat->model]->event;

		if (i % EXPECTED_COUNT == 0 && sink->ops->expect_stacks)
			expect_repeats(sink, job, i);
		event->time = repeat->time;
		event->period = repeat->period;
		event->cpu = repeat->cpu;
		event->flags = 0;
		event->stack = take_cached(emitter, repeat->stack, event);
		TRY(store_warnings(emitter, event->time));
		TRY(sink_add(emitter, event));
	}
	return NULL;
}

void emitter_prefetch(const struct emitter *emitter, const struct job *job, size_t index)
{
	struct event_sink *sink = emitter->options->sink;

	if (index % EXPECTED_COUNT == 0 && sink->ops->expect_stacks)
		expect_events(sink, job, index);
	prefetch_ahead(job, index);
}

void emitter_deinit(struct emitter *emitter)
{
	intern_deinit(&emitter->warnings);
	buf_deinit(&emitter->data);
}
