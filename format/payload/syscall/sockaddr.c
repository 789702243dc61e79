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

/* An abstract name starts with a NUL, and may hold more. */
static struct bytes unix_path(struct bytes name)
{
	if (name.data[0])
		name.size = strnlen((const char *)name.data, name.size);
	return name;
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
	if (family == FAMILY_UNIX)
		rest = unix_path(rest);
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

enum member_part {
	PART_FAMILY,
	PART_PORT,
	PART_HOST,
	PART_WORD,
	PART_PATH,
};

/* Under the names that they have in JSON. */
static const struct {
	const char *name;
	enum member_part part;
	unsigned family, offset, size;
} members[] = {
	{ "sa_family", PART_FAMILY, 0, 0, 2 },
	{ "sin_port", PART_PORT, FAMILY_INET, 2, 2 },
	{ "sin_addr", PART_HOST, FAMILY_INET, 4, 4 },
	{ "sin6_port", PART_PORT, FAMILY_INET6, 2, 2 },
	{ "sin6_addr", PART_HOST, FAMILY_INET6, 8, 16 },
	{ "sin6_scope_id", PART_WORD, FAMILY_INET6, 24, 4 },
	{ "sun_path", PART_PATH, FAMILY_UNIX, 2, 1 },
	{ "nl_pid", PART_WORD, FAMILY_NETLINK, 4, 4 },
	{ "nl_groups", PART_WORD, FAMILY_NETLINK, 8, 4 },
};

const char *sockaddr_member(size_t index)
{
	return index < ARRAY_SIZE(members) ? members[index].name : NULL;
}

void sockaddr_visit(const struct shape *family, struct bytes bytes, const char *name,
		    struct visitor *visitor)
{
	struct cursor in = cursor_over(bytes);
	unsigned number = cursor_u16(&in);
	size_t i = 0;

	while (i < ARRAY_SIZE(members) && strcmp(members[i].name, name))
		i++;
	if (i == ARRAY_SIZE(members) || bytes.size < members[i].offset + members[i].size ||
	    (members[i].family && members[i].family != number))
		return;

	struct value value = { VALUE_UNSIGNED, .number = number };
	char host[INET6_ADDRSTRLEN];

	in = cursor_over(bytes_of(bytes.data + members[i].offset, bytes.size - members[i].offset));
	visitor->scratch->size = 0;
	switch (members[i].part) {
	case PART_FAMILY:
		number_text(visitor->scratch, family, number);
		value.text = buf_bytes(visitor->scratch);
		break;
	case PART_PORT:
		value.number = ntohs(htole16(cursor_u16(&in)));
		break;
	case PART_HOST:
		inet_ntop(number == FAMILY_INET ? AF_INET : AF_INET6, in.at, host, sizeof(host));
		value = value_of_text(bytes_of_string(host));
		break;
	case PART_WORD:
		value.number = cursor_u32(&in);
		break;
	case PART_PATH:
		value = value_of_text(unix_path(cursor_rest(&in)));
		break;
	}
	visitor->accept(visitor, &value);
}

bool network_address_format(const struct shape *shape, struct bytes bytes, struct buf *out)
{
	char host[INET6_ADDRSTRLEN];

	if (shape->form == FORM_IP_ADDRESS && (bytes.size == 4 || bytes.size == 16)) {
		buf_puts(out, inet_ntop(bytes.size == 4 ? AF_INET : AF_INET6, bytes.data, host,
					sizeof(host)));
		return true;
	}
	if (shape->form != FORM_LINK_ADDRESS || !bytes.size)
		return false;
	for (size_t i = 0; i < bytes.size; i++)
		buf_printf(out, i ? ":%02x" : "%02x", bytes.data[i]);
	return true;
}
