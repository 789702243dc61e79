/*
 * Sort keys. Some describe where an event came from (comm, pid, cgroup, ...) or what it
 * holds (arg:NAME, path) and make up its origin; the others describe a frame (dso, sym) and make up
 * its place. A row is an origin and a place. Both are small numbers, from 1, that stand for the
 * same values in every segment and run.
 *
 * One thread at a time: during a scan, that means in commit().
 */
#pragma once

#include "format/base/error.h"
#include "format/base/intern.h"
#include "format/query/filter.h"
#include "report/table.h"

#define KEYS_MAX 24

/* How finely frames are told apart. */
enum key_detail {
	DETAIL_PEOPLE,	 /* also kernel from user, and by offset where no function is known */
	DETAIL_PROGRAMS, /* by function, and by SDT site */
	DETAIL_BUILDS,	 /* by what survives a rebuild: names without a compiler's suffixes */
};

struct key_value {
	const char *name; /* for programs; NULL if the value is @number */
	int64_t number;
	bool is_numeral;      /* @name is a number, which needs no quotes */
	uint8_t position;     /* of its key */
	uint32_t drafted;     /* if keyset_finish() has changed it: a copy of what it was; or 0 */
	const char *label;    /* for people */
	const char *site;     /* "MODULE+0xOFFSET" where the name does not tell it apart; or NULL */
	const char *function; /* "work(int)" or "[app+0x1140]", where @name does not say which */
};

/* The functions of one name. The first that has a qualifier shares a value with those without. */
struct namesakes {
	const char *first;   /* that qualifier */
	uint32_t value;	     /* that value, if it is not an SDT site's */
	bool several, mixed; /* another qualifier has been seen; a function without one has */
};

/* All zeroes is a set that takes the default keys. */
struct keyset {
	const struct sort_key *keys[KEYS_MAX];
	size_t count;
	/* Those of the keys that are fields. Any thread may read this list during a scan. */
	VEC(const struct field_ref *) fields;
	struct arena field_keys;
	enum key_detail detail;
	bool by_task_or_cpu; /* pid, tid or cpu is a key; any thread may read this too */
	bool full_paths;     /* of srcline */

	VEC(struct key_value) values; /* by id */
	struct id_table value_ids;
	struct arena labels;		 /* and sites: the texts of values that need no number */
	VEC(struct namesakes) namesakes; /* by the text of the name */
	struct intern tuples;		 /* origins and places: a value's id for each key, or 0 */
	struct intern texts;
	struct buf scratch, draft_label, draft_site;
};

void keyset_deinit(struct keyset *set);

/* Adds the keys of a comma list. @filter keeps those that are fields. */
struct error *keyset_parse(struct keyset *set, const char *list, struct filter *filter);

/* If there are no keys yet, chooses those that suit @run, which may be NULL. */
void keyset_settle(struct keyset *set, const struct run *run);

/* The position of the key called @name, or -1. */
int keyset_find(const struct keyset *set, const char *name);

/* Whether two frames of one symbol can have different places. */
bool keyset_needs_offsets(const struct keyset *set);

/* With a value for each of the set's @fields. report/grouping.h says which events share one. */
uint32_t keyset_origin(struct keyset *set, const struct event *event, const struct value *fields);

/* @is_site: @frame is the innermost of an SDT hit. */
uint32_t keyset_place(struct keyset *set, const struct frame *frame, bool is_site);

/* After the last place: completes the labels of functions that share a name. */
void keyset_finish(struct keyset *set);

/*
 * The same, if no origin or graft will follow either: also frees the tables that only adding needs.
 */
void keyset_seal(struct keyset *set);

/* The place of no frame: NAME_UNKNOWN or NAME_TRUNCATED. */
uint32_t keyset_nowhere(struct keyset *set, const char *name);

/* What a call chain shows for @frame: its function, and with @exact its offset in there. */
uint32_t keyset_frame_label(struct keyset *set, const struct frame *frame, bool exact);

/* Labels, and any other text that is worth a number. */
static inline uint32_t keyset_add_text(struct keyset *set, const char *text)
{
	return intern_string(&set->texts, text);
}

static inline const char *keyset_text(const struct keyset *set, uint32_t id)
{
	return intern_text(&set->texts, id);
}

/* A row's keys. Either part may be 0, which leaves those keys without values. */
struct row_key {
	uint32_t origin, place;
};

/* The value of the key at @position, or NULL. Valid until the set is next added to. */
const struct key_value *keyset_value(const struct keyset *set, struct row_key key, size_t position);

/* @key with the value at @position taken from @donor. */
struct row_key keyset_graft(struct keyset *set, struct row_key key, size_t position,
			    struct row_key donor);

/* Orders rows by their values. It is 0 only for the same row. */
int keyset_compare(const struct keyset *set, struct row_key a, struct row_key b);

/* One column for each key, and the cells to go with them. */
void keyset_add_columns(const struct keyset *set, struct table *table);
void keyset_add_cells(const struct keyset *set, struct row_key key, struct table *table);
