#include "record/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/cli/message.h"

#define COMMAND_MAX_SIZE 256

/* Options. */

static bool add_range(struct control_options *options, char *range)
{
	char *dash = strchr(range, '-');
	uint64_t first, last;

	if (!dash)
		return false;
	*dash = 0;
	if (!parse_duration(range, NSEC_PER_MSEC, &first) ||
	    !parse_duration(dash + 1, NSEC_PER_MSEC, &last) || first >= last ||
	    (options->changes.count && first <= vec_last(&options->changes)))
		return false;
	options->starts_paused |= first && !options->changes.count;
	if (first)
		vec_push(&options->changes, first);
	vec_push(&options->changes, last);
	return true;
}

struct error *control_parse_delay(struct control_options *options, const char *text)
{
	AUTO(strings_deinit) struct strings ranges = { 0 };
	uint64_t delay = 0;

	options->changes.count = 0;
	options->stops = false;
	options->starts_paused = !strcmp(text, "-1");
	if (options->starts_paused || parse_duration(text, NSEC_PER_MSEC, &delay)) {
		options->starts_paused |= delay;
		if (delay)
			vec_push(&options->changes, delay);
		return NULL;
	}
	options->stops = true;
	parse_list(&ranges, text);
	vec_for_each(range, &ranges)
		if (!add_range(options, *range))
			return error_misuse(
				"-D takes milliseconds, a time such as 2s, -1, or ranges in rising order such as 10-20,30-40, not '%s'",
				text);
	return NULL;
}

/* Checked before the recorder has opened anything, which could take the same number. */
static struct error *parse_descriptor(const char *text, int wrong_mode, int *fd)
{
	uint64_t number;

	TRY(parse_option_number("--control fd:", text, 0, INT32_MAX, &number));
	*fd = (int)number;

	const int flags = fcntl(*fd, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == wrong_mode)
		return error_new("--control: descriptor %d is not open for %s", *fd,
				 wrong_mode == O_WRONLY ? "reading" : "writing");
	return NULL;
}

struct error *control_parse_channel(struct control_options *options, const char *text)
{
	const bool named = starts_with(text, "fifo:");
	AUTO(strings_deinit) struct strings ends = { 0 };

	if (options->listens)
		return error_misuse("--control can be given only once");
	if (named || starts_with(text, "fd:"))
		parse_list(&ends, strchr(text, ':') + 1);
	if (!ends.count || ends.count > 2 || strings_contain(&ends, ""))
		return error_misuse("--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'",
				    text);
	options->listens = true;
	options->command_fd = options->ack_fd = -1;
	if (named) {
		vec_for_each(path, &ends)
			strings_add(&options->fifos, *path);
		return NULL;
	}
	TRY(parse_descriptor(ends.items[0], O_WRONLY, &options->command_fd));
	return ends.count == 2 ? parse_descriptor(ends.items[1], O_RDONLY, &options->ack_fd) : NULL;
}

void control_options_deinit(struct control_options *options)
{
	vec_deinit(&options->changes);
	strings_deinit(&options->fifos);
}

/* The channel. */

/* A FIFO is opened both ways, so that it needs no peer yet and outlasts each `echo`. */
static struct error *open_end(const struct strings *fifos, size_t index, int given, int *fd)
{
	struct stat status;

	if (given >= 0) {
		*fd = fcntl(given, F_DUPFD_CLOEXEC, 3);
		return *fd < 0 ? error_errno(errno, "--control: cannot use descriptor %d", given) :
				 NULL;
	}
	if (index >= fifos->count)
		return NULL;

	const char *path = fifos->items[index];

	if (stat(path, &status) ? errno == ENOENT : !S_ISFIFO(status.st_mode))
		return error_new("--control: %s is not a FIFO; make one with mkfifo", path);
	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *fd < 0 ? error_errno(errno, "--control: cannot open %s", path) : NULL;
}

struct error *control_open(struct control *control)
{
	const struct control_options *options = control->options;
	struct stat commands, acks;

