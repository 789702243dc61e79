#include "format/cli/reading.h"
#include "format/base/io.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/base/parse.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "format/cli/parts.h"
#include "format/cli/progress.h"
#include "format/symbols/source.h"

/* More than this would bury the result; --verify lists them all. */
#define DAMAGE_SHOWN 10

/* The search goes on elsewhere, so a mistyped folder would not show. */
static struct error *set_symfs(struct reader_options *options, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return error_errno(errno, "cannot use --symfs %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_errno(ENOTDIR, "cannot use --symfs %s", path);
	free(options->symfs);
	options->symfs = mem_strdup(path);
	return NULL;
}

/* With 0, perf still shows the frame that was sampled. */
static struct error *set_max_stack(struct reader_options *options, const char *text)
{
	uint64_t frames;

	TRY(parse_option_number("--max-stack", text, 0, UINT32_MAX, &frames));
	options->source.max_stack = MAX(frames, 1);
	return NULL;
}

struct error *reading_check_stdin(const struct reader_options *options,
				  const struct strings *others)
{
	size_t count = 0;

	vec_for_each(path, &options->paths)
		count += !strcmp(*path, "-");
	vec_for_each(path, others)
		count += !strcmp(*path, "-");
	return count > 1 ? error_misuse("standard input can be read only once") : NULL;
}

struct error *reading_option(struct reader_options *options, int code, char *const *argv)
{
	struct filter *filter = &options->filter;

	switch (code) {
	case 'i':
		strings_add(&options->paths, optarg);
		return reading_check_stdin(options, &(struct strings){ 0 });
	case READING_TIME:
		return filter_set_time(filter, optarg);
	case READING_PID:
		return filter_add_pids(filter, optarg);
	case READING_TID:
		return filter_add_tids(filter, optarg);
	case READING_COMM:
		return filter_add_names(&filter->comms, "--comm", optarg);
	case READING_DSO:
		return filter_add_names(&filter->dsos, "--dso", optarg);
	case READING_CGROUP:
		return filter_add_names(&filter->cgroups, "--cgroup", optarg);
	case READING_EVENT:
		return filter_add_names(&filter->events, "--event", optarg);
	case READING_WHERE:
		return where_add(&filter->where, "--where", optarg);
	case READING_SYMFS:
		return set_symfs(options, optarg);
	case READING_MAX_STACK:
		return set_max_stack(options, optarg);
	default:
		return option_error(code, argv);
	}
}

static void note_interrupt(UNUSED int number)
{
}

/*
 * Ctrl-C reaches a whole pipeline. The recorder then finishes its trace, and the reader should live
 * to see that end. A second Ctrl-C ends the reader too. The same goes for SIGQUIT.
 */
static void outlive_interrupt(int signal)
{
	struct sigaction once = { .sa_handler = note_interrupt,
				  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction before;
	struct stat input;

	if (!fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode) &&
	    !sigaction(signal, NULL, &before) && before.sa_handler == SIG_DFL)
		sigaction(signal, &once, NULL);
}

/* Someone outside UTC may well have typed the time that their own clock showed. */
static void warn_of_assumed_zone(const struct time_window *window)
{
	time_t now = time(NULL);
	struct tm local;
	char offset[16];

	if ((window->start.assumed_utc || window->end.assumed_utc) && localtime_r(&now, &local) &&
	    local.tm_gmtoff && strftime(offset, sizeof(offset), "%z", &local))
		message("warning: --time is taken as UTC; end each time in %s for local time, or in Z",
			offset);
}

static void show_progress(const char *text)
{
	if (text)
		progress_show(text);
	else
		progress_clear();
}

void reading_options_finish(struct reader_options *options)
{
	warn_of_assumed_zone(&options->filter.time);
	if (strings_contain(&options->paths, "-")) {
		outlive_interrupt(SIGINT);
		outlive_interrupt(SIGQUIT);
	}
	if (!options->paths.count)
		strings_add(&options->paths, DEFAULT_TRACE);
	options->warner = message_warner();
	options->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
}

static const struct source_trail *find_trail(void *finder, const struct frame *frame)
{
	return source_finder_find(finder, frame);
}

void reading_want_source(struct reader_options *options, uint32_t wants)
{
	if (!wants)
		return;
	options->source.wants = wants;
	options->source.find = find_trail;
	options->source.context =
		source_finder_create(options->symfs, wants & WANT_TRAILS, &options->warner);
}

void reading_options_deinit(struct reader_options *options)
{
	source_finder_destroy(options->source.context);
	strings_deinit(&options->paths);
	vec_for_each(spool, &options->spools)
		fd_close(spool);
	vec_deinit(&options->spools);
	filter_deinit(&options->filter);
	free(options->symfs);
}

PRINTF_LIKE(3, 4)
static void header_line(struct buf *out, const char *name, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *value = mem_vprintf(format, args);
	va_end(args);
	if (!*value)
		return;
	buf_printf(out, "# %-12s : ", name);
	text_plain(out, bytes_of_string(value));
	buf_putc(out, '\n');
}

/* In UTC, so that the output is the same wherever the trace is read. */
static void header_date(struct buf *out, const struct run *run)
{
	time_t seconds = (time_t)(run->wall_time / NSEC_PER_SEC);
	struct tm parts;
	char date[64];

	if (run->wall_time && gmtime_r(&seconds, &parts) &&
	    strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S UTC", &parts))
		header_line(out, "captured on", "%s", date);
}

static void header_part(struct buf *out, const struct run *run)
{
	const struct run_part *part = &run->part;

	if (run->last_part > part->number)
		header_line(out, "parts", "%" PRIu64 " to %" PRIu64 " of recording %016" PRIx64,
			    part->number, run->last_part, part->recording);
	else if (part->recording)
		header_line(out, "part", "%" PRIu64 " of recording %016" PRIx64, part->number,
			    part->recording);
}

static void header_source(struct buf *out, const struct source *source)
{
	const char *stacks = source->flags & SOURCE_STACKS ? ", with stacks" : "";

	if (source->frequency)
		header_line(out, "event", "%s, %" PRIu64 " Hz%s", source->name, source->frequency,
			    stacks);
	else if (source->period > 1)
		header_line(out, "event", "%s, period %" PRIu64 "%s", source->name, source->period,
			    stacks);
	else
		header_line(out, "event", "%s%s", source->name, stacks);
}

void reading_print_header(struct buf *out, const struct run *run)
{
	AUTO_FREE char *command = strings_join(&run->command, " ");

	header_line(out, "run", "%u", run->number);
	header_date(out, run);
	header_part(out, run);
	header_line(out, "hostname", "%s", run->host);
	header_line(out, "os release", "%s", run->kernel);
	header_line(out, "arch", "%s", run->arch);
	header_line(out, "cpudesc", "%s", run->cpu_model);
	if (run->cpus)
		header_line(out, "nrcpus", "%u", run->cpus);
	header_line(out, "written by", "%s", run->writer);
	header_line(out, "format", "%u.%u", run->major, run->minor);
	header_line(out, "cmdline", "%s", command);
	if (run->pairing.id)
		header_line(out, "pair", "%u, %s build, %s", run->pairing.number,
			    run->pairing.side == PAIR_BASELINE ? "baseline" : "new",
			    pair_mode_name(run->pairing.mode));
	vec_for_each(source, &run->sources)
		header_source(out, source);
	vec_for_each(label, &run->labels)
		header_line(out, "label", "%s", *label);
	vec_for_each(note, &run->notes)
		header_line(out, "note", "%s", *note);
}

static void describe_span(struct buf *out, const struct damage *damage)
{
	bool open_end = damage->before == UINT64_MAX;

	if (!damage->after && open_end) {
		buf_puts(out, damage->run ? "; all its events are missing" : "");
		return;
	}
	buf_puts(out, "; any events ");
	if (damage->after) {
		buf_puts(out, open_end ? "after " : "between ");
		text_seconds(out, open_end ? damage->after : MIN(damage->after, damage->before), 6);
	}
	if (!open_end) {
		buf_puts(out, damage->after ? " and " : "before ");
		text_seconds(out, MAX(damage->after, damage->before), 6);
	}
	buf_puts(out, " s are missing");
}

void reading_describe_damage(struct buf *out, const struct damage *damage)
{
	text_plain(out, bytes_of_string(damage->input_name));
	if (damage->size)
		buf_printf(out, ": damaged from byte %" PRIu64 " to %" PRIu64 ": ", damage->offset,
			   damage->offset + damage->size);
	else
		buf_printf(out, ": incomplete at byte %" PRIu64 ": ", damage->offset);
	text_plain(out, bytes_of_string(damage->cause));
	describe_span(out, damage);
}

static void tell_damage(const struct trace_summary *summary)
{
	size_t count = summary->damage.count;

	for (size_t i = 0; i < MIN(count, DAMAGE_SHOWN); i++) {
		AUTO_BUF struct buf line = { 0 };

		reading_describe_damage(&line, &summary->damage.items[i]);
		message("%s", buf_string(&line));
	}
	if (count > DAMAGE_SHOWN)
		message("and %zu more damaged places; kt-report --verify lists them all",
			count - DAMAGE_SHOWN);
}

enum exit_status reading_conclude(const struct trace_summary *summary)
{
	AUTO(shortfall_deinit) struct shortfall shortfall = trace_summary_shortfall(summary);
	AUTO(strings_deinit) struct strings warnings = { 0 };
	const struct trace_counts *counts = &summary->counts;
	bool salvaged = false;

	vec_for_each(run, &summary->runs)
		salvaged |= (*run)->totals.salvaged;
	shortfall_explain(&shortfall, &warnings);
	vec_for_each(warning, &warnings)
		message("warning: %s", *warning);
	if (counts->unverified)
		message("warning: mapping records were lost, so the names in %" PRIu64
			" event%s are unverified",
			counts->unverified, plural(counts->unverified));
	if (salvaged)
		message("warning: this trace was salvaged from a damaged one, so events are missing");
	if (counts->skipped)
		message("skipped %" PRIu64 " record%s of a kind that this kt does not use",
			counts->skipped, plural(counts->skipped));
	parts_warn(summary);
	tell_damage(summary);
	return summary->damage.count ? EXIT_DAMAGED : EXIT_DONE;
}

enum exit_status reading_fail(struct error *error)
{
	enum exit_status status = error->misuse ? EXIT_MISUSE : EXIT_FAILED;

	if (error->errnum == EPIPE) {
		error_free(error);
		return EXIT_DONE;
	}
	message_error(error);
	return status;
}
