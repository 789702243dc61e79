#include "format/payload/fields.h"

#include "format/base/cursor.h"
#include "format/base/text.h"
#include "format/payload/signal.h"
#include "format/payload/uring.h"

struct layout {
	struct field_list list;
	struct arena arena;
};

static void put_string(struct buf *out, const char *string)
{
	buf_put(out, string, strlen(string) + 1);
}

void field_list_encode(const struct field_list *list, struct buf *out)
{
	buf_varint(out, list->count);
	for (const struct named_field *field = list->fields; field < list->fields + list->count;
	     field++) {
		put_string(out, field->name);
		buf_varint(out, field->type);
		buf_varint(out, field->unit);
		buf_varint(out, field->flags);
		buf_varint(out, field->name_count);
		for (uint32_t i = 0; i < field->name_count; i++) {
			buf_svarint(out, field->names[i].value);
			put_string(out, field->names[i].name);
		}
	}
}

void field_values_encode(const struct field_list *list, const struct field_values *values,
			 struct buf *out)
{
	buf_varint(out, values->present);
	for (size_t i = 0; i < list->count; i++) {
		if (!field_is_present(values, i))
			continue;
		if (list->fields[i].type == VALUE_TEXT)
			buf_blob(out, values->slots[i].text);
		else if (list->fields[i].type == VALUE_SIGNED)
			buf_svarint(out, values->slots[i].number);
		else
			buf_varint(out, values->slots[i].number);
	}
}

bool field_values_decode(const struct field_list *list, struct bytes data,
			 struct field_values *values)
{
	struct cursor in = cursor_over(data);
	uint64_t stored = cursor_varint(&in);

	values->present = 0;
	for (size_t i = 0; i < list->count && cursor_ok(&in); i++) {
		struct field_slot *slot = &values->slots[i];

		*slot = (struct field_slot){ 0 };
		if (!(stored >> i & 1))
			continue;
		if (list->fields[i].type == VALUE_TEXT)
			slot->text = cursor_blob(&in);
		else if (list->fields[i].type == VALUE_SIGNED)
			slot->number = cursor_svarint(&in);
		else
			slot->number = cursor_varint(&in);
		values->present |= (uint64_t)cursor_ok(&in) << i;
	}
	return cursor_ok(&in);
}

/* The name that @field has for @value, or NULL. */
static const char *field_value_name(const struct named_field *field, int64_t value)
{
	for (uint32_t i = 0; i < field->name_count; i++)
		if (field->names[i].value == value)
			return field->names[i].name;
	return NULL;
}

/* Reading a schema. */

/* A field beside the time must not pass for a member that every event has. */
static bool is_reserved(const char *name)
{
	static const char *const members[] = { "type", "host",	 "run",	   "pid",      "tid",
					       "comm", "cpu",	 "cgroup", "event",    "time",
					       "args", "period", "ret",	   "duration", "stack" };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (!strcmp(name, members[i]))
			return true;
	return false;
}

static void take_field(struct cursor *in, struct arena *arena, struct named_field *field)
{
	field->name = identifier_get(in);
	field->type = cursor_bounded(in, VALUE_CHOICE, "a field has an unknown type");

	uint64_t unit = cursor_varint(in);

	field->unit = unit < UNITS ? unit : UNIT_NONE;
	field->flags = cursor_varint(in);
	field->name_count = cursor_bounded(in, FIELD_NAMES_MAX, "a field has more than 4096 names");
	if (!(field->flags & FIELD_IS_ARGUMENT) && is_reserved(field->name))
		cursor_fail(in, "a field has the name of a member of every event");
	if (field->name_count > cursor_left(in)) {
		cursor_fail(in, "a field's names run past the end");
		return;
	}

	struct value_name *names = arena_alloc(arena, field->name_count * sizeof(*names));

	for (uint32_t i = 0; i < field->name_count; i++) {
		names[i].value = cursor_svarint(in);
		names[i].name = cursor_cstring(in);
		if (strlen(names[i].name) > IDENTIFIER_MAX_SIZE)
			cursor_fail(in, "a value's name is longer than 128 bytes");
	}
	field->names = names;
}

static void fields_release(void *parsed)
{
	struct layout *layout = parsed;

	arena_deinit(&layout->arena);
	free(layout);
}

static struct error *fields_parse(UNUSED void *state, const struct schema *schema, void **result)
{
	struct layout *layout = mem_new(struct layout);
	struct cursor in = cursor_over(schema->detail);
	size_t count = cursor_bounded(&in, FIELDS_MAX, "there are more than 64 fields");
	struct named_field *fields = arena_alloc(&layout->arena, count * sizeof(*fields));

	for (size_t i = 0; i < count; i++)
		take_field(&in, &layout->arena, &fields[i]);
	if (!cursor_ok(&in)) {
		fields_release(layout);
		return error_new("byte %zu of its fields: %s", cursor_offset(&in), in.problem);
	}
	layout->list = (struct field_list){ fields, count };
	*result = layout;
	return NULL;
}

/* Reading an event. */

