/* The command to run: forked early so that events can attach, and held until they have. */
#pragma once

#include "format/base/error.h"
#include "record/launcher.h"
#include "record/meter.h"

#define EXIT_RECORDER_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct command {
	char *const *argv;
	char *path;	     /* found through PATH */
	pid_t pid;	     /* 0 unless there is a process to wait for */
	int socket;	     /* releases it, and brings back the errno of a failed exec */
	int status;	     /* as a shell gives it; -1 until there is one */
	int signal;	     /* that killed it; or 0 */
	struct rusage usage; /* set with @status */
	struct meter meter;
};

/* Looks through PATH. Returns 0 or an errno; the caller frees *@found in either case. */
int executable_find(const char *name, char **found);

/*
 * Finds the executable, and forks. Call it while the recorder has one thread. After a failure
 * here or in command_release(), @status says whether the command itself is to blame.
 */
struct error *command_prepare(struct command *command, struct launcher *launcher);

/* Returns once the exec has happened or failed. */
struct error *command_release(struct command *command);

/* Whether it has ended; sets @status if so. */
bool command_reap(struct command *command);

/* Passes on a signal that asks the recorder to stop. @delivered: the command has it already. */
void command_interrupt(struct command *command, int signal, bool delivered);

/* Ends a command that was never released. */
void command_deinit(struct command *command);
