/* Turns the kernel's records into the events of a trace. Worker thread. */
#pragma once

#include "format/resolve/raw.h"
#include "record/syscall/catalog.h"

/* The caller sets @catalog and zeroes the rest. */
struct transcoder {
	struct catalog *catalog;
	struct map parts; /* copies of the parts that wait for their calls, by caller */
	struct buf data, path;
};

/* Completes @raw, whose data is valid until the next call. A part becomes RAW_NONE, and a record
 * that makes no sense RAW_LOST. @bytes holds at least a struct call_record. */
void transcode(struct transcoder *transcoder, struct bytes bytes, struct raw_event *raw);
void transcoder_deinit(struct transcoder *transcoder);
