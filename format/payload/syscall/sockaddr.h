/* Socket addresses. Their layouts and family numbers are the same on every architecture. */
#pragma once

#include "format/payload/syscall/signature.h"
#include "format/payload/value.h"

/* @family has the names. @bytes may be of any length: what is missing is left out. */
void sockaddr_print(struct buf *out, const struct shape *family, struct bytes bytes, bool json);

/* The names of the members of all families, from index 0; NULL after the last. */
const char *sockaddr_member(size_t index);

/* Gives the member called @name, if this address has it. */
void sockaddr_visit(const struct shape *family, struct bytes bytes, const char *name,
		    struct visitor *visitor);

/*
 * Appends "10.0.0.1" or "02:00:00:00:00:01", if the form of @shape makes such an address of @bytes.
 */
bool network_address_format(const struct shape *shape, struct bytes bytes, struct buf *out);
