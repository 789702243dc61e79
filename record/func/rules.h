/* --func-args, and the prototype that results from it, from DWARF, or from neither. */
#pragma once

#include "record/func/prototype.h"

struct argument_rule {
	const char *text; /* the option's argument */
	char *pattern;	  /* with FUNC_PREFIX */
	size_t count;
	const struct shape *args[PROTOTYPE_MAX_ARGS], *result; /* NULL changes nothing */
	bool matched;
};

/* All zeroes is an empty list. */
struct argument_rules {
	struct argument_rule *items;
	size_t count, capacity;
};

/* Each of @texts is "NAME=TYPE,...". They must outlive @rules. */
struct error *argument_rules_parse(struct argument_rules *rules, const struct strings *texts);
void argument_rules_deinit(struct argument_rules *rules);

/* Of several rules for one argument, the last counts. Names and types come from @arena. */
struct error *argument_rules_apply(struct argument_rules *rules, const struct function *function,
				   const struct warner *warner, struct arena *arena,
				   struct prototype *prototype);

/* After all functions: fails for a rule that fitted none. */
struct error *argument_rules_check(const struct argument_rules *rules);
