/* What kt-report and kt-script have in common: inputs, filters, headers and exit statuses. */
#pragma once

#include <getopt.h>

#include "format/base/buf.h"
#include "format/input/reader.h"

enum exit_status {
	EXIT_DONE,
	EXIT_FAILED,
	EXIT_MISUSE,
	EXIT_DAMAGED,
	EXIT_REGRESSION,
	EXIT_INCONCLUSIVE,
};

#define DEFAULT_TRACE "trace.data"

/* A program's own long options take codes from 256 up to these. */
enum {
	READING_TIME = 1024,
	READING_PID,
	READING_TID,
	READING_COMM,
	READING_DSO,
	READING_CGROUP,
	READING_EVENT,
	READING_WHERE,
	READING_SYMFS,
	READING_MAX_STACK,
};

/* For a program's getopt_long() table; its short options must include "i:". */
/* clang-format off */
#define READING_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "time", required_argument, NULL, READING_TIME }, \
	{ "pid", required_argument, NULL, READING_PID }, \
	{ "tid", required_argument, NULL, READING_TID }, \
	{ "comm", required_argument, NULL, READING_COMM }, \
	{ "comms", required_argument, NULL, READING_COMM }, \
	{ "dso", required_argument, NULL, READING_DSO }, \
	{ "dsos", required_argument, NULL, READING_DSO }, \
	{ "cgroup", required_argument, NULL, READING_CGROUP }, \
	{ "event", required_argument, NULL, READING_EVENT }, \
	{ "where", required_argument, NULL, READING_WHERE }, \
	{ "max-stack", required_argument, NULL, READING_MAX_STACK }, \
	{ "symfs", required_argument, NULL, READING_SYMFS }

#define READING_HELP \
	"Input and filters (lists take commas; names take globs):\n" \
	"  -i, --input FILE       a trace, a perf.data or a folder of them, - for stdin;\n" \
	"                         repeatable (trace.data)\n" \
	"      --time START,END   seconds as kt-script prints them, +2s after the run's start,\n" \
	"                         or -10s before its end, or UTC: [2025-06-01T]14:03:20\n" \
	"      --pid LIST, --tid LIST, --comm LIST\n" \
	"      --dso LIST         by the innermost frame's module\n" \
	"      --cgroup LIST      these cgroups and those below them\n" \
	"      --event LIST       events and syscalls by name\n" \
	"      --where EXPR       by any field, as in 'ret < 0 && path ~ \"/etc/*\"' or 'duration > 5ms'\n" \
	"      --max-stack N      keep only the N innermost frames of each stack\n" \
	"      --symfs DIR        where the binaries of a perf.data are\n"
/* clang-format on */

/* For the default case of a getopt_long() loop: takes one of the above, or reports misuse. */
struct error *reading_option(struct reader_options *options, int code, char *const *argv);

/*
 * After the loop: supplies the default input and sends warnings to stderr. A reader of a pipe on
 * stdin survives the first SIGINT or SIGQUIT from here on.
 */
void reading_options_finish(struct reader_options *options);

/* After that: has stacks brought to the source level. @wants are WANT_* bits, or 0. */
void reading_want_source(struct reader_options *options, uint32_t wants);
void reading_options_deinit(struct reader_options *options);

/* Fails if standard input is named twice among the inputs and the @others. */
struct error *reading_check_stdin(const struct reader_options *options,
				  const struct strings *others);

/* A run's header as "# name : value" lines. */
void reading_print_header(struct buf *out, const struct run *run);

/* "FILE: bytes 10 to 20: CAUSE; what time span is missing". */
void reading_describe_damage(struct buf *out, const struct damage *damage);

/* Tells on stderr of damage, loss and throttling. Returns EXIT_DONE or EXIT_DAMAGED. */
enum exit_status reading_conclude(const struct trace_summary *summary);

/* Prints and frees @error, and returns its status. A closed pipe is no failure, and is silent. */
enum exit_status reading_fail(struct error *error);
