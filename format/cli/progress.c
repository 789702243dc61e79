#include "format/cli/progress.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "format/base/io.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define TO_COLUMN "\033[%dG"

/* A process has one stderr, and any message must first take the line off it. */
static struct {
	pthread_mutex_t lock;
	int width;  /* 0 if there is no line */
	int column; /* where a line at the margin starts, from 1; otherwise 0 */
} shown = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* The columns that can be written without wrapping, or 0 if the terminal is not ours to use. */
static int usable_columns(void)
{
	const pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || (foreground > 0 && foreground != getpgrp()))
		return 0;
	return (size.ws_col ? size.ws_col : 80) - 1;
}

static void put_at(struct buf *out, int column, int width, const char *text)
{
	if (column)
		buf_printf(out, SAVE_CURSOR TO_COLUMN "%-*.*s" RESTORE_CURSOR, column, width, width,
			   text);
	else
		buf_printf(out, "\r%-*.*s\r", width, width, text);
}

static void replace(const char *line, int columns, bool aside)
{
	const int width = MIN((int)strlen(line), columns);
	AUTO_BUF struct buf out = { 0 };

	pthread_mutex_lock(&shown.lock);
	if (shown.width > width)
		put_at(&out, shown.column, shown.width, "");
	shown.width = width;
	shown.column = aside ? columns - width + 1 : 0;
	if (width)
		put_at(&out, shown.column, width, line);

	/* Progress is not worth an error. */
	UNUSED int failure = fd_write_all(STDERR_FILENO, buf_bytes(&out));

	pthread_mutex_unlock(&shown.lock);
}

static void show(const char *text, bool aside)
{
	AUTO_FREE char *line = mem_printf("%s: %s", program_invocation_short_name, text);
	const int columns = usable_columns();

	if (columns)
		replace(line, columns, aside);
}

void progress_show(const char *text)
{
	show(text, false);
}

void progress_show_aside(const char *text)
{
	const char *type = getenv("TERM");
	struct termios modes;

	/* A program that has taken the terminal out of line mode draws the screen itself. */
	if (!(type && !strcmp(type, "dumb")) && !tcgetattr(STDERR_FILENO, &modes) &&
	    modes.c_lflag & ICANON)
		show(text, true);
}

void progress_clear(void)
{
	replace("", 0, false);
}
