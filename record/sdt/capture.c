/* The capture of SDT probes: from the names in -e to sites, plans, attachments and events. */
#include <bpf/bpf.h>
#include <errno.h>

#include "format/base/io.h"
#include "format/symbols/cache.h"
#include "format/symbols/sdtsyms.h"
#include "record/bpf/embedded.h"
#include "record/bpf/refusal.h"
#include "record/bpf/tracer.h"
#include "record/sdt/attach.h"
#include "record/sdt/catalog.h"
#include "record/sdt/guard.h"
#include "record/sdt/plan.h"
#include "record/sdt/sdt.h"
#include "record/sdt/selftest.h"
#include "record/sdt/types.h"

#define RING_BYTES (4 * MiB)
#define RING_BYTES_WITH_STACKS (16 * MiB)
#define MAX_SITES 65536

/* The sites of one name whose arguments have the same types share a schema. */
struct kind {
	struct schema schema;
	struct probe_signature signature;
};

/* The sites of a file that are recorded: a range of @sites and @plans. */
struct chosen_file {
	const struct probe_file *file;
	size_t first, count;
	bool overwritten;
};

struct sdt_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct sdt_options *options;

	bool searched;
	struct catalog catalog;
	struct intern events;
	VEC(uint32_t) sources; /* by the number in @events */

	struct type_rules rules;
	struct intern kind_keys; /* a source, then a schema's detail */
	VEC(struct kind) kinds;
	VEC(struct chosen_file) files;
	VEC(struct uprobe) sites;
	VEC(struct site_plan) plans;

	struct tracer *tracer;
	struct sdt_skeleton bpf;
	struct uprobes uprobes;
	int own_file; /* kt-record itself, if the self-test has a probe in it; else -1 */
	struct guard *guard;
	bool started;
	struct buf data; /* the worker thread's */
};

static struct sdt_capture *sdt_of(struct capture *capture)
{
	return container_of(capture, struct sdt_capture, capture);
}

bool sdt_is_pattern(const char *item)
{
	/* A plain word after the % is a class of syscalls. */
	if (*item == '%')
		return strpbrk(item, ":*?[");
	return starts_with(item, SDT_PREFIX) || starts_with(item, "sdt*");
}

static struct error *sdt_select(struct capture *capture, const char *item, bool *claimed)
{
	struct sdt_capture *sdt = sdt_of(capture);
	const struct capture_context *context = sdt->context;
	AUTO(strings_deinit) struct strings names = { 0 };

	if (!sdt_is_pattern(item))
		return NULL;
	*claimed = true;
	if (!sdt->searched)
		TRY(catalog_build(&sdt->catalog, &sdt->options->files, context->target,
				  &context->warner));
	sdt->searched = true;
	catalog_match(&sdt->catalog, item, &names);
	if (!names.count)
		return catalog_no_match(&sdt->catalog, item);
	vec_for_each(name, &names) {
		const struct source source = {
			.kind = SOURCE_SDT,
			.flags = context->settings.stacks == STACKS_NONE ? 0 : SOURCE_STACKS,
			.period = 1,
			.name = *name,
		};
		bool added;
		uint32_t event = intern_add(&sdt->events, bytes_of_string(*name), &added);

		if (added)
			*vec_slot(&sdt->sources, event) = run_add_source(context->run, source);
	}
	return NULL;
}

static uint16_t kind_of(struct sdt_capture *sdt, uint32_t event,
			const struct probe_signature *signature)
{
	uint32_t source = sdt->sources.items[event];
	AUTO_BUF struct buf key = { 0 };
	bool added;

	buf_le(&key, source, sizeof(source));
	probe_signature_encode(&key, signature);

	uint32_t number = intern_add(&sdt->kind_keys, buf_bytes(&key), &added);
	struct bytes kept = intern_key(&sdt->kind_keys, number);
	const struct schema schema = {
		.source = source,
		.name = intern_text(&sdt->events, event),
		.detail = bytes_of(kept.data + sizeof(source), kept.size - sizeof(source)),
	};

	if (added)
		vec_push(&sdt->kinds, (struct kind){ schema, *signature });
	return number - 1;
}

