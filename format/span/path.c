/*
 * The walk goes backwards in time. A waker was running at the wake-up, so its own history before
 * that moment is what held the waiter up, as far back as the start of the wait.
 */
#include "format/span/path.h"

struct walk {
	struct critical_path *path;
	const struct timeline *timeline;
	const struct run *run;
	struct intern identities;
	VEC(struct path_step *) steps; /* by the number of an identity */
};

/* A thread on the path, and the step that its time goes under. */
struct level {
	const struct task *task;
	const struct thread_history *history;
	struct path_step *parent;
	const struct level *waiter;
	unsigned depth;
};

/* What steps that are alike have in common. It has no padding. */
struct step_identity {
	const void *parent, *task, *object, *peer;
	struct place place, peer_place;
	uint32_t state, cause, ended_by, followed;
};

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[THREAD_STATES] = { "running", "runnable", "blocked",
							  "unknown" };

	return names[state];
}

/* Adds @step to the one like it, and returns that. A wait that is @followed will get parts. */
static struct path_step *add_step(struct walk *walk, struct path_step step, bool followed)
{
	struct step_identity identity = { step.parent,	 step.task,	  step.object, step.peer,
					  step.place,	 step.peer_place, step.state,  step.cause,
					  step.ended_by, followed };

	/*
	 * Where a thread was when it had to wait for a CPU is chance, and so tells no steps apart.
	 */
	if (step.state == STATE_RUNNABLE)
		identity.place = (struct place){ 0 };

	uint32_t number =
		intern_add(&walk->identities, bytes_of(&identity, sizeof(identity)), NULL);
	struct path_step **known = vec_slot(&walk->steps, number);

	if (!*known) {
		*known = arena_new(&walk->path->arena, struct path_step);
		**known = step;
		vec_push(&step.parent->parts, *known);
		return *known;
	}
	if (step.duration > (*known)->duration)
		(*known)->place = step.place;
	(*known)->duration = add_saturating((*known)->duration, step.duration);
	(*known)->start = MIN((*known)->start, step.start);
	return *known;
}

static struct path_step step_in(const struct level *level, enum thread_state state,
				struct time_range time)
{
	return (struct path_step){ level->task, state, .duration = time.last - time.first,
				   .start = time.first, .parent = level->parent };
}

/* Until share_out(), the duration of a function is that of its samples. */
static void add_running(struct walk *walk, const struct level *level, struct time_range time,
			uint64_t duration)
{
	const struct thread_history *history = level->history;
	struct path_step step = step_in(level, STATE_RUNNING, time);

	step.duration = duration;
	step.parent = add_step(walk, step, false);
	for (size_t i = history_sample_after(history, time.first);
	     i < history->samples.count && history->samples.items[i].time <= time.last; i++) {
		const struct timed_sample *sample = &history->samples.items[i];

		step.place = own_chains_place(&walk->timeline->chains, sample->chain);
		step.duration = sample->cpu_time;
		step.start = sample->time;
		add_step(walk, step, false);
	}
}

/* Where there are no thread states, samples still show that the thread ran. */
static void add_unrecorded(struct walk *walk, const struct level *level, struct time_range time)
{
	const struct thread_history *history = level->history;
	struct path_step rest = step_in(level, STATE_UNKNOWN, time);
	uint64_t sampled = 0;

	for (size_t i = history ? history_sample_after(history, time.first) : 0;
	     history && i < history->samples.count && history->samples.items[i].time <= time.last;
	     i++)
		sampled = add_saturating(sampled, history->samples.items[i].cpu_time);
	sampled = MIN(sampled, rest.duration);
	if (sampled)
		add_running(walk, level, time, sampled);
	rest.duration -= sampled;
	if (rest.duration)
		add_step(walk, rest, false);
}

static bool can_follow(const struct level *level, const struct thread_history *waker,
		       struct time_range time)
{
	const struct slice *last = history_slice_before(waker, time.last);

	if (level->depth == PATH_MAX_DEPTH)
		return false;
	for (const struct level *waiter = level; waiter; waiter = waiter->waiter)
		if (waiter->history == waker)
			return false;
	return last && last->end > time.first;
}

static void walk_thread(struct walk *walk, struct level level, struct time_range time);

static void add_blocked(struct walk *walk, const struct level *level, const struct slice *slice,
			struct time_range time)
{
	const struct own_chains *chains = &walk->timeline->chains;
	const struct thread_history *waker = timeline_find(walk->timeline, walk->run, slice->peer);
	bool followed = slice->woken == time.last && can_follow(level, waker, time);
	struct path_step step = step_in(level, STATE_BLOCKED, time);

	step.place = own_chains_place(chains, slice->chain);
	step.cause = slice->cause;
	step.ended_by = slice->ended_by;
	step.object = slice->object;
	step.peer = slice->peer;
	step.peer_place = own_chains_place(chains, slice->peer_chain);

	struct path_step *wait = add_step(walk, step, followed);

	if (followed)
		walk_thread(walk,
			    (struct level){ slice->peer, waker, wait, level, level->depth + 1 },
			    time);
}

static void add_runnable(struct walk *walk, const struct level *level, const struct slice *slice,
			 struct time_range time)
{
	struct path_step step = step_in(level, STATE_RUNNABLE, time);

	step.place = own_chains_place(&walk->timeline->chains, slice->chain);
	step.parent = add_step(walk, step, false);
	if (slice->cause == WAIT_PREEMPTED || slice->cause == WAIT_THROTTLED)
		step.cause = slice->cause;
	if (slice->cause == WAIT_PREEMPTED)
		step.peer = slice->peer;
	add_step(walk, step, false);
}

