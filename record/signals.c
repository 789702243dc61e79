#include "record/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/cli/message.h"
#include "record/output/cutter.h"
#include "record/privilege.h"

/* timeout(1) and systemd signal the recorder first, and the rest of the group just after it. */
#define GROUP_DELAY_US 20000

static bool means_stop(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT || signal == SIGHUP;
}

/* One that was ignored from the start, as under nohup, stays so. */
static void add_unless_ignored(sigset_t *set, int signal)
{
	struct sigaction action;

	if (!sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN)
		sigaddset(set, signal);
}

/* All signals that others send, and that would end the recorder with its trace unfinished. */
static void add_fatal_signals(sigset_t *set)
{
	static const int others[] = { SIGHUP, SIGUSR1, SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGPWR };

	/*
	 * A shell starts background jobs with SIGINT and SIGQUIT ignored. We take them even then.
	 */
	sigaddset(set, SIGINT);
	sigaddset(set, SIGQUIT);
	sigaddset(set, SIGTERM);
	sigaddset(set, SIGUSR2);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		add_unless_ignored(set, others[i]);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		add_unless_ignored(set, signal);
}

struct error *signals_init(struct signals *signals, bool has_command)
{
	struct heritage *heritage = &signals->heritage;
	sigset_t taken;

	getrlimit(RLIMIT_NOFILE, &heritage->files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ heritage->files.rlim_max, heritage->files.rlim_max });

	/* With SIGCHLD ignored there would be no exit status to collect. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &heritage->child_action);
	sigemptyset(&taken);
	sigaddset(&taken, SIGCHLD);
	add_fatal_signals(&taken);

	/* These two are only blocked, which turns them into errors of write(). */
	sigset_t blocked = taken;

	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &heritage->mask);
	sigemptyset(&blocked);
	sigaddset(&blocked, PRIVILEGE_SIGNAL);
	sigprocmask(SIG_UNBLOCK, &blocked, NULL);
	signals->interrupts = 0;
	signals->has_command = has_command;
	if (has_command)
		witness_start(&signals->witness);
	signals->fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals->fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

void signals_deinit(struct signals *signals)
{
	witness_stop(&signals->witness);
	fd_close(&signals->fd);
}

static bool reached_group(struct witness *witness, int signal)
{
	if (!witness_saw(witness, signal)) {
		usleep(GROUP_DELAY_US);
		if (!witness_saw(witness, signal))
			return false;
	}
	/* The witness holds a standard signal once, however often it came. So should we. */
	if (signal < SIGRTMIN)
		signal_take_pending(signal);
	return true;
}

/*
 * SIGUSR2 asks for a file, and is never passed on. A handler does not make that safe: the JVM has
 * one for its own use, and crashes in it.
 */
static void take_request(const struct signals *signals)
{
	if (signals->cutter)
		cutter_request(signals->cutter, clock_now());
	else
		message("SIGUSR2 makes a file only with --switch-output or --keep; the recording goes on");
}

void signals_take(struct signals *signals, struct command *command)
{
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;

		if (signal == SIGUSR2)
			take_request(signals);
		if (signal == SIGCHLD || signal == SIGUSR2)
			continue;

		bool delivered = command->pid && reached_group(&signals->witness, signal) &&
				 getpgid(command->pid) == getpgrp();

		if (means_stop(signal) || !signals->has_command) {
			signals->interrupts++;
			command_interrupt(command, signal, delivered);
		} else if (command->pid && !delivered) {
			kill(command->pid, signal);
		}
	}
}

void signals_relay(struct signals *signals, const struct command *recorders, size_t count)
{
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;

		signals->interrupts += means_stop(signal);
		if (signal == SIGCHLD || reached_group(&signals->witness, signal))
			continue;
		for (size_t i = 0; i < count; i++)
			if (recorders[i].pid)
				kill(recorders[i].pid, signal);
	}
}
