/*
 * An image is a module with the frames and symbols that were hit in it. Each is made once and
 * then stays where it is, so the writer recognises it by its handle.
 */
#pragma once

#include "format/base/map.h"
#include "format/model/defs.h"
#include "format/symbols/symtab.h"

/* How to get from a frame to its caller's. */
enum __attribute__((packed)) way {
	WAY_NO_BINARY,
	WAY_RULE,
	WAY_OUTERMOST,
	WAY_FRAME_POINTER,
	WAY_CALL,     /* the function has put nothing on the stack */
	WAY_DOUBTFUL, /* it has neither a rule nor, it seems, a frame */
};

/* All that is known about one place in the code. */
struct site {
	struct frame frame;
	const struct unwind_rule *rule; /* with WAY_RULE */
	enum way way;
	uint8_t frame_pointer; /* with WAY_RULE: enum frame_pointer_use */
	bool used;	       /* it has been part of a stack */
	uint32_t jit_version;  /* of the JIT map that it is known to be right for */
	const char *mangled;   /* of the entry that named it, or NULL */
};

struct image {
	struct module module;
	uint8_t id[BUILD_ID_MAX_SIZE];
	struct map sites[2]; /* by offset; the second has the return addresses */
	struct map symbols;  /* by the address of the mangled name */
	struct arena arena;
};

/* Copies @path and @build_id. The image must not move afterwards. */
void image_init(struct image *image, enum module_kind kind, const char *path,
		struct bytes build_id);
void image_deinit(struct image *image);

static inline struct site *image_find_site(const struct image *image, uint64_t offset,
					   bool is_return)
{
	return map_get_pointer(&image->sites[is_return], offset);
}

/* Adds or replaces. @entry, which may be NULL, is in the module's offsets. */
struct site *image_add_site(struct image *image, uint64_t offset, bool is_return,
			    const struct symtab_entry *entry);

struct site *image_nameless_site(struct image *image, uint64_t offset, bool is_return);

/* Frees all sites and symbols. Not while a stack that may hold one is being made. */
void image_forget(struct image *image);

/* The same, but only if they have grown large: for code whose addresses never stop changing. */
void image_trim(struct image *image);
