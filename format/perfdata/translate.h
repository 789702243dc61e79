/* Makes raw events of a perf.data's kernel records, which come in time order, and resolves them. */
#pragma once

#include "format/base/buf.h"
#include "format/perfdata/deferred.h"
#include "format/resolve/resolver.h"

struct perf_translator {
	/* Set by the caller; the rest starts zeroed. */
	struct perf_meta *meta;
	struct perf_findings *findings;
	struct resolver *resolver; /* once @meta is finished, and before the first translation */

	uint64_t now;
	uint64_t ring_losses; /* told by LOST records, and not yet by a closing total */
	struct intern counters;
	VEC(uint64_t) readings; /* the last one, by the id in @counters */
	struct buf chain;

	/* By tid: the id of the name that a waiting COMM will give it, or that it has one. */
	struct map naming;
	struct intern names;
	uint32_t ksymbol_module; /* an id in @names */
	uint64_t ksymbol_start;
};

/* perf gives no time to what it writes at the start, and a false one to what it adds at the end. */
static inline bool perf_time_is_real(uint64_t time)
{
	return time && time >> 32 != UINT32_MAX;
}

/* Shows a COMM early, as it starts to wait for its turn. */
void perf_translator_preview(struct perf_translator *translator, const struct perf_record *record);

/* Fails only if the resolver does. */
struct error *perf_translate(struct perf_translator *translator, const struct perf_turn *turn);
void perf_translator_deinit(struct perf_translator *translator);
