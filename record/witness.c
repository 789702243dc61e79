#include "record/witness.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/privilege.h"

#define ANSWER_TIMEOUT_MS 2000
#define ALL_SIGNALS 0

bool signal_take_pending(int signal)
{
	sigset_t set;

	sigfillset(&set);
	if (signal != ALL_SIGNALS) {
		sigemptyset(&set);
		sigaddset(&set, signal);
	}
	return sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0;
}

static _Noreturn void *answer_questions(UNUSED void *argument)
{
	for (int signal; fd_read(STDIN_FILENO, &signal, sizeof(signal)) == sizeof(signal);) {
		bool pending = signal_take_pending(signal);

		send(STDIN_FILENO, &pending, sizeof(pending), MSG_NOSIGNAL);
	}
	_exit(0);
}

static _Noreturn void run_witness(int socket)
{
	pthread_t thread;
	sigset_t all;

	privilege_drop_all();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	/*
	 * pkill -f and pidof must not take the witness for kt-record, or their signal would look
	 * like the group's. A process whose first thread has ended has no cmdline and no exe in
	 * /proc.
	 */
	prctl(PR_SET_NAME, "signal-witness");
	if (!pthread_create(&thread, NULL, answer_questions, NULL))
		syscall(SYS_exit, 0);
	answer_questions(NULL);
}

void witness_start(struct witness *witness)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	/*
	 * It is a grandchild, so that the command stays the recorder's only child, as for pgrep -P.
	 */
	if (!pid) {
		if (!fork())
			run_witness(theirs);
		_exit(0);
	}
	if (pid > 0 && waitpid(pid, NULL, 0) == pid)
		*witness = (struct witness){ true, fd_take(&ours) };
}

void witness_restart(struct witness *witness)
{
	if (witness->running)
		close(witness->socket);
	witness->running = false;
	witness_start(witness);
}

static bool receive(const struct witness *witness, bool *answer)
{
	return poll(&(struct pollfd){ witness->socket, POLLIN, 0 }, 1, ANSWER_TIMEOUT_MS) > 0 &&
	       fd_read(witness->socket, answer, sizeof(*answer)) == sizeof(*answer);
}

bool witness_saw(struct witness *witness, int signal)
{
	bool pending;

	if (!witness->running)
		return false;
	if (send(witness->socket, &signal, sizeof(signal), MSG_NOSIGNAL) == sizeof(signal) &&
	    receive(witness, &pending))
		return pending;
	/* It was killed or stopped. A late answer would be taken for that to the next question. */
	witness->running = false;
	fd_close(&witness->socket);
	return false;
}

void witness_forget(struct witness *witness)
{
	while (witness_saw(witness, ALL_SIGNALS))
		continue;
}

void witness_stop(struct witness *witness)
{
	bool unused;

	if (!witness->running)
		return;
	/* Its end of the socket closes as it exits. */
	shutdown(witness->socket, SHUT_WR);
	receive(witness, &unused);
	witness->running = false;
	fd_close(&witness->socket);
}
