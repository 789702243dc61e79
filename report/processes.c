/* Follows the lives of processes. process_tree.c takes over once the trace has been read. */
#include "report/processes.h"

#include "report/times.h"

/* A fork, an exec or an exit; or, where the first of them came, all other events of a context. */
struct step {
	struct event event; /* only that of a COMM keeps its data */
	uint64_t cpu, end;
};

struct process_tally {
	struct clocks clocks;
	VEC(struct step) steps;
	VEC(uint32_t) numbers; /* of steps, from 1, by context */
	struct arena arena;
};

static void add(UNUSED const void *context, void *own, const struct event *event)
{
	struct process_tally *tally = own;
	const struct clocks *clocks = clocks_follow(&tally->clocks, event);

	if (event_is(event, KIND_LIFE)) {
		vec_push(&tally->steps, (struct step){ *event, .end = event->time });
		vec_last(&tally->steps).event.data = arena_bytes(&tally->arena, event->data);
		return;
	}

	uint32_t *number = vec_slot(&tally->numbers, event->context);

	if (unlikely(!*number)) {
		vec_push(&tally->steps, (struct step){ .event = *event });
		*number = tally->steps.count;
	}

	struct step *step = &tally->steps.items[*number - 1];

	step->cpu = add_saturating(step->cpu, clocks_cpu_time(clocks, event));
	step->end = MAX(step->end, event_interval(event).last);
}

static struct bytes keep(struct processes *processes, struct bytes text)
{
	return intern_key(&processes->texts, intern_add(&processes->texts, text, NULL));
}

static uint32_t add_process(struct processes *processes, const struct event *event)
{
	struct clocks clocks = clocks_of(event->run);
	struct process process = {
		.run = event->run,
		.pid = event->task->pid,
		.ppid = -1,
		.comm = (const char *)keep(processes, bytes_of_string(event->task->comm)).data,
		.status = STATUS_UNKNOWN,
		.has_cpu = clocks.sched || clocks.on_cpu,
	};
	bool live = !(event->flags & EVENT_SYNTHESIZED), leader = process.pid == event->task->tid;

	/* The recorder's command is first seen at its exec. */
	process.started =
		live && leader && (event->type == EVENT_FORK || event->flags & EVENT_EXEC);
	process.start = process.started ? event->time : 0;
	if (process.started && event->type == EVENT_FORK)
		process.parent = map_get(&processes->by_pid, (uint32_t)event->parent.pid);
	if (process.parent)
		process.argv = processes->all.items[process.parent - 1].argv;
	vec_push(&processes->all, process);
	map_put(&processes->by_pid, (uint32_t)process.pid, processes->all.count);
	return processes->all.count;
}

/* A pid is reused, so a thread stays with the process that it was first seen in. */
static struct process *process_of(struct processes *processes, const struct event *event)
{
	const struct task *task = event->task;
	uint32_t number = map_get(&processes->by_serial, task->serial);

	if (number && processes->all.items[number - 1].pid == task->pid)
		return &processes->all.items[number - 1];

	bool born = event->type == EVENT_FORK && task->pid == task->tid &&
		    !(event->flags & EVENT_SYNTHESIZED);

	number = map_get(&processes->by_pid, (uint32_t)task->pid);
	if (!number || born)
		number = add_process(processes, event);
	map_put(&processes->by_serial, task->serial, number);
	processes->all.items[number - 1].threads++;
	return &processes->all.items[number - 1];
}

static void take_name(struct processes *processes, struct process *process,
		      const struct event *event)
{
	bool whole = event->data.size && !event->data.data[event->data.size - 1];

	process->comm = (const char *)keep(processes, bytes_of_string(event->task->comm)).data;
	if (whole)
		process->argv = keep(processes, event->data);
	else if (event->flags & EVENT_EXEC)
		process->argv = bytes_of(NULL, 0);
	/* An exec by another thread ends the leader, and not the process. */
	if (event->flags & EVENT_EXEC && !(event->flags & EVENT_SYNTHESIZED)) {
		process->exited = false;
		process->status = STATUS_UNKNOWN;
	}
}

static void take_step(struct processes *processes, const struct step *step)
{
	const struct event *event = &step->event;
	struct process *process = process_of(processes, event);
	bool leader = event->task->pid == event->task->tid;

	process->cpu = add_saturating(process->cpu, step->cpu);
	/* A task is still on its CPU for a moment after its exit, which its parent does not wait
	 * for. */
	if (!process->exited || !leader)
		process->end = MAX(process->end, step->end);
	if (event->type == EVENT_COMM && leader)
		take_name(processes, process, event);
	if ((event->type == EVENT_FORK || event->type == EVENT_EXIT) && leader && process->ppid < 0)
		process->ppid = event->parent.pid;
	if (event->type != EVENT_EXIT)
		return;
	if (leader && process->threads == 1)
		process->end = event->time;
	process->exited |= leader;
	/* A leader can leave early. The last thread to go has the status of the process. */
	if (process->exited && event_has_result(event))
		process->status = (uint16_t)event->ret;
}

static void commit(void *context, void *own, const struct segment *segment)
{
	struct processes *processes = context;
	struct process_tally *tally = own;

	if (processes->run != segment_run(segment)) {
		processes->run = segment_run(segment);
		map_clear(&processes->by_pid);
		map_clear(&processes->by_serial);
	}
	/* Pid 0 is the idle task, and -1 stands for all that are outside the pid namespace. */
	vec_for_each(step, &tally->steps)
		if (step->event.task->pid > 0)
			take_step(processes, step);
	tally->steps.count = tally->numbers.count = 0;
	arena_deinit(&tally->arena);
}

static void tally_deinit(void *own)
{
	struct process_tally *tally = own;

	vec_deinit(&tally->steps);
	vec_deinit(&tally->numbers);
	arena_deinit(&tally->arena);
}

struct consumer processes_consumer(struct processes *processes)
{
	return (struct consumer){
		.context = processes,
		.traits = KIND_LIFE | KIND_COUNTED | KIND_SWITCH,
		.tally_size = sizeof(struct process_tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

void processes_deinit(struct processes *processes)
{
	vec_deinit(&processes->all);
	vec_deinit(&processes->rows);
	intern_deinit(&processes->texts);
	map_deinit(&processes->by_pid);
	map_deinit(&processes->by_serial);
}
