/* --processes: the tree of processes, and the path through it that decided how long it took. */
#pragma once

#include "format/base/intern.h"
#include "report/consumer.h"
#include "report/table.h"

#define STATUS_UNKNOWN (-1)

struct process {
	const struct run *run;
	int32_t pid, ppid; /* @ppid is -1 if not known */
	const char *comm;
	struct bytes argv; /* each word ends in a NUL; empty if it was not recorded */
	/* Its life, as far as that lies within the run and --time. */
	uint64_t start, end;
	bool started, exited; /* whether those are its real ends */
	int32_t status;	      /* as wait() gives it, or STATUS_UNKNOWN */
	uint64_t cpu;	      /* of its own threads */
	bool has_cpu;
	uint32_t threads;

	/* The tree. These are numbers, from 1, in the list of all; 0 is none. */
	uint32_t parent, first_child, next_sibling;
	uint32_t depth;
	bool critical;
	uint64_t critical_time; /* on the critical path, less the time of its children there */
	uint64_t alone;		/* for which all other processes alive were its ancestors */
};

/* The caller sets @filter and zeroes the rest. */
struct processes {
	const struct filter *filter;

	VEC(struct process) all;
	/* Set by processes_finish(). */
	VEC(struct process *) rows; /* each before its children, and those in order of start */
	const struct process
		*longest; /* of the tops of the critical paths; NULL if there is none */
	bool parallel;	  /* processes ran side by side */

	struct intern texts;
	const struct run *run;
	struct map by_pid, by_serial; /* of that run */
};

struct consumer processes_consumer(struct processes *processes);

/* After the scan: makes the tree and its critical paths. */
void processes_finish(struct processes *processes);
void processes_deinit(struct processes *processes);

static inline uint64_t process_wall(const struct process *process)
{
	return run_active_time(process->run, (struct time_range){ process->start, process->end });
}

/* Its argv as a shell would take it, or else its name in brackets, as in ps. */
void process_command(const struct process *process, struct buf *out);

/* "exit 2", "SIGSEGV", "alive", or "exited" if the status is not known. */
void process_outcome(const struct process *process, struct buf *out);

/* Appends @word, in quotes if a shell would need them. */
void shell_quote(struct buf *out, const char *word);

/*
 * Puts up to @most processes of the critical path in @steps, and returns how many: those
 * with the most time on the path and alone.
 */
size_t processes_critical_steps(const struct processes *processes, const struct process **steps,
				size_t most);

/* "alone for 2.10 s: ld -o app". */
void process_describe_step(const struct processes *processes, const struct process *step,
			   struct buf *out);

/* In JSON it is the member "processes", after a comma. @percent_limit is of the longest's time. */
void processes_print(const struct processes *processes, double percent_limit,
		     const struct style *style, struct output *output);
