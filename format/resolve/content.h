/* What is read from a binary's file: its identity, its symbols, its unwind rules, its sites. */
#pragma once

#include <pthread.h>

#include "format/resolve/cfi.h"
#include "format/resolve/locate.h"
#include "format/resolve/site.h"
#include "format/symbols/gotable.h"
#include "format/symbols/source.h"

/* A process that maps a binary, and where: the way to a file that has no other name. */
struct mapper {
	int32_t pid;
	uint64_t start, end;
};

struct content {
	const struct origin *origin;
	struct module module;
	uint8_t id[BUILD_ID_MAX_SIZE];
	bool is_foreign;   /* it is no ELF file, like the precompiled code of .NET */
	bool is_generated; /* by a runtime's compiler: it is foreign, or made by perf inject --jit
			    */

	struct elf_file *file;	      /* NULL if it was not found, or not looked for yet */
	struct stat status;	      /* when it was opened */
	struct symtab symbols, stubs; /* by address as linked */
	struct symtab variables;      /* likewise; empty unless futexes want names */
	struct extents functions;     /* likewise; from .eh_frame */
	struct go_table *go;	      /* NULL unless it has Go code */
	struct source_finder *source; /* NULL without --source */
	struct warnings warnings;

	pthread_mutex_t lock; /* for the rest, but for look-ups in @sites */
	struct site_table sites;
	struct map go_calls;   /* what go_route_skipped_caller() has found */
	struct cfi *cfi;       /* NULL unless stacks are wanted and can be had */
	struct elf_file *code; /* the file once more, while content_code() needs it */
	bool code_sought;
	bool code_kept; /* it stays open, since finding it again would take a long hash */
};

/* Copies the path and the build-id of @module. The content must not move afterwards. */
void content_init(struct content *content, const struct origin *origin,
		  const struct module *module);
void content_deinit(struct content *content);

/* Takes over @file, which may be NULL. */
void content_set_file(struct content *content, struct elf_file *file);

/* Whether it has no file, or one that was rewritten since it was opened. */
bool content_wants_file(const struct content *content);

/* Reads the file into memory if it is small and new, and so may be overwritten again soon. */
void content_copy_if_fresh(struct content *content);

/* Loader threads. */

/* Finds the file if need be, reads all that names and unwinding need, and closes it. */
void content_load(struct content *content, const struct mapper *mapper);

/* For a large file without a build-id: keeps it open, for content_identify() and for its code. */
void content_keep_code(struct content *content);

/* Gives the module the hash of the file as its id, unless the file has changed. */
void content_identify(struct content *content);

/* Workers, once it is loaded. */

/* Makes the site that @sites lacked at a look-up. Takes the lock. */
const struct site *content_add_site(struct content *content, uint64_t offset, bool is_return,
				    const struct mapper *mapper);

/* With the lock held: the file, open for reading instructions, which few binaries need; or NULL. */
const struct elf_file *content_code(struct content *content, const struct mapper *mapper);

/* Closes that file, when no worker can be using it. */
void content_close_code(struct content *content);
