/* Syscalls as text and as JSON. */
#pragma once

#include "script/payload.h"

extern const struct payload_ops syscall_payload;