static struct error *add_site(struct sdt_capture *sdt, struct sdt_symbols *symbols,
			      const struct sdt_site *site, uint32_t event)
{
	struct probe_signature signature = { 0 };
	struct sdt_args args;

	if (sdt->sites.count == MAX_SITES)
		return error_new("more than %d SDT sites are selected", MAX_SITES);
	sdt_site_args(symbols, site, &args);
	TRY(type_rules_apply(&sdt->rules, site->name, &args, &signature));
	for (size_t i = 0; i < args.count; i++)
		if (args.items[i].kind == SDT_UNREADABLE)
			warner_say(&sdt->context->verbose, "%s: cannot read argument %zu, %.*s",
				   site->name, i + 1, (int)args.items[i].text.size,
				   args.items[i].text.data);
	vec_push(&sdt->sites,
		 (struct uprobe){ site->offset, site->semaphore_offset, sdt->plans.count });
	vec_push(&sdt->plans, plan_make(kind_of(sdt, event, &signature), &args, &signature,
					!sdt->options->no_payload));
	return NULL;
}

/* A count of zero would pass for a fact, so the trace keeps this warning. */
static void warn_of_semaphore(struct sdt_capture *sdt, const struct probe_file *file,
			      const struct sdt_site *site)
{
	AUTO_FREE char *text =
		mem_printf("%s in %s may not fire, as the kernel may not reach its semaphore: %s",
			   site->name, file->path, site->semaphore_problem);

	if (strings_contain(&sdt->context->run->notes, text))
		return;
	strings_add(&sdt->context->run->notes, text);
	warner_say(&sdt->context->warner, "%s", text);
}

static struct error *add_file(struct sdt_capture *sdt, const struct probe_file *file)
{
	AUTO(sdt_symbols_deinit)
	struct sdt_symbols symbols = { .file = file->elf, .path = file->path };
	struct chosen_file chosen = { .file = file, .first = sdt->sites.count };

	vec_for_each(site, &file->sites.list) {
		uint32_t event = intern_find(&sdt->events, bytes_of_string(site->name));

		if (!event)
			continue;
		if (site->semaphore_problem)
			warn_of_semaphore(sdt, file, site);
		TRY(add_site(sdt, &symbols, site, event));
		chosen.count++;
	}
	if (chosen.count) {
		vec_push(&sdt->files, chosen);
		warner_say(&sdt->context->verbose, "%zu SDT site%s in %s", chosen.count,
			   plural(chosen.count), file->path);
	}
	return NULL;
}

static const struct schema *sdt_schema(void *owner, uint32_t kind)
{
	struct sdt_capture *sdt = owner;

	return &sdt->kinds.items[kind].schema;
}

static void sdt_decode(void *owner, struct bytes record, struct raw_event *raw)
{
	struct sdt_capture *sdt = owner;
	const struct hit *hit = (const void *)record.data;

	sdt->data.size = 0;
	hit_encode(record, &sdt->kinds.items[hit->header.kind].signature, !sdt->options->no_payload,
		   &sdt->data);
	raw->event_type = EVENT_SDT;
	raw->data = buf_bytes(&sdt->data);
	raw->stack.mode = RAW_MODE_USER;
	raw->stack.ip = hit->ip;
}

static struct error *sdt_attach(void *owner)
{
	struct sdt_capture *sdt = owner;

	for (uint32_t i = 0; i < sdt->plans.count; i++)
		if (bpf_map_update_elem(bpf_map__fd(sdt->bpf.plans), &i, &sdt->plans.items[i],
					BPF_ANY))
			return refusal_explain(errno, "describe the sites");
	/* The filter passes nothing before start(), so that all sites begin to count at once. */
	vec_for_each(chosen, &sdt->files) {
		struct error *error =
			uprobes_attach(&sdt->uprobes, sdt->bpf.sdt_hit, chosen->file->elf->fd,
				       sdt->sites.items + chosen->first, chosen->count);

		if (error)
			return error_wrap(error, "cannot probe %s", chosen->file->path);
	}
	sdt->own_file = selftest_attach(&sdt->uprobes, sdt->bpf.sdt_hit, sdt->sites.count,
					&sdt->context->verbose);
	sdt->guard = guard_start(&sdt->uprobes);
	return NULL;
}

static bool sdt_provoke(void *owner)
{
	const struct sdt_capture *sdt = owner;

	selftest_hit();
	return sdt->own_file >= 0;
}

