/* The types of a site's arguments: what its note says, overruled by --sdt-args. */
#pragma once

#include "format/base/error.h"
#include "format/payload/sdt/probe.h"
#include "format/symbols/sdt.h"

struct type_rule {
	const char *text; /* the option's argument */
	char *pattern;
	size_t count;
	enum probe_type types[PROBE_ARGS_MAX]; /* PROBE_TYPES keeps the note's */

	bool matched;
	size_t most_args; /* of the sites that it has matched */
};

/* All zeroes is an empty list. */
struct type_rules {
	struct type_rule *items;
	size_t count, capacity;
};

/* Each of @texts is "EVENT=TYPE,...". They must outlive @rules. */
struct error *type_rules_parse(struct type_rules *rules, const struct strings *texts);
void type_rules_deinit(struct type_rules *rules);

/* Of several rules for one argument, the last counts. */
struct error *type_rules_apply(struct type_rules *rules, const char *event,
			       const struct sdt_args *args, struct probe_signature *signature);

/* After all sites: fails for a rule that fitted none. */
struct error *type_rules_check(const struct type_rules *rules);
