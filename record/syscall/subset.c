#include "record/syscall/subset.h"

#include <fnmatch.h>

#include "bpf/syscall.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "record/syscall/table.h"

#define SUGGESTION_DISTANCE 2

static uint32_t class_traits(const char *pattern)
{
	static const struct {
		const char *name;
		uint32_t traits;
	} classes[] = {
		{ "%file", FILES },    { "%desc", DESC },	{ "%net", NET },
		{ "%network", NET },   { "%process", PROCESS }, { "%signal", SIGNAL },
		{ "%memory", MEMORY }, { "%ipc", IPC },		{ "%time", TIME },
	};

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (!strcmp(pattern, classes[i].name))
			return classes[i].traits;
	return 0;
}

static bool matches(const char *pattern, const char *name, uint32_t traits)
{
	if (*pattern == '%')
		return class_traits(pattern) & traits;
	return !strcmp(pattern, "all") || !fnmatch(pattern, name, 0);
}

bool subset_knows(const char *pattern)
{
	if (*pattern == '%')
		return class_traits(pattern);
	for (const struct syscall_row *row = syscall_rows; row->name; row++)
		if (row->NATIVE_NUMBER != ABSENT && matches(pattern, row->name, 0))
			return true;
	for (uint32_t number = 0; number < ABI_NUMBERS; number++) {
		bool alike;
		const char *name = compat_syscall_name(number, &alike);

		if (name && matches(pattern, name, 0))
			return true;
	}
	return false;
}

static struct error *unknown_pattern(const char *pattern)
{
	const char *nearest = NULL;
	size_t least = SUGGESTION_DISTANCE + 1;

	if (*pattern == '%')
		return error_misuse(
			"there is no class of syscalls called '%s'; there are %%file, %%desc, %%net, %%process, %%signal, %%memory, %%ipc and %%time",
			pattern);
	for (const struct syscall_row *row = syscall_rows; row->name; row++) {
		size_t distance = text_distance(pattern, row->name);

		if (row->NATIVE_NUMBER != ABSENT && distance < least) {
			least = distance;
			nearest = row->name;
		}
	}
	if (nearest)
		return error_misuse("no syscall matches '%s'; did you mean %s?", pattern, nearest);
	return error_misuse("no syscall matches '%s'; kt-record --list shows their names", pattern);
}

struct error *subset_add(struct subset *subset, const char *list)
{
	AUTO(strings_deinit) struct strings items = { 0 };

	parse_list(&items, list);
	vec_for_each(item, &items) {
		bool excluded = **item == '!';
		const char *pattern = *item + excluded;

		if (!*pattern)
			return error_misuse("the list of syscalls '%s' has an empty item", list);
		if (!subset_knows(pattern))
			return unknown_pattern(pattern);
		strings_add(excluded ? &subset->unwanted : &subset->wanted, pattern);
	}
	return NULL;
}

static bool any_matches(const struct strings *patterns, const char *name, uint32_t traits)
{
	vec_for_each(pattern, patterns)
		if (matches(*pattern, name, traits))
			return true;
	return false;
}

bool subset_includes(const struct subset *subset, const char *name, uint32_t traits)
{
	return (!subset->wanted.count || any_matches(&subset->wanted, name, traits)) &&
	       !any_matches(&subset->unwanted, name, traits);
}

void subset_credit(const struct subset *subset, const char *name, uint32_t traits, bool *served)
{
	for (size_t i = 0; i < subset->wanted.count; i++)
		served[i] |= matches(subset->wanted.items[i], name, traits);
}

void subset_deinit(struct subset *subset)
{
	strings_deinit(&subset->wanted);
	strings_deinit(&subset->unwanted);
}
