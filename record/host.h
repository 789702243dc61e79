/* What a trace's header says of the machine. */
#pragma once

#include "format/model/run.h"

void host_describe(struct run *run);

/* Sets the run's start to now, on both clocks. */
void host_anchor_clock(struct run *run);
