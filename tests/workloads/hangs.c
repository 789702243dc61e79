/*
 * hangs cold: blocks in opening "fifo", whose name is in a page that it has not touched.
 * hangs nested: three threads block in calls whose arguments point to more.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static char lots[4 << 20];
static struct iovec buffers[] = { { "first", 5 }, { lots, sizeof(lots) } };

static int open_cold(void)
{
	int file = memfd_create("name", 0);

	if (mkfifo("fifo", 0600) || write(file, "fifo", 4) != 4)
		return 1;
	return open(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0), O_RDONLY);
}

static void *write_vector(void *unused)
{
	int ends[2];

	return pipe(ends) || writev(ends[1], buffers, 2) ? unused : NULL;
}

static void *send_message(void *unused)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = buffers,
				  .msg_iovlen = 2,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int pair[2], zero = open("/dev/zero", O_RDONLY);

	memcpy(CMSG_DATA(&control.header), &zero, sizeof(zero));
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	sendmsg(pair[0], &message, 0);
	return unused;
}

static int select_forever(void)
{
	int ends[2];
	sigset_t mask;
	fd_set set;

	if (pipe(ends))
		return 1;
	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	return pselect(ends[0] + 1, &set, NULL, NULL, NULL, &mask);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "cold"))
		return open_cold();
	pthread_create(&thread, NULL, write_vector, NULL);
	pthread_create(&thread, NULL, send_message, NULL);
	return select_forever();
}
