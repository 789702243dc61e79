/* Uses a socket of each common kind, and descriptors in each kind of array. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <sys/un.h>
#include <unistd.h>

/* Each state of each socket is the argument of an fsync(), which fails and changes nothing. */
static void converse(int type, void *address, socklen_t size)
{
	int family = ((struct sockaddr *)address)->sa_family;
	int server = socket(family, type, 0), client = socket(family, type, 0);

	fsync(server);
	if (bind(server, address, size) || getsockname(server, address, &size))
		return;
	if (type == SOCK_STREAM)
		listen(server, 1);
	fsync(server);
	if (connect(client, address, size))
		return;
	if (type == SOCK_STREAM)
		fsync(accept(server, NULL, NULL));
	fsync(client);
}

static void pass(int from, int to, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char byte = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (sendmsg(from, &message, 0) != 1 || recvmsg(to, &message, 0) != 1)
		_exit(1);
}

int main(void)
{
	struct sockaddr_nl netlink = { .nl_family = AF_NETLINK };
	struct sockaddr_un named = { AF_UNIX, "named" }, abstract = { AF_UNIX, "" };
	int null = open("/dev/null", O_RDONLY), route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	int ends[2], pair[2];
	fd_set set;

	if (pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
		return 1;
	poll((struct pollfd[]){ { null, POLLIN, 0 }, { ends[0], POLLIN, 0 } }, 2, 0);
	FD_ZERO(&set);
	FD_SET(null, &set);
	select(null + 1, &set, NULL, NULL, NULL);
	pass(pair[0], pair[1], null);

	for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
		struct sockaddr_in four = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
		struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };

		converse(type, &four, sizeof(four));
		converse(type, &six, sizeof(six));
	}
	converse(SOCK_STREAM, &named, sizeof(named));
	unlink("named");
	converse(SOCK_STREAM, &abstract, 3 + sprintf(abstract.sun_path + 1, "kt%d", getpid()));
	if (!bind(route, (struct sockaddr *)&netlink, sizeof(netlink)))
		fsync(route);
	return 0;
}
