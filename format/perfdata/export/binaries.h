/*
 * Decides where perf is to find the names of user code. A file that is still at its path, with
 * the right content, speaks for itself. For all else that the trace names, there is a stand-in.
 */
#pragma once

#include "format/base/error.h"
#include "format/perfdata/export/catalog.h"
#include "format/perfdata/export/spaces.h"
#include "format/perfdata/export/standin.h"

struct perf_binary {
	struct perf_object original, substitute;
	const char *name;
	struct standin standin;
	bool checked; /* @at_hand is known */
	bool at_hand;
	bool unnamed; /* it needed a stand-in, and there is no folder for one */
};

struct perf_binaries {
	/* Set by the caller; the rest starts zeroed. */
	struct perf_catalog *catalog;
	struct perf_spaces *spaces;
	const char *folder; /* for the stand-ins, absolute; NULL if there may be none */

	struct intern keys;
	VEC(struct perf_binary *) all;
	struct arena arena;
	/* For the current segment, by handle. */
	VEC(struct perf_binary *) by_module;
	VEC(uint64_t) by_symbol; /* its offset in the stand-in */
};

void perf_binaries_begin_segment(struct perf_binaries *binaries);
struct perf_binary *perf_binaries_find(struct perf_binaries *binaries, const struct module *module);

/* The address, in the emitter's process, for @offset in the module of @frame. */
uint64_t perf_binaries_address(struct perf_binaries *binaries, const struct frame *frame,
			       uint64_t offset);

/* Creates the folder, if any stand-in is needed, and counts them. */
struct error *perf_binaries_write(const struct perf_binaries *binaries, size_t *count);

void perf_binaries_deinit(struct perf_binaries *binaries);
