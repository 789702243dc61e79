#include "record/sched/capture.h"

#include <bpf/btf.h>
#include <errno.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "record/bpf/embedded.h"
#include "record/bpf/filter.h"
#include "record/bpf/refusal.h"
#include "record/bpf/tracer.h"
#include "record/sched/decoder.h"

#define RING_BYTES (16 * MiB)
/* Beyond those that the system has at the start. */
#define SPARE_THREADS 32768

struct sched_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct sched_options *options;
	struct tracer *tracer;
	struct sched_skeleton bpf;
	struct strings hardirqs; /* the tracepoints around them, without _entry and _exit */
	struct bpf_link *first_sweep, *last_sweep;
	struct buf fields;
	struct schema schema;
	struct sched_decoder decoder;
	struct feed observer; /* has no records; adds argv and statuses to perf's task records */
};

static struct sched_capture *self_of(struct capture *capture)
{
	return container_of(capture, struct sched_capture, capture);
}

static bool has_tracepoint(const struct btf *btf, const char *name, const char *suffix)
{
	AUTO_FREE char *type = mem_printf("btf_trace_%s%s", name, suffix);

	return btf__find_by_name_kind(btf, type, BTF_KIND_TYPEDEF) > 0;
}

/* Fills in the rules of the programs, and chooses among the programs. */
static void configure(struct sched_capture *self, const struct btf *btf)
{
	/* On x86, the interrupts of the CPU's own controller do not pass irq_handler_entry. */
	static const char *const hardirqs[] = { "irq_handler",	 "local_timer",
						"irq_work",	 "x86_platform_ipi",
						"call_function", "call_function_single" };
	struct sched_rules *rules = self->bpf.rules;
	struct sysinfo system = { 0 };

	rules->threshold = self->options->threshold;
	rules->can_cast = btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
	rules->can_resume = has_tracepoint(btf, "sched_exit_tp", "");
	rules->paths = !self->options->no_payload;
	for (size_t call = 0; call < ARRAY_SIZE(rules->takes_descriptor); call++)
		rules->takes_descriptor[call] = self->decoder.calls[call].takes_descriptor;
	for (size_t i = 0; i < ARRAY_SIZE(hardirqs); i++)
		if (has_tracepoint(btf, hardirqs[i], "_entry"))
			strings_add(&self->hardirqs, hardirqs[i]);
	sysinfo(&system);
	bpf_map__set_max_entries(self->bpf.threads, system.procs + SPARE_THREADS);
	bpf_program__set_autoload(self->bpf.on_resume, rules->can_resume);
	bpf_program__set_autoload(self->bpf.on_syscall_exit, !rules->can_resume);
	bpf_program__set_autoload(self->bpf.on_exec, self->options->argv);
}

/* The exit first, so that no CPU is left thinking that it is in an interrupt. */
static struct error *attach_around(struct sched_capture *self, const char *name,
				   const struct bpf_program *enter, const struct bpf_program *leave)
{
	AUTO_FREE char *entry = mem_printf("%s_entry", name);
	AUTO_FREE char *exit = mem_printf("%s_exit", name);

	TRY(tracer_attach_raw(self->tracer, leave, exit));
	return tracer_attach_raw(self->tracer, enter, entry);
}

static struct error *attach(void *owner)
{
	struct sched_capture *self = owner;
	const struct sched_skeleton *bpf = &self->bpf;
	const struct bpf_program *const programs[] = {
		bpf->on_local_packet, bpf->on_resume, bpf->on_syscall_exit,
		bpf->on_rename,	      bpf->on_exec,   bpf->on_exit,
		bpf->on_switch,	      bpf->on_waking, bpf->on_new_task,
	};

	vec_for_each(name, &self->hardirqs)
		TRY(attach_around(self, *name, bpf->hardirq_enter, bpf->hardirq_leave));
	TRY(attach_around(self, "hrtimer_expire", bpf->hrtimer_enter, bpf->hrtimer_leave));
	TRY(attach_around(self, "softirq", bpf->softirq_enter, bpf->softirq_leave));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (bpf_program__autoload(programs[i]))
			TRY(tracer_attach(self->tracer, programs[i]));
	self->first_sweep = bpf_program__attach(bpf->sweep_start);
	if (self->first_sweep)
		self->last_sweep = bpf_program__attach(bpf->sweep_end);
	return self->last_sweep ? NULL : refusal_explain(errno, "attach a program");
}

