#include "record/func/inlined.h"

#include <dwarf.h>

#include "record/func/types.h"

#define MAX_DEPTH 256

struct search {
	struct inlinings *inlinings;
	const char *pattern;
	Dwarf_Off seen; /* the last entry: false sibling links could lead round for ever */
	struct buf event;
};

static void count_call(struct search *search, Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);

	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		name = die_string(die, DW_AT_name);
	search->event.size = 0;
	event_name_put(&search->event, name, false);

	const char *event = buf_string(&search->event);

	if (*name && probe_name_matches(search->pattern, event))
		++*vec_slot(&search->inlinings->counts,
			    intern_string(&search->inlinings->events, event));
}

static void search_below(struct search *search, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die);
	     !end && depth < MAX_DEPTH && dwarf_dieoffset(&die) > search->seen;
	     end = dwarf_siblingof(&die, &die)) {
		search->seen = dwarf_dieoffset(&die);
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			count_call(search, &die);
		search_below(search, &die, depth + 1);
	}
}

static void search_unit(struct inlinings *inlinings, Dwarf_Die *unit, const char *pattern)
{
	struct search search = { inlinings, .pattern = pattern };

	if (map_get(&inlinings->units, (uintptr_t)unit->addr))
		return;
	map_put(&inlinings->units, (uintptr_t)unit->addr, true);
	search_below(&search, unit, 0);
	buf_deinit(&search.event);
}

void inlinings_search_all(struct inlinings *inlinings, struct code_files *binaries,
			  const char *pattern)
{
	vec_for_each(binary, &binaries->list) {
		struct debuginfo *dwarf = code_file_dwarf(binary, binaries->warner);
		Dwarf_CU *cursor = NULL;
		Dwarf_Die unit;

		while (dwarf && debuginfo_next_unit(dwarf, &cursor, &unit))
			search_unit(inlinings, &unit, pattern);
	}
}

void inlinings_search_near(struct inlinings *inlinings, const struct function *function)
{
	struct debuginfo *dwarf = function->binary->dwarf;
	Dwarf_Die die, unit;

	if (dwarf && debuginfo_function(dwarf, function->address, &die) &&
	    dwarf_diecu(&die, &unit, NULL, NULL))
		search_unit(inlinings, &unit, "*");
}

size_t inlinings_count(const struct inlinings *inlinings, const char *event)
{
	const uint32_t number = intern_find(&inlinings->events, bytes_of_string(event));

	return number ? inlinings->counts.items[number] : 0;
}

void inlinings_deinit(struct inlinings *inlinings)
{
	intern_deinit(&inlinings->events);
	vec_deinit(&inlinings->counts);
	map_deinit(&inlinings->units);
}
