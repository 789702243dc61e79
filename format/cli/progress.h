/* The line on a terminal that shows how far a long read or a recording has come. */
#pragma once

/*
 * Both do nothing unless stderr is a terminal with this program in the foreground. @text is ASCII,
 * and replaces the last one. Any thread.
 */
void progress_show(const char *text);

/* For a terminal that another program writes to: at the right margin, and the cursor stays. */
void progress_show_aside(const char *text);

/* Removes the line, if there is one. */
void progress_clear(void);
