#include "format/perfdata/tracing.h"

#include "format/base/parse.h"
#include "format/model/event.h"
#include "format/perfdata/layout.h"

#define TRACEPOINT_NAME_MAX_SIZE 1024

/* The rest of the line that starts with @key, for the caller to free; NULL if there is none. */
static char *line_value(struct bytes format, const char *key)
{
	size_t length = strlen(key);

	for (struct cursor in = cursor_over(format); cursor_left(&in);) {
		const uint8_t *end = memchr(in.at, '\n', cursor_left(&in)) ?: in.end;
		struct bytes line = cursor_take(&in, end - in.at);

		if (line.size > length && !memcmp(line.data, key, length))
			return mem_strndup((const char *)line.data + length,
					   MIN(line.size - length, TRACEPOINT_NAME_MAX_SIZE));
		cursor_u8(&in);
	}
	return NULL;
}

bool perf_tracing_format_id(struct bytes format, uint64_t *id)
{
	AUTO_FREE char *text = line_value(format, "ID: ");

	return text && parse_unsigned(text, id);
}

static void read_system(struct cursor *in, const char *system, perf_tracing_visit *visit,
			void *context)
{
	for (uint32_t left = cursor_u32(in); left && cursor_ok(in); left--) {
		struct bytes format = cursor_take(in, cursor_u64(in));
		AUTO_FREE char *event = line_value(format, "name: ");
		uint64_t id;

		if (format.size > SCHEMA_DETAIL_MAX_SIZE) {
			cursor_fail(in, "a tracepoint's format is larger than the limit of 1 MiB");
		} else if (!event || !perf_tracing_format_id(format, &id)) {
			cursor_fail(in, "a tracepoint's format has no name or no ID");
		} else {
			AUTO_FREE char *name =
				mem_printf("%.*s:%s", TRACEPOINT_NAME_MAX_SIZE, system, event);

			visit(context, id, name, format);
		}
	}
}

void perf_tracing_read(struct cursor *in, perf_tracing_visit *visit, void *context)
{
	struct bytes magic = bytes_of_string(PERF_TRACING_MAGIC);

	if (!bytes_equal(cursor_take(in, magic.size), magic))
		cursor_fail(in, "the tracing data does not start with its magic");
	cursor_cstring(in); /* its version */
	if (cursor_u8(in))
		cursor_fail(in, "the tracing data is big-endian");
	cursor_take(in, 5); /* the sizes of a long and of a page */
	/* Two descriptions of ftrace's own ring buffer. */
	for (int i = 0; i < 2; i++) {
		cursor_cstring(in);
		cursor_take(in, cursor_u64(in));
	}
	read_system(in, "ftrace", visit, context);
	for (uint32_t left = cursor_u32(in); left && cursor_ok(in); left--)
		read_system(in, cursor_cstring(in), visit, context);
}

static void put_cstring(struct buf *out, const char *string)
{
	buf_put(out, string, strlen(string) + 1);
}

static void put_file(struct buf *out, struct bytes content)
{
	buf_le(out, content.size, 8);
	buf_put(out, content.data, content.size);
}

void perf_tracing_begin(struct buf *out, uint32_t count)
{
	/* No record is laid out by this, but perf takes the size of a long from it. */
	static const char page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				   "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				   "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				   "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

	buf_puts(out, PERF_TRACING_MAGIC);
	put_cstring(out, "0.5");
	buf_putc(out, 0);
	buf_putc(out, 8);
	buf_le(out, 4096, 4);
	put_cstring(out, "header_page");
	put_file(out, bytes_of_string(page));
	put_cstring(out, "header_event");
	put_file(out, bytes_of("", 0));
	buf_le(out, 0, 4);
	buf_le(out, count, 4);
}

/* A system may appear any number of times, so each format gets one to itself. */
void perf_tracing_add(struct buf *out, const char *name, struct bytes format)
{
	buf_put(out, name, MIN(strcspn(name, ":"), TRACEPOINT_NAME_MAX_SIZE));
	buf_putc(out, 0);
	buf_le(out, 1, 4);
	put_file(out, format);
}

void perf_tracing_end(struct buf *out)
{
	buf_le(out, 0, 4); /* no kallsyms */
	buf_le(out, 0, 4); /* no printk formats */
}
