/* What was wrong with a perf.data, or passed over, in its own offsets. */
#pragma once

#include "format/container/summary.h"

struct perf_findings {
	VEC(struct damage) damage; /* without input or run */
	uint64_t skipped;	   /* records that kt has no use for */
	uint64_t bytes;		   /* of the input, as far as it was read */
	uint64_t latest;	   /* the greatest time seen so far */
};

/* These bytes gave nothing. @cause is copied. */
void perf_found_damage(struct perf_findings *findings, uint64_t offset, uint64_t size,
		       const char *cause);

/* No record can be read from @offset on. @size is 0 if the input just ends there. */
void perf_found_end(struct perf_findings *findings, uint64_t offset, uint64_t size,
		    const char *cause);

void perf_findings_deinit(struct perf_findings *findings);
