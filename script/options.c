#include "script/options.h"

#include "format/base/parse.h"
#include "format/cli/reading.h"
#include "format/container/writer.h"
#include "script/sink.h"

#define ARCHIVE_LEVEL 19

enum {
	OPTION_FORMAT = 256,
	OPTION_NS,
	OPTION_CLOCK,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_HEADER,
	OPTION_MAX_EVENTS,
	OPTION_SHOW_TASK,
	OPTION_SHOW_MMAP,
	OPTION_SHOW_CGROUP,
	OPTION_SHOW_SWITCH,
	OPTION_SHOW_LOST,
	OPTION_FAILED,
	OPTION_DURATION,
	OPTION_STRACE,
	OPTION_SET,
	OPTION_BASELINE,
	OPTION_TITLE,
	OPTION_SPAN,
	OPTION_SPAN_KEY,
	OPTION_WEIGHT,
	OPTION_NO_PAYLOAD,
	OPTION_SOURCE,
	OPTION_VERSION,
};

static const struct option long_options[] = {
	READING_OPTIONS,
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "max-events", required_argument, NULL, OPTION_MAX_EVENTS },
	{ "fields", required_argument, NULL, 'F' },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
	{ "clock", required_argument, NULL, OPTION_CLOCK },
	{ "ns", no_argument, NULL, OPTION_NS },
	{ "header", no_argument, NULL, OPTION_HEADER },
	{ "hide-call-graph", no_argument, NULL, 'G' },
	{ "show-task-events", no_argument, NULL, OPTION_SHOW_TASK },
	{ "show-mmap-events", no_argument, NULL, OPTION_SHOW_MMAP },
	{ "show-switch-events", no_argument, NULL, OPTION_SHOW_SWITCH },
	{ "show-cgroup-events", no_argument, NULL, OPTION_SHOW_CGROUP },
	{ "show-lost-events", no_argument, NULL, OPTION_SHOW_LOST },
	{ "failed", no_argument, NULL, OPTION_FAILED },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "strace", no_argument, NULL, OPTION_STRACE },
	{ "set", required_argument, NULL, OPTION_SET },
	{ "baseline", required_argument, NULL, OPTION_BASELINE },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "span-key", required_argument, NULL, OPTION_SPAN_KEY },
	{ "weight", required_argument, NULL, OPTION_WEIGHT },
	{ "title", required_argument, NULL, OPTION_TITLE },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "no-payload", no_argument, NULL, OPTION_NO_PAYLOAD },
	{ "source", no_argument, NULL, OPTION_SOURCE },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

/* clang-format off */
const char script_help[] =
	"Usage: kt-script [OPTIONS]\n"
	"\n"
	"Prints the events of a trace, or converts it for another tool.\n"
	"\n"
	"Read the events:\n"
	"  kt-script | less                       all of them, in order\n"
	"  kt-script --strace --failed            the syscalls that failed, as strace prints them\n"
	"  kt-script --where 'duration > 50ms'    whatever was slow\n"
	"Hand them on:\n"
	"  kt-script --format html -o app.html    a flame graph with a timeline\n"
	"  kt-script --format jsonl               for jq or DuckDB\n"
	"  kt-script --comm app --time +2,+3 --format kt -z -o cut.data\n"
	"\n"
	READING_HELP
	"      --failed           only syscalls and function calls that failed\n"
	"      --duration MS      only events that lasted at least this long\n"
	"      --max-events N     stop after N events\n"
	"\n"
	"Output:\n"
	"  -o, --output FILE      instead of stdout\n"
	"      --format NAME      text (default), jsonl, folded, flamegraph (or html), pprof, chrome,\n"
	"                         perf, kt\n"
	"      --[no-]inline      add inlined functions, from the trace or from debug information\n"
	"      --show-task-events, --show-mmap-events, --show-cgroup-events, --show-lost-events\n"
	"      --show-switch-events\n"
	"  -h, --help, --version\n"
	"\n"
	"Text:\n"
	"  -F, --fields LIST      these fields, or changes to the default such as +pid,-period:\n"
	"                         host run comm pid tid cpu tod time period event trace cgroup\n"
	"                         ip sym symoff dso dsoff srcline\n"
	"      --clock WHICH      one clock for every kind of event: absolute, relative or wall\n"
	"      --ns               times in nanoseconds\n"
	"      --header           say where and how each run was recorded\n"
	"  -G, --hide-call-graph  one line for each event\n"
	"      --strace           syscalls as strace prints them\n"
	"      --set KEY=VALUE    a setting of the syscall layout\n"
	"\n"
	"Folded stacks and flame graphs:\n"
	"      --weight WHAT      period (default) or samples\n"
	"      --baseline FILE    colour a flame graph by the change from this trace; repeatable\n"
	"      --title TEXT       the heading of a flame graph\n"
	"\n"
	"Timelines, with --format flamegraph or chrome:\n"
	"      --span START..END  add the spans that kt-report --span measures\n"
	"      --span-key NAMES   pair by these fields, across threads\n"
	"\n"
	"Rewriting, with --format kt:\n"
	"  -z[LEVEL], --compression-level[=LEVEL]\n"
	"                         zstd level, 0 to 22; 19 when none is given\n"
	"      --no-payload       leave out strings and buffers from user memory\n"
	"      --source           store inlined frames, lines and the code of sampled functions\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 misuse, 3 the trace is damaged (the rest was printed).\n";
