/* Prints the arguments of SDT probes. */
#pragma once

#include "script/payload.h"

extern const struct payload_ops sdt_payload;
