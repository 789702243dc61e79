#include "record/pair.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wordexp.h>

#include "format/base/intern.h"
#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/message.h"
#include "record/input.h"
#include "record/recording.h"

#define NOTES_REMEMBERED 256

/* Options. */

struct error *pair_parse_command(struct pair_options *options, const char *text)
{
	wordexp_t words;

	if (options->command.count)
		return error_misuse("--baseline-command can be given only once");

	/* A shell around one side alone would add its own cost to that side. */
	int failure = wordexp(text, &words, WRDE_NOCMD | WRDE_UNDEF);

	if (failure == WRDE_BADCHAR || failure == WRDE_CMDSUB)
		return error_misuse(
			"--baseline-command runs no shell; for pipes, redirections and the like, put both commands in sh -c '...'");
	if (failure)
		return error_misuse("--baseline-command has %s: %s",
				    failure == WRDE_BADVAL ? "a variable that is not set" :
							     "an open quote or bad syntax",
				    text);
	for (size_t i = 0; i < words.we_wordc; i++)
		strings_add(&options->command, words.we_wordv[i]);
	wordfree(&words);
	if (!options->command.count)
		return error_misuse("--baseline-command is empty");
	vec_push(&options->command, NULL);
	return NULL;
}

struct error *pair_parse_mode(struct pair_options *options, const char *text)
{
	options->has_mode = true;
	for (options->mode = 0; options->mode < PAIR_MODES; options->mode++)
		if (!strcmp(text, pair_mode_name(options->mode)))
			return NULL;
	return error_misuse("--pairing takes turns or together, not '%s'", text);
}

struct error *pair_check_options(const struct record_options *options)
{
	const struct pair_options *pair = &options->pair;
	const struct target_options *target = &options->target;
	const char *continuous = continuous_option_name(&options->continuous);

	if (!pair->command.count && (pair->output || pair->has_mode))
		return error_misuse("%s needs --baseline-command",
				    pair->output ? "--baseline-output" : "--pairing");
	if (!pair->command.count)
		return NULL;
	if (target->pids.count || target->tids.count || target->all || target->cpus ||
	    target->cgroup)
		return error_misuse(
			"--baseline-command compares two commands, and cannot be used with -p, -t, -a, -C or -G");
	if (continuous || options->control.listens)
		return error_misuse("--baseline-command and %s cannot be used together",
				    continuous ? continuous : "--control");
	if (!options->command)
		return error_misuse("--baseline-command needs a command to compare it with");
	if (!pair->output || !*pair->output)
		return error_misuse(
			"--baseline-command needs --baseline-output FILE for its trace");
	return NULL;
}

/* The recorders. */

/* Memory that all the processes share. */
struct shared {
	struct demand demands[PAIR_SIDES];
	_Atomic uint64_t notes_said[NOTES_REMEMBERED]; /* their hashes */
};

struct pairs {
	struct recorder *recorder;
	record_function *record;
	struct destination destinations[PAIR_SIDES];
	struct command_input input;
	struct shared *shared;
	struct partner partner;
	struct command recorders[PAIR_SIDES];
};

/* All four recorders come upon the same things to say about the machine. */
static void say_once_for_all(void *context, const char *text)
{
	struct shared *shared = context;
	uint64_t hash = hash_bytes(bytes_of_string(text)) | 1;

	for (size_t i = 0; i < NOTES_REMEMBERED; i++) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&shared->notes_said[i], &found, hash))
			break;
		if (found == hash)
			return;
	}
	message("%s", text);
}

static struct error *record_side(struct pairs *pairs, enum pair_side side, bool warm_up,
				 int *status)
{
	struct recorder *recorder = pairs->recorder;
	struct record_options options = *recorder->options;
	struct destination *destination = &recorder->destination;
	bool takes_stdout = pairs->destinations[0].is_stdout || pairs->destinations[1].is_stdout;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	witness_restart(&recorder->signals.witness);
	command_input_detach(&pairs->input);
	if (side == PAIR_BASELINE)
		options.command = options.pair.command.items;
	if (recorder->warner.say)
		recorder->warner = (struct warner){ say_once_for_all, pairs->shared };
	outfile_disown(&pairs->destinations[!side].file);
	*destination = pairs->destinations[side];
	if (warm_up) {
		outfile_disown(&destination->file);
		TRY(destination_open(destination, "/dev/null", false));
		options.repeat = 1;
	} else {
		pairs->partner.pairing.side = side;
		recorder->partner = &pairs->partner;
	}
	destination->is_stdout = takes_stdout;
	recorder->is_warm_up = warm_up;
	recorder->options = &options;

	struct error *error = pairs->record(recorder, status);

	recorder->options = NULL;
	recorder->partner = NULL;
	if (warm_up && !error) {
		pairs->shared->demands[side] = recorder->demand;
		/* A command that fails is recorded all the same, as with --repeat. */
		*status = recorder->signals.interrupts ? 128 + SIGINT : 0;
	}
	return error;
}

/* The process that forks them. */

/* Sets *@forked in the new process. */
static struct error *fork_recorder(struct pairs *pairs, enum pair_side side, bool *forked)
{
	pid_t pid = fork();

