#include "report/tui/scope.h"

#include <signal.h>

#include "report/function.h"
#include "report/tui/terminal.h"

void scope_init(struct scope *scope, struct scope *widest, const struct options *options,
		struct narrowing narrowing)
{
	struct filter *filter = &scope->options.reader.filter;

	*scope = (struct scope){ .widest = widest ? widest : scope,
				 .narrowing = narrowing,
				 .options = *options };
	if (narrowing.thread) {
		filter->tids = (typeof(filter->tids)){ 0 };
		vec_push(&filter->tids, (int32_t)strtol(narrowing.thread, NULL, 10));
	}
	if (narrowing.module) {
		filter->dsos = (struct strings){ 0 };
		strings_add(&filter->dsos, narrowing.module);
	}
	if (narrowing.time)
		error_free(filter_set_time(filter, narrowing.time));
}

static void functions_destroy(struct functions *functions)
{
	if (!functions)
		return;
	profile_deinit(&functions->profile);
	notices_deinit(&functions->notices);
	keyset_deinit(&functions->keys);
	buf_deinit(&functions->warnings);
	sample_log_deinit(&functions->log);
	error_free(functions->error);
	trace_reader_close(functions->reader);
	free(functions);
}

void scope_deinit(struct scope *scope)
{
	if (scope == scope->widest || scope->functions != scope->widest->functions)
		functions_destroy(scope->functions);
	if (scope->narrowing.thread)
		vec_deinit(&scope->options.reader.filter.tids);
	if (scope->narrowing.module)
		strings_deinit(&scope->options.reader.filter.dsos);
}

static struct error *scan(struct functions *functions, const struct options *options)
{
	struct consumer consumers[] = { notices_consumer(&functions->notices),
					profile_consumer(&functions->profile) };

	TRY(trace_reader_open(&options->reader, &functions->reader));
	TRY(consumers_scan(functions->reader, options->threads, consumers, ARRAY_SIZE(consumers)));
	profile_finish(&functions->profile, trace_reader_summary(functions->reader));
	return NULL;
}

static void *read_functions(void *argument)
{
	struct scope *scope = argument;
	const struct options *options = &scope->options;
	struct functions *functions = scope->functions = mem_new(struct functions);

	function_profile_init(&functions->profile, &functions->keys, &options->reader.filter,
			      options->sum);
	if (scope == scope->widest && !options->sum)
		functions->profile.options.log = &functions->log;
	functions->error = scan(functions, options);
	return NULL;
}

void scope_read_ahead(struct scope *widest)
{
	sigset_t blocked, before;

	if (widest->functions)
		return;
	/* The handlers of ncurses must run on the thread that uses it. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTSTP);
	sigaddset(&blocked, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	widest->reads_ahead = !pthread_create(&widest->thread, NULL, read_functions, widest);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void scope_await(struct scope *widest)
{
	if (!widest->reads_ahead)
		return;
	pthread_join(widest->thread, NULL);
	widest->reads_ahead = false;
	terminal_collect_messages(&widest->functions->warnings);
}

static struct error *read_once(struct scope *scope, enum exit_status *status)
{
	if (!scope->functions)
		read_functions(scope);

	struct functions *functions = scope->functions;

	if (functions->error)
		return error_new("%s", functions->error->message);
	if (!functions->concluded)
		*status = MAX(*status, reading_conclude(trace_reader_summary(functions->reader)));
	functions->concluded = true;
	terminal_collect_messages(&functions->warnings);
	return NULL;
}

static bool knows_wall_clock(const struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		if (!(*run)->wall_time)
			return false;
	return true;
}

/* A narrowing that takes the place of an option may want events that the log never got. */
static bool log_suffices(const struct scope *scope)
{
	const struct functions *functions = scope->widest->functions;
	const struct filter *asked = &scope->widest->options.reader.filter;
	const struct time_window *time = &scope->options.reader.filter.time;
	bool needs_wall_clock =
		time_window_uses(time, TIME_DATE) || time_window_uses(time, TIME_OF_DAY);

	return functions->profile.options.log && !functions->log.given_up &&
	       !(scope->narrowing.time && time_window_is_set(&asked->time)) &&
	       !(scope->narrowing.module && asked->dsos.count) &&
	       (!needs_wall_clock || knows_wall_clock(trace_reader_summary(functions->reader)));
}

static void reweigh(const struct scope *scope)
{
	struct functions *functions = scope->functions;
	const struct narrowing *narrowing = &scope->narrowing;
	const struct filter *filter = &scope->options.reader.filter;

	if (!memcmp(&functions->weighed_for, narrowing, sizeof(*narrowing)))
		return;
	functions->weighed_for = *narrowing;
	sample_log_reweigh(&functions->profile, trace_reader_summary(functions->reader),
			   (struct sample_choice){ narrowing->thread ? filter->tids.items : NULL,
						   narrowing->module,
						   narrowing->time ? &filter->time : NULL });
}

struct error *scope_prepare_functions(struct scope *scope, enum exit_status *status)
{
	scope_await(scope->widest);
	TRY(read_once(scope->widest, status));
	if (scope != scope->widest && !log_suffices(scope))
		return read_once(scope, status);
	scope->functions = scope->widest->functions;
	reweigh(scope);
	return NULL;
}

bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other)
{
	return (!narrowing.thread || narrowing.thread == other.thread) &&
	       (!narrowing.module || narrowing.module == other.module) &&
	       (!narrowing.time || narrowing.time == other.time);
}
