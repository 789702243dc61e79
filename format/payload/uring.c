#include "format/payload/uring.h"

#include "format/base/text.h"
#include "format/payload/fields.h"
#include "format/payload/syscall/lead.h"

void uring_line(void *options, void *layout, const struct event *event, struct buf *out)
{
	lead_put(options, event, out);
	text_plain(out, bytes_of_string(event->schema->name));
	buf_putc(out, '(');
	fields_put_text(layout, event, FIELDS_ARGUMENTS, out);
	buf_puts(out, ") = ");
	if (event->flags & EVENT_UNFINISHED)
		buf_puts(out, "? <unfinished>");
	else if (event_has_result(event))
		buf_signed(out, event->ret);
	else
		buf_putc(out, '?');
	buf_puts(out, " {");
	fields_put_text(layout, event, FIELDS_OTHERS, out);
	buf_putc(out, '}');
}
