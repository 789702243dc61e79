/* kt-record --list. */
#pragma once

#include "record/options.h"

/* Appends the events of every kind that match. That there are none is an error. */
struct error *list_events(const struct record_options *options, const struct warner *warner,
			  struct buf *out);
