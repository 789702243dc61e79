#include "record/syscall/capture.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/bpf/filter.h"
#include "record/bpf/refusal.h"
#include "record/syscall/hooks.h"
#include "record/syscall/paths.h"
#include "record/syscall/table.h"
#include "record/syscall/transcode.h"

#define RING_BYTES (16 * MiB)
#define SWEEP_INTERVAL (200 * NSEC_PER_MSEC)
#define NO_SOURCE UINT32_MAX
#define MAX_SPARE_WORKS 32
#define SELF_TEST_CALL SYS_getppid

_Static_assert(PAYLOAD_MAX_BYTES <= COPY_MAX_BYTES, "a payload must fit in one copy");
_Static_assert(sizeof(struct call_record) + CALL_SEND_BYTES <= TRACER_MAX_RECORD,
	       "and in a record");

struct syscall_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct syscall_options *options;
	struct subset subset; /* that of --syscalls, and the names given to -e */
	uint32_t source;

	struct tracer *tracer;
	struct syscall_skeleton bpf;
	struct hooks hooks;
	struct transcoder transcoder;

	/* A feed without records of its own: its turns on the drain thread run the sweep. */
	struct feed sweeper;
	pthread_mutex_t sweeping; /* a survey runs the same program, which has one work area */
	struct bpf_link *sweep;
	uint64_t next_sweep;
	_Atomic bool running; /* the sweep takes a tracer that is not running for the end */
};

static struct syscall_capture *self_of(struct capture *capture)
{
	return container_of(capture, struct syscall_capture, capture);
}

static void add_source(struct syscall_capture *self)
{
	struct source source = { .kind = SOURCE_SYSCALLS, .name = "syscalls" };

	if (self->context->settings.stacks != STACKS_NONE)
		source.flags |= SOURCE_STACKS;
	if (self->source == NO_SOURCE)
		self->source = run_add_source(self->context->run, source);
}

static struct error *syscall_select(struct capture *capture, const char *item, bool *claimed)
{
	struct syscall_capture *self = self_of(capture);

	if (!subset_knows(item))
		return NULL;
	*claimed = true;
	add_source(self);
	strings_add(&self->subset.wanted, item);
	return NULL;
}

static void merge_selections(struct syscall_capture *self)
{
	const struct subset *given = &self->options->subset;

	if (self->options->wanted && !given->wanted.count)
		strings_add(&self->subset.wanted, "all");
	vec_for_each(pattern, &given->wanted)
		strings_add(&self->subset.wanted, *pattern);
	vec_for_each(pattern, &given->unwanted)
		strings_add(&self->subset.unwanted, *pattern);
}

/* In sorted order, so that two ways to write one list give one note. */
static void note_selection(const struct syscall_capture *self)
{
	AUTO(strings_deinit) struct strings items = { 0 };

	vec_for_each(pattern, &self->subset.wanted)
		strings_add(&items, *pattern);
	vec_for_each(pattern, &self->subset.unwanted) {
		AUTO_FREE char *item = mem_printf("!%s", *pattern);

		strings_add(&items, item);
	}
	strings_sort(&items);

	AUTO_FREE char *list = strings_join(&items, ",");
	AUTO_FREE char *note = mem_printf(NOTE_SELECTION "syscalls: %s", list);

	if (strcmp(list, "all"))
		strings_add(&self->context->run->notes, note);
}

static void note_narrowing(const struct syscall_capture *self)
{
	struct strings *notes = &self->context->run->notes;
	uint64_t least = self->options->least_duration;

	if (self->options->paths.count)
		strings_add(notes, NOTE_SELECTION "syscalls: those on the paths of -P");
	if (self->options->failed)
		strings_add(notes, NOTE_SELECTION "syscalls: those that failed");
	if (least)
		vec_push(notes,
			 mem_printf(NOTE_SELECTION "syscalls: those of %" PRIu64 " ns or more",
				    least));
}

