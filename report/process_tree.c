/*
 * The tree of processes and its critical path. The path is found backwards: a process could not end
 * before the last child that ended within its life, that child could not start before the one that
 * ended last before it, and so on. It needs no knowledge of make, and fits any such program.
 */
#include <sys/wait.h>

#include "report/processes.h"
#include "report/times.h"

/* The processes of one run, which are consecutive. */
struct family {
	struct processes *processes;
	uint32_t first, last; /* numbers */
};

/* A process starts or ends. */
struct change {
	uint64_t time;
	uint32_t number;
	bool ends;
};

static struct process *process_at(const struct processes *processes, uint32_t number)
{
	return &processes->all.items[number - 1];
}

static uint32_t number_of(const struct processes *processes, const struct process *process)
{
	return process - processes->all.items + 1;
}

static void settle_times(struct process *process, const struct filter *filter)
{
	struct time_range range = run_within(process->run, filter);

	process->started &= process->start >= filter_window(filter, process->run).first;
	process->start = MAX(process->start, range.first);
	/* Under --comm, a process that took another name has an exit that is not seen. */
	if (!process->exited && !filter_selects_tasks(filter))
		process->end = range.last;
	process->end = MAX(process->start, MIN(process->end, range.last));
}

/* Those that had exited before --time began are known, but not shown. */
static void drop_departed(struct processes *processes)
{
	AUTO_FREE uint32_t *numbers = mem_zalloc(processes->all.count + 1, sizeof(*numbers));
	size_t kept = 0;

	vec_for_each(process, &processes->all) {
		if (process->exited &&
		    process->end < filter_window(processes->filter, process->run).first)
			continue;
		process->parent = numbers[process->parent];
		processes->all.items[kept++] = *process;
		numbers[number_of(processes, process)] = kept;
	}
	processes->all.count = kept;
}

/* A process that was there before the recording knows its parent by pid only. */
static void find_parents(const struct family *family)
{
	AUTO(map_deinit) struct map earliest = { 0 };

	for (uint32_t number = family->last; number >= family->first; number--)
		map_put(&earliest, process_at(family->processes, number)->pid, number);
	for (uint32_t number = family->first; number <= family->last; number++) {
		struct process *process = process_at(family->processes, number);

		if (!process->parent && process->ppid > 0 && process->ppid != process->pid)
			process->parent = map_get(&earliest, process->ppid);
	}
}

/* Damaged input can make a process its own ancestor. @depth marks who has been walked, and when. */
static void break_cycles(const struct family *family)
{
	for (uint32_t number = family->first; number <= family->last; number++) {
		struct process *at = process_at(family->processes, number);

		while (!at->depth) {
			at->depth = number;
			if (at->parent &&
			    process_at(family->processes, at->parent)->depth == number)
				at->parent = 0;
			if (at->parent)
				at = process_at(family->processes, at->parent);
		}
	}
}

static void list_tree(struct processes *processes, struct process *root)
{
	for (struct process *at = root;;) {
		at->depth = at->parent ? process_at(processes, at->parent)->depth + 1 : 0;
		vec_push(&processes->rows, at);

		uint32_t next = at->first_child;

		for (; !next && at != root; at = process_at(processes, at->parent))
			next = at->next_sibling;
		if (!next)
			return;
		at = process_at(processes, next);
	}
}

static void make_tree(const struct family *family)
{
	struct processes *processes = family->processes;

	find_parents(family);
	break_cycles(family);
	for (uint32_t number = family->last; number >= family->first; number--) {
		struct process *child = process_at(processes, number);

		if (child->parent) {
			child->next_sibling = process_at(processes, child->parent)->first_child;
			process_at(processes, child->parent)->first_child = number;
		}
	}
	for (uint32_t number = family->first; number <= family->last; number++)
		if (!process_at(processes, number)->parent)
			list_tree(processes, process_at(processes, number));
}

/* Of a whole machine, only what started during the recording can be a build. */
static struct process *find_top(const struct family *family, size_t first_row)
{
	struct process *top = NULL;

	for (size_t i = first_row; i < family->processes->rows.count; i++) {
		struct process *process = family->processes->rows.items[i];
		bool eligible =
			process->run->flags & RUN_SYSTEM_WIDE ? process->started : !process->parent;

		if (eligible && (!top || process_wall(process) > process_wall(top)))
			top = process;
	}
	return top;
}

static int compare_ends(const void *left, const void *right)
{
	const struct process *a = *(struct process *const *)left;
	const struct process *b = *(struct process *const *)right;

	return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a, b);
}

