#include "record/options.h"

#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include "format/base/parse.h"
#include "format/cli/message.h"
#include "format/container/writer.h"
#include "record/signal/list.h"
#include "record/syscall/paths.h"

#define SYNTH_ALL (RUN_SYNTH_TASK | RUN_SYNTH_MMAP | RUN_SYNTH_CGROUP)
#define STACK_BYTES_DEFAULT 32768
#define STACK_BYTES_MAX 65528 /* a perf record's size has 16 bits */
#define RING_PAGES_MAX (1 << 18)

enum {
	OPTION_FILTER = 256,
	OPTION_LIST,
	OPTION_CALL_GRAPH,
	OPTION_CONTROL,
	OPTION_OFF_CPU,
	OPTION_SCHED,
	OPTION_FULL,
	OPTION_SYSCALLS,
	OPTION_FAILED,
	OPTION_DURATION,
	OPTION_PAYLOAD_BYTES,
	OPTION_NO_PAYLOAD,
	OPTION_ENVIRONMENT,
	OPTION_SOURCE,
	OPTION_SDT_ARGS,
	OPTION_FUNC_ARGS,
	OPTION_CACHE_ADD,
	OPTION_CACHE_LIST,
	OPTION_CACHE_REMOVE,
	OPTION_CACHE_PURGE,
	OPTION_SYNTH,
	OPTION_TAIL_SYNTHESIZE,
	OPTION_SYNTH_THREADS,
	OPTION_ALL_CGROUPS,
	OPTION_KEEP,
	OPTION_DUMP_ON,
	OPTION_SPAN,
	OPTION_SPAN_KEY,
	OPTION_SWITCH_OUTPUT,
	OPTION_SWITCH_MAX_FILES,
	OPTION_APPEND,
	OPTION_REPEAT,
	OPTION_BASELINE_COMMAND,
	OPTION_BASELINE_OUTPUT,
	OPTION_PAIRING,
	OPTION_LABEL,
	OPTION_VERSION,
};

static const char short_options[] = "+:p:P:t:aC:G:e:x:F:c:D:go:z::m:qvh";

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "event", required_argument, NULL, 'e' },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "delay", required_argument, NULL, 'D' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "list", optional_argument, NULL, OPTION_LIST },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "off-cpu", no_argument, NULL, OPTION_OFF_CPU },
	{ "sched", optional_argument, NULL, OPTION_SCHED },
	{ "full", no_argument, NULL, OPTION_FULL },
	{ "syscalls", optional_argument, NULL, OPTION_SYSCALLS },
	{ "trace-path", required_argument, NULL, 'P' },
	{ "failed", no_argument, NULL, OPTION_FAILED },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "payload-bytes", required_argument, NULL, OPTION_PAYLOAD_BYTES },
	{ "environment", no_argument, NULL, OPTION_ENVIRONMENT },
	{ "no-payload", no_argument, NULL, OPTION_NO_PAYLOAD },
	{ "source", no_argument, NULL, OPTION_SOURCE },
	{ "exec", required_argument, NULL, 'x' },
	{ "sdt-args", required_argument, NULL, OPTION_SDT_ARGS },
	{ "func-args", required_argument, NULL, OPTION_FUNC_ARGS },
	{ "cache-add", required_argument, NULL, OPTION_CACHE_ADD },
	{ "cache-list", no_argument, NULL, OPTION_CACHE_LIST },
	{ "cache-remove", required_argument, NULL, OPTION_CACHE_REMOVE },
	{ "cache-purge", no_argument, NULL, OPTION_CACHE_PURGE },
	{ "synth", required_argument, NULL, OPTION_SYNTH },
	{ "tail-synthesize", no_argument, NULL, OPTION_TAIL_SYNTHESIZE },
	{ "num-thread-synthesize", required_argument, NULL, OPTION_SYNTH_THREADS },
	{ "all-cgroups", no_argument, NULL, OPTION_ALL_CGROUPS },
	{ "output", required_argument, NULL, 'o' },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "dump-on", required_argument, NULL, OPTION_DUMP_ON },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "span-key", required_argument, NULL, OPTION_SPAN_KEY },
	{ "switch-output", optional_argument, NULL, OPTION_SWITCH_OUTPUT },
	{ "switch-max-files", required_argument, NULL, OPTION_SWITCH_MAX_FILES },
	{ "append", no_argument, NULL, OPTION_APPEND },
	{ "repeat", required_argument, NULL, OPTION_REPEAT },
	{ "baseline-command", required_argument, NULL, OPTION_BASELINE_COMMAND },
	{ "baseline-output", required_argument, NULL, OPTION_BASELINE_OUTPUT },
	{ "pairing", required_argument, NULL, OPTION_PAIRING },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static struct error *parse_ids(struct numbers *ids, const char *option, const char *list)
{
	if (!numbers_parse(ids, list, false) || numbers_contain(ids, 0))
		return error_misuse("%s takes ids such as 1234,5678, not '%s'", option, list);
	return NULL;
}

