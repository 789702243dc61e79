#include "format/payload/syscall/sockaddr.h"

#include <arpa/inet.h>

#include "format/base/cursor.h"
#include "format/base/text.h"
#include "format/payload/syscall/scalar.h"

enum {
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	FAMILY_NETLINK = 16
};

/* The least that follows the family. */
enum {
	INET_BYTES = 6,
	INET6_BYTES = 22,
	NETLINK_BYTES = 10
};

static void print_inet(struct buf *out, struct cursor *in, bool json)
{
	unsigned port = ntohs(htole16(cursor_u16(in)));
	char host[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, cursor_take(in, 4).data, host, sizeof(host));
	if (json)
		buf_printf(out, "{\"sa_family\":%d,\"sin_port\":%u,\"sin_addr\":\"%s\"}",
			   FAMILY_INET, port, host);
	else
		buf_printf(out, "%s:%u", host, port);
}

static void print_inet6(struct buf *out, struct cursor *in, bool json)
{
	unsigned port = ntohs(htole16(cursor_u16(in))), flow = ntohl(htole32(cursor_u32(in)));
	char host[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, cursor_take(in, 16).data, host, sizeof(host));

	unsigned scope = cursor_u32(in);

	if (json)
		buf_printf(
			out,
			"{\"sa_family\":%d,\"sin6_port\":%u,\"sin6_flowinfo\":%u,\"sin6_addr\":\"%s\",\"sin6_scope_id\":%u}",
			FAMILY_INET6, port, flow, host, scope);
	else if (scope)
		buf_printf(out, "[%s%%%u]:%u", host, scope, port);
	else
		buf_printf(out, "[%s]:%u", host, port);
}

static void put_key(struct buf *out, const char *name, bool json)
{
	buf_printf(out, json ? ",\"%s\":" : ", .%s: ", name);
}

static void put_rest(struct buf *out, unsigned family, struct cursor *in, bool json)
{
	if (family == FAMILY_NETLINK && cursor_left(in) >= NETLINK_BYTES) {
		cursor_u16(in);
		put_key(out, "nl_pid", json);
		buf_decimal(out, cursor_u32(in));
		put_key(out, "nl_groups", json);
		buf_printf(out, json ? "%u" : "%#x", cursor_u32(in));
		return;
	}

	struct bytes rest = cursor_rest(in);

	if (!rest.size)
		return;
	/* An abstract name starts with a NUL, and may hold more. */
	if (family == FAMILY_UNIX && rest.data[0])
		rest.size = strnlen((const char *)rest.data, rest.size);
	put_key(out, family == FAMILY_UNIX ? "sun_path" : "sa_data", json);
	if (json)
		text_json(out, rest);
	else
		string_quote(out, rest, family == FAMILY_UNIX ? QUOTE_TEXT : QUOTE_BYTES);
}

void sockaddr_print(struct buf *out, const struct shape *family, struct bytes bytes, bool json)
{
	struct cursor in = cursor_over(bytes);
	unsigned number = cursor_u16(&in);

	if (!cursor_ok(&in)) {
		buf_puts(out, "{}");
	} else if (number == FAMILY_INET && cursor_left(&in) >= INET_BYTES) {
		print_inet(out, &in, json);
	} else if (number == FAMILY_INET6 && cursor_left(&in) >= INET6_BYTES) {
		print_inet6(out, &in, json);
	} else {
		buf_puts(out, json ? "{\"sa_family\":" : "{ .sa_family: ");
		(json ? number_json : number_text)(out, family, number);
		put_rest(out, number, &in, json);
		buf_puts(out, json ? "}" : " }");
	}
}