/* A new thread has waited for its first turn by the time that it runs. */
static bool provoke(UNUSED void *owner)
{
	return true;
}

/* A lost run counts as a lost event of the same source. */
static const struct schema *schema_of(void *owner, uint32_t kind)
{
	const struct sched_capture *self = owner;

	return kind == SCHED_SLEEPER_STACK || kind == SCHED_WAKER_STACK ? NULL : &self->schema;
}

static void decode(void *owner, struct bytes record, struct raw_event *raw)
{
	sched_decode(&((struct sched_capture *)owner)->decoder, record, raw);
}

static void drain_nothing(UNUSED struct feed *feed, UNUSED struct batch *batch, UNUSED bool last)
{
}

static void observe(struct feed *feed, struct raw_event *raw)
{
	lives_amend(&container_of(feed, struct sched_capture, observer)->decoder.lives, raw);
}

static void add_source(struct sched_capture *self)
{
	const struct source source = { .kind = SOURCE_SCHED,
				       .name = "sched",
				       .flags = SOURCE_STACKS | SOURCE_NANOSECONDS };

	field_list_encode(&wait_fields, &self->fields);
	self->schema = (struct schema){ .source = run_add_source(self->context->run, source),
					.name = "wait",
					.detail = buf_bytes(&self->fields) };
}

static struct error *sched_open(struct capture *capture, struct feeds *feeds)
{
	struct sched_capture *self = self_of(capture);
	const struct client_spec spec = {
		.what = "waits",
		.kinds = SCHED_KINDS,
		.least_bytes = sizeof(struct sched_record),
		.record_bytes = sizeof(struct sched_record) + SCHED_ARGV_BYTES,
		.ring_bytes = RING_BYTES,
		.needs_stacks = true,
		.owner = self,
		.attach = attach,
		.provoke = provoke,
		.schema = schema_of,
		.decode = decode,
	};

	if (!self->options->wanted)
		return NULL;
	add_source(self);
	sched_decoder_init(&self->decoder, !self->options->no_payload);
	self->observer = (struct feed){ .fd = -1, .drain = drain_nothing, .observe = observe };
	vec_push(feeds, &self->observer);
	TRY(tracer_add(self->tracer, &spec, sched_skeleton_open(&self->bpf)));

	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return error_wrap(refusal_explain(errno, "read the kernel's types"),
				  "cannot record waits");
	configure(self, btf);
	btf__free(btf);
	return NULL;
}

static struct error *sched_start(struct capture *capture)
{
	const struct sched_capture *self = self_of(capture);
	int errnum = self->first_sweep ? tasks_iterate(self->first_sweep) : 0;

	if (!errnum)
		return NULL;
	return error_wrap(refusal_explain(errnum, "list the target's threads"),
			  "cannot record waits");
}

static void sched_stop(struct capture *capture)
{
	const struct sched_capture *self = self_of(capture);
	int errnum = self->last_sweep ? tasks_iterate(self->last_sweep) : 0;

	if (errnum)
		warner_say(&self->context->noter, "cannot list the waits that are unfinished: %s",
			   strerror(errnum));
}

static void sched_survey(struct capture *capture)
{
	const struct sched_capture *self = self_of(capture);

	if (self->last_sweep)
		tracer_survey(self->tracer, sched_stop, capture);
}

static void sched_destroy(struct capture *capture)
{
	struct sched_capture *self = self_of(capture);

	bpf_link__destroy(self->first_sweep);
	bpf_link__destroy(self->last_sweep);
	sched_decoder_deinit(&self->decoder);
	strings_deinit(&self->hardirqs);
	buf_deinit(&self->fields);
	free(self);
}

size_t sched_argv_bytes(const struct sched_options *options)
{
	return options->wanted && options->argv ? SCHED_ARGV_BYTES : 0;
}

struct capture *sched_capture_create(const struct capture_context *context, struct tracer *tracer,
				     const struct sched_options *options)
{
	static const struct capture_ops ops = {
		.open = sched_open,
		.start = sched_start,
		.survey = sched_survey,
		.stop = sched_stop,
		.destroy = sched_destroy,
	};
	struct sched_capture *self = mem_new(struct sched_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->options = options;
	self->tracer = tracer;
	return &self->capture;
}
