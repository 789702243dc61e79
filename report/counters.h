/* --counters: the exact totals of each run, and their spread over the runs. */
#pragma once

#include "report/view.h"

struct error *view_counters(const struct job *job);
