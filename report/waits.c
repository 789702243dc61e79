/*
 * Adds up waits by sleeper and by waker.
 *
 * When a lock is released after a long hold, its holder wakes one waiter, which wakes the next, and
 * so on. Taken at their word, the wake-ups blame the victims. So the wake-ups of each lock cut time
 * into holds, each ended by its holder, and a wait is charged to the longest hold that it sat
 * through. That needs waits in their order, so a tally lists them as well as summing them.
 */
#include "report/waits.h"

#include <inttypes.h>

#include "format/model/ownframe.h"
#include "report/grouping.h"
#include "report/idle.h"
#include "report/times.h"

/* A row that is not idle leads once it has this much time, or a hundredth of the trace's. */
#define LEADING_TIME (10 * NSEC_PER_MSEC)

struct hold {
	uint64_t start, end;
	uint32_t waker;
};

struct lock {
	uint64_t released;  /* its latest wake-up */
	struct hold blamed; /* for the wait that this ended */
};

struct thread {
	/* Of the latest wait for which it was blocked. */
	uint64_t woken, call_site;
	const char *sym;
};

struct amount {
	uint64_t count, time, max;
};

/* What the waits of a group share. The object and the syscall's name follow it. */
struct likeness {
	uint64_t address;
	uint32_t context, origin_group, stack, waker, waker_stack;
	uint32_t cause, ended_by, object_size;
};

/* The waits of one segment that are alike. */
struct group {
	struct event example; /* without its data */
	struct amount blocked, run_queue;

	/* Set by the commit. @lock is 0 unless @blocked is to be charged wait by wait. */
	uint32_t sleeper, waker, thread, lock;
	const char *object, *comm, *sym;
	uint32_t waker_thread;
	uint64_t call_site, waker_site; /* from which @sym was called; and the waker's own frame */
};

struct blocking {
	uint64_t start, woken, time;
	uint32_t group;
};

struct wait_tally {
	struct clocks clocks;
	struct grouping grouping;
	struct intern likenesses;
	struct buf scratch;
	VEC(struct group) groups; /* by the id of their likeness, less 1 */
	VEC(struct blocking) blockings;
};

/* On any thread. */

static bool is_displaced(const struct wait *wait)
{
	return wait->cause == WAIT_PREEMPTED || wait->cause == WAIT_THROTTLED;
}

static void amount_add(struct amount *amount, uint64_t time)
{
	amount->count += time > 0;
	amount->time = add_saturating(amount->time, time);
	amount->max = MAX(amount->max, time);
}

static uint32_t group_of(const struct waits *waits, struct wait_tally *tally,
			 const struct event *event, const struct wait *wait)
{
	struct likeness likeness = {
		.address = wait->address,
		.context = event->context,
		.origin_group = grouping_add(&tally->grouping, waits->keys, event),
		.stack = event->stack ? event->stack->handle.id : 0,
		.waker = event->peer.task ? event->peer.task->handle.id : 0,
		.waker_stack = event->peer.stack ? event->peer.stack->handle.id : 0,
		.cause = wait->cause,
		.ended_by = wait->ended_by,
		.object_size = wait->object.size,
	};
	bool added;

	tally->scratch.size = 0;
	buf_put(&tally->scratch, &likeness, sizeof(likeness));
	buf_put(&tally->scratch, wait->object.data, wait->object.size);
	buf_put(&tally->scratch, wait->syscall.data, wait->syscall.size);

	uint32_t id = intern_add(&tally->likenesses, buf_bytes(&tally->scratch), &added);

	if (added)
		vec_push(&tally->groups, (struct group){ .example = *event });
	return id - 1;
}

static void add_wait(const struct waits *waits, struct wait_tally *tally, const struct event *event)
{
	struct wait wait = wait_within(event, waits->filter);
	uint32_t index = group_of(waits, tally, event, &wait);
	struct group *group = &tally->groups.items[index];

	if (is_displaced(&wait)) {
		amount_add(&group->blocked, event_time_within(event));
		return;
	}
	amount_add(&group->blocked, wait.blocked);
	amount_add(&group->run_queue, wait.runnable);
	if (!wait.blocked || (wait.cause != WAIT_LOCK && !event->stack))
		return;

	uint64_t whole = event->clipped ? wait_decode(event).blocked : wait.blocked;

	vec_push(&tally->blockings,
		 (struct blocking){ event->time, add_saturating(event->time, whole), wait.blocked,
				    index });
}

