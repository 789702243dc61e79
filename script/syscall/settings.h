/* The [trace] settings, which shape a syscall's line of text. */
#pragma once

#include "script/payload.h"

struct trace_settings {
	bool show_arg_names, show_duration, show_timestamp, show_zeros;
	uint32_t args_alignment; /* the column at which the result starts, if it can */
};

/* The defaults, then ~/.perfconfig, ~/.ktconfig, --strace and --set. */
struct error *trace_settings_load(struct trace_settings *settings,
				  const struct payload_options *options);

/* Applies the @text of the file called @name. One of perf's may hold keys that kt lacks. */
struct error *trace_settings_parse(struct trace_settings *settings, struct bytes text,
				   const char *name, const struct warner *about_unknown_keys);
