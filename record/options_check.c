/* What is wrong with kt-record's options only when they are taken together. */
#include <errno.h>

#include "format/base/parse.h"
#include "record/command.h"
#include "record/options.h"

/* An optional value must touch its option: the 5 of "-z 5" would be run as the command. */
static struct error *check_parted_value(char *const *command)
{
	AUTO(subset_deinit) struct subset subset = { 0 };
	AUTO_FREE char *path = NULL;
	const char *option = command[-1], *word = command[0];
	uint64_t level;

	if (executable_find(word, &path) != ENOENT)
		return NULL;
	if (!strcmp(option, "-z") && parse_unsigned(word, &level))
		return error_misuse("there is no command %s; for that level, write -z%s", word,
				    word);
	if (!strcmp(option, "--sched") && parse_duration(word, NSEC_PER_MSEC, &level))
		return error_misuse("there is no command %s; for that threshold, write --sched=%s",
				    word, word);
	if (!strcmp(option, "--switch-output") &&
	    (!strcmp(word, "signal") || parse_duration(word, 0, &level) ||
	     parse_size(word, &level)))
		return error_misuse("there is no command %s; write --switch-output=%s", word, word);
	if (strcmp(option, "--syscalls"))
		return NULL;

	struct error *error = subset_add(&subset, word);

	if (!error)
		return error_misuse("there is no command %s; for those calls, write --syscalls=%s",
				    word, word);
	error_free(error);
	return NULL;
}

static struct error *check_continuous(const struct record_options *options)
{
	const char *option = continuous_option_name(&options->continuous);

	if (option && options->append)
		return error_misuse("%s and --append cannot be used together", option);
	if (option && options->repeat > 1)
		return error_misuse("%s and --repeat cannot be used together", option);
	if (option && options->synth & RUN_SYNTH_TAIL)
		return error_misuse("%s and --tail-synthesize cannot be used together", option);
	return NULL;
}

struct error *record_options_check(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	bool tasks = target->pids.count || target->tids.count;

	TRY(check_continuous(options));
	if (target->pids.count && target->tids.count)
		return error_misuse("-p and -t cannot be used together");
	if (tasks && (target->all || target->cgroup))
		return error_misuse("-p and -t cannot be used with %s", target->all ? "-a" : "-G");
	if (options->perf.frequency && options->perf.period)
		return error_misuse("-F and -c cannot be used together");
	if (options->syscalls.no_payload && options->syscalls.environment)
		return error_misuse("--environment and --no-payload cannot be used together");
	if (options->syscalls.no_payload && options->syscalls.has_payload_bytes)
		return error_misuse("--payload-bytes and --no-payload cannot be used together");
	if (options->action == ACTION_CACHE && (options->command || options->events.count))
		return error_misuse(
			"the --cache options record nothing, and each takes at most one file");
	if (options->action != ACTION_RECORD)
		return NULL;
	TRY(pair_check_options(options));
	if (!options->command && !tasks && !target->all && !target->cpus && !target->cgroup)
		return error_misuse("nothing to record: give a command, -p, -t, -a, -C or -G");
	if (options->repeat > 1 && !options->command)
		return error_misuse("--repeat needs a command");
	if (!*options->output)
		return error_misuse("-o needs a file name");
	return options->command ? check_parted_value(options->command) : NULL;
}
