/* What has to be known of a socket to tell what a call's buffers hold. */
#pragma once

#include "bpf/syscall_path.h"

#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000
#define SOCK_STREAM 1
#define NETLINK_ROUTE 0
#define NETLINK_KOBJECT_UEVENT 15
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262

/* The enum socket_class of descriptor @fd of the task_struct at @task. */
static __always_inline __u32 socket_class(__u64 task, __u32 fd)
{
	__u64 file = file_of(task, fd), socket = PEEK(file, file, private_data);

	/* Any other file's private data is something else, which does not point back. */
	if (!socket || PEEK(socket, socket, file) != file)
		return SOCKET_OTHER;

	__u64 sock = PEEK(socket, socket, sk);

	if (PEEK(sock_common, sock, skc_family) != AF_NETLINK)
		return SOCKET_OTHER;
	switch (PEEK(sock, sock, sk_protocol)) {
	case NETLINK_ROUTE:
		return SOCKET_NETLINK_ROUTE;
	case NETLINK_KOBJECT_UEVENT: /* its messages are text, without a header */
		return SOCKET_OTHER;
	default:
		return SOCKET_NETLINK;
	}
}

/* With MSG_TRUNC, other protocols fill the buffers as usual. TCP only counts the bytes. */
__noinline int receive_discards(struct work *work, __u64 flags)
{
	if (!work || (flags & (MSG_TRUNC | MSG_ERRQUEUE)) != MSG_TRUNC)
		return false;

	__u64 socket = PEEK(file, file_of(work->task, work->record.args[0]), private_data);
	__u64 sock = PEEK(socket, socket, sk), protocol = PEEK(sock, sock, sk_protocol);

	return PEEK(sock, sock, sk_type) == SOCK_STREAM &&
	       (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP);
}
