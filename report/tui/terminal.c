#include "report/tui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/mman.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "format/base/io.h"

/* How long the rest of an escape sequence may lag behind its first byte. */
#define ESCAPE_DELAY_MS 25

/* All that a signal handler needs, since it may not call ncurses. */
static struct {
	volatile sig_atomic_t taken;
	struct termios modes;
	char reset[256];
	size_t reset_size;
	int errors, messages; /* the real standard error, and the file that stands in for it */
	bool colours;
} terminal;

/* A string capability of the terminal, or NULL. */
static const char *capability(const char *name)
{
	const char *value = tigetstr(name);

	return (intptr_t)value == -1 ? NULL : value;
}

struct error *terminal_check(void)
{
	const char *type = getenv("TERM");
	int outcome;

	if (!isatty(STDOUT_FILENO))
		return error_new(
			"--tui needs a terminal, and standard output is not one; over ssh use ssh -t, or leave out --tui");
	if (!type || !*type)
		return error_new("--tui needs TERM to name the terminal, as in TERM=xterm");
	/* With these, ncurses would keep their size when the window changes. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	if (setupterm(type, STDOUT_FILENO, &outcome) == ERR)
		return error_new("this machine's terminfo does not know TERM=%s; try TERM=xterm",
				 type);

	bool moves_cursor = capability("cup");

	del_curterm(cur_term);
	if (!moves_cursor)
		return error_new("--tui needs a terminal that can move its cursor, unlike TERM=%s",
				 type);
	return NULL;
}

/* Leaving the terminal. */

/* Passes on the messages that nobody has collected. Safe in a signal handler. */
static void restore_errors(void)
{
	char block[1024];
	off_t at = 0;

	dup2(terminal.errors, STDERR_FILENO);
	for (ssize_t count; (count = pread(terminal.messages, block, sizeof(block), at)) > 0;
	     at += count)
		if (write(STDERR_FILENO, block, count) < 0)
			break;
}

static void restore_in_haste(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	if (!terminal.taken)
		return;
	terminal.taken = false;
	/* A suspended browser has already given the terminal back to the shell. */
	if (foreground < 0 || foreground == getpgrp()) {
		UNUSED ssize_t written = write(STDOUT_FILENO, terminal.reset, terminal.reset_size);

		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	}
	restore_errors();
}

static void die_of(int number)
{
	restore_in_haste();
	raise(number);
}

/* ncurses itself handles SIGTSTP and SIGWINCH. */
static void catch_fatal_signals(void)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,	 SIGTRAP,   SIGABRT,
				     SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,   SIGALRM,
				     SIGTERM, SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM, SIGSYS };
	struct sigaction action = { .sa_handler = die_of, .sa_flags = SA_RESETHAND }, before;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(fatal[i], &action, NULL);
}

static int add_to_reset(int byte)
{
	if (terminal.reset_size < sizeof(terminal.reset))
		terminal.reset[terminal.reset_size++] = (char)byte;
	return byte;
}