static void add(const void *context, void *own, const struct event *event)
{
	struct wait_tally *tally = own;

	if (event->type == EVENT_WAIT) {
		add_wait(context, tally, event);
	} else if (clocks_is_off_cpu(clocks_follow(&tally->clocks, event), event)) {
		uint32_t index = group_of(context, tally, event, &(struct wait){ 0 });

		amount_add(&tally->groups.items[index].blocked, event_weight(event));
	}
}

/* In the commit. */

static const char *keep(struct waits *waits, const char *text)
{
	return keyset_text(waits->keys, keyset_add_text(waits->keys, text));
}

/* A frame without a symbol is known by its module. */
static const char *keep_frame(struct waits *waits, const struct frame *frame)
{
	if (!frame || frame->symbol || frame->module->kind == MODULE_UNKNOWN)
		return keep(waits, frame ? frame_symbol_name(frame) : "");

	const char *module = module_name(frame->module);
	AUTO_FREE char *name = *module == '[' ? mem_strdup(module) : mem_printf("[%s]", module);

	return keep(waits, name);
}

/*
 * Returns the object, and sets @pattern to what it shares with others of its sort. A thousand
 * sockets or bucket locks that are waited for in one place are one finding.
 */
static const char *keep_object(struct waits *waits, const struct wait *wait, const char **pattern)
{
	AUTO_BUF struct buf text = { 0 };

	buf_put(&text, wait->object.data, wait->object.size);
	if (!text.size && wait->address && wait->cause == WAIT_LOCK)
		buf_printf(&text, "0x%" PRIx64, wait->address);

	const char *object = keep(waits, buf_string(&text));

	*pattern = object;
	if (starts_with(object, "pipe:["))
		*pattern = keep(waits, "pipe:[*]");
	else if (starts_with(object, "socket:["))
		*pattern = keep(waits, "socket:[*]");
	else if (starts_with(object, "0x"))
		*pattern = keep(waits, "0x*");
	return object;
}

static uint32_t add_waker(struct waits *waits, const char *ended_by, const struct task *task,
			  const struct frame *frame)
{
	struct waker waker = {
		keep(waits, ended_by),
		keep(waits, task ? task->comm : ""),
		keep_frame(waits, frame),
	};

	return intern_add(&waits->wakers, bytes_of(&waker, sizeof(waker)), NULL);
}

static uint32_t add_sleeper(struct waits *waits, struct sleeper sleeper)
{
	return intern_add(&waits->sleepers, bytes_of(&sleeper, sizeof(sleeper)), NULL);
}

static uint32_t add_identity(struct intern *intern, const struct run *run, uint64_t a, uint64_t b)
{
	uint64_t identity[] = { run->number, a, b };

	return intern_add(intern, bytes_of(identity, sizeof(identity)), NULL);
}

static struct wait_row *charge(struct waits *waits, const struct group *group, uint32_t waker,
			       struct amount amount)
{
	uint64_t key = map_key(group->sleeper, waker);
	uint32_t id = map_get(&waits->row_ids, key);

	if (unlikely(!id)) {
		struct wait_row row = { .object = group->object,
					.comm = group->comm,
					.sym = group->sym };

		memcpy(&row.sleeper, intern_key(&waits->sleepers, group->sleeper).data,
		       sizeof(row.sleeper));
		memcpy(&row.waker, intern_key(&waits->wakers, waker).data, sizeof(row.waker));
		vec_push(&waits->rows, row);
		id = waits->rows.count;
		map_put(&waits->row_ids, key, id);
	}

	struct wait_row *row = &waits->rows.items[id - 1];

	if (!map_get(&waits->row_threads, map_key(id, group->thread))) {
		map_put(&waits->row_threads, map_key(id, group->thread), 1);
		row->threads++;
	}
	if (row->object != group->object)
		row->object = row->sleeper.object;
	row->other_comms |= row->comm != group->comm;
	row->other_syms |= row->sym != group->sym;
	if (amount.max > row->max) {
		row->comm = group->comm;
		row->sym = group->sym;
	}
	row->count += amount.count;
	row->time = add_saturating(row->time, amount.time);
	row->max = MAX(row->max, amount.max);
	return row;
}

