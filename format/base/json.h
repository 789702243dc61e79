/* Members of a JSON object that already has one: each starts with a comma. Keys are constants. */
#pragma once

#include "format/base/text.h"

static inline struct buf *json_key(struct buf *out, const char *key)
{
	buf_puts(out, ",\"");
	buf_puts(out, key);
	buf_puts(out, "\":");
	return out;
}

static inline void json_string(struct buf *out, const char *key, const char *value)
{
	text_json(json_key(out, key), bytes_of_string(value));
}

static inline void json_unsigned(struct buf *out, const char *key, uint64_t value)
{
	buf_decimal(json_key(out, key), value);
}

static inline void json_signed(struct buf *out, const char *key, int64_t value)
{
	buf_signed(json_key(out, key), value);
}

static inline void json_bool(struct buf *out, const char *key, bool value)
{
	buf_puts(json_key(out, key), value ? "true" : "false");
}

static inline void json_address(struct buf *out, const char *key, uint64_t value)
{
	buf_puts(json_key(out, key), "\"0x");
	buf_hex(out, value);
	buf_putc(out, '"');
}
