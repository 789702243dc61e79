#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/base/output.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "record/input.h"
#include "record/list.h"
#include "record/pipeline.h"
#include "record/recording.h"

struct outcome {
	unsigned runs;
	struct run_totals totals; /* only the status: the first that was not 0 */
};

static void tell_totals(const struct recorder *recorder, const struct outcome *outcome)
{
	const char *name = recorder->destination.file.name;
	struct cutter_outcome written = { .files = 1 };
	AUTO_BUF struct buf line = { 0 };

	if (recorder->cutter)
		written = cutter_outcome(recorder->cutter);
	else
		written.bytes = trace_writer_bytes(recorder->writer);

	const uint64_t events = recorder->measured - written.dropped;

	if (outcome->runs > 1)
		buf_printf(&line, "%u runs, ", outcome->runs);
	buf_printf(&line, "%" PRIu64 " event%s, %" PRIu64 " lost, ", events, plural(events),
		   recorder->shortfall.lost);
	text_size(&line, written.bytes);
	if (recorder->cutter)
		message("%s written to %" PRIu64 " file%s", buf_string(&line), written.files,
			plural(written.files));
	else
		message("%s written to %s", buf_string(&line), name);
}

static void tell_outcome(const struct recorder *recorder, const struct outcome *outcome)
{
	AUTO(strings_deinit) struct strings warnings = { 0 };

	if (!recorder->options->quiet)
		tell_totals(recorder, outcome);
	if (recorder->cutter)
		cutter_conclude(recorder->cutter);
	shortfall_explain(&recorder->shortfall, &warnings);
	vec_for_each(warning, &warnings)
		message("warning: %s", *warning);
}

static struct error *record_runs(struct recorder *recorder, struct outcome *outcome)
{
	struct run_totals *sum = &outcome->totals;
	struct command_input input;

	command_input_mark(&input);
	while (partner_await_turn(recorder->partner, &recorder->signals)) {
		if (outcome->runs && !command_input_rewind(&input) && outcome->runs == 1 &&
		    !recorder->partner)
			message("warning: standard input is a pipe, so each run reads on from where the last one stopped; redirect a file to give all runs the same input");

		struct run_totals totals;
		struct error *error = record_run(recorder, &totals);

		sum->exit_status = sum->exit_status ?: MAX(totals.exit_status, 0);
		if (error && error->errnum == ECANCELED) {
			error_free(error);
			break;
		}
		TRY(error);
		partner_end_turn(recorder->partner, &recorder->signals);
		if (++outcome->runs == recorder->options->repeat || recorder->signals.interrupts)
			break;
	}
	return NULL;
}

/* With --repeat, the same thing would be said for every run. */
static void say_once(void *context, const char *text)
{
	if (strings_contain(context, text))
		return;
	strings_add(context, text);
	message("%s", text);
}

static void say_always(UNUSED void *context, const char *text)
{
	message("%s", text);
}

static struct error *create_sink(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const char *option = continuous_option_name(&options->continuous);
	struct outfile *file = &recorder->destination.file;

	if (!option) {
		recorder->writer =
			trace_writer_create(&(struct writer_options){ .fd = file->fd,
								      .name = file->name,
								      .level = options->level,
								      .threaded = true,
								      .nice = PIPELINE_NICE });
		recorder->sink = trace_writer_sink(recorder->writer);
		return NULL;
	}
	if (!file->path)
		return error_misuse("%s writes several files, so -o needs the name of one, not %s",
				    option, file->name);
	recorder->cutter =
		cutter_create(&(struct cutter_options){ .continuous = &options->continuous,
							.output = file,
							.level = options->level,
							.nice = PIPELINE_NICE,
							.quiet = options->quiet });
	recorder->sink = cutter_sink(recorder->cutter);
	recorder->signals.cutter = recorder->cutter;
	return NULL;
}

/* Sets @status if the command has one that stands even after an error. */
static struct error *record_trace(struct recorder *recorder, int *status)
{
	const struct record_options *options = recorder->options;
	struct outcome outcome = { 0 };

	recorder->launcher = (struct launcher){ .argv = options->command,
						.heritage = &recorder->signals.heritage,
						.stdout_to_stderr = recorder->destination.is_stdout,
						.launches = options->repeat };
	launcher_start(&recorder->launcher);
	pipeline_tune_allocator();

	struct error *error = create_sink(recorder) ?: record_runs(recorder, &outcome);
	bool never_ran = error && !recorder->runs_begun &&
			 outcome.totals.exit_status >= EXIT_CANNOT_RUN &&
			 outcome.totals.exit_status <= EXIT_NOT_FOUND;

	launcher_stop(&recorder->launcher);
	error = error_first(error, outfile_close(&recorder->destination.file));
	if (!error && outcome.runs && !recorder->is_warm_up)
		tell_outcome(recorder, &outcome);
	if (!error || never_ran || error->errnum == EPIPE)
		*status = outcome.totals.exit_status;
	trace_writer_destroy(recorder->writer);
	cutter_destroy(recorder->cutter);
	shortfall_deinit(&recorder->shortfall);
	return error;
}

static struct error *record(const struct record_options *options, int *status)
{
	AUTO(strings_deinit) struct strings said = { 0 };
	struct recorder recorder = {
		.options = options,
		.signals.fd = -1,
		.warner = { options->quiet ? NULL : say_once, &said },
		.verbose = { options->verbose ? say_always : NULL, NULL },
	};
	struct destination *destination = &recorder.destination;
	struct error *error = destination_open(destination, options->output, options->append) ?:
				      signals_init(&recorder.signals, options->command);

	if (error)
		error = error_first(error, outfile_close(&destination->file));
	else if (options->pair.command.count)
		error = pair_record(&recorder, record_trace, status);
	else
		error = record_trace(&recorder, status);
	signals_deinit(&recorder.signals);
	return error;
}

static struct error *print(const struct record_options *options)
{
	struct output output = output_to(STDOUT_FILENO, "standard output");
	const struct warner warner = { say_always, NULL };
	struct error *error = NULL;

	if (options->action == ACTION_HELP)
		buf_puts(&output.buf, record_help);
	else if (options->action == ACTION_VERSION)
		buf_puts(&output.buf, "kt-record " KT_VERSION "\n");
	else if (options->action == ACTION_CACHE)
		error = cache_command(&options->cache, &warner, &output.buf);
	else
		error = list_events(options, &warner, &output.buf);
	return error_first(error, output_finish(&output));
}

/* Otherwise the trace could be opened as descriptor 2, and messages would be written into it. */
static void occupy_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

int main(int argc, char **argv)
{
	AUTO(record_options_deinit) struct record_options options;
	int status = -1;

	occupy_standard_descriptors();

	struct error *error = record_options_parse(&options, argc, argv);

	if (!error)
		error = options.action == ACTION_RECORD ? record(&options, &status) :
							  print(&options);
	if (!error)
		return MAX(status, 0);
	/* A reader that has seen enough, such as head, ends the recording and is no failure. */
	if (error->errnum == EPIPE) {
		error_free(error);
		return MAX(status, 0);
	}
	message_error(error);
	return status < 0 ? EXIT_RECORDER_FAILED : status;
}
