/*
 * Finds the spans of a trace that a filter lets through.
 *
 * A LOST event is written when the recorder notices the loss, which is after the events that came
 * through it. So a trace with losses or damage is read a second time, knowing where they are.
 */
#pragma once

#include "format/input/reader.h"
#include "format/span/matcher.h"

/* Added before the time that a LOST event gives, which may be only when the loss was noticed. */
#define LOSS_NOTICE_DELAY (50 * NSEC_PER_MSEC)

struct search_ops {
	void (*add)(void *context, const struct span *span);
	/* Optional. Every event, before any span that it ends. */
	void (*observe)(void *context, const struct event *event);
	/* Forgets all that the other two were given. Without it, the trace is always read twice. */
	void (*restart)(void *context);
};

/* Makes the inputs fit to be read again, and defers their filter. Before any of them is read. */
struct error *span_search_prepare(struct reader_options *inputs);

/* The spans' definitions and runs last as long as the search. */
struct span_search *span_search_create(const struct span_spec *spec,
				       const struct reader_options *inputs);
void span_search_destroy(struct span_search *search);

/* Reads all of @reader, a new one for the inputs. Its summary then describes the trace. */
struct error *span_search_run(struct span_search *search, struct trace_reader *reader,
			      const struct search_ops *ops, void *context);

/* What made a start and an end a pair: "thread", "socket" or "key". NULL for single events. */
const char *span_search_pairing(const struct span_search *search);

/* Options for another reader of @inputs, which gives every event and warns of nothing. */
struct reader_options span_search_rereading(const struct reader_options *inputs);
