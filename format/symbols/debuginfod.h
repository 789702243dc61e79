/* Files from the servers in $DEBUGINFOD_URLS. Without that variable nothing is loaded or sent. */
#pragma once

#include "format/base/error.h"
#include "format/symbols/elffile.h"

/* All zeroes is a client that has not been used. */
struct debuginfod {
	bool tried;
	void *library, *client;
};

/* The debug file of the build @id, checked against it; or NULL. */
struct elf_file *debuginfod_fetch(struct debuginfod *debuginfod, struct bytes id,
				  const struct warner *warner);

void debuginfod_deinit(struct debuginfod *debuginfod);
