#include "record/uring/capture.h"

#include <bpf/btf.h>
#include <errno.h>
#include <inttypes.h>

#include "format/base/text.h"
#include "record/bpf/embedded.h"
#include "record/bpf/filter.h"
#include "record/bpf/refusal.h"
#include "record/bpf/tracer.h"
#include "record/syscall/hooks.h"
#include "record/syscall/table.h"
#include "record/uring/operations.h"

#define RING_BYTES (16 * MiB)
#define ARGUMENTS_WITH_CQE 4 /* of io_uring_complete: the probe's own, a ring, a request, a CQE */

struct uring_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct syscall_options *options;
	struct tracer *tracer;
	struct uring_skeleton bpf;
	const char *submit; /* the name of its tracepoint */
	struct bpf_link *sweep;
	struct operations operations;
};

static struct uring_capture *self_of(struct capture *capture)
{
	return container_of(capture, struct uring_capture, capture);
}

/* How many arguments the probes of @tracepoint take, or 0 if the kernel lacks it. */
static unsigned probe_arguments(const struct btf *btf, const char *tracepoint)
{
	AUTO_FREE char *name = mem_printf("btf_trace_%s", tracepoint);
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_TYPEDEF);

	if (id <= 0)
		return 0;

	const struct btf_type *pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	return btf_vlen(btf__type_by_id(btf, pointer->type));
}

/* Completions first, so that none is missed of what is submitted. */
static struct error *attach(void *owner)
{
	struct uring_capture *self = owner;

	TRY(tracer_attach_raw(self->tracer, self->bpf.uring_complete, "io_uring_complete"));
	TRY(tracer_attach_raw(self->tracer, self->bpf.uring_overflow, "io_uring_cqe_overflow"));
	TRY(tracer_attach_raw(self->tracer, self->bpf.uring_refuse, "io_uring_req_failed"));
	TRY(tracer_attach_raw(self->tracer, self->bpf.uring_submit, self->submit));
	self->sweep = bpf_program__attach(self->bpf.uring_sweep);
	return self->sweep ? NULL : refusal_explain(errno, "attach a program");
}

/* The recorder may be denied io_uring where its target is not. The syscalls' test stands in. */
static bool provoke(UNUSED void *owner)
{
	return false;
}

static const struct schema *schema_of(void *owner, uint32_t kind)
{
	return &((struct uring_capture *)owner)->operations.by_kind[kind].schema;
}

static void decode(void *owner, struct bytes record, struct raw_event *raw)
{
	operations_decode(&((struct uring_capture *)owner)->operations, record, raw);
}

static struct error *open_programs(struct uring_capture *self, const struct btf *btf)
{
	const struct source source = { .kind = SOURCE_IO_URING, .name = "io_uring" };
	const struct client_spec spec = {
		.what = "io_uring operations",
		.kinds = URING_KINDS,
		.least_bytes = sizeof(struct uring_record),
		.record_bytes = URING_WORK_BYTES,
		.ring_bytes = RING_BYTES,
		.owner = self,
		.attach = attach,
		.provoke = provoke,
		.schema = schema_of,
		.decode = decode,
	};

	/* Then the kernel was built without io_uring, or is older than any that kt supports. */
	if (!probe_arguments(btf, "io_uring_req_failed"))
		return NULL;
	self->submit = probe_arguments(btf, "io_uring_submit_req") ? "io_uring_submit_req" :
								     "io_uring_submit_sqe";
	operations_init(&self->operations, run_add_source(self->context->run, source));
	TRY(tracer_add(self->tracer, &spec, uring_skeleton_open(&self->bpf)));

	struct uring_rules *rules = self->bpf.rules;

	rules->least_duration = self->options->least_duration;
	rules->failed_only = self->options->failed;
	rules->can_cast = btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
	rules->passes_cqe = probe_arguments(btf, "io_uring_complete") == ARGUMENTS_WITH_CQE;
	for (size_t opcode = 0; opcode < URING_OPCODES && !self->options->no_payload; opcode++)
		rules->uses[opcode] = self->operations.by_kind[1 + opcode].uses;
	return NULL;
}

static bool is_wanted(const struct syscall_options *options)
{
	if (!options->wanted || options->paths.count)
		return false;
	for (const struct syscall_row *row = syscall_rows; row->name; row++)
		if (!strcmp(row->name, "io_uring_enter"))
			return subset_includes(&options->subset, row->name, row->traits | DESC);
	return false;
}

static struct error *uring_open(struct capture *capture, UNUSED struct feeds *feeds)
{
	struct uring_capture *self = self_of(capture);

	if (!is_wanted(self->options))
		return NULL;

	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return error_wrap(refusal_explain(errno, "read the kernel's types"),
				  "cannot record io_uring operations");

	struct error *error = open_programs(self, btf);

	btf__free(btf);
	return error;
}

static void list_unfinished(struct capture *capture)
{
	const struct uring_capture *self = self_of(capture);
	int errnum = tasks_iterate(self->sweep);

	if (errnum)
		warner_say(&self->context->noter,
			   "cannot list the io_uring operations that are unfinished: %s",
			   strerror(errnum));
}

static void uring_survey(struct capture *capture)
{
	const struct uring_capture *self = self_of(capture);

	if (self->sweep)
		tracer_survey(self->tracer, list_unfinished, capture);
}

static void uring_stop(struct capture *capture)
{
	const struct uring_capture *self = self_of(capture);

	if (!self->sweep)
		return;
	list_unfinished(capture);

	const struct warner *warner = &self->context->noter;
	uint64_t skipped = program_skipped_runs(self->bpf.uring_submit) +
			   program_skipped_runs(self->bpf.uring_refuse) +
			   program_skipped_runs(self->bpf.uring_complete) +
			   program_skipped_runs(self->bpf.uring_overflow);

	if (skipped)
		warner_say(warner,
			   "io_uring operations may be missing or wrongly unfinished: "
			   "the kernel skipped kt's programs %" PRIu64
			   " time%s, for all processes together",
			   skipped, plural(skipped));
}

static void uring_destroy(struct capture *capture)
{
	struct uring_capture *self = self_of(capture);

	bpf_link__destroy(self->sweep);
	operations_deinit(&self->operations);
	free(self);
}

struct capture *uring_capture_create(const struct capture_context *context, struct tracer *tracer,
				     const struct syscall_options *options)
{
	static const struct capture_ops ops = {
		.open = uring_open,
		.survey = uring_survey,
		.stop = uring_stop,
		.destroy = uring_destroy,
	};
	struct uring_capture *self = mem_new(struct uring_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->options = options;
	self->tracer = tracer;
	return &self->capture;
}