static struct value value_at(const struct field_list *list, const struct field_values *values,
			     size_t index)
{
	const struct named_field *field = &list->fields[index];
	const struct field_slot *slot = &values->slots[index];
	const char *name = field->type == VALUE_TEXT ? NULL : field_value_name(field, slot->number);

	return (struct value){ field->type, field->unit, slot->number,
			       .text = name ? bytes_of_string(name) : slot->text };
}

static void put_text(struct buf *out, const struct value *value)
{
	if (value->type == VALUE_TEXT) {
		text_quoted(out, value->text);
	} else if (value->text.size) {
		text_plain(out, value->text);
	} else if (value->unit == UNIT_NANOSECONDS && value->type == VALUE_UNSIGNED) {
		text_duration(out, value->number);
	} else {
		value_print_number(out, value);
	}
}

void fields_put_text(void *layout, const struct event *event, uint32_t groups, struct buf *out)
{
	const struct field_list *list = &((struct layout *)layout)->list;
	struct field_values values;
	bool whole = field_values_decode(list, event->data, &values);
	size_t start = out->size;

	for (size_t i = 0; i < list->count; i++) {
		enum field_group group = list->fields[i].flags & FIELD_IS_ARGUMENT ?
						 FIELDS_ARGUMENTS :
						 FIELDS_OTHERS;

		if (!field_is_present(&values, i) || !(groups & group))
			continue;

		struct value value = value_at(list, &values, i);

		buf_puts(out, out->size > start ? " " : "");
		buf_puts(out, list->fields[i].name);
		buf_putc(out, '=');
		put_text(out, &value);
	}
	if (!whole)
		buf_puts(out, " <malformed>");
}

bool fields_have(void *layout, const struct event *event, const char *name)
{
	const struct field_list *list = &((struct layout *)layout)->list;
	struct field_values values;

	field_values_decode(list, event->data, &values);
	for (size_t i = 0; i < list->count; i++)
		if (field_is_present(&values, i) && !strcmp(list->fields[i].name, name))
			return true;
	return false;
}

static void fields_text(UNUSED void *state, void *layout, const struct event *event,
			struct buf *out)
{
	fields_put_text(layout, event, FIELDS_ARGUMENTS | FIELDS_OTHERS, out);
}

static void put_json(struct buf *out, const struct value *value)
{
	bool is_string = value->type != VALUE_UNSIGNED && value->type != VALUE_SIGNED;

	if (value->type == VALUE_TEXT || (value->type == VALUE_CHOICE && value->text.size)) {
		text_json(out, value->text);
		return;
	}
	buf_puts(out, is_string ? "\"" : "");
	value_print_number(out, value);
	buf_puts(out, is_string ? "\"" : "");
}

static void fields_json(UNUSED void *state, void *layout, const struct event *event,
			struct json_args *args)
{
	const struct field_list *list = &((struct layout *)layout)->list;
	struct field_values values;

	if (!field_values_decode(list, event->data, &values))
		buf_puts(json_args_beside(args, "malformed"), "true");
	for (size_t i = 0; i < list->count; i++) {
		const struct named_field *field = &list->fields[i];

		if (!field_is_present(&values, i))
			continue;

		struct value value = value_at(list, &values, i);

		put_json(field->flags & FIELD_IS_ARGUMENT ? json_args_key(args, field->name) :
							    json_args_beside(args, field->name),
			 &value);
	}
}

static void fields_list(void *layout, struct intern *names)
{
	const struct field_list *list = &((struct layout *)layout)->list;

	for (size_t i = 0; i < list->count; i++)
		intern_string(names, list->fields[i].name);
}

static void fields_visit(void *layout, const struct event *event, const char *const *path,
			 struct visitor *visitor)
{
	const struct field_list *list = &((struct layout *)layout)->list;
	struct field_values values;

	for (size_t i = 0; i < list->count && !path[1]; i++) {
		if (strcmp(list->fields[i].name, path[0]))
			continue;
		field_values_decode(list, event->data, &values);
		if (!field_is_present(&values, i))
			return;

		struct value value = value_at(list, &values, i);

		visitor->accept(visitor, &value);
		return;
	}
}

static void fields_strip(void *layout, struct event *event, struct buf *room)
{
	const struct field_list *list = layout ? &((struct layout *)layout)->list : NULL;
	struct field_values values;

	if (list && field_values_decode(list, event->data, &values)) {
		for (size_t i = 0; i < list->count; i++)
			if (list->fields[i].flags & FIELD_IS_PRIVATE)
				values.present &= ~(UINT64_C(1) << i);
		field_values_encode(list, &values, room);
	}
	event->data = buf_bytes(room);
}

static void *copy_options(const struct payload_options *options)
{
	return mem_dup(options, sizeof(*options));
}

#define FIELDS_OPS                                                             \
	.parse = fields_parse, .release = fields_release, .text = fields_text, \
	.json = fields_json, .list = fields_list, .visit = fields_visit, .strip = fields_strip

const struct payload_ops fields_payload = { FIELDS_OPS };
const struct payload_ops signal_payload = { FIELDS_OPS, .create = copy_options, .destroy = free,
					    .line = signal_line };
const struct payload_ops uring_payload = { FIELDS_OPS, .create = copy_options, .destroy = free,
					   .line = uring_line };