/* clang-format on */

static struct error *parse_least_duration(struct payload_options *payload, const char *text)
{
	if (!parse_duration(text, NSEC_PER_MSEC, &payload->duration))
		return error_misuse(
			"--duration takes milliseconds, such as 0.5, or a number with " DURATION_UNITS
			", not '%s'",
			text);
	payload->has_duration = true;
	return NULL;
}

static struct error *parse_level(struct script_options *options, const char *text)
{
	uint64_t level = ARCHIVE_LEVEL;

	if (text)
		TRY(parse_option_number("-z", text, 0, WRITER_MAX_LEVEL, &level));
	options->level = level;
	return NULL;
}

static struct error *parse_clock(enum time_style *style, const char *text)
{
	static const char *const names[] = {
		[TIME_STYLE_ABSOLUTE] = "absolute",
		[TIME_STYLE_RELATIVE] = "relative",
		[TIME_STYLE_WALL] = "wall",
	};

	for (*style = TIME_STYLE_ABSOLUTE; *style < ARRAY_SIZE(names); (*style)++)
		if (!strcmp(text, names[*style]))
			return NULL;
	return error_misuse("--clock takes absolute, relative or wall, not '%s'", text);
}

static struct error *parse_weight(struct script_options *options, const char *text)
{
	options->has_weight = true;
	options->by_samples = !strcmp(text, "samples");
	if (!options->by_samples && strcmp(text, "period"))
		return error_misuse("--weight takes period or samples, not '%s'", text);
	return NULL;
}

/* Takes the options that cannot fail. */
static bool take_switch(struct script_options *options, int code)
{
	switch (code) {
	case 'o':
		options->output = strcmp(optarg, "-") ? optarg : NULL;
		break;
	case 'G':
		options->hide_stacks = true;
		break;
	case 'h':
		options->help = true;
		break;
	case OPTION_VERSION:
		options->version = true;
		break;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		options->inlines = code == OPTION_INLINE;
		break;
	case OPTION_NS:
		options->payload.ns = true;
		break;
	case OPTION_HEADER:
		options->header = true;
		break;
	case OPTION_SHOW_TASK:
		options->shown |= KIND_LIFE;
		break;
	case OPTION_SHOW_MMAP:
		options->shown |= KIND_MAPPING;
		break;
	case OPTION_SHOW_SWITCH:
		options->shown |= KIND_SWITCH;
		break;
	case OPTION_SHOW_CGROUP:
		options->shown |= KIND_CGROUP;
		break;
	case OPTION_SHOW_LOST:
		options->shown |= KIND_NOTICE;
		break;
	case OPTION_FAILED:
		options->payload.failed = true;
		break;
	case OPTION_STRACE:
		options->payload.strace = true;
		break;
	case OPTION_SET:
		strings_add(&options->payload.settings, optarg);
		break;
	case OPTION_BASELINE:
		strings_add(&options->baselines, optarg);
		break;
	case OPTION_TITLE:
		options->title = optarg;
		break;
	case OPTION_SOURCE:
		options->source = true;
		break;
	case OPTION_NO_PAYLOAD:
		options->no_payload = true;
		break;
	default:
		return false;
	}
	return true;
}

