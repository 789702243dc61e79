#include "format/cli/message.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/cli/progress.h"

static void put_line(const char *lead, const char *text)
{
	AUTO_BUF struct buf line = { 0 };

	buf_printf(&line, "%s: %s", program_invocation_short_name, lead);
	text_plain(&line, bytes_of_string(text));
	buf_putc(&line, '\n');

	progress_clear();

	/* There is nowhere left to report a failure to. */
	UNUSED int failure = fd_write_all(STDERR_FILENO, buf_bytes(&line));
}

void message(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	put_line("", text);
}

static void say_warning(UNUSED void *context, const char *text)
{
	put_line("warning: ", text);
}

struct warner message_warner(void)
{
	return (struct warner){ .say = say_warning };
}

void message_error(struct error *error)
{
	for (char *rest = error->message, *line; (line = strsep(&rest, "\n"));)
		put_line("", line);
	if (error->misuse)
		message("see '%s --help'", program_invocation_short_name);
	error_free(error);
}

struct error *option_error(int code, char *const *argv)
{
	const char *word = argv[optind - 1];
	char letter[] = { '-', (char)optopt, 0 };

	if (code == ':')
		return error_misuse("%s needs a value", starts_with(word, "--") ? word : letter);
	if (optopt && starts_with(word, "--") && strchr(word, '='))
		return error_misuse("%.*s takes no value", (int)strcspn(word, "="), word);
	return error_misuse("unknown or ambiguous option '%s'", optopt ? letter : word);
}