static struct error *join_tracer(struct sdt_capture *sdt)
{
	struct client_spec spec = {
		.what = "SDT probes",
		.kinds = sdt->kinds.count,
		.least_bytes = sizeof(struct hit),
		.ring_bytes = sdt->context->settings.stacks == STACKS_UNWIND ?
				      RING_BYTES_WITH_STACKS :
				      RING_BYTES,
		.owner = sdt,
		.attach = sdt_attach,
		.provoke = sdt_provoke,
		.schema = sdt_schema,
		.decode = sdt_decode,
	};

	/* The self-test's site follows the real ones. */
	vec_push(&sdt->plans, (struct site_plan){ .mark = MARK_SELF_TEST });
	vec_for_each(plan, &sdt->plans)
		spec.record_bytes = MAX(spec.record_bytes, plan_record_bytes(plan));
	TRY(tracer_add(sdt->tracer, &spec, sdt_skeleton_open(&sdt->bpf)));
	bpf_map__set_max_entries(sdt->bpf.plans, sdt->plans.count);
	uprobes_prepare(&sdt->uprobes, sdt->bpf.sdt_hit);
	return NULL;
}

static bool has_functions(const struct run *run)
{
	vec_for_each(source, &run->sources)
		if (source->kind == SOURCE_FUNCTION)
			return true;
	return false;
}

static struct error *sdt_open(struct capture *capture, UNUSED struct feeds *feeds)
{
	struct sdt_capture *sdt = sdt_of(capture);

	if (sdt->options->files.count && !sdt->searched && !has_functions(sdt->context->run))
		return error_misuse("-x says where SDT probes are; select some, as in -e 'sdt_*', "
				    "or functions, as in -e func:NAME");
	TRY(type_rules_parse(&sdt->rules, &sdt->options->types));
	vec_for_each(file, &sdt->catalog.files)
		TRY(add_file(sdt, file));
	TRY(type_rules_check(&sdt->rules));
	return sdt->sites.count ? join_tracer(sdt) : NULL;
}

static struct error *sdt_start(struct capture *capture)
{
	sdt_of(capture)->started = true;
	return NULL;
}

static void sdt_stop(struct capture *capture)
{
	const struct sdt_capture *sdt = sdt_of(capture);

	vec_for_each(chosen, &sdt->files)
		if (sdt->started && !uprobes_has_file(&sdt->uprobes, chosen->file->elf->fd))
			warner_say(&sdt->context->noter,
				   "%s was opened for writing, so its probes were removed early",
				   chosen->file->path);
}

/* Left to the end, since copying a large file would delay the start. */
static void remember_files(const struct sdt_capture *sdt)
{
	const struct warner *warner = &sdt->context->warner;

	vec_for_each(chosen, &sdt->files) {
		const struct probe_file *file = chosen->file;
		struct error *error = chosen->overwritten ? NULL :
							    cache_add(file->elf, file->path,
								      &file->sites, warner);

		if (error) {
			warner_say(warner, "%s", error->message);
			error_free(error);
			return;
		}
	}
}

static void sdt_destroy(struct capture *capture)
{
	struct sdt_capture *sdt = sdt_of(capture);

	guard_stop(sdt->guard);
	vec_for_each(chosen, &sdt->files)
		chosen->overwritten = !uprobes_has_file(&sdt->uprobes, chosen->file->elf->fd);
	uprobes_deinit(&sdt->uprobes);
	fd_close(&sdt->own_file);
	if (sdt->started && !sdt->catalog.cache_refused)
		remember_files(sdt);
	catalog_deinit(&sdt->catalog);
	intern_deinit(&sdt->events);
	intern_deinit(&sdt->kind_keys);
	type_rules_deinit(&sdt->rules);
	vec_deinit(&sdt->sources);
	vec_deinit(&sdt->kinds);
	vec_deinit(&sdt->files);
	vec_deinit(&sdt->sites);
	vec_deinit(&sdt->plans);
	buf_deinit(&sdt->data);
	free(sdt);
}

struct capture *sdt_capture_create(const struct capture_context *context, struct tracer *tracer,
				   const struct sdt_options *options)
{
	static const struct capture_ops ops = {
		.select = sdt_select,
		.open = sdt_open,
		.start = sdt_start,
		.stop = sdt_stop,
		.destroy = sdt_destroy,
	};
	struct sdt_capture *sdt = mem_new(struct sdt_capture);

	sdt->capture.ops = &ops;
	sdt->context = context;
	sdt->options = options;
	sdt->tracer = tracer;
	sdt->own_file = -1;
	return &sdt->capture;
}
