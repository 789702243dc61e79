/* Socket addresses. Their layouts and family numbers are the same on every architecture. */
#pragma once

#include "format/payload/syscall/signature.h"

/* @family has the names. @bytes may be of any length: what is missing is left out. */
void sockaddr_print(struct buf *out, const struct shape *family, struct bytes bytes, bool json);
