#include "report/options.h"

#include <math.h>
#include <sched.h>

#include "format/base/parse.h"
#include "format/cli/reading.h"
#include "report/defaultview.h"

#define THREADS_MAX 256
#define SLOWEST_MAX 1000
#define DEFAULT_CHAIN_THRESHOLD 0.5

/* clang-format off */
const char options_help[] =
	"Usage: kt-report [OPTIONS]\n"
	"       kt-report --baseline FILE -i FILE [--fail-above PERCENT] [OPTIONS]\n"
	"\n"
	"Shows where the events of a trace fell, or compares two sets of runs.\n"
	"\n"
	"Start here:\n"
	"  kt-report --summary                    why it was slow, on one screen\n"
	"  kt-report --tui                        explore every view in the terminal\n"
	"CPU time:\n"
	"  kt-report --no-children -s sym         the costliest functions\n"
	"  kt-report --annotate parse             the costliest lines of one\n"
	"Waiting:\n"
	"  kt-report --waits                      who waited for what, and who ended it\n"
	"  kt-report --span read..write           the slowest requests, and what held them up\n"
	"Two builds:\n"
	"  kt-report --baseline base.data -i new.data --fail-above 5\n"
	"\n"
	READING_HELP
	"\n"
	"Rows:\n"
	"  -s, --sort KEYS        comm pid tid dso sym srcline cgroup cpu host run event\n"
	"                         path arg:NAME (comm,dso,sym)\n"
	"      --[no-]inline      count inlined functions as functions, in any view and in the gate\n"
	"      --full-source-path show the directories of -s srcline\n"
	"      --sum NAME         weigh each event by this field, such as ret or duration\n"
	"      --[no-]children    also charge callers for their callees (if there are stacks)\n"
	"  -g, --call-graph SPEC  graph, fractal, flat, folded or none, and any of:\n"
	"                         THRESHOLD[,LIMIT], caller|callee, function|address,\n"
	"                         percent|period|count (graph,0.5)\n"
	"  -G, --inverted         callers first\n"
	"      --percent-limit N  hide what is below N percent\n"
	"  -n, --show-nr-samples  add a column of samples\n"
	"      --show-total-period  add a column of periods\n"
	"\n"
	"Output:\n"
	"      --format FORMAT    text, json, csv or markdown (text)\n"
	"      --tui              browse the views in the terminal; ? lists its keys\n"
	"      --stdio            print the report, whatever view ~/.ktconfig chooses\n"
	"  -t, --field-separator SEP  put SEP between columns and do not align them\n"
	"  -q, --quiet            leave out the # lines\n"
	"      --header           begin with the header of each run\n"
	"      --threads N        decode on N threads (one for each CPU)\n"
	"  -h, --help, --version\n"
	"\n"
	"Why it was slow (record with --full):\n"
	"      --summary          one screen: what ran, where its time went, and what to try next\n"
	"      --states           each thread's running, runnable and blocked time\n"
	"      --waits            who waited where, for what, and who ended it\n"
	"      --processes        the tree of processes, with its critical path\n"
	"      --io               calls, bytes and time for each file and socket\n"
	"      --span START..END  the time from one event to another, or of one --span EVENT\n"
	"      --span-key NAMES   pair by these fields, across threads\n"
	"      --slowest N        give the critical paths of the N slowest (3)\n"
	"\n"
	"Other views:\n"
	"      --focus SYM        one function's callers and callees; SYM@MODULE if it has namesakes\n"
	"      --annotate SYM     its source lines and instructions, with their shares\n"
	"      --syscalls         only the syscalls: calls, errors, bytes and latencies\n"
	"      --counters         each run's exact time, memory, faults and I/O, with their spread\n"
	"      --header-only      the headers, without reading the events\n"
	"      --stats            counts of records, losses and sizes\n"
	"      --buildids         the binaries that were hit\n"
	"      --verify           check every chunk, and list what is damaged\n"
	"\n"
	"Comparison:\n"
	"      --baseline FILE    the runs to compare with; repeatable\n"
	"      --fail-above PERCENT  fail if the total or a row costs that much more\n"
	"      --gate LIST        also judge these counters: wall, rss, cpu, instructions, ...\n"
	"                         With --span, its median and p99 are judged too\n"
	"      --exact-counts     take counts as exact, so that one run a side is enough\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 misuse, 3 damaged trace, 4 regression, 5 inconclusive.\n";
