/*
 * A profile with one row for each event and function, and the names by which people choose a row.
 */
#pragma once

#include "report/profile.h"

/* Sets up a zeroed @profile, with stacks, and its @keys, which have none yet: dso, then sym. */
void function_profile_init(struct profile *profile, struct keyset *keys,
			   const struct filter *filter, const struct field_ref *sum);

/* The names of the function at @place, and the base name of its module. */
const struct key_value *function_symbol(const struct keyset *keys, uint32_t place);
const char *function_module(const struct keyset *keys, uint32_t place);

/* "NAME@MODULE", which function_find() takes for this function alone. The caller frees it. */
char *function_full_name(const struct keyset *keys, uint32_t place);

/* Whether @typed, in a form that function_find() takes, fits. @qualifier may be NULL. */
bool function_is_called(const char *typed, const char *name, const char *qualifier,
			const char *module);

/*
 * Finds the function that @typed names in a finished profile. That is a name as any report shows
 * it, such as "parse", "[.] parse", "work(int)" or "[app+0x1140]", and may end in "@MODULE".
 * If it names several functions or none, the error lists what could be typed instead.
 */
struct error *function_find(const struct profile *profile, const char *typed, uint32_t *place);
