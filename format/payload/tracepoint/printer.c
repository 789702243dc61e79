/*
 * libtraceevent was written for formats and records that come straight from the kernel. Ours come
 * from a file, so it is kept from harm in three ways:
 *
 *  - Its parser divides by zero, recurses without limit and frees twice on some input. Each
 *    distinct format is first parsed by a copy of this process, and here only if that went well.
 *  - vet_record() follows the print format through each record, looking for what would trap.
 *  - The record is then copied to the start of enough zeroes that every string has an end, and
 *    that no 16-bit position or length leads outside.
 */
#include "format/payload/tracepoint/printer.h"

#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/text.h"
#include "format/payload/tracepoint/tracefields.h"
#include "format/payload/tracepoint/vet.h"

#define FORMAT_MAX_SIZE (64 * KiB)
#define TRIAL_CPU_SECONDS 2

struct printer_room {
	struct trace_seq line;
	uint8_t record[4 * (RECORD_MAX_SIZE + 1)];
};

struct printer {
	struct tep_handle *tep; /* one for each, since ids repeat between hosts */
	struct tep_event *event;
	struct bytes names; /* of the record that is being printed */
};

struct printer_room *printer_room_create(void)
{
	struct printer_room *room = mem_new(struct printer_room);

	trace_seq_init(&room->line);
	return room;
}

void printer_room_destroy(struct printer_room *room)
{
	trace_seq_destroy(&room->line);
	free(room);
}

void printer_destroy(struct printer *printer)
{
	if (printer)
		tep_free(printer->tep);
	free(printer);
}

static char *name_function(void *context, unsigned long long *address, char **module)
{
	const struct printer *printer = context;
	struct trace_name found;

	if (!trace_names_find(printer->names, *address, &found))
		return NULL;
	*address = found.start;
	*module = NULL;
	return (char *)found.name;
}

static struct printer *parse_format(struct bytes format)
{
	struct printer *printer = mem_new(struct printer);

	printer->tep = tep_alloc();
	if (!printer->tep || tep_set_function_resolver(printer->tep, name_function, printer))
		mem_exhausted();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(printer->tep, TEP_LITTLE_ENDIAN);
	tep_set_long_size(printer->tep, sizeof(uint64_t));
	/* Not the real system: events of "ftrace" would be given formats from within records. */
	if (tep_parse_format(printer->tep, &printer->event, (const char *)format.data, format.size,
			     "kt") ||
	    !printer->event || printer->event->flags & TEP_EVENT_FL_FAILED ||
	    !vet_format(printer->event)) {
		printer_destroy(printer);
		return NULL;
	}
	return printer;
}

static _Noreturn void run_trial(struct bytes format, int verdict)
{
	const struct rlimit cpu = { TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS };

	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &cpu);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);

	struct printer *printer = parse_format(format);
	bool parsed = printer;

	printer_destroy(printer);
	_exit(parsed ? fd_write_all(verdict, bytes_of_string("y")) : 1);
}

/* The answer comes through a pipe, since whoever started us may have left SIGCHLD ignored. */
static bool survives_parsing(struct bytes format)
{
	int ends[2];
	char verdict;

	if (pipe2(ends, O_CLOEXEC))
		return false;

	AUTO_CLOSE int reading = ends[0];
	pid_t child = fork();

	if (!child)
		run_trial(format, ends[1]);
	close(ends[1]);

	bool survived = fd_read(reading, &verdict, 1) == 1;

	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return survived;
}

struct printer *printer_create(struct bytes format)
{
	if (format.size > FORMAT_MAX_SIZE || !survives_parsing(format))
		return NULL;
	return parse_format(format);
}

bool printer_print(struct printer *printer, struct printer_room *room, struct trace_data data,
		   struct buf *out)
{
	struct bytes record = data.record;
	struct tep_record copy = { .data = room->record, .size = record.size };
	struct trace_seq *line = &room->line;

	if (!record.size || record.size > RECORD_MAX_SIZE || !vet_record(printer->event, record))
		return false;
	memcpy(room->record, record.data, record.size);
	trace_seq_reset(line);
	printer->names = data.names;

	bool printed = tep_find_event_by_record(printer->tep, &copy) == printer->event;

	if (printed)
		tep_print_event(printer->tep, line, &copy, "%s", TEP_PRINT_INFO);
	memset(room->record, 0, record.size);

	/* The library would hold one bad record against all that follow. */
	printed &= !(printer->event->flags & TEP_EVENT_FL_FAILED) && line->state == TRACE_SEQ__GOOD;
	printer->event->flags &= ~TEP_EVENT_FL_FAILED;
	if (!printed)
		return false;

	size_t length = line->len;

	while (length && line->buffer[length - 1] == '\n')
		length--;
	text_plain(out, bytes_of(line->buffer, length));
	return true;
}
