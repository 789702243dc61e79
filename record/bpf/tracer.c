#include "record/bpf/tracer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "bpf/python.h"
#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "record/bpf/buffers.h"
#include "record/bpf/filter.h"
#include "record/bpf/layout.h"
#include "record/bpf/refusal.h"
#include "record/python/python.h"

/* The CPUs of a ring share its lock. */
#define CPUS_PER_RING 8
/* For programs that were preempted, or sleep on a page, while they hold a slot. */
#define SPARE_SCRATCH_SLOTS 126
/*
 * Each waking of the drain costs the traced thread as much as a hundred calls, and more where the
 * two then share a CPU. So a small machine gets large lanes.
 */
#define LANE_MAX_BYTES (4 * MiB)
#define LANE_MIN_BYTES (1 * MiB)
#define LANES_BYTES (8 * MiB)
/*
 * For a record's padding, its struct record_stack, and the verifier to see that no copy runs over.
 */
#define STACK_SLACK 64

struct tracer {
	struct capture capture;
	const struct capture_context *context;
	struct clients clients;
	struct tracer_config config;
	struct buffers buffers;
	VEC(struct bpf_link *) links;
};

static struct tracer *tracer_of(struct capture *capture)
{
	return container_of(capture, struct tracer, capture);
}

static struct error *blame(const struct client_spec *spec, struct error *error)
{
	return error ? error_wrap(error, "cannot record %s", spec->what) : NULL;
}

/* Configuring. */

static struct error *configure_cpus(struct tracer *tracer)
{
	AUTO_NUMBERS struct numbers online = { 0 };
	const char *wish = getenv("KT_CPUS_PER_RING");
	uint64_t share = CPUS_PER_RING;

	if (wish)
		TRY(parse_option_number("KT_CPUS_PER_RING", wish, 1, TRACER_MAX_CPUS, &share));
	cpus_read("online", &online);
	tracer->buffers.cpu_slots = layout_cpus(&tracer->config, &online, share);
	return NULL;
}

/* @needed is by some client, whatever the settings say. */
static void configure_stacks(struct tracer_config *config, const struct capture_settings *settings,
			     bool needed)
{
	if (settings->stacks == STACKS_FRAME_POINTERS) {
		config->stacks = TRACER_STACKS_WALK;
	} else if (settings->stacks == STACKS_UNWIND || needed) {
		config->stacks = TRACER_STACKS_COPY;
		config->stack_bytes = MIN(settings->stack_bytes, TRACER_MAX_STACK_BYTES);
		config->pressure_bytes = STACK_PRESSURE_BYTES;
	}
}

static uint32_t stack_room(const struct tracer_config *config)
{
	switch (config->stacks) {
	case TRACER_STACKS_WALK:
		return STACK_SLACK + TRACER_MAX_FRAMES * sizeof(__u64);
	case TRACER_STACKS_COPY:
		return STACK_SLACK + REGS_WORDS * sizeof(__u64) + roundup(config->stack_bytes, 8) +
		       sizeof(struct python_work);
	default:
		return 0;
	}
}

static uint32_t lane_size(uint32_t ring_bytes, size_t cpus)
{
	size_t size = LANE_MAX_BYTES;

	while (size > LANE_MIN_BYTES && size * cpus > LANES_BYTES)
		size /= 2;
	return MIN(size, ring_bytes / 4);
}

/* Each size is the largest that a client asks for. */
static void configure_buffers(struct tracer *tracer)
{
	struct tracer_config *config = &tracer->config;
	uint64_t pages = tracer->context->settings.ring_pages;
	bool lanes = false;

	vec_for_each(client, &tracer->clients) {
		config->ring_bytes = MAX(config->ring_bytes, client->spec.ring_bytes);
		config->record_bytes =
			MAX(config->record_bytes, roundup(client->spec.record_bytes, 8));
		lanes |= client->spec.lanes != NULL;
	}
	if (pages)
		config->ring_bytes = MIN(pages * getpagesize(), 1024 * MiB);
	config->stack_room = stack_room(config);
	/*
	 * The kernel's walk of frame pointers needs a program's context, which a lane does not get.
	 */
	if (lanes && config->stacks != TRACER_STACKS_WALK)
		config->lane_bytes = lane_size(config->ring_bytes, tracer->buffers.cpu_slots);
	config->scratch_slots = 2 * tracer->buffers.cpu_slots + SPARE_SCRATCH_SLOTS;
}

