/* Late names follow the frames that they are for, so the reader goes ahead to fetch them. */
#pragma once

#include "format/input/sequence.h"

/*
 * At STEP_DATA: gives the walker's chunk the late names of its run, if it has a use for them. The
 * first time, that reads the headers of the rest of the run. A pipe is copied to $TMPDIR for it.
 */
struct error *lookahead_find_names(struct sequence *sequence);

/* At STEP_RUN_END: warns if names came that were not waited for. */
void lookahead_end_run(const struct sequence *sequence);

void lookahead_deinit(struct sequence *sequence);