/* A comma between the slashes of pmu/a=1,b=2/ separates terms, not events. */
/* The comma that ends the item at @start. Those in pmu/a,b/ and in func:pair<a, b> do not. */
static const char *item_end(const char *start)
{
	const bool is_function = func_is_pattern(start + strspn(start, " "));
	const char *at = start;

	for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
		if (is_function)
			depth += (*at == '<' || *at == '[') - (*at == '>' || *at == ']');
		else
			depth ^= *at == '/';
	}
	return at;
}

static struct error *parse_events(struct record_options *options, const char *list)
{
	size_t option = options->events.count ? vec_last(&options->events).option + 1 : 0;

	for (const char *start = list;;) {
		const char *end = item_end(start);
		char *name = parse_trim(mem_strndup(start, end - start));

		vec_push(&options->events, (struct event_item){ .name = name, .option = option });
		if (strpbrk(name, "{}") && !func_is_pattern(name))
			return error_misuse(
				"event groups are not supported; leave out the braces in '%s'",
				list);
		if (!*name)
			return error_misuse("-e '%s' has an empty event name", list);
		if (!*end)
			return NULL;
		start = end + 1;
	}
}

/* -e also takes two of strace's forms. */
static struct error *parse_event_option(struct record_options *options, const char *text)
{
	if (starts_with(text, "trace=")) {
		options->syscalls.wanted = true;
		return subset_add_strace(&options->syscalls.subset, strchr(text, '=') + 1);
	}
	if (!starts_with(text, "signal="))
		return parse_events(options, text);
	TRY(signal_list_parse(strchr(text, '=') + 1, &options->unwanted_signals));
	/* Signals come only with syscalls, so as in strace it asks for those too. */
	options->syscalls.wanted |= options->unwanted_signals != UINT64_MAX;
	return NULL;
}

static struct error *parse_filter(struct record_options *options, const char *filter)
{
	if (!options->events.count)
		return error_misuse("--filter must follow the -e of a tracepoint");
	vec_for_each(item, &options->events) {
		if (item->option != vec_last(&options->events).option)
			continue;

		AUTO_FREE char *before = item->filter;

		item->filter =
			before ? mem_printf("(%s) && (%s)", before, filter) : mem_strdup(filter);
	}
	return NULL;
}

static struct error *parse_call_graph(struct capture_settings *settings, const char *text)
{
	AUTO(strings_deinit) struct strings words = { 0 };
	uint64_t size = STACK_BYTES_DEFAULT;

	parse_list(&words, text);
	if (words.count == 1 && !strcmp(words.items[0], "fp")) {
		settings->stacks = STACKS_FRAME_POINTERS;
		return NULL;
	}
	if (words.count > 2 || strcmp(words.items[0], "dwarf"))
		return error_misuse("--call-graph takes fp or dwarf[,BYTES], not '%s'", text);
	if (words.count == 2)
		TRY(parse_option_number("--call-graph dwarf", words.items[1], 8,
					STACK_BYTES_MAX + 8, &size));
	settings->stacks = STACKS_UNWIND;
	settings->stack_bytes_chosen = words.count > 1;
	settings->stack_bytes = MIN(roundup(size, 8), STACK_BYTES_MAX);
	return NULL;
}

