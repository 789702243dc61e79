/* -D and --control: when a run is paused, by the clock or on another program's word, as in perf. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/model/run.h"

struct control_options {
	bool starts_paused;
	/* When it resumes and pauses in turn, counted from the start. */
	VEC(uint64_t) changes;
	bool stops; /* at the last of them */

	bool listens;
	struct strings fifos; /* for commands, and maybe for acks; or else none, and descriptors */
	int command_fd, ack_fd;
};

struct error *control_parse_delay(struct control_options *options, const char *text);
struct error *control_parse_channel(struct control_options *options, const char *text);
void control_options_deinit(struct control_options *options);

static inline bool control_can_pause(const struct control_options *options)
{
	return options->starts_paused || options->changes.count || options->listens;
}

/* Set the first five members, @fd and @ack_fd to -1, and zero the rest. */
struct control {
	const struct control_options *options;
	const struct run *run;
	struct warner warner;
	void (*pause)(void *context, bool paused); /* is called only for a change */
	void *context;

	int fd; /* readable when control_serve() has work; -1 if no command can come */
	int ack_fd;
	struct buf line; /* the command so far */
	bool paused;
	uint64_t origin;
	size_t next_change;
	bool run_is_over; /* the last range of -D has ended, or "stop" has come */
	bool told_to_stop;
	bool wants_snapshot; /* for the caller to act on, and to clear */
};

struct error *control_open(struct control *control);
void control_close(struct control *control);

/* Acts on what is due and what has come, without waiting. The first call starts -D's clock. */
void control_serve(struct control *control);

/* For poll(): the milliseconds until the next change of -D, but no more than @most. */
int control_timeout(const struct control *control, int most);
