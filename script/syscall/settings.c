#include "script/syscall/settings.h"

#include <errno.h>

#include "format/base/parse.h"
#include "format/base/text.h"
#include "format/cli/config.h"

#define PERF_FILE ".perfconfig"
#define MAX_ALIGNMENT 1000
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
	const struct warner *warner;
};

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

/* perf's file also holds settings that kt lacks. */
static void warn_ignored(const struct reading *reading, const struct config_entry *entry,
			 const char *key, const char *reason)
{
	if (!ends_with(entry->file, PERF_FILE) || resembles_setting(key))
		warner_say(reading->warner, "%s:%u: %s", entry->file, entry->line, reason);
}

static void warn_misplaced(const struct reading *reading, const struct config_entry *entry,
			   const char *key)
{
	AUTO_FREE char *place = *entry->section ? mem_printf("in [%s]", entry->section) :
						  mem_strdup("before any section");
	AUTO_FREE char *reason = mem_printf(
		"%s is ignored %s; kt-script's settings go under [trace]", entry->key, place);

	warn_ignored(reading, entry, key, reason);
}

static struct error *take_entry(void *context, const struct config_entry *entry)
{
	const struct reading *reading = context;
	const char *bare = without_section(entry->key), *key = bare ? bare : entry->key;

	/* kt-report has a section too. */
	if (!strcasecmp(entry->section, "report") && !resembles_setting(key))
		return NULL;
	if (strcasecmp(entry->section, "trace") && (*entry->section || !bare)) {
		warn_misplaced(reading, entry, key);
		return NULL;
	}
	if (strpbrk(key, " \t"))
		return error_new("'%s' lacks an =", key);

	struct error *error = set(reading->settings, key, entry->value);

	if (!error || error->errnum != ENOENT)
		return error;
	warn_ignored(reading, entry, key, error->message);
	error_free(error);
	return NULL;
}

struct error *trace_settings_parse(struct trace_settings *settings, struct bytes text,
				   const char *name, const struct warner *warner)
{
	struct reading reading = { settings, warner };

	return config_parse(text, name, (struct config_reader){ take_entry, &reading });
}

static struct error *load_file(struct trace_settings *settings, const char *base,
			       const struct warner *warner)
{
	struct reading reading = { settings, warner };

	return config_load(base, (struct config_reader){ take_entry, &reading });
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
	TRY(load_file(settings, CONFIG_FILE, &options->warner));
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