	*forked = !pid;
	if (pid < 0)
		return error_errno(errno, "cannot start a recorder");
	pairs->recorders[side] = (struct command){ .pid = pid, .socket = -1, .status = -1 };
	return NULL;
}

static void wait_for_recorders(struct pairs *pairs)
{
	struct signals *signals = &pairs->recorder->signals;

	for (;;) {
		int running = 0;

		for (int side = 0; side < PAIR_SIDES; side++)
			running += !command_reap(&pairs->recorders[side]);
		if (!running)
			return;
		poll(&(struct pollfd){ .fd = signals->fd, .events = POLLIN }, 1, -1);
		signals_relay(signals, pairs->recorders, PAIR_SIDES);
	}
}

static bool is_same_file(const char *left, const char *right)
{
	struct stat a, b;

	return !stat(left, &a) && !stat(right, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

static struct error *open_baseline(struct pairs *pairs)
{
	const struct record_options *options = pairs->recorder->options;
	struct destination *baseline = &pairs->destinations[PAIR_BASELINE];
	struct destination *candidate = &pairs->destinations[PAIR_CANDIDATE];
	const char *path = options->pair.output;

	/* Once the candidate's file has its name, any other spelling of that name finds it. */
	TRY(outfile_reserve(&candidate->file));
	if (is_same_file(path, options->output) || (candidate->is_stdout && !strcmp(path, "-")) ||
	    (candidate->is_stdout && is_same_file(path, "/dev/stdout")))
		return error_misuse("--baseline-output and -o must be two files");
	return destination_open(baseline, path, options->append);
}

static struct error *warm_up(struct pairs *pairs, bool *forked, int *status)
{
	*status = 0;
	for (int side = 0; side < PAIR_SIDES && !*status; side++) {
		TRY(fork_recorder(pairs, side, forked));
		if (*forked) {
			*status = -1;
			return record_side(pairs, side, true, status);
		}
		wait_for_recorders(pairs);
		*status = pairs->recorders[side].status;
		if (!*status && pairs->recorder->signals.interrupts)
			*status = 128 + SIGINT;
	}
	if (!*status && !command_input_rewind(&pairs->input))
		message("warning: standard input is a pipe, so the warm-up may have used it up; redirect a file to give all runs the same input");
	return NULL;
}

static struct error *fork_partners(struct pairs *pairs, bool *forked, int *status)
{
	struct run *model = run_create();
	struct error *error = NULL;
	int ends[PAIR_SIDES];

	pairs->partner.pairing = (struct pairing){ .id = model->id | 1,
						   .mode = pairs->recorder->options->pair.mode };
	run_destroy(model);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot start a recorder");
	for (int side = 0; side < PAIR_SIDES && !error; side++) {
		error = fork_recorder(pairs, side, forked);
		if (*forked) {
			close(ends[!side]);
			pairs->partner.socket = ends[side];
			return record_side(pairs, side, false, status);
		}
		if (!error)
			outfile_disown(&pairs->destinations[side].file);
	}
	close(ends[0]);
	close(ends[1]);
	together_start(&pairs->partner.together);
	wait_for_recorders(pairs);
	together_stop(&pairs->partner.together);
	return error;
}

static struct error *conduct(struct pairs *pairs, bool *forked, int *status)
{
	int warm_up_status = 0;

	TRY(open_baseline(pairs));

	struct error *error = warm_up(pairs, forked, &warm_up_status);

	if (*forked || warm_up_status)
		*status = warm_up_status;
	if (error || *forked || warm_up_status)
		return error;
	if (pairs->recorder->options->pair.mode == PAIR_TOGETHER)
		TRY(together_plan(&pairs->partner.together, pairs->shared->demands, PAIR_SIDES,
				  &pairs->recorder->warner));
	TRY(fork_partners(pairs, forked, status));
	if (*forked)
		return NULL;

	int baseline = pairs->recorders[PAIR_BASELINE].status;
	int candidate = pairs->recorders[PAIR_CANDIDATE].status;

	*status = candidate && baseline != EXIT_RECORDER_FAILED ? candidate : baseline;
	if (baseline != candidate && baseline && baseline != EXIT_RECORDER_FAILED &&
	    !pairs->recorder->signals.interrupts)
		message("the baseline command exited with status %d", baseline);
	return NULL;
}

struct error *pair_record(struct recorder *recorder, record_function *record, int *status)
{
	struct pairs pairs = {
		.recorder = recorder,
		.record = record,
		.destinations = { [PAIR_BASELINE].file = { .fd = -1, .previous = -1 },
				  [PAIR_CANDIDATE] = recorder->destination },
		.shared = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	bool forked = false;

	command_input_mark(&pairs.input);

	struct error *error = pairs.shared == MAP_FAILED ?
				      error_errno(errno, "cannot start a recorder") :
				      conduct(&pairs, &forked, status);

	for (int side = 0; side < PAIR_SIDES && !forked; side++)
		error = error_first(error, outfile_close(&pairs.destinations[side].file));
	return error;
}
