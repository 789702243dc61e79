#include "report/tui/scope.h"

#include "report/function.h"

void scope_init(struct scope *scope, const struct options *options, struct narrowing narrowing)
{
	struct filter *filter = &scope->options.reader.filter;

	*scope = (struct scope){ .narrowing = narrowing, .options = *options };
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
	trace_reader_close(functions->reader);
	free(functions);
}

void scope_deinit(struct scope *scope)
{
	functions_destroy(scope->functions);
	if (scope->narrowing.thread)
		vec_deinit(&scope->options.reader.filter.tids);
	if (scope->narrowing.module)
		strings_deinit(&scope->options.reader.filter.dsos);
}

static struct error *read_functions(struct functions *functions, const struct options *options)
{
	function_profile_init(&functions->profile, &functions->keys, &options->reader.filter,
			      options->sum);

	struct consumer consumers[] = { notices_consumer(&functions->notices),
					profile_consumer(&functions->profile) };

	TRY(trace_reader_open(&options->reader, &functions->reader));
	TRY(consumers_scan(functions->reader, options->threads, consumers, ARRAY_SIZE(consumers)));
	profile_finish(&functions->profile, trace_reader_summary(functions->reader));
	return NULL;
}

struct error *scope_read_functions(struct scope *scope, enum exit_status *status)
{
	if (scope->functions)
		return NULL;
	scope->functions = mem_new(struct functions);

	struct error *error = read_functions(scope->functions, &scope->options);

	if (error)
		functions_destroy(take(scope->functions));
	else
		*status = reading_conclude(trace_reader_summary(scope->functions->reader));
	return error;
}

bool narrowing_leads_to(struct narrowing narrowing, struct narrowing other)
{
	return (!narrowing.thread || narrowing.thread == other.thread) &&
	       (!narrowing.module || narrowing.module == other.module) &&
	       (!narrowing.time || narrowing.time == other.time);
}
