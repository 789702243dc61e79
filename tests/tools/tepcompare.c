/*
 * Compares kt's text of tracepoint records with libtraceevent's.
 *
 *   tepcompare formats FILE...   seeded random records for each format file
 *   tepcompare trace FILE        the records of a trace
 *
 * Prints the differences and a line of counts. The status is 1 if there is a difference.
 */
#include <event-parse.h>
#include <fcntl.h>
#include <stdio.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/input/reader.h"
#include "format/payload/tracepoint/printer.h"
#include "format/payload/tracepoint/tracefields.h"
#include "tests/unit/support.h"

#define RECORDS_PER_FORMAT 48

struct subject {
	struct tep_handle *tep;
	struct tep_event *event;
	struct printer *printer;
	struct bytes names; /* of the record that is being printed */
};

struct counts {
	size_t formats;	  /* that the library parses, and prints rightly */
	size_t unprinted; /* of those, the ones of which kt printed no record */
	size_t records, differences;
};

static char *name_function(void *context, unsigned long long *address, char **module)
{
	const struct subject *subject = context;
	struct trace_name found;

	if (!trace_names_find(subject->names, *address, &found))
		return NULL;
	*address = found.start;
	*module = NULL;
	return (char *)found.name;
}

static void subject_deinit(struct subject *subject)
{
	printer_destroy(subject->printer);
	tep_free(subject->tep);
}

/*
 * The library takes a ^ b and 'c' for 0, and an index into a dynamic array for a count of bytes.
 * Some versions have no %c. test_tracepoint.c has the right values.
 */
static bool is_miscalculated(const char *format)
{
	return strstr(format, " ^ ") || strstr(format, " '") || strstr(format, "%c") ||
	       (strstr(format, "__get_") && strstr(format, ")["));
}

/* False if the library is no oracle for @format. */
static bool subject_init(struct subject *subject, struct bytes format)
{
	AUTO_FREE char *text = mem_printf("%.*s", (int)format.size, format.data);

	subject->tep = tep_alloc();
	tep_set_function_resolver(subject->tep, name_function, subject);
	tep_set_file_bigendian(subject->tep, TEP_LITTLE_ENDIAN);
	tep_set_long_size(subject->tep, sizeof(uint64_t));
	if (tep_parse_format(subject->tep, &subject->event, text, format.size, "kt") ||
	    subject->event->flags & TEP_EVENT_FL_FAILED || is_miscalculated(text))
		return false;
	subject->printer = printer_compile(subject->event);
	return true;
}

static void print_by_library(struct subject *subject, struct trace_data data, struct buf *out)
{
	/* The library counts on a NUL after the last string. */
	AUTO_FREE uint8_t *padded = mem_zalloc(data.record.size + 8, 1);
	struct tep_record record = { .data = padded, .size = (int)data.record.size };
	struct trace_seq line;

	memcpy(padded, data.record.data, data.record.size);
	subject->names = data.names;
	trace_seq_init(&line);
	tep_print_event(subject->tep, &line, &record, "%s", TEP_PRINT_INFO);
	while (line.len && line.buffer[line.len - 1] == '\n')
		line.len--;
	text_plain(out, bytes_of(line.buffer, line.len));
	trace_seq_destroy(&line);
}

/* False if kt declines the record, which might then crash the library. */
static bool compare(struct subject *subject, struct trace_data data, struct counts *counts)
{
	AUTO_BUF struct buf ours = { 0 }, theirs = { 0 };
	AUTO_FREE uint8_t *exact = mem_dup(data.record.data, data.record.size);

	data.record.data = exact;
	if (!subject->printer || !printer_print(subject->printer, data, &ours))
		return false;
	print_by_library(subject, data, &theirs);
	buf_string(&ours);
	buf_string(&theirs);
	/* Where the library complains in place of printing an argument, kt may know better. */
	if (strstr((char *)theirs.data, "NOT FIELD"))
		return true;
	counts->records++;
	if (!bytes_equal(buf_bytes(&ours), buf_bytes(&theirs))) {
		counts->differences++;
		printf("%s\n  kt:  %s\n  tep: %s\n", subject->event->name, ours.data, theirs.data);
	}
	return true;
}

/* Mostly the values that tables name, that lengths have, and at which a sign or a width turns. */
static uint64_t random_value(uint64_t *seed)
{
	switch (random_below(seed, 6)) {
	case 0:
		return 0;
	case 1:
		return random_below(seed, 5);
	case 2:
		return random_below(seed, 40);
	case 3:
		return -random_below(seed, 40);
	case 4:
		return (UINT64_C(1) << random_below(seed, 64)) - random_below(seed, 2);
	default:
		return random_next(seed);
	}
}

