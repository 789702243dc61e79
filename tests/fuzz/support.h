/* What the fuzz targets share. */
#pragma once

#include "format/base/buf.h"

/* Each target defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the run, as a finding, unless @condition holds. */
#define fuzz_require(condition) ((condition) ? (void)0 : abort())

/* A path that opens @content, until the next call. */
const char *fuzz_file(struct bytes content);

/* Appends @trace with the sizes and checksums of its chunks made right, however it was mutated. */
void fuzz_mend_trace(struct buf *out, struct bytes trace);

/*
 * Runs a reader's main() on @input. The size of the input picks one of the @count lines of
 * @options, or all of them run when a finding is replayed.
 */
void fuzz_reader(int (*reader)(int, char **), struct bytes input, const char *const *options,
		 size_t count);

/* Whether the program is a replay. Only replay.c defines it. */
__attribute__((weak)) extern const bool fuzz_replaying;