static struct error *parse_synth(uint32_t *flags, const char *list)
{
	static const struct {
		const char *word;
		uint32_t flags;
	} words[] = {
		{ "no", 0 },
		{ "none", 0 },
		{ "all", SYNTH_ALL },
		{ "task", RUN_SYNTH_TASK },
		{ "mmap", RUN_SYNTH_TASK | RUN_SYNTH_MMAP },
		{ "cgroup", RUN_SYNTH_CGROUP },
	};
	AUTO(strings_deinit) struct strings given = { 0 };

	*flags &= ~SYNTH_ALL;
	parse_list(&given, list);
	vec_for_each(word, &given) {
		size_t i = 0;

		while (i < ARRAY_SIZE(words) && strcasecmp(*word, words[i].word))
			i++;
		if (i == ARRAY_SIZE(words))
			return error_misuse(
				"--synth does not know '%s'; it takes no, none, all, task, mmap and cgroup",
				*word);
		*flags |= words[i].flags;
	}
	return NULL;
}

/* Pages, or bytes with a unit; rounded up to a power of two, as the kernel needs. */
static struct error *parse_pages(uint32_t *pages, const char *text)
{
	uint64_t count;

	if (!parse_unsigned(text, &count))
		count = parse_size(text, &count) ? howmany(count, (uint64_t)getpagesize()) : 0;
	if (!count || count > RING_PAGES_MAX)
		return error_misuse("-m takes 1 to %d pages, or a size such as 8M, not '%s'",
				    RING_PAGES_MAX, text);
	for (*pages = 1; *pages < count;)
		*pages *= 2;
	return NULL;
}

static struct error *parse_small(const char *option, const char *text, unsigned least,
				 unsigned most, unsigned *value)
{
	uint64_t number;

	TRY(parse_option_number(option, text, least, most, &number));
	*value = number;
	return NULL;
}

static struct error *parse_level(int *level, const char *text)
{
	unsigned value = WRITER_DEFAULT_LEVEL;

	if (text)
		TRY(parse_small("-z", text, 0, WRITER_MAX_LEVEL, &value));
	*level = (int)value;
	return NULL;
}

static struct error *parse_frequency(uint64_t *frequency, const char *text)
{
	*frequency = FREQUENCY_MAX;
	return strcmp(text, "max") ? parse_option_number("-F", text, 1, INT32_MAX, frequency) :
				     NULL;
}

static struct error *parse_sched(struct record_options *options, const char *threshold)
{
	options->sched.wanted = options->perf.keep_default = true;
	if (threshold && !parse_duration(threshold, NSEC_PER_MSEC, &options->sched.threshold))
		return error_misuse(
			"--sched takes the length from which a wait has stacks, such as 50us or 1ms, not '%s'",
			threshold);
	return NULL;
}

static struct error *parse_least_duration(uint64_t *least, const char *text)
{
	if (parse_duration(text, NSEC_PER_MSEC, least))
		return NULL;
	return error_misuse(
		"--duration takes milliseconds, such as 0.5, or a time such as 50us, not '%s'",
		text);
}

static struct error *parse_label(struct strings *labels, const char *label)
{
	size_t length = strcspn(label, "=");

	if (!length || !label[length])
		return error_misuse("--label takes KEY=VALUE, not '%s'", label);
	vec_for_each(earlier, labels)
		if (!strncmp(*earlier, label, length + 1))
			return error_misuse("--label %.*s is given twice", (int)length, label);
	strings_add(labels, label);
	return NULL;
}

static struct error *set_once(const char **value, const char *option, const char *text)
{
	if (*value)
		return error_misuse("%s can be given only once", option);
	*value = text;
	return NULL;
}

static bool set_cache_flag(struct record_options *options, int code)
{
	if (code == OPTION_CACHE_ADD)
		strings_add(&options->cache.add, optarg);
	else if (code == OPTION_CACHE_REMOVE)
		strings_add(&options->cache.remove, optarg);
	else if (code == OPTION_CACHE_LIST)
		options->cache.list = true;
	else if (code == OPTION_CACHE_PURGE)
		options->cache.purge = true;
	else
		return false;
	options->action = ACTION_CACHE;
	return true;
}