/* Fills in the rules of the programs, and chooses among the programs. */
static struct error *configure(struct syscall_capture *self, const struct btf *btf)
{
	struct syscall_rules *rules = self->bpf.rules;
	struct catalog_options options = {
		.btf = btf,
		.subset = &self->subset,
		.policy = { self->options->no_payload, self->options->payload_bytes,
			    self->options->environment },
		.source = self->source,
	};

	TRY(catalog_create(&options, &self->transcoder.catalog));
	*rules = self->transcoder.catalog->rules;
	rules->plans[KIND_NATIVE + SELF_TEST_CALL].flags |= PLAN_SELF_TEST;
	rules->failed_only = self->options->failed;
	rules->least_duration = self->options->least_duration;
	rules->spare_works =
		MIN(WORKS_PER_CPU * tracer_offline_cpus(self->tracer), MAX_SPARE_WORKS);
	bpf_map__set_max_entries(self->bpf.works,
				 1 + rules->spare_works +
					 WORKS_PER_CPU * tracer_cpu_slots(self->tracer));
	hooks_choose(&self->hooks, btf);
	hooks_configure(&self->hooks, &self->bpf);
	if (rules->may_skip)
		strings_add(
			&self->context->run->notes,
			"without tracefs, this kernel may skip a syscall's entry and exit, and such a call is not counted as lost");
	return NULL;
}

static const struct schema *schema_of(void *owner, uint32_t kind)
{
	const struct syscall_capture *self = owner;

	if (kind == KIND_PART || kind == KIND_PENDING)
		return NULL;
	return catalog_schema(self->transcoder.catalog, kind);
}

static void decode(void *owner, struct bytes record, struct raw_event *raw)
{
	struct syscall_capture *self = owner;
	const struct call_record *call = (const struct call_record *)record.data;
	const struct strings *paths = &self->options->paths;

	transcode(&self->transcoder, record, raw);
	if (paths->count && raw->type == RAW_MEASURED &&
	    !paths_match(paths, &self->transcoder.catalog->rules.plans[call->plan], raw->data))
		raw->type = RAW_NONE;
}

static void list_unfinished(struct capture *capture)
{
	const struct syscall_capture *self = self_of(capture);
	int errnum = tasks_iterate(self->sweep);

	if (errnum)
		warner_say(&self->context->noter,
			   "cannot list the syscalls that are unfinished: %s", strerror(errnum));
}

static void sweep(struct feed *feed, UNUSED struct batch *batch, bool last)
{
	struct syscall_capture *self = container_of(feed, struct syscall_capture, sweeper);
	uint64_t now = clock_now(), started = tracer_start_time(self->tracer);

	if (started && last)
		list_unfinished(&self->capture);
	/* The drain must not wait for a survey, which fills the rings. */
	if (!started || last || !self->running || now < self->next_sweep ||
	    pthread_mutex_trylock(&self->sweeping))
		return;
	self->next_sweep = now + SWEEP_INTERVAL;
	list_unfinished(&self->capture);
	pthread_mutex_unlock(&self->sweeping);
}

static void syscall_survey(struct capture *capture)
{
	struct syscall_capture *self = self_of(capture);

	if (!self->sweep)
		return;
	pthread_mutex_lock(&self->sweeping);
	tracer_survey(self->tracer, list_unfinished, capture);
	pthread_mutex_unlock(&self->sweeping);
}

static struct error *attach(void *owner)
{
	struct syscall_capture *self = owner;

	TRY(tracer_attach(self->tracer, self->bpf.syscall_exec));
	TRY(tracer_attach(self->tracer, self->bpf.syscall_death));
	TRY(hooks_attach(&self->hooks, &self->bpf, self->tracer));
	self->sweep = bpf_program__attach(self->bpf.syscall_sweep);
	return self->sweep ? NULL : refusal_explain(errno, "attach a program");
}