/* A thread that has been woken waits for a CPU, whatever it had been waiting for. */
static void charge_run_queue(struct waits *waits, struct group group, struct row_key key)
{
	const char *none = keep(waits, "");

	if (waits->keys->count)
		key.place = keyset_nowhere(waits->keys, NAME_UNKNOWN);
	group.object = group.sym = none;
	group.sleeper = add_sleeper(
		waits, (struct sleeper){ key, keep(waits, CAUSE_RUN_QUEUE), none, none, none, 0 });
	charge(waits, &group, add_waker(waits, wait_ender_name(ENDER_UNKNOWN), NULL, NULL),
	       group.run_queue);
}

static struct wait wait_of(struct bytes stored, const struct event *event, uint32_t *origin_group)
{
	struct cursor in = cursor_over(stored);
	struct likeness likeness;

	memcpy(&likeness, cursor_take(&in, sizeof(likeness)).data, sizeof(likeness));
	*origin_group = likeness.origin_group;

	struct wait wait = { likeness.cause, .ended_by = likeness.ended_by,
			     .address = likeness.address };

	wait.object = cursor_take(&in, likeness.object_size);
	wait.syscall = cursor_rest(&in);
	if (event->type != EVENT_WAIT)
		wait.cause = stack_wait_cause(event->stack);
	return wait;
}

static uint64_t site_of(const struct frame *frame)
{
	return frame ? hash_bytes(bytes_of_string(frame->module->path)) + frame->offset : 0;
}

static const struct frame *caller_of(const struct stack *stack, const struct frame *frame)
{
	stack_for_each(node, stack)
		if (node->frame == frame && node->caller)
			return node->caller->frame;
	return NULL;
}

static struct sleeper name_sleeper(struct waits *waits, struct group *group,
				   const struct wait *wait, uint32_t origin)
{
	const struct event *event = &group->example;
	const struct frame *own = stack_own_frame(event->stack);
	const struct frame *lock = is_displaced(wait) ? NULL : stack_lock_frame(event->stack);
	struct keyset *keys = waits->keys;
	/* Where a thread is when it loses its CPU is chance, and must not split the row. */
	struct sleeper sleeper = { .key.origin = origin,
				   .cause = keep(waits, wait_cause_name(wait->cause)),
				   .sym = keep_frame(waits, is_displaced(wait) ? NULL : own),
				   .caller = keep_frame(waits, lock == own ? NULL : lock),
				   .idle = wait_is_idle(event, wait) };

	if (keys->count)
		sleeper.key.place =
			own ? keyset_place(keys, own, false) : keyset_nowhere(keys, NAME_UNKNOWN);
	group->object = keep_object(waits, wait, &sleeper.object);
	group->comm = keep(waits, event->task->comm);
	group->sym = keep_frame(waits, own);
	group->call_site = site_of(caller_of(event->stack, own));
	group->thread = add_identity(&waits->thread_ids, event->run, event->task->serial, 0);
	group->sleeper = add_sleeper(waits, sleeper);
	return sleeper;
}

static void name_waker(struct waits *waits, struct group *group, const struct wait *wait)
{
	const struct event *event = &group->example;
	const struct task *task = event->peer.task;
	const struct frame *own =
		task && !is_displaced(wait) ? stack_own_frame(event->peer.stack) : NULL;
	bool unfinished = event->flags & EVENT_UNFINISHED;

	group->waker = add_waker(waits, unfinished ? "unfinished" : wait_ender_name(wait->ended_by),
				 task, own);
	group->waker_site = site_of(own);
	if (task)
		group->waker_thread = add_identity(&waits->thread_ids, event->run, task->serial, 0);
}

static void commit_group(struct waits *waits, struct wait_tally *tally, size_t index)
{
	struct group *group = &tally->groups.items[index];
	const struct event *event = &group->example;
	struct keyset *keys = waits->keys;
	uint32_t origin;
	struct wait wait = wait_of(intern_key(&tally->likenesses, index + 1), event, &origin);

	origin = keys->count ? grouping_origin(&tally->grouping, keys, origin, event) : 0;

	struct sleeper sleeper = name_sleeper(waits, group, &wait, origin);

	name_waker(waits, group, &wait);
	if (wait.cause == WAIT_LOCK && wait.address && wait.ended_by == ENDER_TASK && !sleeper.idle)
		group->lock =
			add_identity(&waits->lock_ids, event->run, event->task->pid, wait.address);
	else if (group->blocked.count)
		charge(waits, group, group->waker, group->blocked);
	if (group->run_queue.count)
		charge_run_queue(waits, *group, sleeper.key);
}

