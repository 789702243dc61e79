#include "record/perf/hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "format/base/io.h"

#define KERNEL_GROUP 1
#define ONLINE_PREFIX "online@/devices/system/cpu/cpu"

int hotplug_open(void)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)))
		return -1;
	return fd_take(&fd);
}

void hotplug_read(int fd, struct numbers *cpus)
{
	char message[64] = { 0 };

	/* A message starts with "ACTION@PATH" and a NUL; the rest is cut off unread. */
	while (fd >= 0 && recv(fd, message, sizeof(message) - 1, 0) > 0)
		if (starts_with(message, ONLINE_PREFIX))
			numbers_parse(cpus, message + strlen(ONLINE_PREFIX), false);
}
