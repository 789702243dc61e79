/* The capture of function calls: from the names in -e to plans, probes and events. */
#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>

#include "format/base/io.h"
#include "format/symbols/arch.h"
#include "record/bpf/embedded.h"
#include "record/bpf/refusal.h"
#include "record/bpf/tracer.h"
#include "record/func/decoder.h"
#include "record/func/inlined.h"
#include "record/func/machine.h"
#include "record/func/probes.h"
#include "record/func/rules.h"
#include "record/sdt/guard.h"
#include "record/sdt/plan.h"
#include "record/sdt/selftest.h"

#define RING_BYTES (8 * MiB)
#define RING_BYTES_WITH_STACKS (16 * MiB)
#define MAX_SITES 1000
#define MAX_NOTES 8 /* the rest are for -v */

/* An action, and the instruction that it belongs to. */
struct placed_action {
	const struct probe_file *file;
	uint64_t offset;
	struct func_action action;
};

struct func_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct func_options *options;

	struct code_files binaries;
	struct functions selected;
	struct intern events;
	VEC(uint32_t) sources; /* by the number in @events */
	size_t notes;

	struct argument_rules rules;
	struct arena arena;
	VEC(struct recipe) recipes; /* a record's kind is an index */
	VEC(struct placed_action) actions;

	struct tracer *tracer;
	struct func_skeleton bpf;
	struct uprobes uprobes;
	int own_file; /* kt-record itself, if the self-test has a probe in it; else -1 */
	struct guard *guard;
	struct call_decoder decoder;
};

static struct func_capture *self_of(struct capture *capture)
{
	return container_of(capture, struct func_capture, capture);
}

static bool is_filtered(const struct func_options *options)
{
	return options->failed_only || options->least_duration;
}

/* Selecting. */

static struct error *explain_no_match(struct code_files *binaries, const char *pattern)
{
	AUTO(inlinings_deinit) struct inlinings inlinings = { 0 };

	inlinings_search_all(&inlinings, binaries, pattern);
	if (!intern_count(&inlinings.events))
		return code_files_no_match(binaries, pattern);
	return error_new("%s exists only inlined, so it has no entry to probe; "
			 "probe its callers, or build it with noinline",
			 intern_text(&inlinings.events, 1));
}

static bool is_selected(const struct func_capture *self, const struct function *function)
{
	vec_for_each(known, &self->selected)
		if (known->binary == function->binary && known->address == function->address &&
		    !strcmp(known->event, function->event))
			return true;
	return false;
}

static struct error *func_select(struct capture *capture, const char *item, bool *claimed)
{
	struct func_capture *self = self_of(capture);
	const struct capture_context *context = self->context;
	AUTO(functions_deinit) struct functions matches = { 0 };

	if (!func_is_pattern(item))
		return NULL;
	*claimed = true;
	if (!self->binaries.warner)
		TRY(code_files_open(&self->binaries, self->options->files, context->target,
				    &context->warner));
	code_files_match(&self->binaries, item, &matches);
	if (!matches.count)
		return explain_no_match(&self->binaries, item);
	if (matches.count > MAX_SITES)
		return error_new("'%s' matches %zu sites, and at most %d can be probed; "
				 "--list shows them",
				 item, matches.count, MAX_SITES);
	vec_for_each(function, &matches) {
		const struct source source = {
			.kind = SOURCE_FUNCTION,
			.flags = context->settings.stacks == STACKS_NONE ? 0 : SOURCE_STACKS,
			.period = 1,
			.name = function->event,
		};
		bool added;
		uint32_t event = intern_add(&self->events, bytes_of_string(source.name), &added);

		if (added)
			*vec_slot(&self->sources, event) = run_add_source(context->run, source);
		if (!is_selected(self, function))
			vec_push(&self->selected, *function);
	}
	if (self->selected.count > MAX_SITES)
		return error_new("-e selects %zu sites of functions, and at most %d can be probed",
				 self->selected.count, MAX_SITES);
	return NULL;
}

