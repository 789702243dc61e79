/* A recording's progress on a terminal: its age, its events and its size, once a second. */
#pragma once

#include "record/pipeline.h"

struct recorder;

struct status_line {
	const struct recorder *recorder;
	uint64_t began, next_due; /* UINT64_MAX if it is never shown */
};

struct status_line status_line_begin(const struct recorder *recorder);
void status_line_update(struct status_line *line, const struct pipeline *pipeline, bool paused);
void status_line_end(struct status_line *line);
