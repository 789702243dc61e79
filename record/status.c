#include "record/status.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/progress.h"
#include "record/recording.h"

/* The reader at the other end of a pipe has the terminal. */
static bool is_wanted(const struct recorder *recorder)
{
	struct stat output;

	/* The recorders of a pair would write over each other, and count only their own side. */
	if (recorder->partner || recorder->is_warm_up)
		return false;
	return !recorder->options->quiet && isatty(STDERR_FILENO) &&
	       (fstat(recorder->destination.file.fd, &output) || !S_ISFIFO(output.st_mode));
}

struct status_line status_line_begin(const struct recorder *recorder)
{
	const uint64_t now = clock_now();

	return (struct status_line){ recorder, now,
				     is_wanted(recorder) ? now + NSEC_PER_SEC : UINT64_MAX };
}

void status_line_update(struct status_line *line, const struct pipeline *pipeline, bool paused)
{
	const struct recorder *recorder = line->recorder;
	const uint64_t now = clock_now();

	if (now < line->next_due)
		return;

	const struct pipeline_counts counts = pipeline_counts(pipeline);
	const uint64_t seconds = (now - line->began) / NSEC_PER_SEC;
	AUTO_BUF struct buf text = { 0 };

	line->next_due = line->began + (seconds + 1) * NSEC_PER_SEC;
	buf_printf(&text, "%" PRIu64 " s, %" PRIu64 " event%s, %" PRIu64 " lost, ", seconds,
		   counts.measured, plural(counts.measured), counts.lost);
	if (recorder->cutter) {
		const uint64_t files = cutter_outcome(recorder->cutter).files;

		buf_printf(&text, "%" PRIu64 " file%s", files, plural(files));
	} else {
		text_size(&text, trace_writer_bytes(recorder->writer));
	}
	buf_puts(&text, paused ? ", paused" : "");
	if (recorder->options->command)
		progress_show_aside(buf_string(&text));
	else
		progress_show(buf_string(&text));
}

void status_line_end(UNUSED struct status_line *line)
{
	progress_clear();
}