/* Planning. */

/* Takes over @text. Calls that cannot be seen would pass for none, so the trace keeps it. */
static void add_note(struct func_capture *self, char *text)
{
	strings_add(&self->context->run->notes, text);
	warner_say(&self->context->warner, "%s", text);
	free(text);
}

static void note_shortfall(struct func_capture *self, char *text)
{
	if (self->notes++ < MAX_NOTES) {
		add_note(self, text);
		return;
	}
	warner_say(&self->context->verbose, "%s", text);
	free(text);
}

static struct error *add_function(struct func_capture *self, const struct function *function)
{
	const struct probe_file *file = function->binary->file;
	const uint32_t event = intern_find(&self->events, bytes_of_string(function->event));
	const uint32_t number = self->recipes.count;
	AUTO(probes_deinit) struct probes probes = { 0 };
	struct prototype prototype;

	TRY(argument_rules_apply(&self->rules, function, &self->context->warner, &self->arena,
				 &prototype));
	probes_find(function, &probes);
	if (probes.problem)
		note_shortfall(self, mem_printf("%s in %s %s: %s", function->event, file->path,
						probes.points.count ? "gets its entry only" :
								      "is not probed",
						probes.problem));
	if (!probes.points.count || (probes.problem && is_filtered(self->options)))
		return NULL;

	struct recipe recipe = {
		.schema = { .source = self->sources.items[event], .name = function->event },
		.plan = { .kind = number,
			  .mark = MARK_TRACED,
			  .is_go = function->is_go,
			  .entry_only = probes.problem != NULL },
	};

	recipe_make(&recipe, &prototype, self->options->follows_pointers, &self->arena);
	vec_push(&self->recipes, recipe);
	vec_for_each(point, &probes.points)
		vec_push(&self->actions,
			 (struct placed_action){ file, point->offset, { number, point->role } });
	return NULL;
}

static void note_inlinings(struct func_capture *self)
{
	AUTO(inlinings_deinit) struct inlinings inlinings = { 0 };

	vec_for_each(function, &self->selected)
		inlinings_search_near(&inlinings, function);
	for (uint32_t id = 1; id <= intern_count(&self->events); id++)
		if (inlinings_count(&inlinings, intern_text(&self->events, id)))
			note_shortfall(
				self, mem_printf("%s is also inlined, and those calls are not seen",
						 intern_text(&self->events, id)));
}

static void note_narrowing(const struct func_capture *self)
{
	struct strings *notes = &self->context->run->notes;
	const uint64_t least = self->options->least_duration;

	if (self->options->failed_only)
		strings_add(notes, NOTE_SELECTION "function calls: those that failed");
	if (least)
		vec_push(notes, mem_printf(NOTE_SELECTION "function calls: those of %" PRIu64
							  " ns or more",
					   least));
}

static int compare_actions(const void *left, const void *right)
{
	const struct placed_action *a = left, *b = right;

	if (a->file != b->file)
		return COMPARE(a->file, b->file);
	if (a->offset != b->offset)
		return COMPARE(a->offset, b->offset);
	return COMPARE(a->action.role, b->action.role);
}

/* The tracer's client. */

static uint64_t cookie_of(size_t first_action, size_t count)
{
	return (uint64_t)count << 32 | first_action;
}

static struct error *store(const struct bpf_map *map, uint32_t index, const void *value)
{
	if (bpf_map_update_elem(bpf_map__fd(map), &index, value, BPF_ANY))
		return refusal_explain(errno, "describe the functions");
	return NULL;
}

/* The self-test's function and its action follow the real ones. */
static struct error *fill_maps(struct func_capture *self)
{
	const struct func_plan test_plan = { .record_bytes = offsetof(struct func_call, data),
					     .mark = MARK_SELF_TEST,
					     .entry_only = true };
	const struct func_action test_action = { self->recipes.count, ROLE_ENTRY };

