#include "record/signal/capture.h"

#include <signal.h>
#include <unistd.h>

#include "record/bpf/embedded.h"
#include "record/bpf/tracer.h"
#include "record/sched/lives.h"
#include "record/signal/list.h"
#include "record/signal/siginfo.h"

#define RING_BYTES (1 * MiB)

struct signal_capture {
	struct capture capture;
	const struct capture_context *context;
	struct tracer *tracer;
	uint64_t wanted;
	struct signal_skeleton bpf;

	struct arena arena;
	struct schema schemas[SIGNAL_LAST + 1]; /* by signal; losses are charged to the first */
	struct buf data;
	struct lives lives;
	struct feed observer; /* has no records; adds statuses to perf's task records */
};

static struct error *attach(void *owner)
{
	struct signal_capture *self = owner;

	TRY(tracer_attach(self->tracer, self->bpf.signal_sent));
	TRY(tracer_attach(self->tracer, self->bpf.signal_taken));
	return tracer_attach(self->tracer, self->bpf.signal_exit);
}

/* The recorder ignores this signal. */
static bool provoke(UNUSED void *owner)
{
	return !tgkill(getpid(), gettid(), SIGWINCH);
}

static const struct schema *schema_of(void *owner, uint32_t kind)
{
	return kind == SIGNAL_DELIVERED ? ((struct signal_capture *)owner)->schemas : NULL;
}

static void decode(void *owner, struct bytes bytes, struct raw_event *raw)
{
	struct signal_capture *self = owner;
	const struct signal_record *record = (const struct signal_record *)bytes.data;
	const struct signal_sender *sender = &record->sender;
	uint32_t signal = record->info.signo;

	if (record->header.kind == SIGNAL_EXIT_STATUS) {
		lives_take_status(&self->lives, record->status, raw);
		return;
	}
	if (signal && signal <= SIGNAL_LAST && !(self->wanted & SIGNAL_BIT(signal))) {
		raw->type = RAW_NONE;
		return;
	}
	self->data.size = 0;
	siginfo_encode(&record->info, record->ignored, &self->data);
	raw->event_type = EVENT_SIGNAL;
	raw->schema = &self->schemas[signal <= SIGNAL_LAST ? signal : 0];
	raw->data = buf_bytes(&self->data);
	if (sender->tid > 0 && memchr(sender->comm, 0, sizeof(sender->comm)))
		raw->peer =
			(struct raw_peer){ true, sender->pid, sender->tid, .comm = sender->comm };
}

static void drain_nothing(UNUSED struct feed *feed, UNUSED struct batch *batch, UNUSED bool last)
{
}

static void observe(struct feed *feed, struct raw_event *raw)
{
	lives_amend(&container_of(feed, struct signal_capture, observer)->lives, raw);
}

static void add_source(struct signal_capture *self)
{
	struct source source = { .kind = SOURCE_SIGNALS, .name = "signals" };

	if (self->context->settings.stacks != STACKS_NONE)
		source.flags |= SOURCE_STACKS;

	uint32_t index = run_add_source(self->context->run, source);

	for (int signal = 0; signal <= SIGNAL_LAST; signal++) {
		AUTO_BUF struct buf name = { 0 };
		AUTO_BUF struct buf detail = { 0 };

		signal_put_name(&name, signal);
		siginfo_describe(signal, &detail);
		self->schemas[signal] = (struct schema){
			.source = index,
			.name = arena_strdup(&self->arena,
					     signal ? buf_string(&name) : source.name),
			.detail = arena_bytes(&self->arena, buf_bytes(&detail)),
		};
	}
}

static struct error *signal_open(struct capture *capture, struct feeds *feeds)
{
	struct signal_capture *self = container_of(capture, struct signal_capture, capture);
	const struct client_spec spec = {
		.what = "signals",
		.kinds = SIGNAL_KINDS,
		.least_bytes = sizeof(struct signal_record),
		.record_bytes = sizeof(struct signal_record),
		.ring_bytes = RING_BYTES,
		.owner = self,
		.attach = attach,
		.provoke = provoke,
		.schema = schema_of,
		.decode = decode,
	};

	if (!self->wanted)
		return NULL;
	add_source(self);
	self->observer = (struct feed){ .fd = -1, .drain = drain_nothing, .observe = observe };
	vec_push(feeds, &self->observer);
	return tracer_add(self->tracer, &spec, signal_skeleton_open(&self->bpf));
}

static void signal_destroy(struct capture *capture)
{
	struct signal_capture *self = container_of(capture, struct signal_capture, capture);

	lives_deinit(&self->lives);
	buf_deinit(&self->data);
	arena_deinit(&self->arena);
	free(self);
}

struct capture *signal_capture_create(const struct capture_context *context, struct tracer *tracer,
				      uint64_t wanted)
{
	static const struct capture_ops ops = { .open = signal_open, .destroy = signal_destroy };
	struct signal_capture *self = mem_new(struct signal_capture);

	self->capture.ops = &ops;
	self->context = context;
	self->tracer = tracer;
	self->wanted = wanted;
	return &self->capture;
}
