#include "format/payload/timestamp.h"

#include <time.h>

#define SECONDS_WIDTH 5
#define DATE_SIZE 32

static void put_fraction(struct buf *out, uint64_t time, bool ns)
{
	uint64_t fraction = time % NSEC_PER_SEC;

	buf_putc(out, '.');
	buf_decimal_padded(out, ns ? fraction : fraction / NSEC_PER_USEC, ns ? 9 : 6, '0');
}

static void put_date(struct buf *out, const struct event *event, bool ns)
{
	uint64_t wall = event->run->wall_time + (event->time - event->run->start_time);
	time_t seconds = (time_t)(wall / NSEC_PER_SEC);
	struct tm parts;

	if (!event->run->wall_time || !gmtime_r(&seconds, &parts)) {
		buf_puts(out, NAME_UNKNOWN);
		return;
	}
	out->size += strftime((char *)buf_room(out, DATE_SIZE), DATE_SIZE, "%F %T", &parts);
	put_fraction(out, wall, ns);
}

void timestamp_put(struct buf *out, const struct event *event, enum time_style style, bool ns)
{
	uint64_t origin = style == TIME_STYLE_RELATIVE ? event->run->start_time : 0;

	if (style == TIME_STYLE_WALL) {
		put_date(out, event, ns);
	} else if (likely(event->time >= origin)) {
		buf_decimal_padded(out, (event->time - origin) / NSEC_PER_SEC, SECONDS_WIDTH, ' ');
		put_fraction(out, event->time - origin, ns);
	} else {
		uint64_t earlier = origin - event->time, seconds = earlier / NSEC_PER_SEC;

		buf_printf(out, "%*.0f", SECONDS_WIDTH, -(double)seconds);
		put_fraction(out, earlier, ns);
	}
}
