#include "format/payload/signal.h"

#include <sys/wait.h>

#include "format/base/text.h"
#include "format/payload/fields.h"
#include "format/payload/syscall/lead.h"

#define FIRST_REAL_TIME_SIGNAL 32

void signal_put_name(struct buf *out, int signal)
{
	const char *name = signal == SIGIO ? "IO" : sigabbrev_np(signal);

	if (name)
		buf_printf(out, "SIG%s", name);
	else if (signal >= FIRST_REAL_TIME_SIGNAL && signal <= SIGNAL_LAST)
		buf_printf(out, "SIGRT_%d", signal - FIRST_REAL_TIME_SIGNAL);
	else
		buf_printf(out, "signal %d", signal);
}

void signal_line(void *options, void *layout, const struct event *event, struct buf *out)
{
	lead_put(options, event, out);
	buf_puts(out, "--- ");
	text_plain(out, bytes_of_string(event->schema->name));
	buf_puts(out, " {");
	fields_put_text(layout, event, FIELDS_ARGUMENTS, out);
	buf_putc(out, '}');
	if (event->peer.task) {
		buf_puts(out, " from ");
		lead_put_task(event->peer.task, out);
	}
	buf_puts(out, fields_have(layout, event, "ignored") ? " (ignored) ---" : " ---");
}

void exit_line(const struct payload_options *options, const struct event *event, struct buf *out)
{
	int status = (int)event->ret;

	lead_put(options, event, out);
	if (!WTERMSIG(status)) {
		buf_printf(out, "+++ exited with %d +++", WEXITSTATUS(status));
		return;
	}
	buf_puts(out, "+++ killed by ");
	signal_put_name(out, WTERMSIG(status));
	buf_puts(out, WCOREDUMP(status) ? " (core dumped) +++" : " +++");
}
