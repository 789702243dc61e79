/* From the text of a format file, which may be hostile, to its printer. */
#pragma once

#include "format/payload/tracepoint/printer.h"

/* NULL if libtraceevent does not understand @format, or if printer_compile() refuses it. */
struct printer *print_format_parse(struct bytes format);