/* clang-format on */

enum {
	OPTION_STDIO = 256,
	OPTION_TUI,
	OPTION_SUM,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_FULL_SOURCE_PATH,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
	OPTION_SHOW_PERIOD,
	OPTION_FORMAT,
	OPTION_HEADER,
	OPTION_THREADS,
	OPTION_HEADER_ONLY,
	OPTION_FOCUS,
	OPTION_ANNOTATE,
	OPTION_SYSCALLS,
	OPTION_STATS,
	OPTION_BUILDIDS,
	OPTION_VERIFY,
	OPTION_SUMMARY,
	OPTION_STATES,
	OPTION_WAITS,
	OPTION_PROCESSES,
	OPTION_IO,
	OPTION_COUNTERS,
	OPTION_SPAN,
	OPTION_SPAN_KEY,
	OPTION_SLOWEST,
	OPTION_BASELINE,
	OPTION_FAIL_ABOVE,
	OPTION_GATE,
	OPTION_EXACT_COUNTS,
	OPTION_VERSION,
};

static const struct option long_options[] = {
	READING_OPTIONS,
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "tui", no_argument, NULL, OPTION_TUI },
	{ "sort", required_argument, NULL, 's' },
	{ "sum", required_argument, NULL, OPTION_SUM },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
	{ "full-source-path", no_argument, NULL, OPTION_FULL_SOURCE_PATH },
	{ "children", no_argument, NULL, OPTION_CHILDREN },
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
	{ "call-graph", optional_argument, NULL, 'g' },
	{ "inverted", no_argument, NULL, 'G' },
	{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
	{ "show-nr-samples", no_argument, NULL, 'n' },
	{ "show-total-period", no_argument, NULL, OPTION_SHOW_PERIOD },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "field-separator", required_argument, NULL, 't' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "header", no_argument, NULL, OPTION_HEADER },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "header-only", no_argument, NULL, OPTION_HEADER_ONLY },
	{ "focus", required_argument, NULL, OPTION_FOCUS },
	{ "annotate", required_argument, NULL, OPTION_ANNOTATE },
	{ "syscalls", no_argument, NULL, OPTION_SYSCALLS },
	{ "stats", no_argument, NULL, OPTION_STATS },
	{ "buildids", no_argument, NULL, OPTION_BUILDIDS },
	{ "verify", no_argument, NULL, OPTION_VERIFY },
	{ "summary", no_argument, NULL, OPTION_SUMMARY },
	{ "states", no_argument, NULL, OPTION_STATES },
	{ "waits", no_argument, NULL, OPTION_WAITS },
	{ "processes", no_argument, NULL, OPTION_PROCESSES },
	{ "counters", no_argument, NULL, OPTION_COUNTERS },
	{ "io", no_argument, NULL, OPTION_IO },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "span-key", required_argument, NULL, OPTION_SPAN_KEY },
	{ "slowest", required_argument, NULL, OPTION_SLOWEST },
	{ "baseline", required_argument, NULL, OPTION_BASELINE },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	{ "gate", required_argument, NULL, OPTION_GATE },
	{ "exact-counts", no_argument, NULL, OPTION_EXACT_COUNTS },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

/* What matters only until the whole command line has been seen. */
struct parser {
	struct options *options;
	bool inlines;
	const char *action_option;
	bool has_chains, has_threshold;
	bool shapes_output; /* an option says what to print or how, and not only what to read */
};

/* The position of @word in a list that ends with NULL, or -1. */
static int find_word(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (!strcmp(word, words[i]))
			return i;
	return -1;
}

#define FIND_WORD(word, ...) find_word(word, (const char *const[]){ __VA_ARGS__, NULL })

struct error *options_parse_percent(const char *option, const char *text, double most,
				    double *value)
{
	AUTO_FREE char *number = mem_strndup(text, strlen(text) - ends_with(text, "%"));

	if (!parse_double(number, value) || *value < 0 || *value > most)
		return error_misuse("%s takes a percentage from 0 to %.0f, not '%s'", option, most,
				    text);
	return NULL;
}

