/*
 * Tells a signal that was sent to the recorder from one that was sent to its process group, which
 * the command has received already. siginfo is the same for both. The witness is an idle process in
 * that group, with all signals blocked: what is pending there was sent to the group.
 */
#pragma once

#include <stdbool.h>

struct witness {
	bool running;
	int socket;
};

/* Call it while the process has one thread. A witness that could not start sees nothing. */
void witness_start(struct witness *witness);

/* After a fork: leaves the witness to the parent, and starts another. */
void witness_restart(struct witness *witness);

/* Whether it has received @signal since it was last asked. */
bool witness_saw(struct witness *witness, int signal);

/* Drops all that it has received so far. */
void witness_forget(struct witness *witness);

/* Accepts all zeroes. A witness also ends when the recorder dies. */
void witness_stop(struct witness *witness);

/* Takes @signal if it is blocked and pending in this process. 0 stands for any signal. */
bool signal_take_pending(int signal);
