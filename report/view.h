/* A view reads the trace, and only if that succeeds begins its output. */
#pragma once

#include "report/options.h"

struct job {
	struct options *options;
	struct trace_reader *reader;
	struct output *output;
};

/* In JSON this opens the object, to which a view adds members that each start with a comma. */
static inline const struct trace_summary *job_begin_output(const struct job *job)
{
	if (job->options->style.format == FORMAT_JSON)
		buf_puts(&job->output->buf, "{\"schema\": 1");
	return trace_reader_summary(job->reader);
}
