#include "record/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "format/base/io.h"

struct error *signals_init(struct signals *signals)
{
	struct heritage *heritage = &signals->heritage;
	struct sigaction hangup;
	sigset_t taken;

	getrlimit(RLIMIT_NOFILE, &heritage->files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ heritage->files.rlim_max, heritage->files.rlim_max });

	/* With SIGCHLD ignored there would be no exit status to collect. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &heritage->child_action);
	sigemptyset(&taken);
	sigaddset(&taken, SIGCHLD);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);

	/* These two are only blocked, which turns them into errors of write(). */
	sigset_t blocked = taken;

	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &heritage->mask);
	signals->interrupts = 0;
	signals->fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals->fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

void signals_deinit(struct signals *signals)
{
	fd_close(&signals->fd);
}

void signals_take(struct signals *signals, struct command *command)
{
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		signals->interrupts++;
		command_interrupt(command, (int)info.ssi_signo,
				  info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL);
	}
}
