#include "report/idle.h"

#include <ctype.h>

#include "format/model/ownframe.h"

/*
 * Parts of the names of the functions in which runtimes wait on a futex for work or for a thread.
 */
static const char *const idle_functions[] = {
	"pthread_join",	     "pthread_clockjoin",
	"pthread_timedjoin", "thread::join",
	"thrd_join",	     "pthread_cond_",
	"cnd_wait",	     "condition_variable",
	"Condvar",	     "::park",
	"runtime.notesleep", "runtime.notetsleep",
	"uv_cond_",	     "uv_sem_wait",
	"gomp_thread_start", "PlatformMonitor::wait",
	"PosixSemaphore::",  NULL,
};

static const char *const thread_exit_functions[] = { "mm_release", "do_exit", NULL };
static const char *const process_exit_functions[] = { "zap_other_threads", NULL };
static const char *const kernel_thread_functions[] = { "worker_thread", "smpboot_thread_fn",
						       "kthread_worker_fn", "rcu_gp_kthread",
						       NULL };

/*
 * These wait for a lock, even within one of the above: pthread_cond_wait takes its mutex back, and
 * Java's locks and CPython's interpreter lock are made of condition variables.
 */
static const char *const lock_functions[] = { "lll_lock_wait",
					      "pthread_mutex_",
					      "ObjectMonitor::enter",
					      "ReentrantLock.lock",
					      "take_gil",
					      "PyEval_RestoreThread",
					      NULL };

static bool stack_has_any(const struct stack *stack, const char *const *parts)
{
	stack_for_each(node, stack)
		for (const char *const *part = parts; *part && node->frame->symbol; part++)
			if (strstr(node->frame->symbol->name, *part))
				return true;
	return false;
}

/* "lock" as a word of the name, which it is not in clock, unlock, Lockless or lockstep. */
static bool names_a_lock(const char *name)
{
	for (const char *at = name; (at = strcasestr(at, "lock")); at++) {
		bool starts =
			at == name || !isalpha((uint8_t)at[-1]) || (at[0] == 'L' && at[1] == 'o');

		/* What follows these is the types of a C++ function, such as unique_lock. */
		if (at > name + strcspn(name, "(<"))
			break;
		if (starts && !islower((uint8_t)at[4]))
			return true;
	}
	return false;
}

const struct frame *stack_lock_frame(const struct stack *stack)
{
	stack_for_each(node, stack)
		if (names_a_lock(frame_symbol_name(node->frame)) && frame_is_own(node->frame))
			return node->frame;
	return NULL;
}

static bool is_among(struct bytes name, const char *const *names)
{
	for (; *names; names++)
		if (bytes_equal(name, bytes_of_string(*names)))
			return true;
	return false;
}

static const char *const signal_and_accept_calls[] = {
	"pause", "rt_sigsuspend", "rt_sigtimedwait", "accept", "accept4", NULL,
};

bool syscall_only_waits(const char *name)
{
	static const char *const calls[] = {
		"futex",       "futex_waitv",  "nanosleep",	  "clock_nanosleep",
		"wait4",       "waitid",       "vfork",		  "poll",
		"ppoll",       "select",       "pselect6",	  "epoll_wait",
		"epoll_pwait", "epoll_pwait2", "restart_syscall", NULL,
	};

	return is_among(bytes_of_string(name), calls) ||
	       is_among(bytes_of_string(name), signal_and_accept_calls);
}

static bool is_terminal(struct bytes path)
{
	return path.size >= 8 &&
	       (!memcmp(path.data, "/dev/pts", 8) || !memcmp(path.data, "/dev/tty", 8));
}

/* A thread is joined by waiting on a futex that the kernel wakes when that thread exits. */
static bool futex_is_idle(const struct event *event, const struct wait *wait)
{
	if (stack_has_any(event->stack, lock_functions))
		return false;
	return wait->ended_by == ENDER_TIMER || stack_has_any(event->stack, idle_functions) ||
	       stack_has_any(event->peer.stack, thread_exit_functions);
}

bool wait_is_idle(const struct event *event, const struct wait *wait)
{
	if (stack_lock_frame(event->stack))
		return false;
	/* The process has exited without it. */
	if (stack_has_any(event->peer.stack, process_exit_functions))
		return true;
	switch (wait->cause) {
	case WAIT_SLEEP:
	case WAIT_POLL:
	case WAIT_CHILD:
		return true;
	case WAIT_LOCK:
		return futex_is_idle(event, wait);
	case WAIT_NETWORK:
	case WAIT_PIPE:
	case WAIT_OTHER:
		/* A read that the recording did not see whole is a server's, between requests. */
		return event->flags & (EVENT_SYNTHESIZED | EVENT_UNFINISHED) ||
		       is_among(wait->syscall, signal_and_accept_calls) ||
		       (is_terminal(wait->object) &&
			bytes_equal(wait->syscall, bytes_of_string("read"))) ||
		       stack_has_any(event->stack, kernel_thread_functions);
	default:
		return false;
	}
}

enum wait_cause stack_wait_cause(const struct stack *stack)
{
	static const struct {
		const char *part;
		enum wait_cause cause;
	} clues[] = {
		{ "futex", WAIT_LOCK },		  { "mutex_lock", WAIT_LOCK },
		{ "rwsem_down", WAIT_LOCK },	  { "nanosleep", WAIT_SLEEP },
		{ "io_schedule", WAIT_DISK },	  { "fsync", WAIT_DISK },
		{ "pipe_read", WAIT_PIPE },	  { "pipe_write", WAIT_PIPE },
		{ "sock_recvmsg", WAIT_NETWORK }, { "sock_sendmsg", WAIT_NETWORK },
		{ "do_wait", WAIT_CHILD },	  { "kernel_clone", WAIT_CHILD },
		{ "ep_poll", WAIT_POLL },	  { "sys_poll", WAIT_POLL },
		{ "sys_select", WAIT_POLL },	  { "page_fault", WAIT_PAGE_FAULT },
	};

	stack_for_each(node, stack)
		for (size_t i = 0; i < ARRAY_SIZE(clues) && frame_in_kernel(node->frame); i++)
			if (strstr(frame_symbol_name(node->frame), clues[i].part))
				return clues[i].cause;
	return WAIT_OTHER;
}
