/* Prints the arguments of SDT probes. */
#pragma once

#include "format/payload/payload.h"

extern const struct payload_ops sdt_payload;
