/* Builds the call chains of rows on a second thread, while the first lays out the table. */
#pragma once

#include "format/base/pool.h"
#include "report/chains.h"

/* All zeroes has no rows. It must not move once it is started. */
struct chains_ahead {
	struct work work;
	struct pool *pool; /* until the work is done */
	struct row_chains builder;
	VEC(const struct row *) rows;
	VEC(struct row_chains) built;
	struct map ids; /* by the address of a row: its index in @built + 1 */
};

/* Starts on those of the @count rows that can have chains. It builds them as @like would. */
void chains_ahead_start(struct chains_ahead *ahead, const struct row_chains *like,
			const struct row *const *rows, size_t count);

/* The chains of @row, once the thread is done; NULL if it has left them to the caller. */
const struct row_chains *chains_ahead_find(struct chains_ahead *ahead, const struct row *row);

void chains_ahead_deinit(struct chains_ahead *ahead);
