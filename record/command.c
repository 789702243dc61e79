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

struct error *command_prepare(struct command *command, struct launcher *launcher)
{
	const char *name = launcher->argv[0];

	*command = (struct command){ .argv = launcher->argv, .socket = -1, .status = -1 };

	int failure = executable_find(name, &command->path);

	if (failure)
		return cannot_run(command, failure);

	pid_t pid = launcher_fork(launcher, command->path, &command->socket);

	command->pid = MAX(pid, 0);
	return pid < 0 ? error_errno(errno, "cannot start %s", name) : NULL;
}

static bool collect(struct command *command, int flags)
{
	siginfo_t info = { 0 };
	int status;

	if (!command->pid || waitid(P_PID, command->pid, &info, WEXITED | WNOWAIT | flags) ||
	    !info.si_pid)
		return !command->pid;
	meter_stop(&command->meter);
	wait4(command->pid, &status, 0, &command->usage);
	command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	command->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	command->pid = 0;
	return true;
}

struct error *command_release(struct command *command)
{
	AUTO_CLOSE int socket = fd_take(&command->socket);
	int errnum;

	meter_start(&command->meter);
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
	meter_deinit(&command->meter);
	fd_close(&command->socket);
	free(command->path);
}