static bool provoke(UNUSED void *owner)
{
	/* A seccomp filter that refuses the call keeps it from the tracepoint too. */
	return syscall(SELF_TEST_CALL) >= 0;
}

static struct error *syscall_open(struct capture *capture, struct feeds *feeds)
{
	struct syscall_capture *self = self_of(capture);
	bool stacks = self->context->settings.stacks != STACKS_NONE;
	const struct client_spec spec = {
		.what = "syscalls",
		.kinds = KINDS,
		.least_bytes = sizeof(struct call_record),
		/* Records pass through the tracer's scratch memory only to get their stacks. */
		.record_bytes = sizeof(struct call_record) + (stacks ? CALL_SEND_BYTES : 0),
		.ring_bytes = RING_BYTES,
		.lanes = &self->bpf.lanes,
		.owner = self,
		.attach = attach,
		.provoke = provoke,
		.schema = schema_of,
		.decode = decode,
	};

	if (self->options->wanted)
		add_source(self);
	if (self->source == NO_SOURCE && self->options->has_payload_bytes &&
	    !self->options->payload_is_shared)
		return error_misuse("--payload-bytes is for syscalls; add --syscalls");
	if (self->source == NO_SOURCE && self->options->environment)
		return error_misuse("--environment is for syscalls; add --syscalls");
	if (self->options->paths.count && self->source == NO_SOURCE)
		return error_misuse("-P is for syscalls; add --syscalls");
	if (self->options->paths.count && self->options->no_payload)
		return error_misuse("-P needs the paths that --no-payload leaves out");
	if (self->source == NO_SOURCE)
		return NULL;
	merge_selections(self);
	note_selection(self);
	note_narrowing(self);
	TRY(tracer_add(self->tracer, &spec, syscall_skeleton_open(&self->bpf)));

	/* Ahead of the rings, so that their last turn collects what its last turn finds. */
	self->sweeper = (struct feed){ .fd = -1, .drain = sweep };
	vec_push(feeds, &self->sweeper);

	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return error_wrap(refusal_explain(errno, "read the kernel's types"),
				  "cannot record syscalls");

	struct error *error = configure(self, btf);

	btf__free(btf);
	return error;
}

static struct error *syscall_start(struct capture *capture)
{
	self_of(capture)->running = true;
	return NULL;
}

static void syscall_stop(struct capture *capture)
{
	struct syscall_capture *self = self_of(capture);

	self->running = false;
	if (self->sweep)
		hooks_warn_of_skips(&self->hooks, &self->bpf, &self->context->noter);
}

static void syscall_destroy(struct capture *capture)
{
	struct syscall_capture *self = self_of(capture);

	bpf_link__destroy(self->sweep);
	hooks_deinit(&self->hooks);
	catalog_destroy(self->transcoder.catalog);
	transcoder_deinit(&self->transcoder);
	subset_deinit(&self->subset);
	free(self);
}

struct capture *syscall_capture_create(const struct capture_context *context, struct tracer *tracer,
				       const struct syscall_options *options)
{
	static const struct capture_ops ops = {
		.select = syscall_select,
		.open = syscall_open,
		.start = syscall_start,
		.survey = syscall_survey,
		.stop = syscall_stop,
		.destroy = syscall_destroy,
	};
	struct syscall_capture *self = mem_new(struct syscall_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->options = options;
	self->tracer = tracer;
	self->hooks = HOOKS_INIT;
	pthread_mutex_init(&self->sweeping, NULL);
	self->source = NO_SOURCE;
	return &self->capture;
}

void syscall_list(struct buf *out, const char *glob)
{
	bool all = !glob || !strcmp(glob, "syscall");

	for (const struct syscall_row *row = syscall_rows; row->name; row++)
		if (row->NATIVE_NUMBER != ABSENT && row->prototype &&
		    (all || strstr(row->name, glob) || !fnmatch(glob, row->name, 0)))
			buf_printf(out, "%-52s [syscall]\n", row->name);
}
