/* kt-record's command line. */
#pragma once

#include "record/capture.h"
#include "record/control.h"
#include "record/func/func.h"
#include "record/output/options.h"
#include "record/pair.h"
#include "record/perf/options.h"
#include "record/sched/capture.h"
#include "record/sdt/cachecmd.h"
#include "record/sdt/sdt.h"
#include "record/syscall/capture.h"

enum record_action {
	ACTION_RECORD,
	ACTION_LIST,
	ACTION_CACHE,
	ACTION_HELP,
	ACTION_VERSION,
};

/* An item of -e. */
struct event_item {
	char *name;
	char *filter;  /* from --filter; may be NULL */
	size_t option; /* which -e it came from */
};

struct record_options {
	enum record_action action;
	const char *list_glob; /* may be NULL */

	char *const *argv;    /* all of it, for the trace's header */
	char *const *command; /* NULL if there is none */
	struct target_options target;

	VEC(struct event_item) events;
	bool full;
	uint64_t unwanted_signals; /* by -e signal=LIST: a SIGNAL_BIT() for each */
	struct capture_settings settings;
	struct perf_options perf;
	struct syscall_options syscalls;
	struct sched_options sched;
	struct sdt_options sdt;
	struct func_options functions;
	struct cache_options cache;
	struct control_options control;

	uint32_t synth; /* RUN_SYNTH_* */
	unsigned synth_threads;

	const char *output;
	struct continuous_options continuous;
	bool append;
	bool source;
	unsigned repeat;
	struct pair_options pair;
	int level;
	struct strings labels;
	bool quiet, verbose;
};

/* @options points into @argv. It needs record_options_deinit() even after a failure. */
struct error *record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_deinit(struct record_options *options);

/* The last step of parsing. */
struct error *record_options_check(const struct record_options *options);

extern const char record_help[];