static void fill_array(uint8_t *bytes, size_t size, uint64_t *seed)
{
	static const uint8_t starts[][12] = {
		{ 2 },			      /* AF_INET */
		{ 10 },			      /* AF_INET6 */
		{ [10] = 0xff, [11] = 0xff }, /* an IPv4-mapped address */
		{ [10] = 0x5e, [11] = 0xfe }, /* an ISATAP address */
	};
	uint64_t style = random_below(seed, 4), start = random_below(seed, 2 * ARRAY_SIZE(starts));

	for (size_t i = 0; i < size; i++) {
		if (style == 0)
			bytes[i] = 'a' + random_below(seed, 26);
		else
			bytes[i] = style == 1 || !random_below(seed, 5) ? random_next(seed) : 0;
	}
	if (start < ARRAY_SIZE(starts))
		memcpy(bytes, starts[start], MIN(size, start < 2 ? 2 : sizeof(*starts)));
}

/* Appends the field's bytes to @record, and returns their location. */
static uint64_t add_dynamic(struct buf *record, const struct tep_format_field *field,
			    uint64_t *seed)
{
	size_t size = 4 + 4 * random_below(seed, 12), position = record->size;

	fill_array(buf_room(record, size), size, seed);
	record->size += size;
	if (field->flags & TEP_FIELD_IS_RELATIVE)
		position -= field->offset + field->size;
	return size << 16 | position;
}

/* Appends a record and the names of some of its values, and returns the size of the record. */
static size_t make_record(struct buf *data, const struct tep_event *event, uint64_t *seed)
{
	AUTO_BUF struct buf names = { 0 };
	size_t size = 8;

	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next)
		size = MAX(size, (size_t)field->offset + (field->size ? field->size : 32));
	buf_le(data, event->id, 2);
	buf_repeat(data, 0, size - 2);
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next) {
		bool is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
		uint64_t value = is_dynamic ? add_dynamic(data, field, seed) : random_value(seed);

		if (!is_dynamic &&
		    (field->flags & TEP_FIELD_IS_ARRAY || !is_word_size(field->size)))
			fill_array(data->data + field->offset, field->size ? field->size : 32,
				   seed);
		else
			memcpy(data->data + field->offset, &value, field->size);
		if (random_below(seed, 2))
			trace_names_add(&names, (struct trace_name){ value, value & ~15, "named" });
	}
	size = data->size;
	buf_put(data, names.data, names.size);
	return size;
}

static struct error *compare_format(const char *path, struct counts *counts)
{
	AUTO(subject_deinit) struct subject subject = { 0 };
	AUTO_BUF struct buf format = { 0 };
	bool printed = false;
	uint64_t seed = 1;

	if (file_read(AT_FDCWD, path, MiB, &format))
		return error_new("cannot read %s", path);
	if (!subject_init(&subject, buf_bytes(&format)))
		return NULL;
	for (int i = 0; i < RECORDS_PER_FORMAT; i++) {
		AUTO_BUF struct buf made = { 0 };
		size_t size = make_record(&made, subject.event, &seed);
		struct trace_data data = { bytes_of(made.data, size),
					   bytes_of(made.data + size, made.size - size) };

		printed |= compare(&subject, data, counts);
	}
	counts->formats++;
	counts->unprinted += !printed;
	if (!printed)
		printf("%s: not printed\n", path);
	return NULL;
}

/* A real record that kt declines is a difference, if it has a printer for the format. */
static struct error *compare_trace(const char *path, struct counts *counts)
{
	struct reader_options options = { 0 };
	struct trace_reader *reader;
	const struct event *event;
	struct error *error;

	vec_push(&options.paths, (char *)path);
	TRY(trace_reader_open(&options, &reader));
	while (!(error = trace_reader_next(reader, &event)) && event) {
		AUTO(subject_deinit) struct subject subject = { 0 };

		if (event->type != EVENT_TRACEPOINT ||
		    !subject_init(&subject, event->schema->detail))
			continue;
		if (subject.printer && !compare(&subject, trace_data_split(event), counts)) {
			counts->differences++;
			printf("%s: a record was not printed\n", event->schema->name);
		}
	}
	trace_reader_close(reader);
	vec_deinit(&options.paths);
	return error;
}

/* libtraceevent loses a token of some formats that it cannot parse. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so\n";
}

int main(int argc, char **argv)
{
	struct counts counts = { 0 };

	tep_set_loglevel(TEP_LOG_NONE);
	for (int i = 2; i < argc; i++) {
		struct error *error = strcmp(argv[1], "trace") ? compare_format(argv[i], &counts) :
								 compare_trace(argv[i], &counts);

		if (error) {
			fprintf(stderr, "tepcompare: %s\n", error->message);
			error_free(error);
			return 2;
		}
	}
	printf("formats %zu unprinted %zu records %zu differences %zu\n", counts.formats,
	       counts.unprinted, counts.records, counts.differences);
	return counts.differences != 0;
}
