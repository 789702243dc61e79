#include "record/syscall/capture.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fnmatch.h>

#include "format/base/io.h"
#include "record/bpf/embedded.h"
#include "record/bpf/tracer.h"
#include "record/syscall/table.h"
#include "record/syscall/transcode.h"

#define RING_BYTES (16 * MiB)
#define SWEEP_INTERVAL (200 * NSEC_PER_MSEC)
#define NO_SOURCE UINT32_MAX

_Static_assert(PAYLOAD_MAX_BYTES <= COPY_MAX_BYTES, "a payload must fit in one copy");

struct syscall_capture {
	struct capture capture;
	const struct capture_context *context;
	const struct syscall_options *options;
	struct subset subset; /* that of --syscalls, and the names given to -e */
	uint32_t source;

	struct tracer *tracer;
	struct transcoder transcoder;

	/* A feed without records of its own: its turns on the drain thread run the sweep. */
	struct feed sweeper;
	struct bpf_link *sweep;
	uint64_t started, next_sweep;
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

static struct error *make_catalog(struct syscall_capture *self)
{
	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf)
		return tracer_error(self->tracer, errno, "read the kernel's types");

	struct catalog_options options = {
		.btf = btf,
		.subset = &self->subset,
		.policy = { self->options->no_payload, self->options->payload_bytes },
		.source = self->source,
	};
	struct error *error = catalog_create(&options, &self->transcoder.catalog);

	btf__free(btf);
	return error;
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
	transcode(&((struct syscall_capture *)owner)->transcoder, record, raw);
}

static int set_clock(const struct syscall_capture *self, struct syscall_clock clock)
{
	uint32_t key = 0;

	return bpf_map_update_elem(bpf_map__fd(tracer_map(self->tracer, "clock")), &key, &clock,
				   BPF_ANY);
}

static void sweep(struct feed *feed, UNUSED struct batch *batch, bool last)
{
	struct syscall_capture *self = container_of(feed, struct syscall_capture, sweeper);
	uint64_t now = clock_now(), started = __atomic_load_n(&self->started, __ATOMIC_ACQUIRE);

	if (!started || (!last && now < MAX(self->next_sweep, started + NSEC_PER_SEC)))
		return;
	self->next_sweep = now + SWEEP_INTERVAL;

	int errnum = last && set_clock(self, (struct syscall_clock){ started, now }) ?
			     errno :
			     tracer_iterate(self->sweep);

	if (errnum && last)
		warner_say(&self->context->warner,
			   "cannot list the syscalls that are unfinished: %s", strerror(errnum));
}

static struct error *load(struct syscall_capture *self, struct feeds *feeds)
{
	const struct syscall_rules *rules = &self->transcoder.catalog->rules;
	uint32_t works = 1 + WORKS_PER_CPU * libbpf_num_possible_cpus();

	if (bpf_map__set_max_entries(tracer_map(self->tracer, "works"), works))
		return tracer_error(self->tracer, errno, "size the maps");
	TRY(tracer_set_constants(self->tracer, ".rodata.syscall", bytes_of(rules, sizeof(*rules))));

	/* Ahead of the rings, so that their last turn collects what its last turn finds. */
	self->sweeper = (struct feed){ .fd = -1, .drain = sweep };
	vec_push(feeds, &self->sweeper);
	TRY(tracer_load(self->tracer, feeds));
	self->sweep = bpf_program__attach(tracer_program(self->tracer, "syscall_sweep"));
	return self->sweep ? NULL : tracer_error(self->tracer, errno, "attach a program");
}

static struct error *syscall_open(struct capture *capture, struct feeds *feeds)
{
	struct syscall_capture *self = self_of(capture);
	bool stacks = self->context->settings.stacks != STACKS_NONE;
	struct tracer_spec spec = {
		.what = "syscalls",
		.object = embedded_syscall(),
		.kinds = KINDS,
		/* Records pass through the tracer's scratch memory only to get their stacks. */
		.record_bytes = sizeof(struct call_record) + (stacks ? CALL_SEND_BYTES : 0),
		.ring_bytes = RING_BYTES,
		.lanes = true,
		.owner = self,
		.schema = schema_of,
		.decode = decode,
	};

	if (self->options->wanted)
		add_source(self);
	if (self->source == NO_SOURCE && self->options->has_payload_bytes)
		return error_misuse("--payload-bytes is for syscalls; add --syscalls");
	if (self->source == NO_SOURCE)
		return NULL;
	merge_selections(self);
	note_selection(self);
	TRY(tracer_open(&spec, self->context, &self->tracer));
	TRY(make_catalog(self));
	return load(self, feeds);
}

static struct error *syscall_start(struct capture *capture)
{
	struct syscall_capture *self = self_of(capture);

	if (!self->tracer)
		return NULL;
	/* No call may be seen to begin before its end can be. */
	TRY(tracer_attach(self->tracer, "syscall_exit"));
	TRY(tracer_attach(self->tracer, "syscall_exec"));
	TRY(tracer_attach(self->tracer, "syscall_death"));
	TRY(tracer_attach(self->tracer, "syscall_enter"));

	uint64_t now = clock_now();

	if (set_clock(self, (struct syscall_clock){ .started = now }))
		return tracer_error(self->tracer, errno, "set the clock");
	TRY(tracer_start(self->tracer));
	__atomic_store_n(&self->started, now, __ATOMIC_RELEASE);
	return NULL;
}

static void syscall_stop(struct capture *capture)
{
	if (self_of(capture)->tracer)
		tracer_stop(self_of(capture)->tracer);
}

static void syscall_destroy(struct capture *capture)
{
	struct syscall_capture *self = self_of(capture);

	bpf_link__destroy(self->sweep);
	tracer_destroy(self->tracer);
	catalog_destroy(self->transcoder.catalog);
	transcoder_deinit(&self->transcoder);
	subset_deinit(&self->subset);
	free(self);
}

struct capture *syscall_capture_create(const struct capture_context *context,
				       const struct syscall_options *options)
{
	static const struct capture_ops ops = {
		.select = syscall_select,
		.open = syscall_open,
		.start = syscall_start,
		.stop = syscall_stop,
		.destroy = syscall_destroy,
	};
	struct syscall_capture *self = mem_new(struct syscall_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->options = options;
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