static struct error *parse_chain_word(struct parser *parser, const char *word, unsigned *numbers)
{
	struct overhead_options *overhead = &parser->options->overhead;
	int layout = FIND_WORD(word, "none", "graph", "fractal", "flat", "folded");
	int value = FIND_WORD(word, "percent", "period", "count");
	int order = FIND_WORD(word, "caller", "callee");
	int key = FIND_WORD(word, "function", "address");

	if (layout >= 0) {
		overhead->chains.layout = layout;
	} else if (value >= 0) {
		overhead->chains.value = value;
	} else if (order >= 0) {
		overhead->callee_first = order ? CHOICE_YES : CHOICE_NO;
	} else if (key >= 0) {
		parser->options->exact_labels = key;
	} else if (!strspn(word, "0123456789.") || *numbers == 2) {
		return error_misuse(
			"-g does not know '%s'; it takes none, graph, fractal, flat, folded, a threshold, a limit, caller, callee, function, address, percent, period and count",
			word);
	} else if ((*numbers)++) {
		return parse_option_number("the limit of -g", word, 0, UINT32_MAX,
					   &overhead->chains.limit);
	} else {
		parser->has_threshold = true;
		return options_parse_percent("the threshold of -g", word, 100,
					     &overhead->chains.threshold);
	}
	return NULL;
}

/* As in perf, the value is optional and yet may be the next argument. */
static struct error *parse_chains(struct parser *parser, char *const *argv)
{
	AUTO(strings_deinit) struct strings words = { 0 };
	const char *spec = optarg;
	unsigned numbers = 0;

	if (!spec)
		spec = argv[optind] && argv[optind][0] != '-' ? argv[optind++] : "graph";
	parser->has_chains = true;
	parse_list(&words, spec);
	vec_for_each(word, &words)
		TRY(parse_chain_word(parser, *word, &numbers));
	return NULL;
}

static struct error *parse_format(struct style *style, const char *name)
{
	int format = FIND_WORD(name, "text", "json", "csv", "markdown");

	if (format < 0)
		return error_misuse("unknown format '%s'; the formats are text json csv markdown",
				    name);
	style->format = format;
	return NULL;
}

static struct error *parse_threads(struct options *options, const char *text)
{
	uint64_t threads;

	TRY(parse_option_number("--threads", text, 1, THREADS_MAX, &threads));
	options->threads = threads;
	return NULL;
}

static struct error *set_action(struct parser *parser, enum action action, const char *option)
{
	if (parser->action_option && parser->options->action != action)
		return error_misuse("%s and %s cannot be used together", parser->action_option,
				    option);
	parser->options->action = action;
	parser->action_option = option;
	return NULL;
}

/* For a view of the one function that @option names. */
static struct error *set_symbol(struct parser *parser, enum action action, const char *option)
{
	TRY(set_action(parser, action, option));
	if (!*optarg || parser->options->symbol)
		return error_misuse("%s takes the name of one function", option);
	parser->options->symbol = optarg;
	return NULL;
}

/* Returns false if @code is not an option that cannot fail. */
static bool parse_flag(struct options *options, int code)
{
	switch (code) {
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		options->overhead.children = code == OPTION_CHILDREN ? CHOICE_YES : CHOICE_NO;
		return true;
	case 'G':
		options->overhead.callee_first = CHOICE_NO;
		return true;
	case 'n':
		return options->overhead.show_samples = true;
	case OPTION_SHOW_PERIOD:
		return options->overhead.show_period = true;
	case 't':
		options->style.separator = optarg;
		return true;
	case 'q':
		return options->style.quiet = true;
	case OPTION_HEADER:
		return options->header = true;
	case OPTION_EXACT_COUNTS:
		return options->exact_counts = true;
	case OPTION_STDIO:
	case OPTION_TUI:
		options->tui = code == OPTION_TUI;
		return true;
	default:
		return false;
	}
}

static struct error *parse_option(struct parser *parser, int code, char *const *argv)
{
	struct options *options = parser->options;

