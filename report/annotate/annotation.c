/* Finds the functions of a name, and the hits that belong to each. */
#include "report/annotate/rows.h"

#include "format/base/text.h"
#include "report/function.h"

#define SUGGESTIONS_MAX_COUNT 5

void annotator_init(struct annotator *annotator, const struct hits *hits,
		    const struct reader_options *options)
{
	*annotator = (struct annotator){
		.hits = hits,
		.finder = source_finder_create(options->symfs, true, &options->warner),
		.files = { .symfs = options->symfs },
		.inlines = options->source.wants & WANT_INLINES,
	};
}

void annotator_deinit(struct annotator *annotator)
{
	source_finder_destroy(annotator->finder);
	source_files_deinit(&annotator->files);
}

void annotations_deinit(struct annotations *annotations)
{
	vec_for_each(annotation, annotations) {
		vec_deinit(&annotation->lines);
		vec_deinit(&annotation->instructions);
		strings_deinit(&annotation->warnings);
		arena_deinit(&annotation->arena);
	}
	vec_deinit(annotations);
}

void annotation_warn(struct annotation *annotation, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = mem_vprintf(format, args);
	va_end(args);
	if (!strings_contain(&annotation->warnings, text))
		strings_add(&annotation->warnings, text);
}

const struct source_trail *annotator_trail(struct annotator *annotator, const struct frame *frame)
{
	const struct source_trail *trail =
		frame->trail ? frame->trail : source_finder_find(annotator->finder, frame);

	return trail && trail->count ? trail : NULL;
}

size_t annotation_steps(const struct annotation *annotation, const struct source_trail *trail)
{
	const char *module = module_name(&annotation->function->module);

	if (!trail || !annotation->is_inlined)
		return trail ? trail->count : 0;
	for (size_t count = trail->count - 1; count; count--) {
		const struct source_step *step = &trail->steps[count - 1];

		if (step->function &&
		    function_is_called(annotation->typed, step->function, step->qualifier, module))
			return count;
	}
	return 0;
}

static struct placed_hit place_hit(struct annotator *annotator, struct annotation *annotation,
				   const struct hit *hit)
{
	const struct source_trail *trail = annotator_trail(annotator, &hit->frame);

	if (hit->frame.module->kind == MODULE_SCRIPT) {
		struct source_step *step = arena_new(&annotation->arena, struct source_step);
		struct frame frame = hit->frame;

		frame_set_script_line(&frame);
		*step = (struct source_step){ .file = frame.file, .line = frame.line };
		return (struct placed_hit){ hit, step, 1 };
	}
	return (struct placed_hit){ hit, trail ? trail->steps : NULL,
				    annotation_steps(annotation, trail) };
}

/* Adds @model, which has its name, function and event, if that has any samples. */
static void annotate(struct annotator *annotator, struct annotation model,
		     struct annotations *found)
{
	struct placed_hits hits = { 0 };

	vec_for_each(hit, &model.function->hits) {
		if (&annotator->hits->events.items[hit->event] != model.event)
			continue;

		const struct placed_hit placed = place_hit(annotator, &model, hit);

		if (model.is_inlined && !placed.step_count)
			continue;
		vec_push(&hits, placed);
		cost_add(&model.cost, hit->cost);
	}
	if (hits.count) {
		const struct source_step *inlined =
			model.is_inlined ? &hits.items->steps[hits.items->step_count - 1] : NULL;

		model.name = inlined ? inlined->function : arena_strdup(&model.arena, model.name);
		annotation_add_lines(&model, annotator, &hits);
		if (model.function->module.kind != MODULE_SCRIPT)
			annotation_add_instructions(&model, annotator, &hits);
		vec_push(found, model);
	} else {
		arena_deinit(&model.arena);
	}
	vec_deinit(&hits);
}

static void annotate_all(struct annotator *annotator, const char *typed, bool inlined,
			 struct annotations *found)
{
	AUTO_BUF struct buf name = { 0 };

	vec_for_each(slot, &annotator->hits->functions) {
		const struct hit_function *function = *slot;
		const struct symbol *symbol = &function->symbol;

		name.size = 0;
		if (strcmp(symbol->name, NAME_UNKNOWN) != 0)
			buf_puts(&name, symbol->name);
		else
			bounds_print(&name, symbol);
		if (inlined == function_is_called(typed, buf_string(&name), symbol->qualifier,
						  module_name(&function->module)))
			continue;
		buf_puts(&name, symbol->qualifier ? symbol->qualifier : "");
		vec_for_each(event, &annotator->hits->events)
			annotate(annotator,
				 (struct annotation){ .typed = typed,
						      .name = buf_string(&name),
						      .function = function,
						      .is_inlined = inlined,
						      .event = event },
				 found);
	}
}

static struct error *no_such_function(const struct hits *hits, const char *name)
{
	AUTO(strings_deinit) struct strings near = { 0 };

	if (!hits->events.count)
		return error_new("there are no samples to annotate");
	vec_for_each(function, &hits->functions) {
		const char *other = (*function)->symbol.name;

		if (near.count < SUGGESTIONS_MAX_COUNT && !strings_contain(&near, other) &&
		    strcmp(other, NAME_UNKNOWN) &&
		    (strcasestr(other, name) || text_distance(other, name) <= 2))
			strings_add(&near, other);
	}

	AUTO_FREE char *list = strings_join(&near, ", ");

	if (near.count)
		return error_new("no sample is in a function called '%s'; did you mean %s?", name,
				 list);
	return error_new("no sample is in a function called '%s'; kt-report -s sym lists them",
			 name);
}

static int compare_annotations(const void *left, const void *right)
{
	const struct annotation *a = left, *b = right;

	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	if (a->cost.total.period != b->cost.total.period)
		return COMPARE(b->cost.total.period, a->cost.total.period);

	const int order = strcmp(a->function->module.path, b->function->module.path);

	return order ? order : COMPARE(a->function->symbol.start, b->function->symbol.start);
}

struct error *annotator_find(struct annotator *annotator, const char *typed,
			     struct annotations *found)
{
	annotator->decoded = 0;
	annotate_all(annotator, typed, false, found);
	/* Looking for inlined copies reads the debug information of every binary. */
	if (!found->count || annotator->inlines)
		annotate_all(annotator, typed, true, found);
	vec_sort(found, compare_annotations);
	return found->count ? NULL : no_such_function(annotator->hits, typed);
}
