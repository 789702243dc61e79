/* The options of a recording that is left running: --keep, --dump-on and --switch-output. */
#pragma once

#include "format/span/spec.h"

struct continuous_options {
	uint64_t keep_time, keep_size; /* 0 if not given */

	bool switches;
	uint64_t switch_time, switch_size; /* 0 if not given */
	uint64_t max_files;		   /* 0 for any number */

	struct strings triggers; /* each --dump-on, as it was typed */
	struct filter condition; /* holds when any of them does; has the fields of --span-key too */
	struct span_spec span;
};

/* Each may be given twice: once with a time, and once with a size. */
struct error *continuous_set_keep(struct continuous_options *options, const char *text);
struct error *continuous_set_switch(struct continuous_options *options, const char *text);

struct error *continuous_add_trigger(struct continuous_options *options, const char *text);

/* Once the whole command line has been seen. */
struct error *continuous_options_finish(struct continuous_options *options);

void continuous_options_deinit(struct continuous_options *options);

static inline bool continuous_keeps(const struct continuous_options *options)
{
	return options->keep_time || options->keep_size;
}

/* "--keep" or "--switch-output"; NULL for a recording that is one plain trace. */
const char *continuous_option_name(const struct continuous_options *options);