struct error *tracer_add(struct tracer *tracer, const struct client_spec *spec,
			 const struct skeleton *skeleton)
{
	if (!skeleton)
		return blame(
			spec,
			error_errno(
				errno,
				"libbpf cannot read the programs in this kt-record (-v shows the details)"));
	vec_push(&tracer->clients, (struct client){ .spec = *spec, .bpf = *skeleton });
	configure_stacks(&tracer->config, &tracer->context->settings, spec->needs_stacks);
	if (tracer->clients.count > 1)
		return NULL;
	TRY(configure_cpus(tracer));
	return filter_configure(&tracer->config, tracer->context->target);
}

uint32_t tracer_cpu_slots(const struct tracer *tracer)
{
	return tracer->buffers.cpu_slots;
}

uint32_t tracer_offline_cpus(const struct tracer *tracer)
{
	return MAX(libbpf_num_possible_cpus() - (int)tracer->buffers.cpu_slots, 0);
}

/* Loading and attaching. */

static struct error *load_client(struct tracer *tracer, const struct client *client)
{
	*client->bpf.config = tracer->config;
	client->bpf.config->client = client - tracer->clients.items;
	if (tracer->context->settings.stacks == STACKS_NONE && !client->spec.needs_stacks)
		client->bpf.config->stacks = TRACER_STACKS_NONE;
	filter_prepare(&client->bpf, tracer->context->target, client == tracer->clients.items);
	TRY(buffers_prepare(&tracer->buffers, client));

	int errnum = python_prepare_object(tracer->context->python, client->bpf.object,
					   client->bpf.config->stacks == TRACER_STACKS_COPY);

	if (errnum)
		return refusal_explain(errnum, "create a map");
	return bpf_object__load(client->bpf.object) ? refusal_explain(errno, "load the programs") :
						      NULL;
}

struct error *tracer_attach(struct tracer *tracer, const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return refusal_explain(errno, "attach a program");
	vec_push(&tracer->links, link);
	return NULL;
}

struct error *tracer_attach_raw(struct tracer *tracer, const struct bpf_program *program,
				const char *tracepoint)
{
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(program, tracepoint);

	if (!link)
		return refusal_explain(errno, "attach a program");
	vec_push(&tracer->links, link);
	return NULL;
}

static struct error *attach_filter(struct tracer *tracer, const struct skeleton *bpf)
{
	TRY(tracer_attach(tracer, bpf->target_fork));
	return bpf_program__autoload(bpf->target_exec) ? tracer_attach(tracer, bpf->target_exec) :
							 NULL;
}

/* -m is named only where the rings are a real part of the memory that was refused. */
static struct error *advise_on_memory(const struct tracer *tracer, struct error *error)
{
	uint64_t rings = (uint64_t)tracer->config.ring_count * tracer->config.ring_bytes;
	AUTO_BUF struct buf size = { 0 };

	if (!error || error->errnum != ENOMEM || rings < 4 * MiB)
		return error;
	text_size(&size, rings);

	struct error *advised = error_new("%s; the rings take %s, which a smaller -m reduces",
					  error->message, buf_string(&size));

	error_free(error);
	return advised;
}

/* The self-test. */

struct self_test {
	const struct clients *clients;
	bool *passed;
};

static void *provoke_all(void *argument)
{
	const struct self_test *test = argument;

	vec_for_each(client, test->clients)
		test->passed[client - test->clients->items] =
			!client->spec.provoke(client->spec.owner);
	return NULL;
}

/*
 * Programs that load and attach can still record nothing, as when a compiler has optimised them
 * away. A new thread takes the whole way: the fork program marks it, each client's programs see it
 * act, and their records come through the buffers.
 */
static struct error *self_test(struct tracer *tracer)
{
	AUTO_FREE bool *passed = mem_zalloc(tracer->clients.count, sizeof(*passed));
	struct self_test test = { &tracer->clients, passed };
	struct tracer_state *state = tracer->buffers.state;
	pthread_t thread;

	__atomic_store_n(&state->self_testing, true, __ATOMIC_SEQ_CST);

	int errnum = pthread_create(&thread, NULL, provoke_all, &test);