/* The options that cannot be wrong. */
static bool set_flag(struct record_options *options, int code)
{
	switch (code) {
	case 'a':
		options->target.all = true;
		break;
	case 'g':
		if (options->settings.stacks == STACKS_NONE)
			options->settings.stacks = STACKS_UNWIND;
		break;
	case 'P':
		paths_add(&options->syscalls.paths, optarg);
		break;
	case OPTION_FAILED:
		options->syscalls.failed = true;
		break;
	case OPTION_FULL:
		options->full = true;
		break;
	case OPTION_OFF_CPU:
		options->perf.off_cpu = true;
		break;
	case OPTION_SOURCE:
		options->source = true;
		break;
	case OPTION_ENVIRONMENT:
		options->syscalls.environment = true;
		break;
	case OPTION_NO_PAYLOAD:
		options->syscalls.no_payload = options->sdt.no_payload = true;
		break;
	case 'x':
		strings_add(&options->sdt.files, optarg);
		break;
	case OPTION_FUNC_ARGS:
		strings_add(&options->functions.types, optarg);
		break;
	case OPTION_SDT_ARGS:
		strings_add(&options->sdt.types, optarg);
		break;
	case OPTION_TAIL_SYNTHESIZE:
		options->synth |= RUN_SYNTH_TAIL;
		break;
	case OPTION_ALL_CGROUPS:
		break;
	case OPTION_LIST:
		options->action = ACTION_LIST;
		options->list_glob = optarg;
		break;
	case 'o':
		options->output = optarg;
		break;
	case OPTION_APPEND:
		options->append = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'v':
		options->verbose = true;
		break;
	case 'h':
		options->action = ACTION_HELP;
		break;
	case OPTION_VERSION:
		options->action = ACTION_VERSION;
		break;
	default:
		return set_cache_flag(options, code);
	}
	return true;
}

static struct error *parse_option(struct record_options *options, int code)
{
	switch (code) {
	case 'p':
		return parse_ids(&options->target.pids, "-p", optarg);
	case 't':
		return parse_ids(&options->target.tids, "-t", optarg);
	case 'C':
		return set_once(&options->target.cpus, "-C", optarg);
	case 'G':
		return set_once(&options->target.cgroup, "-G", optarg);
	case 'e':
		return parse_event_option(options, optarg);
	case OPTION_FILTER:
		return parse_filter(options, optarg);
	case 'F':
		return parse_frequency(&options->perf.frequency, optarg);
	case 'c':
		return parse_option_number("-c", optarg, 1, INT64_MAX, &options->perf.period);
	case 'D':
		return control_parse_delay(&options->control, optarg);
	case OPTION_CONTROL:
		return control_parse_channel(&options->control, optarg);
	case OPTION_CALL_GRAPH:
		return parse_call_graph(&options->settings, optarg);
	case OPTION_SCHED:
		return parse_sched(options, optarg);
	case OPTION_SYSCALLS:
		options->syscalls.wanted = true;
		return subset_add(&options->syscalls.subset, optarg ?: "all");
	case OPTION_DURATION:
		return parse_least_duration(&options->syscalls.least_duration, optarg);
	case OPTION_PAYLOAD_BYTES:
		options->syscalls.has_payload_bytes = true;
		return parse_small("--payload-bytes", optarg, 0, PAYLOAD_MAX_BYTES,
				   &options->syscalls.payload_bytes);
	case OPTION_SYNTH:
		return parse_synth(&options->synth, optarg);
	case OPTION_SYNTH_THREADS:
		return parse_small("--num-thread-synthesize", optarg, 1, 1024,
				   &options->synth_threads);
	case OPTION_REPEAT:
		return parse_small("--repeat", optarg, 1, 1000000, &options->repeat);
	case OPTION_KEEP:
		return continuous_set_keep(&options->continuous, optarg);
	case OPTION_DUMP_ON:
		return continuous_add_trigger(&options->continuous, optarg);
	case OPTION_SPAN:
		return span_spec_set_events(&options->continuous.span, optarg);
	case OPTION_SPAN_KEY:
		return span_spec_add_keys(&options->continuous.span, optarg,
					  &options->continuous.condition);
	case OPTION_SWITCH_OUTPUT:
		return continuous_set_switch(&options->continuous, optarg);
	case OPTION_SWITCH_MAX_FILES:
		return parse_option_number("--switch-max-files", optarg, 1, UINT32_MAX,
					   &options->continuous.max_files);
	case OPTION_BASELINE_COMMAND:
		return pair_parse_command(&options->pair, optarg);
	case OPTION_BASELINE_OUTPUT:
		return set_once(&options->pair.output, "--baseline-output", optarg);
	case OPTION_PAIRING:
		return pair_parse_mode(&options->pair, optarg);
	case OPTION_LABEL:
		return parse_label(&options->labels, optarg);
	case 'z':
		return parse_level(&options->level, optarg);
	case 'm':
		return parse_pages(&options->settings.ring_pages, optarg);
	default:
		return set_flag(options, code) ? NULL : option_error(code, options->argv);
	}
}

