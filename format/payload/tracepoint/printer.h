/* Prints a tracepoint's record with its print format, as libtraceevent would, but safely. */
#pragma once

#include "format/payload/tracepoint/tracenames.h"

struct printer;
struct tep_event;

/* NULL if the print format is not supported. The result does not refer to @event. */
struct printer *printer_compile(struct tep_event *event);

/* Accepts NULL. */
void printer_destroy(struct printer *printer);

/* Appends plain text. False, with nothing written, if the format does not fit this record. */
bool printer_print(const struct printer *printer, struct trace_data data, struct buf *out);