	for (uint32_t i = 0; i < self->recipes.count; i++)
		TRY(store(self->bpf.functions, i, &self->recipes.items[i].plan));
	for (uint32_t i = 0; i < self->actions.count; i++)
		TRY(store(self->bpf.actions, i, &self->actions.items[i].action));
	TRY(store(self->bpf.functions, self->recipes.count, &test_plan));
	return store(self->bpf.actions, self->actions.count, &test_action);
}

/* Probes the file of action @next, and moves that past the file's actions. */
static struct error *attach_file(struct func_capture *self, size_t *next)
{
	const struct placed_action *actions = self->actions.items;
	const struct probe_file *file = actions[*next].file;
	VEC(struct uprobe) probes = { 0 };

	for (; *next < self->actions.count && actions[*next].file == file; ++*next) {
		if (!probes.count || vec_last(&probes).offset != actions[*next].offset)
			vec_push(&probes, (struct uprobe){ actions[*next].offset,
							   .cookie = cookie_of(*next, 0) });
		vec_last(&probes).cookie += cookie_of(0, 1);
	}
	warner_say(&self->context->verbose, "%zu probe%s for functions in %s", probes.count,
		   plural(probes.count), file->path);

	struct error *error = uprobes_attach(&self->uprobes, self->bpf.func_hit, file->elf->fd,
					     probes.items, probes.count);

	vec_deinit(&probes);
	return error ? error_wrap(error, "cannot probe %s", file->path) : NULL;
}

static struct error *attach(void *owner)
{
	struct func_capture *self = owner;

	TRY(fill_maps(self));
	TRY(tracer_attach(self->tracer, self->bpf.func_exit));
	TRY(tracer_attach(self->tracer, self->bpf.func_exec));
	for (size_t next = 0; next < self->actions.count;)
		TRY(attach_file(self, &next));
	self->own_file =
		selftest_attach(&self->uprobes, self->bpf.func_hit,
				cookie_of(self->actions.count, 1), &self->context->verbose);
	self->guard = guard_start(&self->uprobes);
	return NULL;
}

static bool provoke(void *owner)
{
	const struct func_capture *self = owner;

	selftest_hit();
	return self->own_file >= 0;
}

/* The kind after those of the functions is a stack's. */
static const struct schema *schema_of(void *owner, uint32_t kind)
{
	struct func_capture *self = owner;

	return kind < self->recipes.count ? &self->recipes.items[kind].schema : NULL;
}

static void decode(void *owner, struct bytes record, struct raw_event *raw)
{
	struct func_capture *self = owner;
	const struct func_stack *head = (const void *)record.data;

	if (head->header.kind == self->recipes.count)
		call_decoder_hold(&self->decoder, head, raw);
	else
		call_decoder_decode(&self->decoder, &self->recipes.items[head->header.kind], record,
				    raw);
}

static struct func_rules make_rules(const struct func_capture *self)
{
	const struct arch *arch = arch_native();
	struct func_rules rules = {
		.least_duration = self->options->least_duration,
		.failed_only = self->options->failed_only,
		.filtered = is_filtered(self->options),
		.stack_kind = self->recipes.count,
		.link_register =
			arch->link == arch->pc ? FUNC_NO_REGISTER : register_word(arch->link),
		.result_register = register_word(convention.result),
		.goroutine_register = register_word(convention.goroutine),
	};

	vec_for_each(recipe, &self->recipes)
		rules.call_bytes = MAX(rules.call_bytes, roundup(recipe->plan.record_bytes, 8u));
	return rules;
}