static void prepare_reset(void)
{
	static const char *const names[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (capability(names[i]))
			tputs(capability(names[i]), 1, add_to_reset);
}

void terminal_release(void)
{
	endwin();
	terminal.taken = false;
	restore_errors();
	fd_close(&terminal.errors);
	fd_close(&terminal.messages);
}

/* Taking it. */

/* Only the foreground is set, and to colours that can be read on white and on black. */
static void choose_colours(void)
{
	const char *no_color = getenv("NO_COLOR");

	terminal.colours = !(no_color && *no_color) && has_colors() && start_color() == OK &&
			   use_default_colors() == OK;
	if (!terminal.colours)
		return;
	init_pair(INK_REMARK, COLORS >= 256 ? 244 : -1, -1);
	init_pair(INK_WARNING, COLORS >= 256 ? 166 : COLOR_MAGENTA, -1);
	init_pair(INK_WARM, COLORS >= 256 ? 64 : COLOR_GREEN, -1);
	init_pair(INK_HOT, COLORS >= 256 ? 196 : COLOR_RED, -1);
}

attr_t terminal_ink(enum ink ink)
{
	if (ink == INK_HEADING)
		return A_BOLD;
	if (terminal.colours)
		return COLOR_PAIR(ink);
	return ink == INK_WARNING ? A_BOLD : A_NORMAL;
}

struct error *terminal_take(void)
{
	/* Standard input may be the trace. */
	FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");

	if (!keyboard)
		return error_errno(errno, "--tui cannot read keys from /dev/tty");
	if (tcgetattr(STDOUT_FILENO, &terminal.modes))
		return error_errno(errno, "cannot read the modes of the terminal");
	terminal.messages = memfd_create("messages", MFD_CLOEXEC);
	if (terminal.messages < 0 || fcntl(terminal.messages, F_SETFL, O_APPEND))
		return error_errno(errno, "cannot create a file for messages");
	terminal.errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	setlocale(LC_CTYPE, "");
	catch_fatal_signals();
	atexit(restore_in_haste);
	at_quick_exit(restore_in_haste);
	terminal.taken = true;
	if (!newterm(NULL, stdout, keyboard))
		return error_new("ncurses cannot set up the terminal");
	prepare_reset();
	dup2(terminal.messages, STDERR_FILENO);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_colours();
	return NULL;
}

void terminal_collect_messages(struct buf *out)
{
	off_t at = 0;

	for (ssize_t count; (count = pread(terminal.messages, buf_room(out, KiB), KiB, at)) > 0;
	     at += count)
		out->size += count;

	UNUSED int failure = ftruncate(terminal.messages, 0);
}

void terminal_repeat_messages(const struct buf *messages)
{
	UNUSED int failure = fd_write_all(STDERR_FILENO, buf_bytes(messages));
}

/* Keys. */

/* Drops the rest of a sequence that terminfo lacks, whose bytes would pass for keys. */
static bool skip_sequence(void)
{
	nodelay(stdscr, true);

	int next = getch();
	bool is_sequence = next == '[' || next == 'O';

	if (is_sequence)
		while ((next = getch()) >= ' ' && next < '@')
			;
	else if (next != ERR)
		ungetch(next);
	nodelay(stdscr, false);
	return is_sequence;
}

int terminal_read_key(void)
{
	for (;;) {
		errno = 0;

		int key = getch();

		if (key == KEY_ENTER || key == '\r')
			return '\n';
		if (key == 0177 || key == '\b')
			return KEY_BACKSPACE;
		if (key == ERR ? errno != EINTR : key != KEY_ESCAPE || !skip_sequence())
			return key;
	}
}

/* Text. */

static void put_character(struct pen *pen, wchar_t character, int width)
{
	/* A combining character joins the one before it, if that is on the screen. */
	if (pen->x >= !width && pen->x + MAX(width, 1) <= COLS)
		mvaddnwstr(pen->y, (int)pen->x, &character, 1);
	pen->x += width;
}

void pen_write(struct pen *pen, struct bytes text, attr_t attributes)
{
	attrset((int)attributes);
	for (size_t at = 0; at < text.size && pen->x <= COLS;) {
		wchar_t character = 0;
		size_t size = mbrtowc(&character, (const char *)text.data + at, text.size - at,
				      &(mbstate_t){ 0 });
		char escape[8];

		if (size && size <= text.size - at && wcwidth(character) >= 0) {
			put_character(pen, character, wcwidth(character));
			at += size;
			continue;
		}
		snprintf(escape, sizeof(escape), "\\x%02x", text.data[at++]);
		for (const char *digit = escape; *digit; digit++)
			put_character(pen, (unsigned char)*digit, 1);
	}
}

void pen_finish(struct pen *pen, attr_t attributes)
{
	attrset((int)attributes);
	for (pen->x = MAX(pen->x, 0); pen->x < COLS;)
		put_character(pen, L' ', 1);
}
