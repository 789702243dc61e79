#include "record/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static short poll_input(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	poll(&input, 1, 0);
	return input.revents;
}

void command_input_mark(struct command_input *input)
{
	struct stat status;

	*input = (struct command_input){
		.start = lseek(STDIN_FILENO, 0, SEEK_CUR),
		.is_pipe = !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode),
		.events = poll_input(),
	};
}

bool command_input_rewind(const struct command_input *input)
{
	if (input->start >= 0)
		lseek(STDIN_FILENO, input->start, SEEK_SET);
	/*
	 * CI jobs often have a pipe here that stays silent, or was closed empty. That is no input.
	 */
	return !input->is_pipe || (!(input->events & POLLIN) && poll_input() == input->events);
}

void command_input_detach(const struct command_input *input)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) || !S_ISREG(status.st_mode))
		return;

	int fd = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		dup2(fd, STDIN_FILENO);
		close(fd);
	}
	lseek(STDIN_FILENO, input->start, SEEK_SET);
}
