#include "format/query/selector.h"

enum verdict {
	UNDECIDED,
	PASSES,
	FAILS
};

void selector_deinit(struct selector *selector)
{
	vec_deinit(&selector->module_verdicts);
	field_reader_deinit(&selector->fields);
}

void selector_begin(struct selector *selector, const struct run *run)
{
	selector->window = filter_window(selector->filter, run);
	selector->module_verdicts.count = 0;
}

enum truth selector_judge_context(struct selector *selector, const struct event *event)
{
	const struct filter *filter = selector->filter;

	if (event_is(event, KIND_NOTICE) || filter->deferred)
		return TRUTH_YES;
	if (!filter_passes_context(filter, event))
		return TRUTH_NO;

	/* A record about a task stays, unless --where rules out all that the task could do. */
	if (!event_is_measured(event))
		return where_holds(&filter->where, &selector->fields, event, SCOPE_TASK) ==
				       TRUTH_NO ?
			       TRUTH_NO :
			       TRUTH_YES;

	enum truth truth = where_holds(&filter->where, &selector->fields, event, SCOPE_CONTEXT);

	return filter->dsos.count ? MIN(truth, TRUTH_MAYBE) : truth;
}

static bool module_passes(struct selector *selector, const struct event *event)
{
	const struct module *module = event->stack ? event->stack->frame->module : NULL;
	uint8_t *verdict = vec_slot(&selector->module_verdicts, module ? module->handle.id : 0);

	if (*verdict == UNDECIDED)
		*verdict = filter_passes_module(selector->filter, module) ? PASSES : FAILS;
	return *verdict == PASSES;
}

bool selector_passes_details(struct selector *selector, const struct event *event)
{
	const struct filter *filter = selector->filter;

	return (!filter->dsos.count || module_passes(selector, event)) &&
	       where_holds(&filter->where, &selector->fields, event, SCOPE_EVENT) == TRUTH_YES;
}
