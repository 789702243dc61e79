/* Opens a perf.data: reads what describes it, and then gives the bytes of its records. */
#pragma once

#include "format/perfdata/findings.h"
#include "format/perfdata/meta.h"

struct perf_file {
	/* Set by the caller; the rest starts zeroed. */
	int fd; /* not owned; its magic has been read */
	const char *name;
	int cancel; /* reading fails once this descriptor is readable; may be -1 */
	struct perf_meta *meta;
	struct perf_findings *findings;

	bool piped;	 /* perf's pipe mode, wherever the bytes come from */
	bool unfinished; /* perf never came back to write the size of the data */
	bool spooled;	 /* @fd is a temporary copy, which is owned */
	uint64_t base;	 /* where the magic is in @fd, in file mode */
	uint64_t size;	 /* from there to the end, in file mode */
	uint64_t offset; /* of the next byte */
	uint64_t data_end;
};

/* Fails if nothing can be read. Otherwise, damage goes to the findings. */
struct error *perf_file_open(struct perf_file *file);
void perf_file_close(struct perf_file *file);

/* Reads up to @size bytes of records. Sets @count to 0 at their end. */
struct error *perf_file_read(struct perf_file *file, void *data, size_t size, size_t *count);

/* Whether the next read would have to wait. */
bool perf_file_is_idle(const struct perf_file *file);
