/* kt-script's command line. */
#pragma once

#include "format/input/reader.h"
#include "format/payload/payload.h"
#include "format/span/spec.h"
#include "script/fields.h"

struct script_options {
	struct reader_options reading;
	struct payload_options payload;
	const struct sink_ops *format;
	const char *output; /* NULL for stdout */
	uint64_t max_events;
	bool inlines;
	uint32_t shown; /* the traits of the records that --show- flags asked for */

	/* text */
	struct field_choice fields;
	bool header, hide_stacks;
	/* folded and flamegraph */
	bool has_weight, by_samples;
	/* flamegraph */
	struct strings baselines; /* these also lead the reader's paths */
	const char *title;
	/* chrome */
	struct span_spec span;
	/* kt */
	int level;
	bool no_payload;
	bool source;

	bool help, version;
};

struct error *script_options_parse(struct script_options *options, int argc, char **argv);
void script_options_deinit(struct script_options *options);

extern const char script_help[];

static inline bool script_shows(const struct script_options *options, enum event_type type)
{
	return kind_is(type, options->shown);
}
