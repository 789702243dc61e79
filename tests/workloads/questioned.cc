// A little of all that docs/questions.md asks about: CPU time, I/O, a missing file, a signal, a throw.
#include <csignal>
#include <fcntl.h>
#include <unistd.h>

extern "C" __attribute__((noinline)) void parse(long count)
{
	for (volatile long left = count; left > 0;)
		left = left - 1;
}

int main()
{
	const int fd = open("/dev/zero", O_RDWR);
	char byte;

	if (open("missing", O_RDONLY) >= 0 || read(fd, &byte, 1) != 1)
		return 1;
	parse(30000000);
	signal(SIGUSR1, [](int) {});
	raise(SIGUSR1);
	try {
		throw write(fd, &byte, 1);
	} catch (ssize_t written) {
		return written != 1;
	}
}
