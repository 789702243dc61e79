#include "report/tui/scope.h"

#include <signal.h>

void scope_init(struct scope *scope, struct scope *widest, const struct options *options,
		struct narrowing narrowing)
{
	struct filter *filter = &scope->options.reader.filter;

	*scope = (struct scope){ .widest = widest ? widest : scope,
				 .narrowing = narrowing,
				 .options = *options };
	scope->options.reader.cancelled = &scope->widest->ahead.cancelled;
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

void scope_deinit(struct scope *scope)
{
	if (scope->widest->ahead.scope == scope)
		scope_stop_reading_ahead(scope);
	vec_for_each(pass, &scope->passes)
		pass_destroy(*pass);
	vec_deinit(&scope->passes);
	if (scope->narrowing.thread)
		vec_deinit(&scope->options.reader.filter.tids);
	if (scope->narrowing.module)
		strings_deinit(&scope->options.reader.filter.dsos);
}

static struct pass *find_pass(const struct scope *scope, uint32_t what)
{
	vec_for_each(pass, &scope->passes)
		if ((*pass)->gathers & what)
			return *pass;
	return NULL;
}

/* Whoever wants the functions of the whole trace will soon narrow or annotate them. */
static uint32_t with_companions(const struct scope *scope, uint32_t what)
{
	if (scope != scope->widest || what == GATHER_SUMMARY)
		return what;
	return GATHER_FUNCTIONS | GATHER_CODE | (scope->options.sum ? 0 : GATHER_LOG);
}

static void *run_ahead(void *argument)
{
	const struct read_ahead *ahead = argument;

	return pass_run(&ahead->scope->options, ahead->gathers);
}

/* Takes the result of the thread, which has been joined. */
static void adopt(struct read_ahead *ahead, struct pass *pass)
{
	if (ahead->cancelled && pass->error)
		pass_destroy(pass);
	else
		vec_push(&ahead->scope->passes, pass);
	ahead->scope = NULL;
	ahead->cancelled = false;
}

static void join(struct read_ahead *ahead, bool cancel)
{
	void *pass;

	if (!ahead->scope)
		return;
	ahead->cancelled = cancel;
	pthread_join(ahead->thread, &pass);
	adopt(ahead, pass);
}

void scope_stop_reading_ahead(struct scope *scope)
{
	join(&scope->widest->ahead, true);
}

static void start(struct read_ahead *ahead, struct scope *scope, uint32_t gathers)
{
	sigset_t blocked, before;

	ahead->scope = scope;
	ahead->gathers = gathers;
	/* The handlers of ncurses must run on the thread that uses it. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTSTP);
	sigaddset(&blocked, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	if (pthread_create(&ahead->thread, NULL, run_ahead, ahead))
		ahead->scope = NULL;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void scope_read_ahead(struct scope *scope)
{
	struct scope *widest = scope->widest;
	struct read_ahead *ahead = &widest->ahead;
	void *pass;

	if (ahead->scope && pthread_tryjoin_np(ahead->thread, &pass))
		return;
	if (ahead->scope)
		adopt(ahead, pass);

	uint32_t lacking = (find_pass(scope, GATHER_SUMMARY) ? 0 : GATHER_SUMMARY) |
			   (find_pass(scope, GATHER_CODE) ? 0 : GATHER_CODE);

	if (!find_pass(widest, GATHER_FUNCTIONS))
		start(ahead, widest, with_companions(widest, GATHER_FUNCTIONS));
	else if (lacking)
		start(ahead, scope, lacking);
}

static struct error *gather_own(struct scope *scope, uint32_t what, struct pass **pass,
				enum exit_status *status)
{
	struct read_ahead *ahead = &scope->widest->ahead;

	if (!find_pass(scope, what))
		join(ahead, ahead->scope != scope || !(ahead->gathers & what));
	*pass = find_pass(scope, what);
	if (!*pass) {
		*pass = pass_run(&scope->options, with_companions(scope, what));
		vec_push(&scope->passes, *pass);
	}
	return pass_conclude(*pass, status);
}

static bool knows_wall_clock(const struct trace_summary *summary)
{
	vec_for_each(run, &summary->runs)
		if (!(*run)->wall_time)
			return false;
	return true;
}

/* A narrowing that takes the place of an option may want events that the log never got. */
static bool log_suffices(const struct scope *scope, const struct pass *pass)
{
	const struct filter *asked = &scope->widest->options.reader.filter;
	const struct time_window *time = &scope->options.reader.filter.time;
	bool needs_wall_clock =
		time_window_uses(time, TIME_DATE) || time_window_uses(time, TIME_OF_DAY);

	return pass->gathers & GATHER_LOG && !pass->log.given_up &&
	       !(scope->narrowing.time && time_window_is_set(&asked->time)) &&
	       !(scope->narrowing.module && asked->dsos.count) &&
	       (!needs_wall_clock || knows_wall_clock(trace_reader_summary(pass->reader)));
}

static void reweigh(const struct scope *scope, struct pass *pass)
{
	const struct narrowing *narrowing = &scope->narrowing;
	const struct filter *filter = &scope->options.reader.filter;

	if (!memcmp(&scope->widest->weighed_for, narrowing, sizeof(*narrowing)))
		return;
	scope->widest->weighed_for = *narrowing;
	sample_log_reweigh(&pass->profile, trace_reader_summary(pass->reader),
			   (struct sample_choice){ narrowing->thread ? filter->tids.items : NULL,
						   narrowing->module,
						   narrowing->time ? &filter->time : NULL });
}

struct error *scope_gather(struct scope *scope, uint32_t what, struct pass **pass,
			   enum exit_status *status)
{
	if (what != GATHER_FUNCTIONS)
		return gather_own(scope, what, pass, status);
	TRY(gather_own(scope->widest, what, pass, status));
	if (scope != scope->widest && !log_suffices(scope, *pass))
		return gather_own(scope, what, pass, status);
	reweigh(scope, *pass);
	return NULL;
}

bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other)
{
	return (!narrowing.thread || narrowing.thread == other.thread) &&
	       (!narrowing.module || narrowing.module == other.module) &&
	       (!narrowing.time || narrowing.time == other.time);
}
