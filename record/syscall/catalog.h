/* The plans and schemas of all selected syscalls, for one recording on this kernel. */
#pragma once

#include "format/model/event.h"
#include "record/syscall/ignored.h"
#include "record/syscall/prototype.h"
#include "record/syscall/subset.h"

/* One kind of record. */
struct catalog_entry {
	struct schema schema; /* without a name if the table has no call of this number */
	uint8_t count;
	uint8_t replaced;	 /* as in struct prototype */
	uint8_t bits[CALL_ARGS]; /* of each register that count */
	struct ignored_arguments ignored;
};

struct catalog {
	struct syscall_rules rules;
	struct catalog_entry entries[KINDS];
	struct map unlisted; /* entries for calls newer than the table, by ABI and number */
	uint32_t source;
	struct arena arena;
};

struct catalog_options {
	const struct btf *btf; /* needed only while the catalog is made */
	const struct subset *subset;
	struct payload_policy policy;
	uint32_t source;
};

struct error *catalog_create(const struct catalog_options *options, struct catalog **catalog);
void catalog_destroy(struct catalog *catalog);

/* The schema that losses of @kind are charged to. Any thread. */
const struct schema *catalog_schema(const struct catalog *catalog, uint32_t kind);

/* The entry of a record. One thread at a time. */
const struct catalog_entry *catalog_find(struct catalog *catalog, const struct call_record *record);
