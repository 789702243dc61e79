#include "record/recording.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/cli/message.h"
#include "record/captures.h"
#include "record/descriptors.h"
#include "record/host.h"
#include "record/pipeline.h"
#include "record/privilege.h"
#include "record/proc/system.h"
#include "record/python/python.h"
#include "record/status.h"

#define WATCH_INTERVAL_MS 50

/* How long an interrupted command is still recorded, so that its way out is in the trace. */
#define GRACE (1 * NSEC_PER_SEC)

struct recording {
	struct recorder *recorder;
	const struct record_options *options;
	struct target target;
	struct run_totals *totals;
	struct command command;
	struct run *run;
	struct capture_context context;
	struct captures captures;
	struct control control;
	struct pauses *pauses; /* NULL if there can be none */
	struct pipeline *pipeline;
	struct snapshot *snapshot;
	struct resolver *resolver; /* the pipeline's */
	struct strings late_notes; /* for the end of the run */
};

static struct run *describe_run(const struct record_options *options, const struct target *target)
{
	struct run *run = run_create();

	host_describe(run);
	run->flags = options->synth | (target->kind == TARGET_SYSTEM ? RUN_SYSTEM_WIDE : 0);
	run->flags |= options->syscalls.no_payload ? RUN_NO_PAYLOAD : 0;
	for (char *const *argument = options->argv; *argument; argument++)
		strings_add(&run->command, *argument);
	vec_for_each(label, &options->labels)
		strings_add(&run->labels, *label);
	return run;
}

/*
 * Even after a snapshot there are things that no record announces: a task that is moved into
 * the cgroup of -G, a cgroup that is made by a task outside the target.
 */
static uint32_t private_look_ups(const struct recording *recording)
{
	uint32_t synth = recording->options->synth;

	if (synth & RUN_SYNTH_TAIL || recording->target.cgroup_folder)
		return synth & ~RUN_SYNTH_TAIL;
	return synth & RUN_SYNTH_CGROUP;
}

static struct error *start_pipeline(struct recording *recording)
{
	const struct pipeline_options options = {
		.feeds = &recording->captures.feeds,
		.pauses = recording->pauses,
		.resolver = { .sink = recording->recorder->sink,
			      .run = recording->run,
			      .system = &system_live,
			      .workers = resolver_default_workers(),
			      .has_mappings = true,
			      .watcher = { python_see_mapping, recording->context.python },
			      .keeps_source = recording->options->source,
			      .look_up = private_look_ups(recording),
			      .warner = recording->recorder->warner },
	};

	TRY(pipeline_start(&options, &recording->pipeline));
	recording->resolver = pipeline_resolver(recording->pipeline);
	return NULL;
}

/* The stored pause covers all the time in which any capture is off. */
static void set_paused(void *context, bool paused)
{
	struct recording *recording = context;

	if (paused)
		pauses_mark(recording->pauses, true, 0);
	captures_pause(&recording->captures, paused);
	if (!paused)
		pauses_mark(recording->pauses, false, 0);
	warner_say(&recording->recorder->verbose, paused ? "paused" : "resumed");
}

static struct error *open_control(struct recording *recording)
{
	const struct control_options *options = &recording->options->control;

	recording->control =
		(struct control){ options,     recording->run, recording->recorder->warner,
				  set_paused,  recording,      .fd = -1,
				  .ack_fd = -1 };
	if (control_can_pause(options))
		recording->pauses = pauses_create(recording->run, &recording->captures);
	return control_open(&recording->control);
}

static void add_late_note(void *context, const char *text)
{
	struct recording *recording = context;

	warner_say(&recording->recorder->warner, "warning: %s", text);
	if (!strings_contain(&recording->late_notes, text))
		strings_add(&recording->late_notes, text);
}

/* All that can be refused is refused here, before the command has run or a file is replaced. */
static struct error *prepare(struct recording *recording)
{
	const struct record_options *options = recording->options;
	struct recorder *recorder = recording->recorder;
	struct target *target = &recording->target;

	TRY(descriptors_check());
	TRY(target_init(target, &options->target, recorder->destination.file.fd));
	if (options->command) {
		TRY(command_prepare(&recording->command, &recorder->launcher));
		/* What the group got before the fork has not reached the command. */
		witness_forget(&recorder->signals.witness);
	}
	if (target->kind == TARGET_COMMAND) {
		vec_push(&target->ids, recording->command.pid);
		target->executable = recording->command.path;
		meter_attach(&recording->command.meter, recording->command.pid);
	}
	recording->run = describe_run(options, target);
	if (recorder->partner)
		recording->run->pairing = recorder->partner->pairing;
	recording->context = (struct capture_context){
		.target = target,
		.settings = options->settings,
		.run = recording->run,
		.python = python_create(&recording->context),
		.starts_paused = options->control.starts_paused,
		.warner = recorder->warner,
		.noter = { add_late_note, recording },
		.verbose = recorder->verbose,
	};
	TRY(captures_open(&recording->captures, options, &recording->context));
	TRY(open_control(recording));
	TRY(start_pipeline(recording));
	if (recorder->cutter)
		TRY(cutter_prepare(recorder->cutter, recording->run, recording->resolver));
	host_anchor_clock(recording->run);
	if (options->control.starts_paused)
		pauses_mark(recording->pauses, true, recording->run->start_time);
	TRY(captures_start(&recording->captures));
	/* Without any, the binaries could not be read, and the trace would have no names. */
	return descriptors_check();
}

