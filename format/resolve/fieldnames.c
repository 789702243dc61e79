#include "format/resolve/fieldnames.h"

#include "format/payload/tracepoint/tracefields.h"
#include "format/payload/tracepoint/tracenames.h"

void field_namer_deinit(struct field_namer *namer)
{
	map_for_each(entry, &namer->layouts) {
		record_layout_deinit(entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&namer->layouts);
	buf_deinit(&namer->data);
}

/* With only the fields that are functions, which for most tracepoints is none. */
static const struct record_layout *find_layout(struct field_namer *namer,
					       const struct schema *schema)
{
	struct record_layout *layout = map_get_pointer(&namer->layouts, (uintptr_t)schema);
	size_t kept = 0;

	if (layout)
		return layout;
	layout = mem_new(struct record_layout);
	map_put_pointer(&namer->layouts, (uintptr_t)schema, layout);
	/* It is for whoever prints the events to complain. */
	error_free(record_layout_parse(layout, schema->detail));
	vec_for_each(field, &layout->fields)
		if (field->is_function && kept < TRACE_NAMES_MAX)
			layout->fields.items[kept++] = *field;
	layout->fields.count = kept;
	return layout;
}

void field_namer_apply(struct field_namer *namer, struct kernel *kernel,
		       const struct warner *warner, struct event *event)
{
	const struct record_layout *layout = find_layout(namer, event->schema);
	struct buf *data = &namer->data;

	if (!layout->fields.count || event->data.size > RECORD_MAX_SIZE)
		return;
	data->size = 0;
	buf_put(data, event->data.data, event->data.size);
	vec_for_each(field, &layout->fields) {
		struct bytes value;

		if (!record_field_locate(field, event->data, &value))
			continue;

		uint64_t address = record_field_item(field, value, 0);

		/* The kernel has the upper half of the address space. */
		if (!(address >> 63))
			continue;

		const struct site *site =
			kernel_site(kernel_view(kernel, event->time), address, false);
		const struct frame *frame = &site->frame;

		warnings_give(site->warnings, warner);
		if (frame->symbol && strlen(frame->symbol->name) <= TRACE_NAME_MAX_SIZE)
			trace_names_add(data, (struct trace_name){ address,
								   address - (frame->offset -
									      frame->symbol->start),
								   frame->symbol->name });
	}
	if (data->size == event->data.size)
		return;
	trace_names_end(data, event->data.size);
	event->data = buf_bytes(data);
	event->flags |= EVENT_NAMED;
}
