#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/procstatus.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) ? errno : 0;
}

int executable_find(const char *name, char **found)
{
	AUTO(strings_deinit) struct strings folders = { 0 };
	int worst = ENOENT;

	if (strchr(name, '/')) {
		*found = mem_strdup(name);
		return check_executable(name);
	}
	strings_split(&folders, getenv("PATH") ?: DEFAULT_PATH, ':');
	vec_for_each(folder, &folders) {
		AUTO_FREE char *path = mem_printf("%s/%s", **folder ? *folder : ".", name);
		int failure = check_executable(path);

		if (!failure) {
			*found = take(path);
			return 0;
		}
		if (failure == EACCES && !access(path, F_OK))
			worst = EACCES;
	}
	return worst;
}

static struct error *cannot_run(struct command *command, int errnum)
{
	const char *name = command->argv[0];

	command->status = errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (errnum == ENOENT && !command->path)
		return error_new("cannot run %s: command not found", name);
	if (errnum == ENOENT && !access(command->path, F_OK))
		return error_new("cannot run %s: its interpreter is missing", name);
	return error_errno(errnum, "cannot run %s", name);
}

static _Noreturn void run_child(const struct command *command, int socket,
				const struct heritage *heritage, bool stdout_to_stderr)
{
	char go;

	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	setrlimit(RLIMIT_NOFILE, &heritage->files);
	sigaction(SIGCHLD, &heritage->child_action, NULL);
	/* If the recorder dies or gives up, the socket closes and the command never runs. */
	if (fd_read(socket, &go, 1) != 1)
		_exit(EXIT_RECORDER_FAILED);
	sigprocmask(SIG_SETMASK, &heritage->mask, NULL);
	execvp(command->path, command->argv);
	send(socket, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

struct error *command_prepare(struct command *command, char *const *argv,
			      const struct heritage *heritage, bool stdout_to_stderr)
{
	int ends[2];

	*command = (struct command){ .argv = argv, .socket = -1, .status = -1 };

	int failure = executable_find(argv[0], &command->path);

	if (failure)
		return cannot_run(command, failure);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot start %s", argv[0]);

	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	if (!pid) {
		close(ends[0]);
		run_child(command, theirs, heritage, stdout_to_stderr);
	}
	command->socket = ends[0];
	command->pid = MAX(pid, 0);
	return pid < 0 ? error_errno(errno, "cannot start %s", argv[0]) : NULL;
}

static bool collect(struct command *command, int flags)
{
	int status;

	if (command->pid && waitpid(command->pid, &status, flags) == command->pid) {
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		command->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		command->pid = 0;
	}
	return !command->pid;
}

struct error *command_release(struct command *command)
{
	AUTO_CLOSE int socket = fd_take(&command->socket);
	int errnum;

	/* If it was killed while it waited, its status will say so. */
	if (send(socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    fd_read(socket, &errnum, sizeof(errnum)) != sizeof(errnum))
		return NULL;
	collect(command, 0);
	return cannot_run(command, errnum);
}

bool command_reap(struct command *command)
{
	return collect(command, WNOHANG);
}

static bool ignores(pid_t pid, int signal)
{
	return proc_status_number(pid, "SigIgn", 16, 0) >> (signal - 1) & 1;
}

bool command_catches(const struct command *command, int signal)
{
	return command->pid &&
	       proc_status_number(command->pid, "SigCgt", 16, 0) >> (signal - 1) & 1;
}

void command_interrupt(struct command *command, int signal, bool delivered)
{
	if (!command->pid)
		return;
	/* A shell starts background jobs with SIGINT ignored; we would wait forever. */
	if (ignores(command->pid, signal))
		kill(command->pid, SIGTERM);
	else if (!delivered)
		kill(command->pid, signal);
	/* One that is stopped would never act on it. */
	kill(command->pid, SIGCONT);
}

void command_deinit(struct command *command)
{
	if (command->socket >= 0 && command->pid) {
		kill(command->pid, SIGKILL);
		collect(command, 0);
	}
	fd_close(&command->socket);
	free(command->path);
}
