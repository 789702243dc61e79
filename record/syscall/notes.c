#include "record/syscall/notes.h"

#include <arpa/inet.h>
#include <linux/netlink.h>

#include "format/payload/syscall/descriptor.h"
#include "format/payload/syscall/scalar.h"
#include "record/bpf/path.h"

static void put_address(struct buf *out, struct bytes address, unsigned port)
{
	char text[INET6_ADDRSTRLEN];

	if (address.size == sizeof(struct in6_addr)) {
		buf_printf(out, "[%s]", inet_ntop(AF_INET6, address.data, text, sizeof(text)));
	} else {
		/* This runs for every call on a socket, and inet_ntop() goes through printf. */
		for (size_t i = 0; i < address.size; i++) {
			buf_puts(out, i ? "." : "");
			buf_decimal(out, address.data[i]);
		}
	}
	buf_putc(out, ':');
	buf_decimal(out, port);
}

static void put_inet(struct buf *out, const struct endpoints *ends, struct bytes addresses)
{
	size_t size = addresses.size / 2;

	put_address(out, bytes_of(addresses.data, size), ends->inet.port);
	if (ends->inet.peer_port) {
		buf_puts(out, "->");
		put_address(out, bytes_of(addresses.data + size, size),
			    ntohs(ends->inet.peer_port));
	}
}

static void put_unix(struct buf *out, const struct endpoints *ends, struct bytes name)
{
	if (ends->peer_inode) {
		buf_puts(out, "->");
		buf_decimal(out, ends->peer_inode);
	}
	if (!name.size)
		return;
	buf_puts(out, name.data[0] ? "," : ",@");
	if (name.data[0])
		name.size = strnlen((const char *)name.data, name.size);
	else
		name = bytes_of(name.data + 1, name.size - 1);
	string_quote(out, name, QUOTE_TEXT);
}

static void put_netlink(struct buf *out, const struct endpoints *ends)
{
#define PROTOCOL(name) [NETLINK_##name] = #name
	static const char *const names[] = {
		PROTOCOL(ROUTE),	  PROTOCOL(USERSOCK),  PROTOCOL(SOCK_DIAG),
		PROTOCOL(XFRM),		  PROTOCOL(SELINUX),   PROTOCOL(AUDIT),
		PROTOCOL(CONNECTOR),	  PROTOCOL(NETFILTER), PROTOCOL(GENERIC),
		PROTOCOL(KOBJECT_UEVENT), PROTOCOL(RDMA),      PROTOCOL(CRYPTO),
	};

	if (ends->protocol < ARRAY_SIZE(names) && names[ends->protocol])
		buf_puts(out, names[ends->protocol]);
	else
		buf_decimal(out, ends->protocol);
	buf_printf(out, ":%u", ends->netlink_port);
}

/* The name of a socket's file is that of its protocol. One without an address goes by its inode. */
static void spell_endpoints(struct buf *out, struct bytes file, struct bytes bytes)
{
	const struct pathless *about = (const struct pathless *)file.data;
	const struct endpoints *ends = (const struct endpoints *)bytes.data;
	struct bytes rest = bytes_of(ends + 1, bytes.size - sizeof(*ends));
	bool is_inet = ends->family == AF_INET || ends->family == AF_INET6;

	buf_put(out, about + 1, file.size - sizeof(*about) - 1);
	buf_puts(out, ":[");
	if (is_inet && ends->type != SOCK_RAW && ends->inet.port && rest.size)
		put_inet(out, ends, rest);
	else if (ends->family == AF_NETLINK && ends->netlink_port)
		put_netlink(out, ends);
	else
		buf_decimal(out, about->inode);
	if (ends->family == AF_UNIX)
		put_unix(out, ends, rest);
	buf_putc(out, ']');
}

void note_transcode(const struct copy *copy, struct buf *scratch, struct buf *out)
{
	const struct descriptor_note *note = (const struct descriptor_note *)(copy + 1);

	if (copy->size < sizeof(*note) || note->path_size > copy->size - sizeof(*note))
		return;

	struct bytes file = bytes_of(note + 1, note->path_size);
	struct bytes ends = bytes_of(file.data + file.size, copy->size - sizeof(*note) - file.size);

	scratch->size = 0;
	path_spell(scratch, file, copy->flags);

	size_t path_size = scratch->size;

	if (!path_size)
		return;
	if (copy->flags & PATH_NONE && file.size > sizeof(struct pathless) &&
	    ends.size >= sizeof(struct endpoints))
		spell_endpoints(scratch, file, ends);

	const struct descriptor descriptor = {
		.fd = note->fd,
		.at_return = copy->flags & COPY_WRITTEN,
		.path = bytes_of(scratch->data, path_size),
		.endpoints = bytes_of(scratch->data + path_size, scratch->size - path_size),
	};

	descriptor_encode(&descriptor, out);
}
