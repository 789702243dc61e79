#include "format/payload/tracepoint/pointee.h"

#include <netinet/in.h>

#define MAC_SIZE 6
#define IPV4_SIZE 4
#define IPV6_SIZE 16
#define UUID_SIZE 16

/* Takes the next letter if it is one of @letters, and returns it; else 0. */
static char take_letter(const char **at, const char *letters)
{
	if (!**at || !strchr(letters, **at))
		return 0;
	return *(*at)++;
}

static const char *parse_ip(struct pointee *pointee, const char *at)
{
	char version = *at++;

	if (version == '4')
		pointee->kind = POINTEE_IPV4;
	else
		pointee->kind = version == '6' ? POINTEE_IPV6 : POINTEE_SOCKADDR;
	for (char option; version == 'S' && (option = take_letter(&at, "pfs"));)
		pointee->with_port |= option == 'p';
	if (version != '6') {
		char order = take_letter(&at, "hlnb");

		pointee->reversed = order == 'h' || order == 'l';
	}
	pointee->compressed = version != '4' && take_letter(&at, "c") && !pointee->contiguous;
	return at;
}

const char *pointee_parse(struct pointee *pointee, const char *at)
{
	const char *start = at;
	char letter = take_letter(&at, "MmIiUh"), option;

	*pointee = (struct pointee){ .contiguous = letter == 'i' };
	switch (letter) {
	case 'M':
	case 'm':
		option = take_letter(&at, "RF");
		pointee->kind = POINTEE_MAC;
		pointee->reversed = option == 'R';
		if (letter == 'M')
			pointee->separator = option == 'F' ? '-' : ':';
		return at;
	case 'I':
	case 'i':
		return *at && strchr("46S", *at) ? parse_ip(pointee, at) : start;
	case 'U':
		option = take_letter(&at, "bBlL");
		pointee->kind = POINTEE_UUID;
		pointee->reversed = option == 'l' || option == 'L';
		pointee->upper_case = option == 'B' || option == 'L';
		return at;
	case 'h':
		option = take_letter(&at, "CDN");
		pointee->kind = POINTEE_HEX;
		if (!option)
			pointee->separator = ' ';
		else if (option != 'N')
			pointee->separator = option == 'C' ? ':' : '-';
		return at;
	default:
		return start;
	}
}

static void put_hex(const struct pointee *style, struct buf *out, struct bytes bytes)
{
	const char *digits = style->upper_case ? "0123456789ABCDEF" : "0123456789abcdef";

	for (size_t i = 0; i < bytes.size; i++) {
		uint8_t byte = bytes.data[style->reversed ? bytes.size - 1 - i : i];

		if (i && style->separator)
			buf_putc(out, style->separator);
		buf_putc(out, digits[byte >> 4]);
		buf_putc(out, digits[byte & 15]);
	}
}

static void put_uuid(struct pointee style, struct buf *out, const uint8_t *bytes)
{
	static const uint8_t groups[] = { 4, 2, 2, 2, 6 };

	for (size_t i = 0; i < ARRAY_SIZE(groups); bytes += groups[i++]) {
		/* The last two groups are bytes, not numbers. */
		style.reversed &= i < 3;
		buf_puts(out, i ? "-" : "");
		put_hex(&style, out, bytes_of(bytes, groups[i]));
	}
}

static void put_ipv4(const struct pointee *style, struct buf *out, const uint8_t *bytes)
{
	for (size_t i = 0; i < IPV4_SIZE; i++) {
		if (i)
			buf_putc(out, '.');
		buf_decimal_padded(out, bytes[style->reversed ? IPV4_SIZE - 1 - i : i],
				   style->contiguous ? 3 : 0, '0');
	}
}

static unsigned big_endian_16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

/* IPv4-mapped (RFC 4291) or ISATAP (RFC 5214). inet_ntop() chooses otherwise than the kernel. */
static bool ends_in_ipv4(const uint8_t *bytes)
{
	return !memcmp(bytes, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) ||
	       (!(bytes[8] & ~2) && !memcmp(bytes + 9, "\0\x5e\xfe", 3));
}

/* RFC 5952: "::" stands for the first of the longest runs of two or more zero groups. */
static void put_compressed_ipv6(struct buf *out, const uint8_t *bytes)
{
	size_t groups = ends_in_ipv4(bytes) ? 6 : 8, gap_start = 0, gap_end = 0;

	for (size_t end = 1, run = 0; end <= groups; end++) {
		run = big_endian_16(bytes + 2 * (end - 1)) ? 0 : run + 1;
		if (run > MAX(gap_end - gap_start, 1)) {
			gap_start = end - run;
			gap_end = end;
		}
	}
	for (size_t i = 0; i < groups; i++) {
		if (i >= gap_start && i < gap_end) {
			buf_puts(out, i == gap_start ? "::" : "");
			continue;
		}
		buf_puts(out, i && i != gap_end ? ":" : "");
		buf_hex(out, big_endian_16(bytes + 2 * i));
	}
	if (groups == 6) {
		buf_putc(out, ':');
		put_ipv4(&(struct pointee){ 0 }, out, bytes + IPV6_SIZE - IPV4_SIZE);
	}
}

static void put_ipv6(const struct pointee *style, struct buf *out, const uint8_t *bytes)
{
	if (style->compressed) {
		put_compressed_ipv6(out, bytes);
		return;
	}
	for (size_t i = 0; i < IPV6_SIZE; i += 2) {
		buf_puts(out, i && !style->contiguous ? ":" : "");
		buf_hex_bytes(out, bytes_of(bytes + i, 2));
	}
}

/* An address of another family is left blank. */
static bool put_sockaddr(const struct pointee *style, struct buf *out, struct bytes bytes)
{
	unsigned family = bytes.size >= 2 ? bytes.data[0] | bytes.data[1] << 8 : AF_UNSPEC;

	if (family != AF_INET && family != AF_INET6)
		return true;
	if (bytes.size <
	    (family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6)))
		return false;
	if (family == AF_INET) {
		put_ipv4(style, out, bytes.data + offsetof(struct sockaddr_in, sin_addr));
	} else {
		buf_puts(out, style->with_port ? "[" : "");
		put_ipv6(style, out, bytes.data + offsetof(struct sockaddr_in6, sin6_addr));
		buf_puts(out, style->with_port ? "]" : "");
	}
	if (style->with_port) {
		buf_putc(out, ':');
		buf_decimal(out,
			    big_endian_16(bytes.data + offsetof(struct sockaddr_in, sin_port)));
	}
	return true;
}

bool pointee_put(const struct pointee *pointee, struct buf *out, struct bytes bytes)
{
	if (pointee->kind == POINTEE_SOCKADDR)
		return put_sockaddr(pointee, out, bytes);
	if (pointee->kind == POINTEE_IPV4 && bytes.size == IPV4_SIZE)
		put_ipv4(pointee, out, bytes.data);
	else if (pointee->kind == POINTEE_IPV6 && bytes.size == IPV6_SIZE)
		put_ipv6(pointee, out, bytes.data);
	else if (pointee->kind == POINTEE_UUID && bytes.size == UUID_SIZE)
		put_uuid(*pointee, out, bytes.data);
	else if (pointee->kind == POINTEE_HEX ||
		 (pointee->kind == POINTEE_MAC && bytes.size == MAC_SIZE))
		put_hex(pointee, out, bytes);
	else
		return false;
	return true;
}
