/*
 * The threads and processes that exist at the moment of the current event.
 *
 * A tid is only a label: the thread that has it now is the one in the table. A thread that has
 * exited stays a little longer, since the kernel samples it on its way out.
 */
#pragma once

#include "format/resolve/jit.h"
#include "format/resolve/space.h"

/* Whether two processes have one address space. */
enum sharing {
	SHARING_UNKNOWN,
	SHARING_NO,
	SHARING_YES,
};

/* One program image: an exec starts a new one. */
struct process {
	int32_t pid;
	uint32_t threads; /* that point here */
	struct space *space;
	struct jit *jit;	       /* held; NULL until it has anonymous code */
	struct jit_heritage *heritage; /* held; NULL unless it was forked with named JIT code */
	bool complete;		       /* no mapping is missing from @space */
	bool scanned;		       /* /proc has been asked for them */
	bool starting;	    /* it has called exec, and has not been seen in its new code yet */
	bool bare;	    /* it has called exec, and has mapped nothing yet */
	uint64_t born;	    /* the time of its fork; 0 if not known */
	uint64_t exec_time; /* 0 if it has not called exec */
	uint64_t peer_read; /* when its mappings were read, if only a peer outside the target has it
			     */
	uint64_t losses;    /* how many losses of task records it has caught up with */
	uint64_t sure_from; /* before this time its mappings may be stale */

	/* Until a child calls exec, it may share its parent's memory; see sharing.h. */
	struct process *parent;
	LIST_HEAD(, process) children;
	LIST_ENTRY(process) siblings;
	enum sharing shares_parent;
};

struct thread {
	struct task task;
	uint64_t print; /* the fingerprint of all but its name */
	char comm[64];
	bool named;   /* @comm is more than ":TID" */
	bool scanned; /* /proc has been asked for it */
	struct process *process;
	const struct cgroup *cgroup; /* the last one known, or NULL */
	bool exited;
	uint64_t last_seen; /* once it has exited */
	TAILQ_ENTRY(thread) leaving;
};

struct tasks {
	uint64_t seed;
	struct map threads;   /* by tid */
	struct map processes; /* by pid */
	TAILQ_HEAD(, thread) leaving;
	size_t leaving_count;
	uint64_t serial;
	uint64_t losses;  /* of task records */
	uint64_t gap_end; /* the latest of those losses may have gone on until this time */
	bool left_jit;	  /* a process with JIT code has gone, since the owner cleared this */
};

void tasks_init(struct tasks *tasks, uint64_t seed);
void tasks_deinit(struct tasks *tasks);

/* The thread that has these ids, made on first sight. */
struct thread *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time);

/* A new thread, which inherits from @parent. That may be NULL. */
struct thread *tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid,
			  const struct thread *parent, uint64_t time);
void tasks_exec(struct tasks *tasks, struct thread *thread, uint64_t time);
void tasks_exit(struct tasks *tasks, struct thread *thread, uint64_t time);

/* Takes back an exit. */
void tasks_revive(struct tasks *tasks, struct thread *thread);

void tasks_forget(struct tasks *tasks, struct thread *thread);

/* Frees the threads that exited well before @time. */
void tasks_reap(struct tasks *tasks, uint64_t time);

void thread_rename(struct thread *thread, const char *comm);
