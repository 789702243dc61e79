#include "record/output/options.h"

#include "format/base/parse.h"

/* Below these, a file would hold little but the tasks and names that let it stand alone. */
#define LEAST_TIME (100 * NSEC_PER_MSEC)
#define LEAST_SIZE KiB

#define NSEC_PER_DAY (86400 * NSEC_PER_SEC)

/* perf also takes days, as in 1d. */
static bool parse_time(const char *text, uint64_t *time)
{
	AUTO_FREE char *days = mem_strndup(text, strspn(text, "0123456789."));

	if (!strcmp(text + strlen(days), "d"))
		return parse_duration(days, NSEC_PER_DAY, time);
	return parse_duration(text, 0, time);
}

/* The case of the unit tells them apart: 10m is a time, and 10M a size. */
static struct error *parse_limit(const char *option, const char *text, uint64_t *time,
				 uint64_t *size)
{
	uint64_t value;

	if (parse_unsigned(text, &value))
		return error_misuse("%s %s needs a unit: %ss is a time, and %sM a size", option,
				    text, text, text);
	if (parse_time(text, &value)) {
		*time = value;
		return value < LEAST_TIME ? error_misuse("%s takes at least 100ms", option) : NULL;
	}
	if (parse_size(text, &value)) {
		*size = value;
		return value < LEAST_SIZE ? error_misuse("%s takes at least 1K", option) : NULL;
	}
	return error_misuse(
		"%s takes a time such as 30s, 10m or 24h, or a size such as 64M, not '%s'", option,
		text);
}

struct error *continuous_set_keep(struct continuous_options *options, const char *text)
{
	return parse_limit("--keep", text, &options->keep_time, &options->keep_size);
}

struct error *continuous_set_switch(struct continuous_options *options, const char *text)
{
	options->switches = true;
	if (!text || !strcmp(text, "signal"))
		return NULL;
	return parse_limit("--switch-output", text, &options->switch_time, &options->switch_size);
}

struct error *continuous_add_trigger(struct continuous_options *options, const char *text)
{
	AUTO(where_deinit) struct where alone = { 0 };

	/* Parsed on its own first, so that an error's column is one of this text. */
	TRY(where_add(&alone, "--dump-on", text));
	strings_add(&options->triggers, text);
	return NULL;
}

static struct error *join_triggers(struct continuous_options *options)
{
	AUTO_FREE char *any = strings_join(&options->triggers, " || ");

	return *any ? where_add(&options->condition.where, "--dump-on", any) : NULL;
}

struct error *continuous_options_finish(struct continuous_options *options)
{
	if (options->triggers.count && !continuous_keeps(options))
		return error_misuse("--dump-on needs --keep, which says how much a dump holds");
	if (options->span.text && !options->triggers.count)
		return error_misuse("--span is for a trigger, such as --dump-on 'duration > 50ms'");
	if (continuous_keeps(options) && (options->switch_time || options->switch_size))
		return error_misuse(
			"--keep writes only when asked, and cannot be used with the time or size of --switch-output");
	if (options->max_files && !continuous_option_name(options))
		return error_misuse("--switch-max-files needs --switch-output or --keep");
	TRY(span_spec_check(&options->span));
	return join_triggers(options);
}

void continuous_options_deinit(struct continuous_options *options)
{
	strings_deinit(&options->triggers);
	span_spec_deinit(&options->span);
	filter_deinit(&options->condition);
}

const char *continuous_option_name(const struct continuous_options *options)
{
	if (continuous_keeps(options))
		return "--keep";
	return options->switches ? "--switch-output" : NULL;
}
