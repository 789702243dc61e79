#include "format/cli/config.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/base/parse.h"

#define FILE_MAX_SIZE (1 * MiB)
#define BYTE_ORDER_MARK "\357\273\277"
#define NO_BREAK_SPACE "\302\240" /* as in what is pasted from a web page */

struct reading {
	struct config_reader reader;
	const char *name;
	struct cursor text;
	unsigned line;
	VEC(unsigned) lines; /* the number of each line that inih was given */
	char *rest;	     /* what followed a [section] on its line */
	struct error *error;
};

/* A line ends in LF, CR or both. The caller frees it. */
static char *take_line(struct cursor *text)
{
	size_t left = cursor_left(text), length = 0;

	while (length < left && text->at[length] != '\n' && text->at[length] != '\r')
		length++;
	length += length + 1 < left && text->at[length] == '\r' && text->at[length + 1] == '\n';
	length += length < left;
	return mem_strndup((const char *)cursor_take(text, length).data, length);
}

/*
 * Hands inih one line in git's dialect, which perf's file is in: indentation does not continue the
 * line before, # starts a comment anywhere, a key may follow a [section] on its line, and a key
 * alone means yes. That also leaves the odd lines of other sections to their owners.
 */
static char *next_line(char *line, int room, void *stream)
{
	struct reading *reading = stream;

	if (!reading->rest && !cursor_left(&reading->text))
		return NULL;

	bool continued = reading->rest;

	reading->line += !continued;
	vec_push(&reading->lines, reading->line);

	AUTO_FREE char *whole = continued ? take(reading->rest) : take_line(&reading->text);

	whole[strcspn(whole, "#;")] = 0;
	for (char *space; (space = strstr(whole, NO_BREAK_SPACE));)
		space[0] = space[1] = ' ';

	const char *text = parse_trim(whole);
	const char *bracket = *text == '[' ? strchr(text, ']') : NULL;

	if (bracket && bracket[1] && !continued)
		reading->rest = mem_strdup(bracket + 1);
	/*
	 * Newer versions of inih refuse a line that fills the room, so a long one is cut shorter.
	 */
	if (!*text || strpbrk(text, "=:["))
		snprintf(line, room - 1, "%s", text);
	else
		snprintf(line, room, "%.*s=yes", room / 2, text);
	return line;
}

static int take_pair(void *context, const char *section, const char *key, const char *quoted)
{
	struct reading *reading = context;
	AUTO_FREE char *title = mem_strdup(section);
	size_t length = strlen(quoted);
	bool quotes = length > 1 && strchr("\"'", *quoted) && quoted[length - 1] == *quoted;
	AUTO_FREE char *value = mem_strndup(quoted + quotes, length - 2 * quotes);
	struct config_entry entry = { reading->name, reading->line, parse_trim(title), key, value };

	if (reading->error)
		return true;
	reading->error = reading->reader.accept(reading->reader.context, &entry);
	if (reading->error)
		reading->error = error_wrap(reading->error, "%s:%u", reading->name, reading->line);
	return true;
}

struct error *config_parse(struct bytes text, const char *name, struct config_reader reader)
{
	if (text.size >= 3 && !memcmp(text.data, BYTE_ORDER_MARK, 3))
		text = bytes_of(text.data + 3, text.size - 3);

	struct reading reading = { .reader = reader, .name = name, .text = cursor_over(text) };

	if (text.size && memchr(text.data, 0, text.size))
		return error_new("%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);

	int bad = ini_parse_stream(next_line, &reading, take_pair, &reading);
	unsigned bad_line = bad > 0 ? *vec_slot(&reading.lines, bad - 1) : 0;

	vec_deinit(&reading.lines);
	free(reading.rest);
	if (reading.error || !bad_line)
		return reading.error;
	return error_new("%s:%u: this is neither a [section] nor a key = value", name, bad_line);
}

struct error *config_load(const char *base, struct config_reader reader)
{
	const char *home = getenv("HOME");

	if (!home || !*home)
		return NULL;

	AUTO_FREE char *path = mem_printf("%s/%s", home, base);
	AUTO_BUF struct buf text = { 0 };
	int errnum = file_read(AT_FDCWD, path, FILE_MAX_SIZE, &text);

	/* After su or setpriv, HOME is often someone else's. */
	if (errnum == ENOENT || errnum == ENOTDIR || (errnum == EACCES && access(home, X_OK)))
		return NULL;
	if (errnum)
		return error_errno(errnum, "cannot read %s", path);
	return config_parse(buf_bytes(&text), path, reader);
}
