/* The two ends of a socket, from the kernel's own structs. */
#pragma once

/* clang-format off */
#include "bpf/syscall_work.h"
#include "bpf/path.h"
/* clang-format on */

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16

struct in6_addr {
	__u8 bytes[16];
} KERNEL_STRUCT;

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} KERNEL_STRUCT;

struct sock {
	struct sock_common __sk_common;
	__u16 sk_type, sk_protocol;
	struct socket *sk_socket;
} KERNEL_STRUCT;

struct socket {
	struct file *file;
	struct sock *sk;
} KERNEL_STRUCT;

/* Every struct socket is the start of one of these. */
struct socket_alloc {
	struct inode vfs_inode;
} KERNEL_STRUCT;

struct sockaddr_un {
	char sun_path[UNIX_NAME_BYTES];
} KERNEL_STRUCT;

struct unix_address {
	int len;
	struct sockaddr_un name[];
} KERNEL_STRUCT;

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
} KERNEL_STRUCT;

struct netlink_sock {
	__u32 portid;
} KERNEL_STRUCT;

/* These return how many bytes follow @ends. */

static __always_inline __u32 endpoints_of_unix(struct endpoints *ends, __u64 sock)
{
	struct unix_sock *self = (struct unix_sock *)sock;
	struct socket_alloc *peer = (void *)BPF_CORE_READ(self, peer, sk_socket);
	struct unix_address *address = BPF_CORE_READ(self, addr);
	__u64 length = address ? BPF_CORE_READ(address, len) - sizeof(ends->family) : 0;

	ends->peer_inode = peer ? BPF_CORE_READ(peer, vfs_inode.i_ino) : 0;
	clamp(length, UNIX_NAME_BYTES);
	if (!length ||
	    bpf_probe_read_kernel(ends + 1, length,
				  (char *)address + bpf_core_field_offset(address->name) +
					  sizeof(ends->family)))
		return 0;
	return length;
}

static __always_inline __u32 endpoints_of_inet(struct endpoints *ends, __u64 sock)
{
	struct sock_common *common = (struct sock_common *)sock;
	__u32 *addresses = (__u32 *)(ends + 1);

	ends->inet.port = PEEK(sock_common, sock, skc_num);
	ends->inet.peer_port = PEEK(sock_common, sock, skc_dport);
	if (ends->family == AF_INET) {
		addresses[0] = PEEK(sock_common, sock, skc_rcv_saddr);
		addresses[1] = PEEK(sock_common, sock, skc_daddr);
		return 2 * 4;
	}
	if (!bpf_core_field_exists(common->skc_v6_daddr))
		return 0;
	bpf_core_read(addresses, 16, &common->skc_v6_rcv_saddr);
	bpf_core_read(addresses + 4, 16, &common->skc_v6_daddr);
	return 2 * 16;
}

/* Appends those of the socket behind the struct file at @file, at work->walk.end. */
__noinline int endpoints_gather(struct work *work, __u64 file)
{
	struct endpoints *ends = work ? copied(work, work->walk.end) : NULL;
	__u64 sock = PEEK(socket, PEEK(file, file, private_data), sk);
	__u32 more = 0;

	if (!ends || !sock)
		return 0;
	ends->family = PEEK(sock_common, sock, skc_family);
	ends->type = PEEK(sock, sock, sk_type);
	ends->protocol = PEEK(sock, sock, sk_protocol);
	ends->peer_inode = 0;
	if (ends->family == AF_INET || ends->family == AF_INET6)
		more = endpoints_of_inet(ends, sock);
	else if (ends->family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		more = endpoints_of_unix(ends, sock);
	else if (ends->family == AF_NETLINK && bpf_core_type_exists(struct netlink_sock))
		ends->netlink_port = BPF_CORE_READ((struct netlink_sock *)sock, portid);
	work->walk.end += sizeof(*ends) + more;
	return 0;
}