	switch (code) {
	case 's':
		return keyset_parse(&options->keys, optarg, &options->reader.filter);
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		parser->inlines = code == OPTION_INLINE;
		return NULL;
	case OPTION_FULL_SOURCE_PATH:
		options->keys.full_paths = true;
		return NULL;
	case OPTION_SUM:
		return filter_add_field(&options->reader.filter, "--sum", optarg, &options->sum);
	case 'g':
		return parse_chains(parser, argv);
	case OPTION_PERCENT_LIMIT:
		options->has_percent_limit = true;
		return options_parse_percent("--percent-limit", optarg, 100,
					     &options->overhead.percent_limit);
	case OPTION_FORMAT:
		return parse_format(&options->style, optarg);
	case OPTION_THREADS:
		return parse_threads(options, optarg);
	case OPTION_HEADER_ONLY:
		return set_action(parser, ACTION_HEADER, "--header-only");
	case OPTION_FOCUS:
		return set_symbol(parser, ACTION_FOCUS, "--focus");
	case OPTION_ANNOTATE:
		return set_symbol(parser, ACTION_ANNOTATE, "--annotate");
	case OPTION_SYSCALLS:
		options->overhead.only_syscalls = true;
		return set_action(parser, ACTION_REPORT, "--syscalls");
	case OPTION_STATS:
		return set_action(parser, ACTION_STATS, "--stats");
	case OPTION_BUILDIDS:
		return set_action(parser, ACTION_BUILDIDS, "--buildids");
	case OPTION_VERIFY:
		return set_action(parser, ACTION_VERIFY, "--verify");
	case OPTION_SUMMARY:
		return set_action(parser, ACTION_SUMMARY, "--summary");
	case OPTION_STATES:
		return set_action(parser, ACTION_STATES, "--states");
	case OPTION_WAITS:
		return set_action(parser, ACTION_WAITS, "--waits");
	case OPTION_PROCESSES:
		return set_action(parser, ACTION_PROCESSES, "--processes");
	case OPTION_COUNTERS:
		return set_action(parser, ACTION_COUNTERS, "--counters");
	case OPTION_IO:
		return set_action(parser, ACTION_IO, "--io");
	case OPTION_SPAN:
		TRY(span_spec_set_events(&options->span, optarg));
		if (options->action == ACTION_COMPARE)
			return NULL;
		return set_action(parser, ACTION_SPANS, "--span");
	case OPTION_SPAN_KEY:
		return span_spec_add_keys(&options->span, optarg, &options->reader.filter);
	case OPTION_SLOWEST:
		options->has_slowest = true;
		return parse_option_number("--slowest", optarg, 0, SLOWEST_MAX, &options->slowest);
	case OPTION_BASELINE:
		strings_add(&options->baselines, optarg);
		/* Beside --baseline, --span is a part of the comparison and no view of its own. */
		if (options->action == ACTION_SPANS)
			parser->action_option = NULL;
		return set_action(parser, ACTION_COMPARE, "--baseline");
	case OPTION_GATE:
		parse_list(&options->gated, optarg);
		return NULL;
	case OPTION_FAIL_ABOVE:
		return options_parse_percent("--fail-above", optarg, 1e6, &options->fail_above);
	default:
		return parse_flag(options, code) ? NULL :
						   reading_option(&options->reader, code, argv);
	}
}

static struct error *check_comparison(const struct options *options)
{
	if (options->gated.count && isnan(options->fail_above))
		return error_misuse("--gate needs --baseline and --fail-above");
	if (options->action != ACTION_COMPARE) {
		if (!isnan(options->fail_above) || options->exact_counts)
			return error_misuse("--fail-above and --exact-counts need --baseline");
		return NULL;
	}
	TRY(reading_check_stdin(&options->reader, &options->baselines));
	if (keyset_find(&options->keys, "run") >= 0 || keyset_find(&options->keys, "pid") >= 0 ||
	    keyset_find(&options->keys, "tid") >= 0)
		return error_misuse(
			"a comparison cannot sort by run, pid or tid, which differ from run to run");
	return NULL;
}

static struct error *check_browser(const struct options *options)
{
	const struct style *style = &options->style;

	if (options->tui && (style->format != FORMAT_TEXT || style->separator || style->quiet ||
			     options->header || options->keys.count))
		return error_misuse(
			"--tui chooses its own rows and layout, so it takes no -s, -t, -q, --header or --format");
	return NULL;
}

