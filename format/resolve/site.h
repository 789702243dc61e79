/*
 * A site is all that is known about one place in the code: its frame, and the way to its caller.
 * It is made once, by whichever worker first needs it, and never changes once others can see it.
 */
#pragma once

#include <stdatomic.h>

#include "format/base/error.h"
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
	WAY_SWITCH,   /* it changes stacks, so only its frame pointer can lead on */
};

/*
 * What went wrong while a binary's or the kernel's symbols were read. Which thread reads them, and
 * when, is chance, so the warnings are given with the first event that has a frame there.
 */
struct warnings {
	struct strings messages;
	atomic_bool given;
};

/* A warner that adds to @warnings. */
struct warner warnings_collector(struct warnings *warnings);

/* Says them, unless that has been done. Accepts NULL. Tracking thread. */
void warnings_give(struct warnings *warnings, const struct warner *warner);

struct site {
	struct frame frame;
	const struct unwind_rule *rule; /* with WAY_RULE */
	enum way way;
	uint8_t frame_pointer; /* with WAY_RULE or WAY_SWITCH: enum frame_pointer_use */
	bool is_go;
	const char *mangled;	   /* of the entry that named it, or NULL */
	struct warnings *warnings; /* NULL if there are none */
	uint64_t since;		   /* in JIT code: its name holds from this time on */
};

/* Where sites and their symbols are kept. One thread at a time. All zeroes is an empty one. */
struct site_store {
	struct arena arena;
	struct map symbols; /* by fingerprint */
	size_t count;	    /* of the sites that it has ever made */
};

/* @entry, which may be NULL, is in the module's offsets. The site points to its name. */
struct site *site_create(struct site_store *store, const struct module *module, uint64_t offset,
			 bool is_return, const struct symtab_entry *entry);

void site_store_clear(struct site_store *store);
void site_store_deinit(struct site_store *store);

struct site_slots {
	size_t mask, count;
	struct site_slot {
		uint64_t offset; /* set before @site */
		_Atomic(const struct site *) site;
	} slots[];
};

/*
 * Sites by offset. Any thread may look one up, without a lock, while another adds: a site is
 * published only when it is whole, and a table that has been outgrown stays in the store. Those who
 * add must hold the lock of the table's owner. All zeroes is an empty one.
 */
struct site_table {
	_Atomic(struct site_slots *) by_offset[2]; /* the second has the return addresses */
	struct site_store store;
	atomic_size_t count;
};

static inline size_t site_slot_home(const struct site_slots *slots, uint64_t offset)
{
	return offset * UINT64_C(0x9e3779b97f4a7c15) >> 32 & slots->mask;
}

static inline const struct site *site_table_find(const struct site_table *table, uint64_t offset,
						 bool is_return)
{
	const struct site_slots *slots =
		atomic_load_explicit(&table->by_offset[is_return], memory_order_acquire);

	for (size_t i = slots ? site_slot_home(slots, offset) : 0; slots;
	     i = (i + 1) & slots->mask) {
		const struct site *site =
			atomic_load_explicit(&slots->slots[i].site, memory_order_acquire);

		if (!site || slots->slots[i].offset == offset)
			return site;
	}
	return NULL;
}

/* Publishes @site, which is in the table's store and at an offset that the table lacks. */
void site_table_add(struct site_table *table, const struct site *site);
