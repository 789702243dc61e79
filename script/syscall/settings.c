#include "script/syscall/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/base/text.h"

#define PERF_FILE ".perfconfig"
#define FILE_MAX_SIZE (1 * MiB)
#define MAX_ALIGNMENT 1000
#define BYTE_ORDER_MARK "\357\273\277"
#define NO_BREAK_SPACE "\302\240" /* as in what is pasted from a web page */
#define KEY_NAMES \
	"show_arg_names, show_duration, show_timestamp, show_zeros, args_alignment, decode_fds, hex_dump, raw_buffers, short_stat"

/* Values. */

static struct error *set_switch(bool *setting, const char *key, const char *value)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(value, words[i])) {
			*setting = i % 2;
			return NULL;
		}
	}
	return error_new("trace.%s takes yes or no (on, off, true, false, 1, 0), not '%s'", key,
			 value);
}

static struct error *set_alignment(uint32_t *setting, const char *value)
{
	uint64_t number;

	if (!parse_unsigned(value, &number) || number > MAX_ALIGNMENT)
		return error_new("trace.args_alignment takes a number from 0 to %d, not '%s'",
				 MAX_ALIGNMENT, value);
	*setting = number;
	return NULL;
}

/* An unknown @key is an error with ENOENT. */
static struct error *set(struct trace_settings *settings, const char *key, const char *value)
{
	const struct {
		const char *key;
		bool *setting;
	} switches[] = {
		{ "decode_fds", &settings->decode_fds },
		{ "hex_dump", &settings->hex_dump },
		{ "raw_buffers", &settings->raw_buffers },
		{ "short_stat", &settings->short_stat },
		{ "show_arg_names", &settings->show_arg_names },
		{ "show_duration", &settings->show_duration },
		{ "show_timestamp", &settings->show_timestamp },
		{ "show_zeros", &settings->show_zeros },
	};

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (!strcasecmp(key, switches[i].key))
			return set_switch(switches[i].setting, switches[i].key, value);
	if (!strcasecmp(key, "args_alignment"))
		return set_alignment(&settings->args_alignment, value);

	struct error *error = error_new("there is no setting trace.%s; there are " KEY_NAMES, key);

	error->errnum = ENOENT;
	return error;
}

/* What follows "trace." in @key, or NULL. */
static const char *without_section(const char *key)
{
	return strncasecmp(key, "trace.", strlen("trace.")) ? NULL : key + strlen("trace.");
}

/* Files. */

struct reading {
	struct trace_settings *settings;
	const char *name;
	const struct warner *warner;
	bool is_perfs; /* the file also holds settings that kt lacks */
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
	/* Newer versions of inih refuse a line that fills the room, so a long one is cut shorter.
	 */
	if (!*text || strpbrk(text, "=:["))
		snprintf(line, room - 1, "%s", text);
	else
		snprintf(line, room, "%.*s=yes", room / 2, text);
	return line;
}

/* Whether @key is one of kt's, but for a slip of the fingers. */
static bool resembles_setting(const char *key)
{
	AUTO(strings_deinit) struct strings names = { 0 };

	parse_list(&names, KEY_NAMES);
	vec_for_each(name, &names)
		if (!strcasecmp(key, *name) || text_distance(key, *name) <= 2)
			return true;
	return false;
}

static void warn_ignored(const struct reading *reading, const char *key, const char *reason)
{
	if (!reading->is_perfs || resembles_setting(key))
		warner_say(reading->warner, "%s:%u: %s", reading->name, reading->line, reason);
}

static int take_pair(void *context, const char *section, const char *key, const char *quoted)
{
	struct reading *reading = context;
	AUTO_FREE char *title = mem_strdup(section);
	size_t length = strlen(quoted);
	bool quotes = length > 1 && strchr("\"'", *quoted) && quoted[length - 1] == *quoted;
	AUTO_FREE char *value = mem_strndup(quoted + quotes, length - 2 * quotes);
	bool inside = !strcasecmp(parse_trim(title), "trace");

	if (reading->error)
		return true;
	if (!inside && (*section || !without_section(key))) {
		AUTO_FREE char *place =
			*section ? mem_printf("in [%s]", title) : mem_strdup("before any section");
		AUTO_FREE char *reason =
			mem_printf("%s is ignored %s; kt's settings go under [trace]", key, place);

		warn_ignored(reading, without_section(key) ?: key, reason);
		return true;
	}
	key = without_section(key) ?: key;

	struct error *error = set(reading->settings, key, value);

	if (strpbrk(key, " \t")) {
		error_free(error);
		reading->error =
			error_new("%s:%u: '%s' lacks an =", reading->name, reading->line, key);
	} else if (error && error->errnum == ENOENT) {
		warn_ignored(reading, key, error->message);
		error_free(error);
	} else if (error) {
		reading->error = error_wrap(error, "%s:%u", reading->name, reading->line);
	}
	return true;
}

struct error *trace_settings_parse(struct trace_settings *settings, struct bytes text,
				   const char *name, const struct warner *warner)
{
	if (text.size >= 3 && !memcmp(text.data, BYTE_ORDER_MARK, 3))
		text = bytes_of(text.data + 3, text.size - 3);

	struct reading reading = {
		.settings = settings,
		.name = name,
		.warner = warner,
		.is_perfs = ends_with(name, PERF_FILE),
		.text = cursor_over(text),
	};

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

static struct error *load_file(struct trace_settings *settings, const char *base,
			       const struct warner *warner)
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
	return trace_settings_parse(settings, buf_bytes(&text), path, warner);
}

static struct error *set_from_option(struct trace_settings *settings, const char *pair)
{
	AUTO_FREE char *copy = mem_strdup(pair);
	char *equals = strchr(copy, '=');

	if (!equals)
		return error_misuse("--set takes KEY=VALUE, such as trace.show_zeros=yes, not '%s'",
				    pair);
	*equals = 0;

	const char *key = parse_trim(copy);
	struct error *error = set(settings, without_section(key) ?: key, parse_trim(equals + 1));

	if (!error)
		return NULL;
	error->misuse = true;
	return error_wrap(error, "--set");
}

struct error *trace_settings_load(struct trace_settings *settings,
				  const struct payload_options *options)
{
	*settings = (struct trace_settings){
		.show_arg_names = true,
		.show_duration = true,
		.show_timestamp = true,
		.args_alignment = 70,
	};
	TRY(load_file(settings, PERF_FILE, &options->warner));
	TRY(load_file(settings, ".ktconfig", &options->warner));
	if (options->strace) {
		settings->show_arg_names = settings->show_duration = settings->show_timestamp =
			false;
		settings->show_zeros = true;
		settings->args_alignment = 0;
	}
	if (options->time_style != TIME_STYLE_DEFAULT)
		settings->show_timestamp = true;
	vec_for_each(pair, &options->settings)
		TRY(set_from_option(settings, *pair));
	return NULL;
}