static struct error *check(const struct parser *parser)
{
	const struct options *options = parser->options;
	const struct style *style = &options->style;
	bool has_chains = parser->has_chains && options->overhead.chains.layout != CHAINS_NONE;

	if (style->separator && (style->format != FORMAT_TEXT || !*style->separator))
		return error_misuse("-t needs a separator that is not empty, and --format text");
	if (has_chains && (style->format == FORMAT_CSV || style->format == FORMAT_MARKDOWN))
		return error_misuse("call chains need --format text or json");
	if (options->header && style->format == FORMAT_CSV)
		return error_misuse("CSV has room for one table; use --header-only");
	if (options->header && options->action != ACTION_REPORT && options->action != ACTION_HEADER)
		return error_misuse("--header and %s cannot be used together",
				    parser->action_option);
	if (options->sum && parser->action_option && options->action != ACTION_COMPARE &&
	    options->action != ACTION_FOCUS)
		return error_misuse("--sum and %s cannot be used together", parser->action_option);
	if (options->symbol && options->keys.count)
		return error_misuse("-s and %s cannot be used together", parser->action_option);
	if (options->action == ACTION_VERIFY && !filter_is_empty(&options->reader.filter))
		return error_misuse("--verify checks the whole trace, and takes no filter");
	if (options->has_slowest && options->action != ACTION_SPANS)
		return error_misuse("--slowest needs --span, and no --baseline");
	TRY(span_spec_check(&options->span));
	TRY(check_browser(options));
	return check_comparison(options);
}

static unsigned count_cpus(void)
{
	cpu_set_t cpus;

	/* The call fails only where the machine has more CPUs than the set. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return THREADS_MAX;
	return MIN(CPU_COUNT(&cpus), THREADS_MAX);
}

static void supply_defaults(const struct parser *parser)
{
	struct options *options = parser->options;
	struct overhead_options *overhead = &options->overhead;

	reading_options_finish(&options->reader);
	options->reader.filter.keeps_lives = options->action == ACTION_PROCESSES;
	options->threads = options->threads ?: count_cpus();
	options->overhead.threaded = options->threads > 1;
	reading_want_source(&options->reader,
			    (parser->inlines ? WANT_INLINES : 0) |
				    (keyset_find(&options->keys, "srcline") >= 0 ? WANT_LINES : 0));
	options->keys.detail =
		style_is_for_people(&options->style) ? DETAIL_PEOPLE : DETAIL_PROGRAMS;
	if (!parser->has_chains &&
	    (options->style.format != FORMAT_TEXT || (overhead->only_syscalls && !options->tui)))
		overhead->chains.layout = CHAINS_NONE;
	if (!parser->has_threshold)
		overhead->chains.threshold = options->has_percent_limit ? overhead->percent_limit :
									  DEFAULT_CHAIN_THRESHOLD;
}

static bool only_affects_reading(int code)
{
	return code == 'i' || code >= READING_TIME || code == OPTION_THREADS ||
	       code == OPTION_INLINE || code == OPTION_NO_INLINE;
}

struct error *options_parse(struct options *options, int argc, char **argv)
{
	struct parser parser = { .options = options };

	options->overhead.chains.layout = CHAINS_GRAPH;
	options->fail_above = NAN;
	for (int code;
	     (code = getopt_long(argc, argv, "+:i:s:g::Gnt:qh", long_options, NULL)) != -1;) {
		if (code == 'h' || code == OPTION_VERSION) {
			options->action = code == 'h' ? ACTION_HELP : ACTION_VERSION;
			return NULL;
		}
		TRY(parse_option(&parser, code, argv));
		parser.shapes_output |= !only_affects_reading(code);
	}
	if (optind < argc)
		return error_misuse("unexpected argument '%s'; name a trace with -i", argv[optind]);
	if (!parser.shapes_output)
		default_view_apply(options);
	TRY(check(&parser));
	supply_defaults(&parser);
	return NULL;
}

void options_deinit(struct options *options)
{
	reading_options_deinit(&options->reader);
	keyset_deinit(&options->keys);
	span_spec_deinit(&options->span);
	strings_deinit(&options->baselines);
	strings_deinit(&options->gated);
}
