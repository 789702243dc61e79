/*
 * Source lines, inlined frames and code for the frames of a trace.
 *
 * They come from files on this machine, or from debuginfod, and only from those of the recorded
 * build. Each distinct address is looked up once. Any thread may ask.
 */
#pragma once

#include "format/base/error.h"
#include "format/symbols/debuginfo.h"

struct source_finder;

/*
 * For a reader. @symfs, which may be NULL, is searched first. It and @warner must outlive the
 * finder. Trails have their code only @with_code.
 */
struct source_finder *source_finder_create(const char *symfs, bool with_code,
					   const struct warner *warner);

/*
 * For the recorder: a finder that knows only @binary, the file of @module, and gives code too. It
 * looks for debug files under @root first, asks no server, and uses none of its arguments later.
 */
struct source_finder *source_finder_create_for(const struct elf_file *binary,
					       const struct module *module, const char *root,
					       const struct warner *warner);

/* Accepts NULL. */
void source_finder_destroy(struct source_finder *finder);

/* NULL if no file of that build is at hand. The trail lives as long as the finder. */
const struct source_trail *source_finder_find(struct source_finder *finder,
					      const struct frame *frame);

/* The rest is for a reader's finder that gives code, and needs the binary itself. */

/* Appends what @address, as linked, is called: "memcpy@plt", "parse+0x1f". False if nothing. */
bool source_finder_name(struct source_finder *finder, const struct module *module, uint64_t address,
			struct buf *name);

/* When the binary was last written, in nanoseconds since 1970; or 0. */
uint64_t source_finder_build_time(struct source_finder *finder, const struct module *module);
