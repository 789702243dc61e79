/*
 * The terminal, through ncurses. There is one for the process, since signal handlers restore it.
 *
 * While it is taken, standard error goes to memory, where it cannot garble the screen.
 */
#pragma once

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>

#include "format/base/buf.h"
#include "format/base/error.h"

#define KEY_ESCAPE 033
#define KEY_CONTROL(letter) ((letter)&037)

enum ink {
	INK_PLAIN,
	INK_HEADING,
	INK_REMARK,
	INK_WARNING,
	INK_WARM,
	INK_HOT,
};

/* Fails unless standard output is a terminal that can move its cursor. Changes nothing on it. */
struct error *terminal_check(void);

/* After that. From here on, any exit or fatal signal restores the terminal. */
struct error *terminal_take(void);
void terminal_release(void);

/* Moves what has been written to standard error since the last call to @out. */
void terminal_collect_messages(struct buf *out);

/* Writes such messages to standard error again. */
void terminal_repeat_messages(const struct buf *messages);

/* Waits for a byte or one of ncurses's KEY_ codes. ERR means that the terminal has gone. */
int terminal_read_key(void);

/* Without colours, or with NO_COLOR, an ink is bold or plain. */
attr_t terminal_ink(enum ink ink);

/* Writes one line of the screen from left to right, and drops what lies outside it. */
struct pen {
	int y;
	long x; /* negative while the text is scrolled out to the left */
};

/* What the locale cannot show as a character is written as \xNN, so any @text is safe. */
void pen_write(struct pen *pen, struct bytes text, attr_t attributes);

/* Fills the rest of the line with blanks. */
void pen_finish(struct pen *pen, attr_t attributes);
