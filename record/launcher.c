#include "record/launcher.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/command.h"

static _Noreturn void run_command(const struct launcher *launcher, const char *path, int socket)
{
	const struct heritage *heritage = launcher->heritage;
	char go;

	if (launcher->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	setrlimit(RLIMIT_NOFILE, &heritage->files);
	sigaction(SIGCHLD, &heritage->child_action, NULL);
	/*
	 * If the recorder dies or gives up, the socket closes and the command never runs. Unlike
	 * read(), recv() adds nothing to the command's I/O counters.
	 */
	if (TEMP_FAILURE_RETRY(recv(socket, &go, 1, 0)) != 1)
		_exit(EXIT_RECORDER_FAILED);
	sigprocmask(SIG_SETMASK, &heritage->mask, NULL);
	execvp(path, launcher->argv);
	send(socket, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

/* A request to the helper: the path of the executable, and the command's end of its socket. */
struct request {
	struct msghdr header;
	struct iovec path;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void request_init(struct request *request, char *path, size_t size)
{
	*request = (struct request){
		.header = { .msg_iov = &request->path,
			    .msg_iovlen = 1,
			    .msg_control = request->control,
			    .msg_controllen = sizeof(request->control) },
		.path = { path, size },
	};
}

/* Answers each request with a pid, or a negative errno. */
static _Noreturn void run_helper(const struct launcher *launcher, int socket)
{
	char path[PATH_MAX];

	prctl(PR_SET_NAME, "kt-launch");
	for (;;) {
		struct request request;
		int theirs;

		request_init(&request, path, sizeof(path));
		if (TEMP_FAILURE_RETRY(recvmsg(socket, &request.header, MSG_CMSG_CLOEXEC)) <= 0 ||
		    !CMSG_FIRSTHDR(&request.header))
			_exit(0);
		memcpy(&theirs, CMSG_DATA(CMSG_FIRSTHDR(&request.header)), sizeof(theirs));

		pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);

		if (!pid) {
			close(socket);
			run_command(launcher, path, theirs);
		}
		if (pid < 0)
			pid = -errno;
		close(theirs);
		send(socket, &pid, sizeof(pid), MSG_NOSIGNAL);
	}
}

static pid_t ask_helper(const struct launcher *launcher, const char *path, int theirs)
{
	struct request request;
	pid_t pid;

	request_init(&request, (char *)path, strlen(path) + 1);

	struct cmsghdr *control = CMSG_FIRSTHDR(&request.header);

	*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(theirs)),
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &theirs, sizeof(theirs));
	if (sendmsg(launcher->socket, &request.header, MSG_NOSIGNAL) < 0 ||
	    fd_read(launcher->socket, &pid, sizeof(pid)) != sizeof(pid))
		pid = -ECHILD;
	errno = -pid;
	return MAX(pid, -1);
}

void launcher_start(struct launcher *launcher)
{
	int ends[2];

	if (launcher->launches < 2 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	if (!pid) {
		close(ours);
		run_helper(launcher, theirs);
	}
	if (pid > 0) {
		launcher->helper = pid;
		launcher->socket = fd_take(&ours);
	}
}

pid_t launcher_fork(struct launcher *launcher, const char *path, int *socket)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = launcher->helper ? ask_helper(launcher, path, theirs) : fork();

	if (!pid) {
		close(ours);
		run_command(launcher, path, theirs);
	}
	if (pid < 0)
		return -1;
	*socket = fd_take(&ours);
	/* The helper has all the privileges that the recorder gives up in its last run. */
	if (!--launcher->launches)
		launcher_stop(launcher);
	return pid;
}

void launcher_stop(struct launcher *launcher)
{
	if (!launcher->helper)
		return;
	kill(launcher->helper, SIGKILL);
	waitpid(launcher->helper, NULL, 0);
	launcher->helper = 0;
	fd_close(&launcher->socket);
}
