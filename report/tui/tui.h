/*
 * --tui: a browser of the other views.
 *
 * A screen is filled by running a view with a style whose presenter turns its remarks and tables
 * into a page. Narrowing adds to the filter and reads the trace again, so every figure is the one
 * that the same view prints with --tid, --dso or --time.
 */
#pragma once

#include "format/cli/reading.h"
#include "report/options.h"

/* Reads the trace and prints the view of the options' action. */
typedef struct error *show_view(struct options *options, struct output *output,
				enum exit_status *status);

struct error *tui_run(struct options *options, show_view *show, enum exit_status *status);
