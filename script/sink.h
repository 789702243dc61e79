/* An output format. main() hands it every event that the filters let through, in order. */
#pragma once

#include "format/base/output.h"
#include "format/container/summary.h"
#include "script/options.h"

enum sink_flag {
	SINK_BINARY = 1 << 0, /* refused on a terminal */
	/* -o names a temporary file, which can seek, until the output is whole. */
	SINK_ATOMIC = 1 << 1,
	/* A trace: has mode 0600, and gets task and mapping records whatever --show-* says. */
	SINK_TRACE = 1 << 2,
	SINK_TIMELINE = 1 << 3, /* gets the stretches for which threads ran */
};

/* These outlive the sink. */
struct sink_setup {
	const struct script_options *options;
	const struct trace_reader *reader;
	struct payloads *payloads;
	struct output *output; /* drained after each event, and finished at the end, by main() */
};

struct sink_ops {
	const char *name;
	uint32_t flags;
	struct error *(*create)(const struct sink_setup *setup, void **sink);
	/*
	 * Also gets EVENT_RUN_BEGIN and EVENT_RUN_END, in pairs, and LOST, THROTTLE and NOTE.
	 * An end that comes from --max-events is EVENT_SYNTHESIZED.
	 */
	struct error *(*add)(void *sink, const struct event *event);
	/* Optional: the input is a pipe with nothing in it for now. */
	void (*idle)(void *sink);
	/* Optional: all the input has been read. */
	struct error *(*finish)(void *sink, const struct trace_summary *summary);
	void (*destroy)(void *sink);
};

extern const struct sink_ops text_sink, jsonl_sink;

/* The format called @name, or an error that lists them. */
struct error *sink_find(const char *name, const struct sink_ops **ops);
