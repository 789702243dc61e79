/* The command's standard input, which every run of --repeat should find as the first did. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct command_input {
	off_t start; /* negative if it cannot seek */
	bool is_pipe;
	short events; /* of poll(), for a pipe, before the first run */
};

/* Call it before the first run. */
void command_input_mark(struct command_input *input);

/* Call it before each later run. False if the input is a pipe that has, or had, data. */
bool command_input_rewind(const struct command_input *input);

/* After a fork: gives this process a position of its own in a file, at the mark. */
void command_input_detach(const struct command_input *input);