	control->paused = options->starts_paused;
	if (options->starts_paused && !options->changes.count && !options->listens)
		warner_say(&control->warner, "-D -1 without --control: the pause will never end");
	if (!options->listens)
		return NULL;
	TRY(open_end(&options->fifos, 0, options->command_fd, &control->fd));
	TRY(open_end(&options->fifos, 1, options->ack_fd, &control->ack_fd));
	if (!fstat(control->fd, &commands) && !fstat(control->ack_fd, &acks) &&
	    S_ISFIFO(acks.st_mode) && commands.st_dev == acks.st_dev &&
	    commands.st_ino == acks.st_ino)
		return error_misuse(
			"--control needs two FIFOs for commands and acks, not one twice");
	return NULL;
}

void control_close(struct control *control)
{
	fd_close(&control->fd);
	fd_close(&control->ack_fd);
	buf_deinit(&control->line);
}

/* A descriptor of fd: is shared with its owner, so it must not be made non-blocking. */
static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ .fd = fd, .events = event }, 1, 0) > 0;
}

/* perf sends the NUL too, and programs that were written for it read five bytes. */
static void acknowledge(const struct control *control)
{
	static const char ack[] = "ack\n";

	if (control->ack_fd >= 0 && (!is_ready(control->ack_fd, POLLOUT) ||
				     write(control->ack_fd, ack, sizeof(ack)) != sizeof(ack)))
		warner_say(&control->warner,
			   "--control: nobody reads the acks, so some are dropped");
}

/* Commands. */

static void set_paused(struct control *control, bool paused)
{
	if (control->paused != paused)
		control->pause(control->context, paused);
	control->paused = paused;
}

static void obey(struct control *control, const char *command)
{
	if (!strcmp(command, "enable") || !strcmp(command, "disable")) {
		set_paused(control, *command == 'd');
	} else if (!strcmp(command, "stop")) {
		control->run_is_over = control->told_to_stop = true;
	} else if (!strcmp(command, "snapshot")) {
		control->wants_snapshot = true;
	} else if (!strcmp(command, "evlist") || starts_with(command, "evlist -")) {
		vec_for_each(source, &control->run->sources)
			message("%s", source->name);
	} else if (starts_with(command, "enable ") || starts_with(command, "disable ")) {
		message("--control: '%s' is ignored: all events pause together, so leave out the name",
			command);
	} else if (strcmp(command, "ping")) {
		message("--control: '%s' is ignored; the commands are enable, disable, stop, snapshot, ping and evlist",
			command);
	}
	acknowledge(control);
}

static void end_line(struct control *control)
{
	AUTO_FREE char *line = mem_strdup(buf_string(&control->line));
	const char *command = parse_trim(line);

	control->line.size = 0;
	if (*command)
		obey(control, command);
}

/*
 * A command ends at a newline or a NUL, or as in perf where the writer has written no more. One
 * read is made at a time, so that a flood cannot keep the recorder from its signals.
 */
static void take_commands(struct control *control)
{
	char input[4 * KiB];

	if (!is_ready(control->fd, POLLIN))
		return;

	const ssize_t size = read(control->fd, input, sizeof(input));

	for (ssize_t i = 0; i < size; i++) {
		if (!input[i] || input[i] == '\n')
			end_line(control);
		else if (control->line.size < COMMAND_MAX_SIZE)
			buf_putc(&control->line, input[i]);
	}
	if (size < (ssize_t)sizeof(input))
		end_line(control);
	if (!size || (size < 0 && errno != EAGAIN && errno != EINTR))
		fd_close(&control->fd);
}

static uint64_t next_change_time(const struct control *control)
{
	const struct control_options *options = control->options;

	if (control->next_change == options->changes.count)
		return UINT64_MAX;
	return add_saturating(control->origin, options->changes.items[control->next_change]);
}

void control_serve(struct control *control)
{
	const struct control_options *options = control->options;

	if (!control->origin)
		control->origin = clock_now();
	while (clock_now() >= next_change_time(control)) {
		set_paused(control, options->starts_paused == control->next_change++ % 2);
		control->run_is_over |=
			options->stops && control->next_change == options->changes.count;
	}
	if (control->fd >= 0)
		take_commands(control);
}

int control_timeout(const struct control *control, int most)
{
	const uint64_t now = clock_now(), next = MAX(next_change_time(control), now);

	return (int)howmany(MIN(next - now, most * NSEC_PER_MSEC), NSEC_PER_MSEC);
}
