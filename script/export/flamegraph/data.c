#include "script/export/flamegraph/data.h"

#include "format/base/json.h"
#include "script/export/gzip.h"

struct buf *data_next_item(struct output *output)
{
	struct buf *out = &output->buf;

	if (out->data[out->size - 1] != '[') {
		output_drain(output);
		buf_putc(out, ',');
	}
	return out;
}

void data_put_string(struct buf *out, const char *string)
{
	AUTO_BUF struct buf plain = { 0 };
	AUTO_BUF struct buf json = { 0 };

	text_plain(&plain, bytes_of_string(string));
	text_json(&json, buf_bytes(&plain));
	for (size_t i = 0; i < json.size; i++)
		if (json.data[i] == '<')
			buf_puts(out, "\\u003c");
		else
			buf_putc(out, json.data[i]);
}

void data_put_interned(struct output *output, const char *key, const struct intern *strings)
{
	buf_putc(json_key(&output->buf, key), '[');
	for (uint32_t id = 1; id <= intern_count(strings); id++)
		data_put_string(data_next_item(output), intern_text(strings, id));
	buf_putc(&output->buf, ']');
}

/* Without the padding, which atob() does not need. */
static void put_base64(struct output *output, struct bytes bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint32_t bits = 0, count = 0;

	for (size_t i = 0; i < bytes.size; i++) {
		bits = (bits & 0xff) << 8 | bytes.data[i];
		for (count += 8; count >= 6; count -= 6)
			buf_putc(&output->buf, digits[bits >> (count - 6) & 63]);
		output_drain(output);
	}
	if (count)
		buf_putc(&output->buf, digits[bits << (6 - count) & 63]);
}

void data_put_table(struct output *output, const struct packed_table *table)
{
	AUTO(gzip_deinit) struct gzip gzip;
	AUTO_BUF struct buf packed = { 0 };

	gzip_init(&gzip);
	buf_svarint(&gzip.in, (int64_t)table->rows);
	buf_svarint(&gzip.in, table->columns);
	for (unsigned column = 0; column < table->columns; column++) {
		bool differenced = table->differenced >> column & 1;
		int64_t previous = 0;

		buf_svarint(&gzip.in, differenced);
		for (size_t row = 0; row < table->rows; row++) {
			int64_t value = table->value(table->context, row, column);

			buf_svarint(&gzip.in, value - previous);
			previous = differenced ? value : 0;
			gzip_drain(&gzip, false, &packed);
		}
	}
	gzip_drain(&gzip, true, &packed);
	buf_putc(json_key(&output->buf, table->key), '"');
	put_base64(output, buf_bytes(&packed));
	buf_putc(&output->buf, '"');
}
