/* The value of -D, and the commands of --control. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "record/control.h"
#include "tests/fuzz/support.h"

static void check_change(void *context, bool paused)
{
	bool *state = context;

	if (*state == paused)
		abort();
	*state = paused;
}

static void try_delay(const char *text)
{
	AUTO(control_options_deinit) struct control_options options = { 0 };
	struct error *error = control_parse_delay(&options, text);

	for (size_t i = 1; !error && i < options.changes.count; i++)
		if (options.changes.items[i - 1] >= options.changes.items[i])
			abort();
	/* Ranges end paused. */
	if (!error && options.stops && options.starts_paused == options.changes.count % 2)
		abort();
	error_free(error);
}

static void try_commands(const uint8_t *data, size_t size)
{
	const struct control_options options = { 0 };
	const struct run run = { 0 };
	bool paused = false;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || write(ends[1], data, MIN(size, (size_t)PIPE_BUF)) < 0)
		abort();
	close(ends[1]);

	AUTO(control_close)
	struct control control = { .options = &options,
				   .run = &run,
				   .pause = check_change,
				   .context = &paused,
				   .fd = ends[0],
				   .ack_fd = -1 };

	while (control.fd >= 0)
		control_serve(&control);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = mem_strndup((const char *)data, size);

	try_delay(text);
	try_commands(data, size);
	return 0;
}