static struct error *join_tracer(struct func_capture *self)
{
	const enum stack_method stacks = self->context->settings.stacks;
	const struct client_spec spec = {
		.what = "function calls",
		.kinds = self->recipes.count + 1,
		.least_bytes = sizeof(struct func_stack),
		.record_bytes = sizeof(struct func_call),
		.ring_bytes = stacks == STACKS_UNWIND ? RING_BYTES_WITH_STACKS : RING_BYTES,
		.owner = self,
		.attach = attach,
		.provoke = provoke,
		.schema = schema_of,
		.decode = decode,
	};

	self->decoder.wants_stacks = stacks != STACKS_NONE;
	TRY(tracer_add(self->tracer, &spec, func_skeleton_open(&self->bpf)));
	*self->bpf.rules = make_rules(self);
	bpf_map__set_value_size(self->bpf.open_calls, self->bpf.rules->call_bytes);
	bpf_map__set_max_entries(self->bpf.functions, self->recipes.count + 1);
	bpf_map__set_max_entries(self->bpf.actions, self->actions.count + 1);
	uprobes_prepare(&self->uprobes, self->bpf.func_hit);
	return NULL;
}

/* The steps of a capture. */

static struct error *func_open(struct capture *capture, UNUSED struct feeds *feeds)
{
	struct func_capture *self = self_of(capture);

	TRY(argument_rules_parse(&self->rules, &self->options->types));
	vec_for_each(function, &self->selected)
		TRY(add_function(self, function));
	TRY(argument_rules_check(&self->rules));
	if (!self->selected.count)
		return NULL;
	if (!self->recipes.count)
		return error_new("none of the functions that -e selects can be recorded");
	note_narrowing(self);
	note_inlinings(self);
	if (self->notes > MAX_NOTES)
		add_note(self,
			 mem_printf("there are %zu more such notes on functions; -v shows them",
				    self->notes - MAX_NOTES));
	vec_sort(&self->actions, compare_actions);
	return join_tracer(self);
}

static void list_unfinished(struct capture *capture)
{
	struct func_capture *self = self_of(capture);
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (self->recipes.count &&
	    bpf_prog_test_run_opts(bpf_program__fd(self->bpf.func_end), &options))
		warner_say(&self->context->noter, "cannot list the calls that are unfinished: %s",
			   strerror(errno));
}

static void func_survey(struct capture *capture)
{
	const struct func_capture *self = self_of(capture);

	if (self->recipes.count)
		tracer_survey(self->tracer, list_unfinished, capture);
}

static void warn_of_overwritten_files(const struct func_capture *self)
{
	const struct probe_file *previous = NULL;

	vec_for_each(placed, &self->actions) {
		if (placed->file != previous &&
		    !uprobes_has_file(&self->uprobes, placed->file->elf->fd))
			warner_say(&self->context->noter,
				   "%s was opened for writing, so its probes were removed early",
				   placed->file->path);
		previous = placed->file;
	}
}

static void func_stop(struct capture *capture)
{
	list_unfinished(capture);
	if (self_of(capture)->guard)
		warn_of_overwritten_files(self_of(capture));
}

static void func_destroy(struct capture *capture)
{
	struct func_capture *self = self_of(capture);

	guard_stop(self->guard);
	uprobes_deinit(&self->uprobes);
	fd_close(&self->own_file);
	call_decoder_deinit(&self->decoder);
	vec_deinit(&self->actions);
	vec_deinit(&self->recipes);
	arena_deinit(&self->arena);
	argument_rules_deinit(&self->rules);
	vec_deinit(&self->sources);
	intern_deinit(&self->events);
	functions_deinit(&self->selected);
	code_files_deinit(&self->binaries);
	free(self);
}

struct capture *func_capture_create(const struct capture_context *context, struct tracer *tracer,
				    const struct func_options *options)
{
	static const struct capture_ops ops = {
		.select = func_select,
		.open = func_open,
		.survey = func_survey,
		.stop = func_stop,
		.destroy = func_destroy,
	};
	struct func_capture *self = mem_new(struct func_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->options = options;
	self->tracer = tracer;
	self->own_file = -1;
	return &self->capture;
}
