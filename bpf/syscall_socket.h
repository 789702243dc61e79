/* What has to be known of a socket to tell whether a receive wrote its buffers. */
#pragma once

#include "bpf/syscall_path.h"

#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000
#define SOCK_STREAM 1
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262

struct sock {
	__u16 sk_type, sk_protocol;
} KERNEL_STRUCT;

struct socket {
	struct sock *sk;
} KERNEL_STRUCT;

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