/*
 * A function that ends by unlocking jumps to the unlock, and is then not on the waker's stack. If
 * the waker was blocked during the hold below the same call, that wait's stack has the function.
 */
static uint32_t find_holder(struct waits *waits, const struct group *group,
			    const struct blocking *wait)
{
	const struct thread *thread = vec_slot(&waits->threads, group->waker_thread);
	struct waker waker;

	if (!group->waker_site || thread->call_site != group->waker_site ||
	    thread->woken <= wait->start || thread->woken > wait->woken)
		return group->waker;
	memcpy(&waker, intern_key(&waits->wakers, group->waker).data, sizeof(waker));
	waker.sym = thread->sym;
	return intern_add(&waits->wakers, bytes_of(&waker, sizeof(waker)), NULL);
}

static uint64_t time_held(const struct hold *hold, const struct blocking *wait)
{
	uint64_t start = MAX(hold->start, wait->start), end = MIN(hold->end, wait->woken);

	return end - MIN(start, end);
}

static void commit_lock_wait(struct waits *waits, const struct group *group,
			     const struct blocking *wait)
{
	struct lock *lock = vec_slot(&waits->locks, group->lock);
	struct hold last = { lock->released, wait->woken, find_holder(waits, group, wait) };

	/* The lock may have been free since it was last released, but not while a thread waited. */
	last.start = MAX(last.start, wait->start);
	if (time_held(&last, wait) >= time_held(&lock->blamed, wait))
		lock->blamed = last;
	lock->released = MAX(lock->released, wait->woken);

	struct amount amount = { 1, wait->time, wait->time };

	charge(waits, group, lock->blamed.waker, amount)->queued += lock->blamed.end != last.end;
}

static void commit(void *context, void *own, UNUSED const struct segment *segment)
{
	struct waits *waits = context;
	struct wait_tally *tally = own;

	for (size_t i = 0; i < tally->groups.count; i++)
		commit_group(waits, tally, i);
	vec_for_each(wait, &tally->blockings) {
		const struct group *group = &tally->groups.items[wait->group];

		if (group->lock)
			commit_lock_wait(waits, group, wait);
		if (group->call_site)
			*vec_slot(&waits->threads, group->thread) =
				(struct thread){ wait->woken, group->call_site, group->sym };
	}
	tally->groups.count = tally->blockings.count = 0;
	intern_clear(&tally->likenesses);
	grouping_clear(&tally->grouping);
}

static void tally_deinit(void *own)
{
	struct wait_tally *tally = own;

	grouping_deinit(&tally->grouping);
	intern_deinit(&tally->likenesses);
	buf_deinit(&tally->scratch);
	vec_deinit(&tally->groups);
	vec_deinit(&tally->blockings);
}

struct consumer waits_consumer(struct waits *waits)
{
	return (struct consumer){
		.context = waits,
		.traits = KIND_COUNTED,
		.tally_size = sizeof(struct wait_tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

static int compare_rows(const void *left, const void *right)
{
	const struct wait_row *a = left, *b = right;

	if (a->leads != b->leads)
		return COMPARE(b->leads, a->leads);
	if (a->time != b->time)
		return COMPARE(b->time, a->time);

	int order = strcmp(a->sleeper.cause, b->sleeper.cause);

	return order ? order : strcmp(a->sleeper.sym, b->sleeper.sym);
}

void waits_finish(struct waits *waits, const struct trace_summary *trace)
{
	uint64_t enough = MIN(LEADING_TIME, trace_time_within(trace, waits->filter) / 100);

	vec_for_each(row, &waits->rows) {
		row->leads = !row->sleeper.idle && row->time >= enough;
		waits->time = add_saturating(waits->time, row->time);
		if (row->sleeper.idle)
			waits->idle_time = add_saturating(waits->idle_time, row->time);
	}
	vec_sort(&waits->rows, compare_rows);
}

void waits_deinit(struct waits *waits)
{
	vec_deinit(&waits->rows);
	intern_deinit(&waits->sleepers);
	intern_deinit(&waits->wakers);
	intern_deinit(&waits->thread_ids);
	vec_deinit(&waits->threads);
	intern_deinit(&waits->lock_ids);
	map_deinit(&waits->row_ids);
	map_deinit(&waits->row_threads);
	vec_deinit(&waits->locks);
}
