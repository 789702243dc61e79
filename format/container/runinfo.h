/* The bodies of the chunks that open and close a run. */
#pragma once

#include "format/container/chunk.h"
#include "format/model/run.h"

/* What a decoder met that it does not know. */
struct unknowns {
	uint64_t skipped;
	uint64_t essential; /* the number of a kind that must be understood; 0 if there was none */
};

/* Notes a record or event of an unknown @kind, and fails @in unless it may be skipped. */
void unknowns_note(struct unknowns *unknowns, struct cursor *in, uint64_t kind);

void run_encode(struct buf *out, const struct run *run);
void run_decode(struct cursor *in, struct run *run, struct unknowns *unknowns);

void totals_encode(struct buf *out, const struct run_totals *totals);
void totals_decode(struct cursor *in, struct run *run, struct run_totals *totals,
		   struct unknowns *unknowns);
