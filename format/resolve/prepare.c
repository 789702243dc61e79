#include "format/resolve/prepare.h"

/* Until a process is seen in its new code, a sample in the kernel has the old one's registers. */
static bool is_in_exec(const struct origin *origin, struct process *process,
		       const struct raw_stack *stack)
{
	uint64_t pc;

	if (likely(!process->starting) || !raw_stack_user_pc(stack, origin->arch, &pc))
		return false;
	process->starting = raw_stack_starts_in_kernel(stack);
	return process->starting && !space_find(process->space, pc);
}

void walk_prepare(struct walk *walk, struct thread *thread, struct event *event,
		  struct lookups *lookups, struct jits *jits, struct kernel *kernel)
{
	struct process *process = thread->process;

	lookup_before_walk(lookups, thread);
	if (unlikely(walk->time < process->sure_from) && process->space->count)
		event->flags |= EVENT_UNVERIFIED;
	if (unlikely(process->space->has_anonymous && !process->jit))
		process->jit = jits_get(jits, process->pid, process->born);
	if (process->jit) {
		jits_poll(jits);
		walk->jit = jit_view(process->jit, process->heritage, process->space, walk->time);
	}
	if (walk->raw.mode != RAW_MODE_USER)
		walk->kernel = kernel_view(kernel, event->time);
	walk->pid = process->pid;
	walk->space = process->space;
	walk->complete = process->complete;
	walk->exited = thread->exited;
	walk->main_thread = thread->task.tid == process->pid;
	walk->in_exec =
		walk->whole && !walk->outdated && is_in_exec(lookups->origin, process, &walk->raw);
	walk_hold(walk);
}

void walk_hold(const struct walk *walk)
{
	space_hold(walk->space);
	jit_view_hold(walk->jit);
	kernel_view_hold(walk->kernel);
}

void walk_release(const struct walk *walk)
{
	if (!walk)
		return;
	space_release(walk->space);
	jit_view_release(walk->jit);
	kernel_view_release(walk->kernel);
}
