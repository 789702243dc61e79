/* Which parts of a tracepoint's record may have come from user memory. */
#pragma once

#include "format/payload/tracepoint/tracefields.h"

/* Fills the @record.size bytes at @out with @record, but with zeroes in place of those parts. */
void record_strip(const char *tracepoint, const struct record_layout *layout, struct bytes record,
		  uint8_t *out);