static void mark_children(const struct processes *processes, struct process *parent)
{
	VEC(struct process *) children = { 0 };
	uint64_t before = parent->end;

	parent->critical_time = process_wall(parent);
	for (uint32_t at = parent->first_child; at; at = process_at(processes, at)->next_sibling)
		vec_push(&children, process_at(processes, at));
	vec_sort(&children, compare_ends);
	vec_for_each(item, &children) {
		struct process *child = *item;

		/* A daemon that is still there has not held up a parent that has exited. */
		if (child->end > before || child->start < parent->start ||
		    (parent->exited && !child->exited))
			continue;
		child->critical = true;
		parent->critical_time -= process_wall(child);
		before = child->start;
	}
	vec_deinit(&children);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->ends, b->ends);
}

/* The processes that are alive and have no child alive. Of one, the sum of numbers is its own. */
struct leaves {
	uint32_t count, sum;
	VEC(struct {
		uint32_t children;
		bool alive;
	}) states; /* by number, less the family's first */
};

static void leaves_update(struct leaves *leaves, const struct family *family, uint32_t number,
			  int lives, int children)
{
	__auto_type state = vec_slot(&leaves->states, number - family->first);
	int was = state->alive && !state->children;

	state->alive += lives;
	state->children += children;

	int change = (state->alive && !state->children) - was;

	leaves->count += change;
	leaves->sum += change * number;
}

/* Over the rows of @top's subtree. */
static void measure_solitude(const struct family *family, size_t top)
{
	struct processes *processes = family->processes;
	struct process **rows = processes->rows.items;
	VEC(struct change) changes = { 0 };
	struct leaves leaves = { 0 };
	uint64_t now = 0;

	for (size_t i = top;
	     i < processes->rows.count && (i == top || rows[i]->depth > rows[top]->depth); i++) {
		uint32_t number = number_of(processes, rows[i]);

		vec_push(&changes, (struct change){ rows[i]->start, number, false });
		vec_push(&changes, (struct change){ rows[i]->end, number, true });
	}
	vec_sort(&changes, compare_changes);
	vec_for_each(change, &changes) {
		uint32_t parent = process_at(processes, change->number)->parent;
		int step = change->ends ? -1 : 1;

		if (leaves.count == 1)
			process_at(processes, leaves.sum)->alone += change->time - now;
		processes->parallel |= leaves.count > 1 && change->time > now;
		now = change->time;
		leaves_update(&leaves, family, change->number, step, 0);
		if (parent)
			leaves_update(&leaves, family, parent, 0, step);
	}
	vec_deinit(&changes);
	vec_deinit(&leaves.states);
}

/* Without --sched an exit has no status, but the run has that of the recorder's command. */
static void borrow_status(struct process *top, const struct filter *filter)
{
	const struct run *run = top->run;
	int32_t status = run->totals.exit_status;

	if (top->status == STATUS_UNKNOWN && top->started && top->exited && !top->parent &&
	    status >= 0 && filter_is_empty(filter) &&
	    !(run->flags & (RUN_SYSTEM_WIDE | RUN_FILTERED)))
		top->status = W_EXITCODE(status & 0xff, 0);
}

static void finish_family(const struct family *family)
{
	struct processes *processes = family->processes;
	size_t first_row = processes->rows.count;

	make_tree(family);

	struct process *top = find_top(family, first_row);

	if (!top)
		return;
	borrow_status(top, processes->filter);
	if (!processes->longest || process_wall(top) > process_wall(processes->longest))
		processes->longest = top;
	top->critical = true;
	for (size_t i = first_row; i < processes->rows.count; i++) {
		if (processes->rows.items[i] == top)
			measure_solitude(family, i);
		if (processes->rows.items[i]->critical)
			mark_children(processes, processes->rows.items[i]);
	}
}

void processes_finish(struct processes *processes)
{
	struct family family = { processes, .first = 1 };

	drop_departed(processes);
	vec_for_each(process, &processes->all)
		settle_times(process, processes->filter);
	vec_for_each(process, &processes->all) {
		family.last = number_of(processes, process);
		if (family.last < processes->all.count && process[1].run == process->run)
			continue;
		finish_family(&family);
		family.first = family.last + 1;
	}
}

/* Time alone counts twice, so that a serial step comes before a longer one among many. */
static uint64_t step_weight(const struct process *process)
{
	return add_saturating(process->critical_time, process->alone);
}

size_t processes_critical_steps(const struct processes *processes, const struct process **steps,
				size_t most)
{
	size_t count = 0;

	vec_for_each(process, &processes->all) {
		size_t at = count;

		if (!process->critical || !process->critical_time)
			continue;
		for (; at && step_weight(steps[at - 1]) < step_weight(process); at--)
			if (at < most)
				steps[at] = steps[at - 1];
		if (at < most)
			steps[at] = process;
		count = MIN(count + 1, most);
	}
	return count;
}