static void take_snapshot(struct recording *recording)
{
	const struct record_options *options = recording->options;

	recording->snapshot =
		snapshot_take(&recording->target, options->synth, options->synth_threads,
			      sched_argv_bytes(&options->sched));
}

struct writing {
	struct recording *recording;
	struct error *(*write)(struct recording *recording);
};

static void *do_writing(void *argument)
{
	const struct writing *writing = argument;

	return writing->write(writing->recording);
}

static bool join_briefly(pthread_t thread, void **result)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += WATCH_INTERVAL_MS * NSEC_PER_MSEC;
	until.tv_sec += until.tv_nsec / (long)NSEC_PER_SEC;
	until.tv_nsec %= (long)NSEC_PER_SEC;
	return !pthread_timedjoin_np(thread, result, &until);
}

/* A reader that has stalled would hold us for good, so a further signal gives up the trace. */
static struct error *write_interruptibly(struct recording *recording,
					 struct error *(*write)(struct recording *recording))
{
	struct signals *signals = &recording->recorder->signals;
	struct pollfd output = { .fd = recording->recorder->destination.file.fd,
				 .events = POLLOUT };
	struct writing writing = { recording, write };
	unsigned before = signals->interrupts;
	pthread_t thread;
	void *error;

	if (pthread_create(&thread, NULL, do_writing, &writing))
		return write(recording);
	for (uint64_t deadline = UINT64_MAX; !join_briefly(thread, &error);) {
		if (clock_now() >= deadline && !recording->recorder->cutter &&
		    !poll(&output, 1, 0)) {
			message("interrupted while the reader was not reading; the trace is cut short");
			_exit(EXIT_RECORDER_FAILED);
		}
		signals_take(signals, &recording->command);
		if (signals->interrupts > before)
			deadline = MIN(deadline, clock_now() + GRACE);
	}
	return error;
}

static struct error *write_header(struct recording *recording)
{
	struct event_sink *sink = recording->recorder->sink;

	return sink->ops->begin_run(sink, recording->run);
}

static struct error *begin(struct recording *recording)
{
	struct recorder *recorder = recording->recorder;
	/* With --keep, FILE is not touched before the last dump. */
	const bool writes_now = !continuous_keeps(&recording->options->continuous);
	uint64_t privileges = privilege_needed(recording->run, recording->options->command);

	if (recorder->cutter)
		privileges |= privilege_to_write_beside(recorder->destination.file.path);
	if (!(recording->options->synth & RUN_SYNTH_TAIL))
		take_snapshot(recording);
	if (recording->target.kind == TARGET_COMMAND)
		resolver_expect_exec(recording->resolver, recording->command.pid,
				     recording->command.path);
	if (writes_now)
		TRY(outfile_reserve(&recorder->destination.file));
	TRY(partner_await_start(recorder->partner, &recorder->signals, recording->command.pid));
	if (recording->options->command)
		TRY(command_release(&recording->command));
	if (writes_now)
		TRY(outfile_commit(&recorder->destination.file));
	/* From here on, files that the traced programs chose are parsed. */
	privilege_drop(privileges, ++recorder->runs_begun == recording->options->repeat);
	TRY(write_interruptibly(recording, write_header));
	pipeline_release(recording->pipeline, recording->snapshot);
	return NULL;
}

/* False if -D or --control has ended the run. */
static bool follow_control(struct recording *recording)
{
	struct recorder *recorder = recording->recorder;
	struct control *control = &recording->control;

	control_serve(control);
	if (control->wants_snapshot && recorder->cutter)
		cutter_request(recorder->cutter, clock_now());
	control->wants_snapshot = false;
	recorder->signals.interrupts += control->told_to_stop;
	return !control->run_is_over;
}

/* Returns when it is time to stop. */
static struct error *watch(struct recording *recording)
{
	struct recorder *recorder = recording->recorder;
	struct pollfd fds[] = {
		{ .fd = recorder->signals.fd, .events = POLLIN },
		{ .fd = pipeline_done_fd(recording->pipeline), .events = POLLIN },
		{ .fd = recorder->destination.file.fd },
		{ .fd = -1, .events = POLLIN },
	};
	bool has_command = recording->options->command;
	const int interval_ms =
		MAX(WATCH_INTERVAL_MS, feeds_interval_ms(&recording->captures.feeds));
	AUTO(status_line_end) struct status_line status = status_line_begin(recorder);

