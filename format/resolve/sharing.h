/*
 * Processes that share one address space, after vfork() or clone(CLONE_VM).
 *
 * The kernel reports a mapping only for the task that made it, and its FORK record does not say
 * whether memory was copied or shared. So /proc is asked. Where it has no answer, a mapping that
 * may have been replaced is marked as contested.
 */
#pragma once

#include "format/resolve/preview.h"

/* Follows forks, execs and exits as they are previewed. */
void sharing_preview(struct previews *previews, const struct raw_event *raw);

/* Whether the parent of the process that made the previewed mapping @raw has it too, right now. */
enum sharing sharing_with_parent(const struct origin *origin, const struct previews *previews,
				 const struct raw_event *raw);

/*
 * Applies @mapping, which @process made, to the relatives that share its memory. @with_parent is
 * the answer at the time of the preview.
 */
void sharing_spread(const struct origin *origin, const struct previews *previews,
		    struct process *process, const struct raw_mmap *map, struct mapping mapping,
		    enum sharing with_parent);
