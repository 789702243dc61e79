#include "format/payload/sdt/sdt.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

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

/* With the fewest digits that give the same number back. JSON has no infinity and no NaN. */
static void put_float(struct buf *out, size_t size, uint64_t bits, bool json)
{
	union {
		uint32_t bits;
		float value;
	} narrow = { bits };
	union {
		uint64_t bits;
		double value;
	} wide = { bits };
	double value = size == sizeof(float) ? narrow.value : wide.value;
	char text[48];

	if (!isfinite(value)) {
		buf_printf(out, json ? "\"%s\"" : "%s",
			   isnan(value) ? "nan" :
			   value < 0	? "-inf" :
					  "inf");
		return;
	}
	for (int digits = size == sizeof(float) ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG;
	     digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if ((size == sizeof(float) ? strtof(text, NULL) : strtod(text, NULL)) == value)
			break;
	}
	buf_puts(out, text);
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

/* A string cannot end its own quotes, and so pass for further arguments. */
static void put_quoted(struct buf *out, struct bytes string)
{
	size_t start = 0;

	buf_putc(out, '"');
	for (size_t i = 0; i < string.size; i++) {
		if (string.data[i] != '"' && string.data[i] != '\\')
			continue;
		text_plain(out, bytes_of(string.data + start, i - start));
		buf_putc(out, '\\');
		buf_putc(out, string.data[i]);
		start = i + 1;
	}
	text_plain(out, bytes_of(string.data + start, string.size - start));
	buf_putc(out, '"');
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
			put_quoted(out, values[i].string);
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

const struct payload_ops sdt_payload = {
	.parse = sdt_parse,
	.release = free,
	.text = sdt_text,
	.json = sdt_json,
};
