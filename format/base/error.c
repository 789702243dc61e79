#include "format/base/error.h"

/* Formats the variable arguments that follow @format. */
#define FORMAT_ARGS(format)                             \
	({                                              \
		va_list args;                           \
		va_start(args, format);                 \
		char *text = mem_vprintf(format, args); \
		va_end(args);                           \
		text;                                   \
	})

static struct error *error_create(char *message, int errnum, bool misuse)
{
	struct error *error = mem_new(struct error);

	*error = (struct error){ .errnum = errnum, .misuse = misuse, .message = message };
	return error;
}

struct error *error_new(const char *format, ...)
{
	return error_create(FORMAT_ARGS(format), 0, false);
}

struct error *error_misuse(const char *format, ...)
{
	return error_create(FORMAT_ARGS(format), 0, true);
}

struct error *error_errno(int errnum, const char *format, ...)
{
	AUTO_FREE char *what = FORMAT_ARGS(format);
	char scratch[128];
	const char *cause = strerror_r(errnum, scratch, sizeof(scratch));

	return error_create(mem_printf("%s: %s", what, cause), errnum, false);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGS(format);
	AUTO_FREE char *cause = error->message;

	error->message = mem_printf("%s: %s", context, cause);
	return error;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void warner_say(const struct warner *warner, const char *format, ...)
{
	if (!warner || !warner->say)
		return;
	AUTO_FREE char *message = FORMAT_ARGS(format);

	warner->say(warner->context, message);
}
