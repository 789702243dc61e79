/*
 * Some tracepoints print a field as a kernel function, with %ps. A reader has no kallsyms, so the
 * names follow the record in the event's data, and the event is marked EVENT_NAMED.
 */
#pragma once

#include "format/base/buf.h"
#include "format/model/event.h"

/* More than any of the kernel's formats needs. A reader stops at a name beyond either. */
#define TRACE_NAMES_MAX 16
#define TRACE_NAME_MAX_SIZE 1024

struct trace_name {
	uint64_t address, start; /* a field's value, and where the function that covers it begins */
	const char *name;
};

/* For @data that holds a record: any number of the first, then the second. */
void trace_names_add(struct buf *data, struct trace_name name);
void trace_names_end(struct buf *data, size_t record_size);

/* The two parts of a tracepoint's data. */
struct trace_data {
	struct bytes record, names;
};

/* Both are empty if the data is malformed. */
struct trace_data trace_data_split(const struct event *event);

/* The name points into @names. */
bool trace_names_find(struct bytes names, uint64_t address, struct trace_name *found);
