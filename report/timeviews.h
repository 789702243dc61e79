/* The views that say where the time of threads and processes went. */
#pragma once

#include "report/states.h"
#include "report/view.h"
#include "report/waits.h"

struct error *view_states(const struct job *job);
struct error *view_waits(const struct job *job);
struct error *view_processes(const struct job *job);
struct error *view_io(const struct job *job);
struct error *view_summary(const struct job *job);

/* What two of them print of their finished rows. */
void view_print_states(const struct job *job, const struct states *states);
void view_print_waits(const struct job *job, const struct waits *waits);