	for (uint64_t deadline = UINT64_MAX; clock_now() < deadline && !fds[1].revents;) {
		if (has_command ? command_reap(&recording->command) :
				  !target_is_alive(&recording->target))
			break;
		if (fds[2].revents)
			return error_errno(EPIPE, "cannot write %s",
					   recorder->destination.file.name);
		TRY(captures_tend(&recording->captures));
		if (recorder->cutter)
			cutter_tend(recorder->cutter, &recording->captures);
		if (!follow_control(recording))
			break;
		status_line_update(&status, recording->pipeline, recording->control.paused);
		fds[3].fd = recording->control.fd;
		poll(fds, ARRAY_SIZE(fds), control_timeout(&recording->control, interval_ms));
		signals_take(&recorder->signals, &recording->command);
		if (recorder->signals.interrupts)
			deadline = MIN(deadline, clock_now() + (has_command ? GRACE : 0));
	}
	return NULL;
}

static struct error *write_end(struct recording *recording)
{
	struct event_sink *sink = recording->recorder->sink;

	TRY(pipeline_finish(recording->pipeline));
	if (!recording->snapshot) {
		take_snapshot(recording);
		TRY(snapshot_emit(recording->snapshot, recording->resolver, clock_now()));
		TRY(resolver_finish(recording->resolver));
	}
	vec_for_each(text, &recording->late_notes) {
		const struct event note = { .type = EVENT_NOTE,
					    .time = recording->totals->end_time,
					    .cpu = -1,
					    .note = bytes_of_string(*text) };

		TRY(sink->ops->add(sink, &note));
	}
	recording->recorder->measured += resolver_measured(recording->resolver);
	TRY(sink->ops->end_run(sink, recording->totals));
	recording->run->totals = *recording->totals;
	recording->run->loss_causes = recording->totals->loss_causes;
	shortfall_add(&recording->recorder->shortfall, recording->run);
	return NULL;
}

static struct error *end(struct recording *recording)
{
	struct recorder *recorder = recording->recorder;

	/* A command that dies of our own interrupt has not crashed. */
	if (recorder->cutter)
		cutter_stop(recorder->cutter, clock_now(),
			    recorder->signals.interrupts ? 0 : recording->command.signal);
	captures_stop(&recording->captures);
	*recording->totals = recording->run->totals;
	recording->totals->end_time = clock_now();
	recording->totals->exit_status = recording->command.status;
	/* A command that is cut off costs the same however much work it had left. */
	if (recording->options->command && recording->command.status < 0)
		strings_add(&recording->late_notes, "the recording ended before the command did");
	meter_read(&recording->command.meter, &recording->command.usage, &recording->run->arena,
		   recording->totals);
	recorder->demand = meter_demand(&recording->command.meter, &recording->command.usage);
	partner_await_end(recorder->partner, &recorder->signals);
	pipeline_stop(recording->pipeline, recording->totals->end_time);
	return write_interruptibly(recording, write_end);
}

static void wait_for_command(struct recording *recording)
{
	struct signals *signals = &recording->recorder->signals;

	for (bool told = false; !command_reap(&recording->command);) {
		if (!poll(&(struct pollfd){ signals->fd, POLLIN, 0 }, 1, 2000) && !told) {
			message("recording has ended; waiting for %s (pid %d) to exit",
				recording->command.argv[0], recording->command.pid);
			told = true;
		}
		signals_take(signals, &recording->command);
	}
}

static void stop_tracing(struct recording *recording)
{
	captures_stop(&recording->captures);
	pipeline_destroy(recording->pipeline);
	control_close(&recording->control);
	snapshot_destroy(recording->snapshot);
	captures_deinit(&recording->captures);
	strings_deinit(&recording->late_notes);
	run_destroy(recording->run);
	target_deinit(&recording->target);
}

struct error *record_run(struct recorder *recorder, struct run_totals *totals)
{
	struct recording recording = {
		.recorder = recorder,
		.options = recorder->options,
		.totals = totals,
		.command = { .socket = -1, .status = -1 },
		.control = { .fd = -1, .ack_fd = -1 },
	};
	struct command *command = &recording.command;

	*totals = (struct run_totals){ .exit_status = -1 };

	if (recorder->runs_begun)
		privilege_resume();

	struct error *error = prepare(&recording);

	if (error)
		descriptors_explain(error);
	error = error ?: begin(&recording) ?: watch(&recording) ?: end(&recording);
	totals->exit_status = command->status;

	bool running = command->pid && command->socket < 0;

	if (running && (error || recording.control.run_is_over))
		command_interrupt(command, SIGTERM, false);
	stop_tracing(&recording);
	if (running)
		wait_for_command(&recording);
	if (!error)
		totals->exit_status = command->status;
	command_deinit(command);
	return error;
}
