/* Syscalls as text and as JSON. */
#pragma once

#include "format/payload/payload.h"

extern const struct payload_ops syscall_payload;