static void add_slice(struct walk *walk, const struct level *level, const struct slice *slice,
		      struct time_range time)
{
	uint64_t woken = MIN(MAX(slice->woken, time.first), time.last);

	if (slice->running) {
		add_running(walk, level, time, time.last - time.first);
		return;
	}
	if (woken < time.last)
		add_runnable(walk, level, slice, (struct time_range){ woken, time.last });
	if (time.first < woken)
		add_blocked(walk, level, slice, (struct time_range){ time.first, woken });
}

/* A new thread's first wait is for a CPU, and its peer is the thread that made it. */
static bool is_birth(const struct thread_history *history, const struct slice *slice)
{
	return slice == history->slices.items && !slice->running && slice->cause == WAIT_OTHER &&
	       slice->woken == slice->start && slice->peer;
}

/*
 * Whether @slice timed out and was soon begun again as @next, the thread's next wait. A timeout is
 * then not what it waited for: postgres wakes after a second on a lock, only to check for deadlock.
 */
static bool is_resumed_as(const struct slice *slice, const struct slice *next)
{
	return next->peer && slice->ended_by == ENDER_TIMER && slice->cause != WAIT_SLEEP &&
	       slice->chain && slice->chain == next->chain && slice->cause == next->cause &&
	       slice->object == next->object &&
	       next->start - slice->end < slice->end - slice->start;
}

/* A copy of @slice that has the waker of the wait it was resumed as. Updates @next_wait. */
static struct slice see_past_timeout(const struct slice *slice, struct slice *next_wait)
{
	struct slice whole = *slice;

	if (slice->running || slice->woken == slice->start)
		return whole;
	if (is_resumed_as(slice, next_wait)) {
		whole.peer = next_wait->peer;
		whole.peer_chain = next_wait->peer_chain;
		whole.ended_by = next_wait->ended_by;
	}
	return *next_wait = whole;
}

static void walk_thread(struct walk *walk, struct level level, struct time_range time)
{
	struct slice next_wait = { 0 };

	while (time.first < time.last) {
		const struct slice *slice = history_slice_before(level.history, time.last);
		struct time_range part = time;

		if (!slice || slice->end < time.last) {
			part.first = MAX(time.first, slice ? slice->end : 0);
			add_unrecorded(walk, &level, part);
		} else {
			struct slice whole = see_past_timeout(slice, &next_wait);

			part.first = MAX(time.first, slice->start);
			level.task = slice->task;
			add_slice(walk, &level, &whole, part);
			if (is_birth(level.history, slice)) {
				next_wait.peer = NULL;
				level.task = slice->peer;
				level.history =
					timeline_find(walk->timeline, walk->run, level.task);
			}
		}
		time.last = part.first;
	}
}

/*
 * Divides the time that a thread ran among its functions, in proportion to their samples. Samples
 * that cover less than half of it, as when the kernel was not sampled, stand only for themselves.
 */
static void share_out(struct walk *walk, struct path_step *running)
{
	unsigned __int128 sampled = 0, so_far = 0;
	uint64_t given = 0;

	vec_for_each(part, &running->parts)
		sampled += (*part)->duration;
	if (!sampled)
		return;

	uint64_t covered = sampled * 2 >= running->duration ? running->duration : sampled;

	vec_for_each(part, &running->parts) {
		so_far += (*part)->duration;

		uint64_t up_to = so_far * covered / sampled;

		(*part)->duration = MIN(MAX(up_to, given), covered) - given;
		given += (*part)->duration;
	}
	if (given < running->duration)
		add_step(walk,
			 (struct path_step){ running->task, STATE_RUNNING,
					     .duration = running->duration - given,
					     .start = running->start, .parent = running },
			 false);
}

static int compare_steps(const void *left, const void *right)
{
	const struct path_step *a = *(struct path_step *const *)left;
	const struct path_step *b = *(struct path_step *const *)right;

	if (a->duration != b->duration)
		return COMPARE(b->duration, a->duration);
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->state, b->state);
}

static void finish_step(struct walk *walk, struct path_step *step)
{
	if (step->state == STATE_RUNNING)
		share_out(walk, step);
	vec_for_each(part, &step->parts)
		finish_step(walk, *part);
	vec_sort(&step->parts, compare_steps);
}

void critical_path_find(struct critical_path *path, const struct timeline *timeline,
			const struct run *run, const struct task *task, struct time_range stretch)
{
	struct walk walk = { path, timeline, .run = run };
	struct level level = { task, timeline_find(timeline, run, task), .parent = &path->root };

	path->root =
		(struct path_step){ task, STATE_UNKNOWN, .duration = stretch.last - stretch.first };
	walk_thread(&walk, level, stretch);
	finish_step(&walk, &path->root);
	vec_for_each(part, &path->root.parts) {
		bool own = (*part)->task->serial == task->serial;

		path->times[own ? (*part)->state : STATE_UNKNOWN] += (*part)->duration;
	}
	intern_deinit(&walk.identities);
	vec_deinit(&walk.steps);
}

static void step_deinit(struct path_step *step)
{
	vec_for_each(part, &step->parts)
		step_deinit(*part);
	vec_deinit(&step->parts);
}

void critical_path_deinit(struct critical_path *path)
{
	step_deinit(&path->root);
	arena_deinit(&path->arena);
}
