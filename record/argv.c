#include "record/argv.h"

void argv_put(struct buf *out, struct bytes memory, bool cut)
{
	if (!memory.size)
		return;
	buf_put(out, memory.data, memory.size);
	if (cut)
		buf_puts(out, "...");
	if (out->data[out->size - 1])
		buf_putc(out, '\0');
}
