#include "format/payload/tracepoint/tracepoint.h"

#include "format/base/text.h"
#include "format/payload/tracepoint/print_format.h"
#include "format/payload/tracepoint/strip.h"

struct tracepoint {
	struct record_layout layout;
	struct bytes format;
	/* Made at the first line of text, since JSON has no use for it. It may remain NULL. */
	struct printer *printer;
	bool printer_tried;
};

static void tracepoint_release(void *layout)
{
	struct tracepoint *tracepoint = layout;

	printer_destroy(tracepoint->printer);
	record_layout_deinit(&tracepoint->layout);
	free(tracepoint);
}

static struct error *tracepoint_parse(UNUSED void *state, const struct schema *schema,
				      void **layout)
{
	struct tracepoint *tracepoint = mem_new(struct tracepoint);
	struct error *error = record_layout_parse(&tracepoint->layout, schema->detail);

	if (error) {
		tracepoint_release(tracepoint);
		return error;
	}
	tracepoint->format = schema->detail;
	*layout = tracepoint;
	return NULL;
}

static void put_item(struct buf *out, const struct record_field *field, uint64_t item, bool json)
{
	if (field->is_address) {
		buf_puts(out, json ? "\"0x" : "0x");
		buf_hex(out, item);
		buf_puts(out, json ? "\"" : "");
	} else if (field->is_signed) {
		buf_signed(out, item);
	} else {
		buf_decimal(out, item);
	}
}

static void put_value(struct buf *out, const struct record_field *field, struct bytes value,
		      bool json)
{
	if (field->is_string) {
		value.size = strnlen((const char *)value.data, value.size);
		(json ? text_json : text_plain)(out, value);
		return;
	}
	buf_puts(out, field->is_array ? "[" : "");
	for (size_t i = 0; i < value.size / field->item_size; i++) {
		buf_puts(out, i ? "," : "");
		put_item(out, field, record_field_item(field, value, i), json);
	}
	buf_puts(out, field->is_array ? "]" : "");
}

static bool put_function(struct buf *out, struct bytes names, uint64_t address)
{
	struct trace_name found;

	if (!trace_names_find(names, address, &found))
		return false;
	text_plain(out, bytes_of_string(found.name));
	buf_puts(out, "+0x");
	buf_hex(out, address - found.start);
	return true;
}

static void put_plain_fields(struct buf *out, const struct record_layout *layout,
			     struct trace_data data)
{
	size_t start = out->size;

	vec_for_each(field, &layout->fields) {
		struct bytes value;

		if (field->is_common)
			continue;
		buf_printf(out, "%s%s=", out->size > start ? " " : "", field->name);
		if (!record_field_locate(field, data.record, &value))
			buf_puts(out, "<unreadable>");
		else if (!field->is_function ||
			 !put_function(out, data.names, record_field_item(field, value, 0)))
			put_value(out, field, value, false);
	}
}

static void tracepoint_text(UNUSED void *state, void *layout, const struct event *event,
			    struct buf *out)
{
	struct tracepoint *tracepoint = layout;
	struct trace_data data = trace_data_split(event);

	if (!tracepoint->printer_tried) {
		tracepoint->printer = print_format_parse(tracepoint->format);
		tracepoint->printer_tried = true;
	}
	if (!tracepoint->printer || !printer_print(tracepoint->printer, data, out))
		put_plain_fields(out, &tracepoint->layout, data);
}

static void tracepoint_json(UNUSED void *state, void *layout, const struct event *event,
			    struct json_args *args)
{
	const struct tracepoint *tracepoint = layout;
	struct bytes record = trace_data_split(event).record;

	vec_for_each(field, &tracepoint->layout.fields) {
		struct bytes value;

		if (field->is_common)
			continue;

		struct buf *out = json_args_key(args, field->name);

		if (record_field_locate(field, record, &value)) {
			put_value(out, field, value, true);
		} else {
			buf_puts(out, "null");
			json_args_unreadable(args, field->name);
		}
	}
}

static void tracepoint_list(void *layout, struct intern *names)
{
	vec_for_each(field, &((struct tracepoint *)layout)->layout.fields)
		intern_string(names, field->name);
}

static void visit_item(const struct record_field *field, uint64_t item, struct bytes names,
		       struct visitor *visitor)
{
	struct value value = { field->is_signed ? VALUE_SIGNED : VALUE_UNSIGNED, .number = item };
	struct trace_name function;

	if (field->is_address)
		value.type = VALUE_ADDRESS;
	if (field->is_function && visitor->wants_text && trace_names_find(names, item, &function))
		value.text = bytes_of_string(function.name);
	visitor->accept(visitor, &value);
}

static void visit_text(const struct record_field *field, struct bytes bytes,
		       struct visitor *visitor)
{
	if (field->is_string) {
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
	} else {
		visitor->scratch->size = 0;
		put_value(visitor->scratch, field, bytes, false);
		bytes = buf_bytes(visitor->scratch);
	}

	struct value value = value_of_text(bytes);

	visitor->accept(visitor, &value);
}

static void tracepoint_visit(void *layout, const struct event *event, const char *const *path,
			     struct visitor *visitor)
{
	struct trace_data data = trace_data_split(event);
	uint64_t index = 0;
	bool one = path_word_is_index(path[1], &index);

	vec_for_each(field, &((struct tracepoint *)layout)->layout.fields) {
		struct bytes bytes;

		if (strcmp(field->name, path[0]))
			continue;
		if (path[1 + one] || !record_field_locate(field, data.record, &bytes))
			return;
		if (!one && (field->is_string || (field->is_array && visitor->wants_text)))
			visit_text(field, bytes, visitor);
		for (size_t i = 0; !field->is_string && i < bytes.size / field->item_size; i++)
			if (!one || i == index)
				visit_item(field, record_field_item(field, bytes, i), data.names,
					   visitor);
		return;
	}
}

static void tracepoint_strip(void *layout, struct event *event, struct buf *room)
{
	const struct tracepoint *tracepoint = layout;
	struct bytes record = trace_data_split(event).record;

	if (!tracepoint || !record.size) {
		event->data.size = 0;
		event->flags &= ~EVENT_NAMED;
		return;
	}
	buf_put(room, event->data.data, event->data.size);
	record_strip(event->schema->name, &tracepoint->layout, record,
		     room->data + (record.data - event->data.data));
	event->data = buf_bytes(room);
}

const struct payload_ops tracepoint_payload = {
	.parse = tracepoint_parse,
	.release = tracepoint_release,
	.text = tracepoint_text,
	.json = tracepoint_json,
	.list = tracepoint_list,
	.visit = tracepoint_visit,
	.strip = tracepoint_strip,
};
