/* The views that say where the time of threads and processes went. */
#pragma once

#include "report/view.h"

struct error *view_states(const struct job *job);
struct error *view_waits(const struct job *job);
struct error *view_processes(const struct job *job);
struct error *view_io(const struct job *job);
struct error *view_summary(const struct job *job);
