/* --inline and -F +srcline: gives events new stacks, which every format then takes as usual. */
#pragma once

#include "format/model/event.h"
#include "script/options.h"

struct inliner;

/* NULL if @options ask for neither. They must outlive it. */
struct inliner *inliner_create(const struct script_options *options);

/* Accepts NULL. */
void inliner_destroy(struct inliner *inliner);

/* A copy of @event that is valid until the next call. Its frames and stacks have their own ids. */
const struct event *inliner_apply(struct inliner *inliner, const struct event *event);
