#include "format/payload/syscall/lead.h"

#include "format/base/text.h"

#define TIME_WIDTH 6 /* of whole milliseconds */
#define DURATION_WIDTH 2

static void put_milliseconds(struct buf *out, uint64_t time, unsigned width, bool ns)
{
	buf_decimal_padded(out, time / NSEC_PER_MSEC, width, ' ');
	buf_putc(out, '.');
	buf_decimal_padded(out, time % NSEC_PER_MSEC / (ns ? 1 : NSEC_PER_USEC), ns ? 6 : 3, '0');
}

void lead_put_task(const struct task *task, struct buf *out)
{
	text_plain(out, bytes_of_string(task->comm));
	buf_putc(out, '/');
	buf_signed(out, task->tid);
}

void lead_put(const struct payload_options *options, const struct event *event, struct buf *out)
{
	if (options->syscalls.show_timestamp) {
		if (options->time_style != TIME_STYLE_DEFAULT)
			timestamp_put(out, event, options->time_style, options->ns);
		else
			put_milliseconds(out,
					 event->time - MIN(event->time, event->run->start_time),
					 TIME_WIDTH, options->ns);
		buf_putc(out, ' ');
	}
	if (options->syscalls.show_duration) {
		size_t start = out->size;

		buf_putc(out, '(');
		put_milliseconds(out, event->duration, DURATION_WIDTH, options->ns);
		buf_puts(out, " ms): ");
		if (!(event_kinds[event->type].parts & PART_DURATION))
			memset(out->data + start, ' ', out->size - start);
	}
	lead_put_task(event->task, out);
	buf_putc(out, ' ');
}