static struct error *take_option(struct script_options *options, int code, char **argv)
{
	switch (code) {
	case OPTION_FORMAT:
		return sink_find(optarg, &options->format);
	case OPTION_MAX_EVENTS:
		return parse_option_number("--max-events", optarg, 1, UINT64_MAX,
					   &options->max_events);
	case OPTION_DURATION:
		return parse_least_duration(&options->payload, optarg);
	case OPTION_CLOCK:
		return parse_clock(&options->payload.time_style, optarg);
	case OPTION_WEIGHT:
		return parse_weight(options, optarg);
	case OPTION_SPAN:
		return span_spec_set_events(&options->span, optarg);
	case OPTION_SPAN_KEY:
		return span_spec_add_keys(&options->span, optarg, &options->reading.filter);
	case 'F':
		return field_choice_add(&options->fields, optarg);
	case 'z':
		return parse_level(options, optarg);
	default:
		return take_switch(options, code) ? NULL :
						    reading_option(&options->reading, code, argv);
	}
}

/* An option that did nothing would mislead; with --no-payload, it would leak. */
static struct error *check_format_options(const struct script_options *options)
{
	const char *format = options->format->name;
	const struct {
		bool given;
		const char *option, *format, *other;
	} needs[] = {
		{ field_choice_is_made(&options->fields, SOURCE_SAMPLES) ||
			  field_choice_is_made(&options->fields, SOURCE_TRACEPOINT),
		  "-F", "text", "" },
		{ options->payload.time_style != TIME_STYLE_DEFAULT, "--clock", "text", "" },
		{ options->header, "--header", "text", "" },
		{ options->hide_stacks, "-G", "text", "" },
		{ options->payload.strace, "--strace", "text", "" },
		{ options->shown, "a --show- option", "text", "jsonl" },
		{ options->baselines.count, "--baseline", "flamegraph", "" },
		{ options->has_weight, "--weight", "folded", "flamegraph" },
		{ options->title, "--title", "flamegraph", "" },
		{ options->span.text, "--span", "flamegraph", "chrome" },
		{ options->level >= 0, "-z", "kt", "" },
		{ options->no_payload, "--no-payload", "kt", "" },
		{ options->source, "--source", "kt", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (needs[i].given && strcmp(format, needs[i].format) &&
		    strcmp(format, needs[i].other))
			return error_misuse("%s goes with --format %s%s%s, not %s", needs[i].option,
					    needs[i].format, *needs[i].other ? " or " : "",
					    needs[i].other, format);
	if (options->inlines && options->format->flags & SINK_TRACE)
		return error_misuse(
			"--format %s has no place for --inline's frames; --format kt --source stores them",
			options->format->name);
	if (options->reading.source.max_stack && options->format->flags & SINK_TRACE)
		return error_misuse("--format %s keeps stacks whole, and takes no --max-stack",
				    options->format->name);
	if (options->baselines.count && options->max_events != UINT64_MAX)
		return error_misuse("--max-events would cut one side of the comparison short");
	if (options->baselines.count && options->span.text)
		return error_misuse("--span needs a timeline, and a page with --baseline has none");
	if (options->span.text && options->max_events != UINT64_MAX)
		return error_misuse(
			"--span reads the whole trace; cut it with --time, not --max-events");
	return span_spec_check(&options->span);
}

/* One reader then applies the same filters to both sides, and reports damage to either. */
static void read_baselines_first(struct script_options *options)
{
	struct strings paths = { 0 };

	vec_for_each(path, &options->baselines)
		strings_add(&paths, *path);
	vec_for_each(path, &options->reading.paths)
		strings_add(&paths, *path);
	strings_deinit(&options->reading.paths);
	options->reading.paths = paths;
	options->reading.baselines = options->baselines.count;
}

struct error *script_options_parse(struct script_options *options, int argc, char **argv)
{
	*options = (struct script_options){
		.format = &text_sink,
		.max_events = UINT64_MAX,
		.level = -1,
	};
	for (int code; (code = getopt_long(argc, argv, ":i:o:F:Gz::h", long_options, NULL)) != -1;)
		TRY(take_option(options, code, argv));
	if (optind < argc)
		return error_misuse("unexpected argument '%s'; a trace is named with -i FILE",
				    argv[optind]);
	TRY(check_format_options(options));
	if (options->level < 0)
		options->level = WRITER_DEFAULT_LEVEL;
	reading_options_finish(&options->reading);
	TRY(reading_check_stdin(&options->reading, &options->baselines));
	read_baselines_first(options);
	options->payload.warner = options->reading.warner;
	if (options->payload.settings.count && options->format != &text_sink)
		warner_say(&options->reading.warner, "--set has no effect on --format %s",
			   options->format->name);
	return NULL;
}

void script_options_deinit(struct script_options *options)
{
	reading_options_deinit(&options->reading);
	strings_deinit(&options->payload.settings);
	strings_deinit(&options->baselines);
	span_spec_deinit(&options->span);
}
