/* Whose events are recorded. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"
#include "format/base/vec.h"

enum target_kind {
	TARGET_COMMAND,	  /* from its exec on, with all that it starts */
	TARGET_PROCESSES, /* -p: their threads, and the threads and children that they start */
	TARGET_THREADS,	  /* -t: exactly these */
	TARGET_SYSTEM,	  /* -a, -C, -G */
};

struct numbers {
	int32_t *items;
	size_t count, capacity;
};

struct target {
	enum target_kind kind;
	/* The pids or tids. A command is one process, held before its exec until captures start. */
	struct numbers ids;
	const char *executable; /* of a command, as found through PATH */

	struct numbers cpus; /* online, or those of -C, which restricts every kind of target */
	bool some_cpus;

	/* -G: this cgroup and those below it. Otherwise the descriptor is -1. */
	int cgroup_fd;
	uint64_t cgroup_id;
	char *cgroup_folder;

	/* The recorder and those who read its pipe: system-wide tracing must not feed on them. */
	struct numbers bystanders;
};

/* As given on the command line; NULL where not. */
struct target_options {
	bool all;
	struct numbers pids, tids;
	const char *cpus, *cgroup;
};

/* Checks that the target exists. @output_fd is searched for bystanders if it is a pipe. */
struct error *target_init(struct target *target, const struct target_options *options,
			  int output_fd);
void target_deinit(struct target *target);

/* Whether any process or thread of -p or -t is still there. Always true of the system. */
bool target_is_alive(const struct target *target);

/* The process that thread @tid belongs to, or 0 if it is gone. */
pid_t thread_process(pid_t tid);

/* Adds the entries of a folder that are numbers. */
void folder_numbers(const char *path, struct numbers *numbers);

/* Adds the CPUs of one of the kernel's lists: "online" or "present". */
void cpus_read(const char *list, struct numbers *cpus);

/* Adds the threads that process @pid has now. */
void process_threads(pid_t pid, struct numbers *tids);

/* Adds a list such as "0,2-3". */
bool numbers_parse(struct numbers *numbers, const char *list, bool ranges);
bool numbers_contain(const struct numbers *numbers, int32_t number);

/* Sorts, and drops repeats. */
void numbers_settle(struct numbers *numbers);

static inline void numbers_deinit(struct numbers *numbers)
{
	vec_deinit(numbers);
}

#define AUTO_NUMBERS AUTO(numbers_deinit)
