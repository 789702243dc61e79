/* Between a perf_event_attr and the name that -e gives it. */
#pragma once

#include "format/base/buf.h"
#include "format/perfdata/layout.h"

/* Reads an attr of any age: what it lacks is zero, and what is newer than kt is dropped. */
void perf_attr_read(struct perf_event_attr *attr, struct bytes bytes);

/* Appends a name for an event whose file gives it none. */
void perf_attr_name(struct buf *out, const struct perf_event_attr *attr);

/* Sets the type and config for @name if that is a generic event, with or without modifiers. */
bool perf_attr_from_name(struct perf_event_attr *attr, const char *name);

static inline bool perf_attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}