	if (errnum)
		return error_errno(errnum, "cannot start a thread");
	pthread_join(thread, NULL);
	__atomic_store_n(&state->self_testing, false, __ATOMIC_SEQ_CST);
	buffers_discard(&tracer->buffers, passed);
	vec_for_each(client, &tracer->clients)
		if (!passed[client - tracer->clients.items])
			return blame(&client->spec, refusal_dead("did not record a test event"));
	return NULL;
}

/* The steps of a capture. */

static struct error *tracer_open(struct capture *capture, struct feeds *feeds)
{
	struct tracer *tracer = tracer_of(capture);
	const struct client *first = tracer->clients.items;

	if (!first)
		return NULL;
	configure_buffers(tracer);
	vec_for_each(client, &tracer->clients)
		TRY(blame(&client->spec, advise_on_memory(tracer, load_client(tracer, client))));
	TRY(blame(&first->spec, advise_on_memory(tracer, buffers_open(&tracer->buffers, feeds))));
	/* First, so that a client's program on sched_wakeup_new finds the new task marked. */
	TRY(blame(&first->spec, attach_filter(tracer, &first->bpf)));
	vec_for_each(client, &tracer->clients)
		TRY(blame(&client->spec, client->spec.attach(client->spec.owner)));
	return self_test(tracer);
}

void tracer_survey(struct tracer *tracer, void (*sweep)(struct capture *capture),
		   struct capture *capture)
{
	__atomic_store_n(&tracer->buffers.state->surveying, true, __ATOMIC_SEQ_CST);
	sweep(capture);
	__atomic_store_n(&tracer->buffers.state->surveying, false, __ATOMIC_SEQ_CST);
}

static void tracer_pause(struct capture *capture, bool paused)
{
	struct tracer_state *state = tracer_of(capture)->buffers.state;

	if (state)
		__atomic_store_n(&state->paused_since, paused ? clock_now() : 0, __ATOMIC_SEQ_CST);
}

static struct error *tracer_start(struct capture *capture)
{
	struct tracer *tracer = tracer_of(capture);
	const struct client *first = tracer->clients.items;
	struct tracer_state *state = tracer->buffers.state;

	if (!first)
		return NULL;
	TRY(blame(&first->spec, filter_seed(&first->bpf, tracer->context->target, state)));
	tracer_pause(capture, tracer->context->starts_paused);
	__atomic_store_n(&state->started, clock_now(), __ATOMIC_SEQ_CST);
	__atomic_store_n(&state->running, true, __ATOMIC_SEQ_CST);
	return NULL;
}

uint64_t tracer_start_time(const struct tracer *tracer)
{
	const struct tracer_state *state = tracer->buffers.state;

	return __atomic_load_n(&state->started, __ATOMIC_ACQUIRE);
}

static void detach_all(struct tracer *tracer)
{
	vec_for_each(link, &tracer->links)
		bpf_link__destroy(*link);
	vec_deinit(&tracer->links);
}

static void tracer_stop(struct capture *capture)
{
	struct tracer *tracer = tracer_of(capture);

	if (tracer->buffers.state)
		__atomic_store_n(&tracer->buffers.state->running, false, __ATOMIC_SEQ_CST);
	detach_all(tracer);
}

static void tracer_destroy(struct capture *capture)
{
	struct tracer *tracer = tracer_of(capture);

	detach_all(tracer);
	buffers_deinit(&tracer->buffers);
	vec_for_each(client, &tracer->clients)
		bpf_object__close(client->bpf.object);
	vec_deinit(&tracer->clients);
	free(tracer);
}

struct tracer *tracer_create(const struct capture_context *context)
{
	static const struct capture_ops ops = {
		.open = tracer_open,
		.start = tracer_start,
		.pause = tracer_pause,
		.stop = tracer_stop,
		.destroy = tracer_destroy,
	};
	struct tracer *tracer = mem_new(struct tracer);

	tracer->capture.ops = &ops;
	tracer->context = context;
	tracer->buffers.clients = &tracer->clients;
	tracer->buffers.config = &tracer->config;
	tracer->buffers.python = context->python;
	/* libbpf's own messages, which include the verifier's log, are for -v. */
	if (!context->verbose.say)
		libbpf_set_print(NULL);
	return tracer;
}

struct capture *tracer_capture(struct tracer *tracer)
{
	return &tracer->capture;
}
