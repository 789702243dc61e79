/* What a note in a trace means for the totals of its run. Notes are stored as plain text. */
#pragma once

enum note_effect {
	NOTE_HARMLESS, /* it is about names, stacks or the rate of sampling */
	NOTE_NARROWS,  /* it says what was recorded, so runs compare only if all have it */
	NOTE_MISSES,   /* events may be missing. So is any note that kt does not know. */
};

enum note_effect note_effect(const char *note);
