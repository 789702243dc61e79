#include "format/model/note.h"

#include <fnmatch.h>

#include "format/model/run.h"

/* Archived traces keep their wording, so a pattern stays here when its note is reworded. */
static const char *const harmless[] = {
	/* The period of each sample makes up for its rate. */
	"sampling at * Hz, not *",
	"* is sampled every * ns, the kernel's shortest period",
	"recording with *: the locked-memory limit leaves *",
	/* The run's sources, flags or part say the same. */
	"no PMU here samples cycles, *",
	"recording user space only: *",
	"this cut leaves out * of the recorder's, which could name other tasks",
	/* NOLINTNEXTLINE(bugprone-suspicious-missing-comma) */
	NOTE_DUMP "*",
	/* Every call is still counted. */
	"* gets its entry only: *",
	/* The events are there, and only their names, lines or stacks are wanting. */
	"no names for *",
	"some names of * are unverified: *",
	"some binaries were recorded without a build-id; *",
	"the kernel was recorded without a build-id; *",
	"skipping *",
	"ignoring *",
	"no source lines for *",
	"incomplete debug information for *",
	"no Python frames*",
	"* frames have no names; run *",
	"some JIT code is named by a perf map *",
	"names of JIT code come from *",
};

static const char *const narrowing[] = {
	"* counts guests too: its PMU cannot leave them out",
	"without tracefs, this kernel may skip a syscall's entry and exit, *",
};

static bool matches_any(const char *note, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], note, 0))
			return true;
	return false;
}

enum note_effect note_effect(const char *note)
{
	if (starts_with(note, NOTE_SELECTION) ||
	    matches_any(note, narrowing, ARRAY_SIZE(narrowing)))
		return NOTE_NARROWS;
	return matches_any(note, harmless, ARRAY_SIZE(harmless)) ? NOTE_HARMLESS : NOTE_MISSES;
}
