#include "record/syscall/subset.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>

#include "bpf/syscall.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "record/syscall/table.h"

#define SUGGESTION_DISTANCE 2
#define REGEX_MAX_REPEATS 64
#define REGEX_MAX_ANCHORS 16
#define REGEX_MAX_SIZE 512

/* The calls that have one of @traits, or whose names the extended glob @names matches. */
struct class
{
	const char *name;
	uint32_t traits;
	const char *names;
};

static const struct class classes[] = {
	{ "file", .traits = FILES },
	{ "desc", .traits = DESC },
	{ "net", .traits = NET },
	{ "network", .traits = NET },
	{ "process", .traits = PROCESS },
	{ "signal", .traits = SIGNAL },
	{ "memory", .traits = MEMORY },
	{ "ipc", .traits = IPC },
	{ "time", .traits = TIME },
	{ "stat", .names = "?(old)stat?(64)" },
	{ "lstat", .names = "?(old)lstat?(64)" },
	{ "fstat", .names = "@(?(old)fstat?(64)|?(new)fstatat?(64)|statx)" },
	{ "%stat", .names = "@(?(old)?([lf])stat?(64)|?(new)fstatat?(64)|statx)" },
	{ "statfs", .names = "statfs?(64)" },
	{ "fstatfs", .names = "fstatfs?(64)" },
	{ "%statfs", .names = "@(?(f)statfs?(64)|ustat)" },
	{ "creds",
	  .names = "@([gs]et?(e|re|res|fs)[ug]id?(32)|[gs]etgroups?(32)|cap[gs]et|prctl)" },
	{ "clock",
	  .names = "@(clock_@([gs]ettime|getres|adjtime)*|[gs]ettimeofday|adjtimex|?(s)time)" },
	{ "pure", .names = "get@(?(e)[ug]id?(32)|?(p)pid|pgrp|tid)" },
};

static const struct class *class_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (!strcmp(name, classes[i].name))
			return &classes[i];
	return NULL;
}

static bool is_anchor(const char *pattern, const char *at)
{
	if (*at == '\\')
		return at[1] && strchr("bB<>`'", at[1]);
	return *at == '$' || (*at == '^' && (at == pattern || at[-1] != '['));
}

/*
 * regcomp() copies what is repeated or follows an anchor, so that repeats of repeats, and of
 * anchors, take exponential memory. So does matching a back-reference, which is no part of an
 * extended expression. Without a parser, what repeats one group is taken to repeat them all.
 */
static bool regex_is_too_complex(const char *pattern)
{
	const char *first = strchr(pattern, '('), *last = strrchr(pattern, ')');
	uint64_t repeats = 1, copies = 1, grouped = 0, anchors = 0;
	bool repeats_group = false, groups_anchor = false;

	for (const char *at = pattern; *at && repeats <= REGEX_MAX_REPEATS; at++) {
		const uint64_t factor =
			*at == '{' ? 1 + MIN(strtoul(at + 1, NULL, 10), REGEX_MAX_REPEATS) : 2;
		const bool in_group = first && last && at > first && at <= last;

		if (*at == '\\' && isdigit((uint8_t)at[1]))
			return true;
		repeats *= strchr("*+{\\", *at) ? factor : 1;
		if (at > pattern && strchr("*+{", *at) && strchr(")*+}?", at[-1]))
			repeats_group = true;
		copies *= repeats_group && strchr("+{", *at) ? factor : 1;
		grouped += in_group;
		anchors += is_anchor(pattern, at);
		groups_anchor |= in_group && is_anchor(pattern, at);
	}
	return repeats > REGEX_MAX_REPEATS || anchors > REGEX_MAX_ANCHORS ||
	       (repeats_group && groups_anchor) ||
	       strlen(pattern) + grouped * (copies - 1) > REGEX_MAX_SIZE;
}

static bool regex_matches(const char *pattern, const char *name)
{
	regex_t regex;

	if (regex_is_too_complex(pattern) || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
		return false;

	bool found = !regexec(&regex, name, 0, NULL, 0);

	regfree(&regex);
	return found;
}

static bool matches(const char *pattern, const char *name, uint32_t traits)
{
	const struct class *class = *pattern == '%' ? class_find(pattern + 1) : NULL;

	if (class)
		return class->names ? !fnmatch(class->names, name, FNM_EXTMATCH) :
				      class->traits & traits;
	if (*pattern == '/')
		return regex_matches(pattern + 1, name);
	return !strcmp(pattern, "all") || !fnmatch(pattern, name, 0);
}

bool subset_knows(const char *pattern)
{
	if (*pattern == '%')
		return class_find(pattern + 1);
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
			"there is no class of syscalls called '%s'; there are %%file, %%desc, %%net, %%process, %%signal, %%memory, %%ipc, %%time, %%clock, %%creds, %%pure, %%%%stat, %%stat, %%lstat, %%fstat, %%%%statfs, %%statfs and %%fstatfs",
			pattern);
	if (*pattern == '/' && regex_is_too_complex(pattern))
		return error_misuse(
			"'%s' is too long, or has a back-reference or too many repeats or anchors; give several simpler expressions, with commas between",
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
		if (!subset_knows(pattern) && strcmp(pattern, "none"))
			return unknown_pattern(pattern);
		strings_add(excluded ? &subset->unwanted : &subset->wanted, pattern);
	}
	return NULL;
}

struct error *subset_add_strace(struct subset *subset, const char *list)
{
	AUTO(strings_deinit) struct strings items = { 0 };
	const char *negation = *list == '!' ? "!" : "";
	size_t before = subset->wanted.count;

	parse_list(&items, list + strlen(negation));
	vec_for_each(item, &items) {
		bool optional = **item == '?';
		const char *word = *item + optional;
		const struct class *class = class_find(word);
		AUTO_FREE char *pattern = mem_printf(
			"%s%s%s", negation,
			class && class->traits && class->traits != TIME ? "%" : "", word);

		if (!optional || subset_knows(pattern + strlen(negation)))
			TRY(subset_add(subset, pattern));
	}
	if (!*negation && subset->wanted.count == before)
		return error_misuse("no syscall matches '%s'", list);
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
