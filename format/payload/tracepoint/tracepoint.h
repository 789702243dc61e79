/* The payload of a tracepoint: the kernel's record, described by its format file. */
#pragma once

#include "format/payload/payload.h"

extern const struct payload_ops tracepoint_payload;
