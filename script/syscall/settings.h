/* The [trace] settings, which shape a syscall's line of text. */
#pragma once

#include "format/payload/payload.h"

/* The defaults, then ~/.perfconfig, ~/.ktconfig, --strace, --clock and --set. */
struct error *trace_settings_load(struct trace_settings *settings,
				  const struct payload_options *options);

/* Applies the @text of the file called @name. Warns of each setting that it ignores, unless
 * that could be perf's own, in a .perfconfig. */
struct error *trace_settings_parse(struct trace_settings *settings, struct bytes text,
				   const char *name, const struct warner *warner);
