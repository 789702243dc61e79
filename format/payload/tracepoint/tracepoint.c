#include "format/payload/tracepoint/tracepoint.h"

#include "format/base/text.h"
#include "format/payload/tracepoint/printer.h"
#include "format/payload/tracepoint/tracefields.h"

struct tracepoint {
	struct record_layout layout;
	struct bytes format;
	/* Made at the first line of text, since JSON has no use for it. It may remain NULL. */
	struct printer *printer;
	bool printer_tried;
};

static struct error *tracepoint_create(UNUSED const struct payload_options *options, void **state)
{
	*state = printer_room_create();
	return NULL;
}

static void tracepoint_destroy(void *state)
{
	printer_room_destroy(state);
}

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

static void tracepoint_text(void *state, void *layout, const struct event *event, struct buf *out)
{
	struct tracepoint *tracepoint = layout;
	struct trace_data data = trace_data_split(event);

	if (!tracepoint->printer_tried) {
		tracepoint->printer = printer_create(tracepoint->format);
		tracepoint->printer_tried = true;
	}
	if (!tracepoint->printer || !printer_print(tracepoint->printer, state, data, out))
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

const struct payload_ops tracepoint_payload = {
	.create = tracepoint_create,
	.destroy = tracepoint_destroy,
	.parse = tracepoint_parse,
	.release = tracepoint_release,
	.text = tracepoint_text,
	.json = tracepoint_json,
};
