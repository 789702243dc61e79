#include "report/grouping.h"

#include "format/base/cursor.h"

/* What leads each field's text in the identity of a group. */
struct stored_value {
	uint32_t type; /* one more than enum value_type; 0 if the event lacks the field */
	uint32_t text_size;
	uint64_t number;
	double real;
};

struct keeper {
	struct visitor visitor;
	struct buf *out;
	bool kept;
};

/* The first value is the field as a whole. */
static void keep_first(struct visitor *visitor, const struct value *value)
{
	struct keeper *keeper = container_of(visitor, struct keeper, visitor);
	struct stored_value stored = { value->type + 1, value->text.size, value->number,
				       value->real };

	if (keeper->kept)
		return;
	keeper->kept = true;
	buf_put(keeper->out, &stored, sizeof(stored));
	buf_put(keeper->out, value->text.data, value->text.size);
}

uint32_t grouping_add_by_fields(struct grouping *grouping, const struct keyset *keys,
				const struct event *event)
{
	struct buf *identity = &grouping->identity;

	identity->size = 0;
	buf_varint(identity, event->context);
	vec_for_each(field, &keys->fields) {
		struct keeper keeper = { { keep_first, .wants_text = true }, .out = identity };

		field_ref_visit(*field, &grouping->reader, event, &keeper.visitor);
		if (!keeper.kept)
			buf_repeat(identity, 0, sizeof(struct stored_value));
	}
	return intern_add(&grouping->groups, buf_bytes(identity), NULL);
}

uint32_t grouping_origin(const struct grouping *grouping, struct keyset *keys, uint32_t group,
			 const struct event *event)
{
	if (!keys->fields.count)
		return keyset_origin(keys, event, NULL);

	struct cursor in = cursor_over(intern_key(&grouping->groups, group));
	struct value values[KEYS_MAX];

	cursor_varint(&in);
	for (size_t i = 0; i < keys->fields.count; i++) {
		struct stored_value stored;

		memcpy(&stored, cursor_take(&in, sizeof(stored)).data, sizeof(stored));
		values[i] = (struct value){ stored.type - 1, .number = stored.number,
					    .real = stored.real,
					    .text = cursor_take(&in, stored.text_size) };
		if (!stored.type)
			values[i] = value_of_text(bytes_of_string(NAME_UNKNOWN));
	}
	return keyset_origin(keys, event, values);
}

void grouping_clear(struct grouping *grouping)
{
	intern_clear(&grouping->groups);
}

void grouping_deinit(struct grouping *grouping)
{
	field_reader_deinit(&grouping->reader);
	intern_deinit(&grouping->groups);
	buf_deinit(&grouping->identity);
}
