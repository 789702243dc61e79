#include "format/payload/sdt/probe.h"

#include "format/base/cursor.h"

const char *probe_type_name(enum probe_type type)
{
	static const char *const names[PROBE_TYPES] = { "int", "uint", "hex", "float", "str" };

	return names[type];
}

void probe_signature_encode(struct buf *out, const struct probe_signature *signature)
{
	buf_putc(out, signature->count);
	for (size_t i = 0; i < signature->count; i++) {
		buf_putc(out, signature->args[i].type);
		buf_putc(out, signature->args[i].size);
	}
}

const char *probe_signature_decode(struct bytes detail, struct probe_signature *signature)
{
	struct cursor in = cursor_over(detail);

	signature->count =
		cursor_bounded(&in, PROBE_ARGS_MAX, "a probe has more than 12 arguments");
	for (size_t i = 0; i < signature->count; i++) {
		struct probe_arg *arg = &signature->args[i];

		arg->type = cursor_bounded(&in, PROBE_TYPES - 1, "an argument has an unknown type");
		arg->size = cursor_u8(&in);
		if (arg->size < (arg->type == PROBE_FLOAT ? 4 : 1) || arg->size > 8 ||
		    !powerof2(arg->size))
			cursor_fail(&in, "an argument has an impossible size");
	}
	return in.problem;
}

static uint64_t extend(struct probe_arg arg, uint64_t bits)
{
	unsigned spare = 64 - 8 * arg.size;

	bits <<= spare;
	return arg.type == PROBE_INT ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

static bool has_string(enum probe_state state)
{
	return state == PROBE_STRING || state == PROBE_STRING_CUT;
}

static void put_value(struct buf *out, const struct probe_value *value)
{
	buf_putc(out, value->state);
	if (value->state != PROBE_UNREADABLE)
		buf_svarint(out, value->bits);
	if (has_string(value->state))
		buf_blob(out, value->string);
}

static struct probe_value take_value(struct cursor *in)
{
	struct probe_value value = { .state = cursor_bounded(in, PROBE_STATES - 1, "bad state") };

	if (value.state != PROBE_UNREADABLE)
		value.bits = cursor_svarint(in);
	if (has_string(value.state))
		value.string = cursor_blob(in);
	return cursor_ok(in) ? value : (struct probe_value){ .state = PROBE_UNREADABLE };
}

void probe_value_encode(struct buf *out, struct probe_arg arg, const struct probe_value *value)
{
	put_value(out,
		  &(struct probe_value){ value->state, extend(arg, value->bits), value->string });
}

void probe_values_decode(const struct probe_signature *signature, struct bytes data,
			 struct probe_value values[PROBE_ARGS_MAX])
{
	struct cursor in = cursor_over(data);

	for (size_t i = 0; i < signature->count; i++) {
		values[i] = take_value(&in);
		values[i].bits = extend(signature->args[i], values[i].bits);
	}
}

void probe_strip(struct bytes data, struct buf *out)
{
	struct cursor in = cursor_over(data);

	for (size_t i = 0; i < PROBE_ARGS_MAX && cursor_left(&in); i++) {
		struct probe_value value = take_value(&in);

		if (value.state != PROBE_UNREADABLE)
			value.state = PROBE_VALUE;
		put_value(out, &value);
	}
}
