/*
 * --tui: a browser of the other views.
 *
 * A screen is filled by running a view with a style whose presenter turns its remarks and tables
 * into a page. Narrowing adds --tid, --dso or --time to the filter that the view runs with. Only
 * the profile of functions is too slow to make again, and is weighed anew: see report/samplelog.h.
 */
#pragma once

#include "format/cli/reading.h"
#include "report/options.h"

/* Reads the trace and prints the view of the options' action. */
typedef struct error *show_view(struct options *options, struct output *output,
				enum exit_status *status);

struct error *tui_run(struct options *options, show_view *show, enum exit_status *status);
