/* Prints a tracepoint's record with its print format, through libtraceevent. */
#pragma once

#include "format/payload/tracepoint/tracenames.h"

/* Working memory, which any number of printers can share within one thread. */
struct printer_room;

struct printer_room *printer_room_create(void);
void printer_room_destroy(struct printer_room *room);

struct printer;

/* NULL if libtraceevent does not understand @format, the text of a format file. */
struct printer *printer_create(struct bytes format);

/* Accepts NULL. */
void printer_destroy(struct printer *printer);

/* Appends plain text. False, with nothing written, if it cannot be done safely for this record. */
bool printer_print(struct printer *printer, struct printer_room *room, struct trace_data data,
		   struct buf *out);
