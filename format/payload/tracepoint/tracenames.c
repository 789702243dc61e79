#include "format/payload/tracepoint/tracenames.h"

#include "format/base/cursor.h"

void trace_names_add(struct buf *data, struct trace_name name)
{
	buf_le(data, name.address, sizeof(uint64_t));
	buf_varint(data, name.address - name.start);
	buf_put(data, name.name, strlen(name.name) + 1);
}

void trace_names_end(struct buf *data, size_t record_size)
{
	buf_le(data, record_size, sizeof(uint32_t));
}

struct trace_data trace_data_split(const struct event *event)
{
	if (!(event->flags & EVENT_NAMED))
		return (struct trace_data){ .record = event->data };

	struct cursor whole = cursor_over(event->data);
	struct cursor parts = cursor_over(cursor_take(&whole, event->data.size - sizeof(uint32_t)));
	struct bytes record = cursor_take(&parts, cursor_u32(&whole));

	return (struct trace_data){ record, cursor_rest(&parts) };
}

bool trace_names_find(struct bytes names, uint64_t address, struct trace_name *found)
{
	struct cursor cursor = cursor_over(names);

	for (size_t i = 0; i < TRACE_NAMES_MAX && cursor_left(&cursor); i++) {
		found->address = cursor_u64(&cursor);
		found->start = found->address - cursor_varint(&cursor);
		found->name = cursor_cstring(&cursor);
		if (strlen(found->name) > TRACE_NAME_MAX_SIZE)
			return false;
		if (found->address == address)
			return cursor_ok(&cursor);
	}
	return false;
}
