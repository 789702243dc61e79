#include "format/payload/sdt/sdt.h"

#include <math.h>

#include "format/base/text.h"
#include "format/payload/sdt/probe.h"

static const char *const arg_names[PROBE_ARGS_MAX] = {
	"arg1", "arg2", "arg3", "arg4",	 "arg5",  "arg6",
	"arg7", "arg8", "arg9", "arg10", "arg11", "arg12",
};

static struct error *sdt_parse(UNUSED void *state, const struct schema *schema, void **layout)
{
	struct probe_signature signature = { 0 };
	const char *problem = probe_signature_decode(schema->detail, &signature);

	if (problem)
		return error_new("%s", problem);
	*layout = mem_dup(&signature, sizeof(signature));
	return NULL;
}

static double real_of(size_t size, uint64_t bits)
{
	union {
		uint32_t bits;
		float value;
	} narrow = { bits };
	union {
		uint64_t bits;
		double value;
	} wide = { bits };

	return size == sizeof(float) ? narrow.value : wide.value;
}

/* JSON has no infinity and no NaN. */
static void put_float(struct buf *out, size_t size, uint64_t bits, bool json)
{
	const char *quote = json && !isfinite(real_of(size, bits)) ? "\"" : "";

	buf_puts(out, quote);
	real_print(out, real_of(size, bits), size == sizeof(float));
	buf_puts(out, quote);
}

static void put_number(struct buf *out, struct probe_arg arg, uint64_t bits, bool json)
{
	if (arg.type == PROBE_INT) {
		buf_signed(out, bits);
	} else if (arg.type == PROBE_UINT) {
		buf_decimal(out, bits);
	} else if (arg.type == PROBE_FLOAT) {
		put_float(out, arg.size, bits, json);
	} else if (arg.type == PROBE_STR && !bits) {
		buf_puts(out, json ? "null" : "NULL");
	} else {
		buf_puts(out, json ? "\"0x" : "0x");
		buf_hex(out, bits);
		buf_puts(out, json ? "\"" : "");
	}
}

static void sdt_text(UNUSED void *state, void *layout, const struct event *event, struct buf *out)
{
	const struct probe_signature *signature = layout;
	struct probe_value values[PROBE_ARGS_MAX];

	probe_values_decode(signature, event->data, values);
	for (size_t i = 0; i < signature->count; i++) {
		enum probe_state got = values[i].state;

		buf_puts(out, i ? " " : "");
		buf_puts(out, arg_names[i]);
		buf_putc(out, '=');
		if (got == PROBE_VALUE || got == PROBE_STRING_UNREADABLE)
			put_number(out, signature->args[i], values[i].bits, false);
		if (got == PROBE_STRING || got == PROBE_STRING_CUT)
			text_quoted(out, values[i].string);
		if (got == PROBE_STRING_CUT)
			buf_puts(out, "...");
		if (got == PROBE_UNREADABLE || got == PROBE_STRING_UNREADABLE)
			buf_puts(out, "<unreadable>");
	}
}

static void sdt_json(UNUSED void *state, void *layout, const struct event *event,
		     struct json_args *args)
{
	const struct probe_signature *signature = layout;
	struct probe_value values[PROBE_ARGS_MAX];

	probe_values_decode(signature, event->data, values);
	for (size_t i = 0; i < signature->count; i++) {
		struct buf *out = json_args_key(args, arg_names[i]);
		enum probe_state got = values[i].state;

		if (got == PROBE_VALUE) {
			put_number(out, signature->args[i], values[i].bits, true);
		} else if (got == PROBE_STRING || got == PROBE_STRING_CUT) {
			text_json(out, values[i].string);
		} else {
			buf_puts(out, "null");
			json_args_unreadable(args, arg_names[i]);
		}
		if (got == PROBE_STRING_CUT)
			json_args_truncated(args, arg_names[i]);
	}
}

static void sdt_list(void *layout, struct intern *names)
{
	for (size_t i = 0; i < ((struct probe_signature *)layout)->count; i++)
		intern_string(names, arg_names[i]);
}

static struct value value_of(struct probe_arg arg, const struct probe_value *got)
{
	static const enum value_type types[PROBE_TYPES] = {
		[PROBE_INT] = VALUE_SIGNED,  [PROBE_UINT] = VALUE_UNSIGNED,
		[PROBE_HEX] = VALUE_ADDRESS, [PROBE_FLOAT] = VALUE_REAL,
		[PROBE_STR] = VALUE_ADDRESS,
	};

	if (got->state != PROBE_VALUE)
		return value_of_text(got->string);
	return (struct value){ types[arg.type], .number = got->bits,
			       .real = real_of(arg.size, got->bits) };
}

static void sdt_visit(void *layout, const struct event *event, const char *const *path,
		      struct visitor *visitor)
{
	const struct probe_signature *signature = layout;
	struct probe_value values[PROBE_ARGS_MAX];

	for (size_t i = 0; i < signature->count && !path[1]; i++) {
		if (strcmp(arg_names[i], path[0]))
			continue;
		probe_values_decode(signature, event->data, values);
		if (values[i].state == PROBE_UNREADABLE ||
		    values[i].state == PROBE_STRING_UNREADABLE)
			return;

		struct value value = value_of(signature->args[i], &values[i]);

		visitor->accept(visitor, &value);
	}
}

static void sdt_strip(UNUSED void *layout, struct event *event, struct buf *room)
{
	probe_strip(event->data, room);
	event->data = buf_bytes(room);
}

const struct payload_ops sdt_payload = {
	.parse = sdt_parse,
	.release = free,
	.text = sdt_text,
	.json = sdt_json,
	.list = sdt_list,
	.visit = sdt_visit,
	.strip = sdt_strip,
};
