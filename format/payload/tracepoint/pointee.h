/*
 * The kernel's extensions of %p that print the bytes pointed at: %pM, %pI4, %pI6, %pIS, %pU and
 * %ph. Documentation/core-api/printk-formats.rst describes them.
 */
#pragma once

#include "format/base/buf.h"

enum pointee_kind {
	POINTEE_NONE,
	POINTEE_MAC,
	POINTEE_IPV4,
	POINTEE_IPV6,
	POINTEE_SOCKADDR,
	POINTEE_UUID,
	POINTEE_HEX,
};

struct pointee {
	enum pointee_kind kind;
	char separator;	 /* between the bytes of a MAC address or of hex; 0 for none */
	bool reversed;	 /* little-endian */
	bool contiguous; /* %pi: IPv4 with leading zeroes, IPv6 without colons */
	bool compressed, with_port, upper_case;
};

/* @at follows the "%p". Returns what follows the extension: @at itself with POINTEE_NONE. */
const char *pointee_parse(struct pointee *pointee, const char *at);

/* False if @bytes have the wrong size. */
bool pointee_put(const struct pointee *pointee, struct buf *out, struct bytes bytes);