/* What the options imply together, in whatever order they came. */
static void complete(struct record_options *options)
{
	struct syscall_options *syscalls = &options->syscalls;

	if (options->full) {
		options->sched.wanted = options->perf.keep_default = syscalls->wanted = true;
		set_flag(options, 'g');
	}
	/* Other people's buffers are kept only on request. */
	if (!syscalls->has_payload_bytes && !options->target.all && !options->target.cpus)
		syscalls->payload_bytes = PAYLOAD_DEFAULT_BYTES;
	options->functions.files = &options->sdt.files;
	options->functions.failed_only = syscalls->failed;
	options->functions.least_duration = syscalls->least_duration;
	options->functions.follows_pointers = syscalls->payload_bytes && !syscalls->no_payload;
	options->sched.no_payload = syscalls->no_payload;
	options->sched.argv = syscalls->payload_bytes && !syscalls->no_payload;
	syscalls->payload_is_shared = options->sched.wanted;
}

struct error *record_options_parse(struct record_options *options, int argc, char **argv)
{
	*options = (struct record_options){
		.argv = argv,
		.settings.stack_bytes = STACK_BYTES_DEFAULT,
		.sched.threshold = SCHED_DEFAULT_THRESHOLD,
		.synth = SYNTH_ALL,
		.output = "trace.data",
		.repeat = 1,
		.level = WRITER_DEFAULT_LEVEL,
	};
	for (optind = 0;;) {
		int code = getopt_long(argc, argv, short_options, long_options, NULL);

		/* The glob of --list is a word of its own, and options may follow it. */
		if (code == -1 && options->action == ACTION_LIST && !options->list_glob &&
		    optind < argc && strcmp(argv[optind - 1], "--"))
			options->list_glob = argv[optind++];
		else if (code == -1)
			break;
		else
			TRY(parse_option(options, code));
		if (options->action == ACTION_HELP || options->action == ACTION_VERSION)
			return NULL;
	}
	options->command = optind < argc ? argv + optind : NULL;
	complete(options);
	TRY(continuous_options_finish(&options->continuous));
	return record_options_check(options);
}

void record_options_deinit(struct record_options *options)
{
	vec_for_each(item, &options->events) {
		free(item->name);
		free(item->filter);
	}
	vec_deinit(&options->events);
	vec_deinit(&options->target.pids);
	vec_deinit(&options->target.tids);
	control_options_deinit(&options->control);
	strings_deinit(&options->labels);
	strings_deinit(&options->pair.command);
	continuous_options_deinit(&options->continuous);
	strings_deinit(&options->sdt.files);
	strings_deinit(&options->sdt.types);
	strings_deinit(&options->functions.types);
	strings_deinit(&options->cache.add);
	strings_deinit(&options->cache.remove);
	strings_deinit(&options->syscalls.paths);
	subset_deinit(&options->syscalls.subset);
}
