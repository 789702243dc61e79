/* The recorder takes its signals through a descriptor, and so never runs a handler. */
#pragma once

#include "record/command.h"
#include "record/witness.h"

struct signals {
	int fd;
	struct heritage heritage;
	struct witness witness;
	bool has_command;
	struct cutter *cutter; /* takes SIGUSR2; may be NULL */
	unsigned interrupts;   /* how often we were asked to stop */
};

/* Also raises the limit on open files: an event takes one for each thread and CPU. */
struct error *signals_init(struct signals *signals, bool has_command);
void signals_deinit(struct signals *signals);

/* Takes the signals that have come, and passes on those that @command has not received itself. */
void signals_take(struct signals *signals, struct command *command);

/* The same for recorders that this process has forked, which act on every signal themselves. */
void signals_relay(struct signals *signals, const struct command *recorders, size_t count);
