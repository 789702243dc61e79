#include "record/bpf/tracer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/parse.h"
#include "record/bpf/lane.h"
#include "record/bpf/refusal.h"
#include "record/bpf/ring.h"
#include "record/bpf/stack.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc
/* The CPUs of a ring share its lock. */
#define CPUS_PER_RING 8
/* For programs that were preempted, or sleep on a page, while they hold a slot. */
#define SPARE_SCRATCH_SLOTS 126
#define CACHE_LINE 64
#define LANE_MAX_BYTES (1 * MiB)

struct shard {
	struct feed feed;
	struct tracer *tracer;
	struct ring ring;
	uint32_t first_cpu, end_cpu;
};

struct tracer {
	struct tracer_spec spec;
	const struct capture_context *context;
	struct tracer_config config;
	struct bpf_object *object;
	VEC(struct bpf_link *) links;

	struct shard shards[TRACER_MAX_RINGS];
	uint32_t shard_count;
	uint32_t cpus;		    /* all that are possible */
	struct tracer_state *state; /* these three are shared with the programs */
	struct tracer_losses *losses;
	void *lanes;

	/* The drain thread's: what it has passed on of the shared counters. */
	struct tracer_losses *reported;
	uint64_t reported_total;

	struct stack_decoder stacks; /* the worker thread's */
};

struct error *tracer_error(const struct tracer *tracer, int errnum, const char *step)
{
	return error_wrap(refusal_explain(errnum, step), "cannot record %s", tracer->spec.what);
}

struct bpf_object *tracer_object(const struct tracer *tracer)
{
	return tracer->object;
}

struct bpf_map *tracer_map(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_map_by_name(tracer->object, name);
}

struct bpf_program *tracer_program(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_program_by_name(tracer->object, name);
}

struct error *tracer_set_constants(struct tracer *tracer, const char *section, struct bytes value)
{
	if (bpf_map__set_initial_value(tracer_map(tracer, section), value.data, value.size))
		return tracer_error(tracer, errno, "configure the programs");
	return NULL;
}

/* Draining and decoding. */

static void report_count(struct tracer *tracer, struct batch *batch, uint32_t kind,
			 const __u64 *counter, __u64 *reported, enum loss_cause cause)
{
	uint64_t count = __atomic_load_n(counter, __ATOMIC_RELAXED);

	if (count != *reported)
		batch_add_loss(batch, tracer->spec.schema(tracer->spec.owner, kind), -1,
			       count - *reported, cause);
	*reported = count;
}

/* The kernel skips a program that is already running on the same CPU. */
static __u64 count_skipped_runs(const struct tracer *tracer)
{
	struct bpf_program *program;
	__u64 total = 0;

	bpf_object__for_each_program(program, tracer->object)
	{
		struct bpf_prog_info info = {};
		uint32_t size = sizeof(info);
		int fd = bpf_program__fd(program);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size))
			total += info.recursion_misses;
	}
	return total;
}

static void report_losses(struct tracer *tracer, struct batch *batch, bool last)
{
	uint64_t total = __atomic_load_n(&tracer->state->losses, __ATOMIC_ACQUIRE);

	if (total == tracer->reported_total && !last)
		return;
	tracer->reported_total = total;
	for (uint32_t kind = 0; kind < tracer->spec.kinds; kind++) {
		struct tracer_losses *now = &tracer->losses[kind], *old = &tracer->reported[kind];

		report_count(tracer, batch, kind, &now->ring, &old->ring, LOSS_RING);
		report_count(tracer, batch, kind, &now->capture, &old->capture, LOSS_CAPTURE);
	}
	if (last) {
		__u64 skipped = count_skipped_runs(tracer), none = 0;

		report_count(tracer, batch, 0, &skipped, &none, LOSS_CAPTURE);
	}
}

static void shard_take(struct shard *shard, struct batch *batch, struct bytes record)
{
	const struct tracer_spec *spec = &shard->tracer->spec;
	const struct record_header *header = (const void *)record.data;
	const struct schema *schema = spec->schema(spec->owner, header->kind);
	void *copy = schema ? batch_add(batch, &shard->feed, header->time, record.size, schema) :
			      batch_try_add(batch, &shard->feed, header->time, record.size);

	if (copy)
		memcpy(copy, record.data, record.size);
}

static void shard_drain(struct feed *feed, struct batch *batch, bool last)
{
	struct shard *shard = container_of(feed, struct shard, feed);
	struct tracer *tracer = shard->tracer;
	struct bytes record;

	for (uint32_t cpu = shard->first_cpu; tracer->lanes && cpu < shard->end_cpu; cpu++) {
		struct lane lane = lane_begin(tracer->lanes, tracer->config.lane_bytes, cpu);

		while (lane_next(&lane, &record))
			shard_take(shard, batch, record);
	}
	ring_begin(&shard->ring);
	while (ring_next(&shard->ring, last, &record))
		shard_take(shard, batch, record);

	uint32_t pressure = batch_under_pressure(batch);

	if (pressure != tracer->state->pressure)
		__atomic_store_n(&tracer->state->pressure, pressure, __ATOMIC_RELAXED);
	if (shard == tracer->shards)
		report_losses(tracer, batch, last);
}

static void shard_decode(struct feed *feed, struct bytes record, struct raw_event *raw)
{
	struct tracer *tracer = container_of(feed, struct shard, feed)->tracer;
	const struct record_header *header = (const void *)record.data;

	*raw = (struct raw_event){
		.type = RAW_MEASURED,
		.pid = header->pid,
		.tid = header->tid,
		.cpu = header->cpu,
		.time = header->time,
		.cgroup = header->cgroup,
		.schema = tracer->spec.schema(tracer->spec.owner, header->kind),
		.period = 1,
	};
	if (header->stack_at) {
		const struct record_stack *stack = (const void *)(record.data + header->stack_at);

		stack_decode(&tracer->stacks, stack,
			     record.size - header->stack_at - sizeof(*stack), &raw->stack);
		record.size = stack->body_end;
	}
	tracer->spec.decode(tracer->spec.owner, record, raw);
}

/* Setting up. */

static const struct numbers *target_seeds(const struct target *target)
{
	return target->kind == TARGET_SYSTEM ? &target->bystanders : &target->ids;
}

static struct error *configure_filter(struct tracer_config *config, const struct target *target)
{
	static const uint8_t marks[] = {
		[TARGET_COMMAND] = MARK_HELD,
		[TARGET_PROCESSES] = MARK_TRACED,
		[TARGET_THREADS] = MARK_TRACED,
		[TARGET_SYSTEM] = MARK_BYSTANDER,
	};
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_errno(errno, "cannot find the pid namespace in /proc/self/ns/pid");
	config->pid_namespace = namespace.st_ino == INITIAL_PID_NAMESPACE ? 0 : namespace.st_ino;
	config->recorder = getpid();
	config->system_wide = target->kind == TARGET_SYSTEM;
	config->seed_mark = marks[target->kind];
	config->seed_threads = target->kind == TARGET_THREADS;
	config->cgroup = target->cgroup_fd >= 0 ? target->cgroup_id : 0;
	config->some_cpus = target->some_cpus;
	vec_for_each(cpu, &target->cpus)
		if (*cpu < TRACER_MAX_CPUS)
			config->cpus[*cpu / 64] |= UINT64_C(1) << *cpu % 64;
	return NULL;
}

static void configure_stacks(struct tracer_config *config, const struct capture_settings *settings)
{
	if (settings->stacks == STACKS_FRAME_POINTERS)
		config->stacks = TRACER_STACKS_WALK;
	if (settings->stacks == STACKS_UNWIND) {
		config->stacks = TRACER_STACKS_COPY;
		config->stack_bytes = MIN(settings->stack_bytes, TRACER_MAX_STACK_BYTES);
		config->pressure_bytes = STACK_PRESSURE_BYTES;
	}
}

static struct error *configure_rings(struct tracer *tracer)
{
	struct tracer_config *config = &tracer->config;
	const char *wish = getenv("KT_CPUS_PER_RING");
	uint64_t pages = tracer->context->settings.ring_pages, share = CPUS_PER_RING;
	int cpus = libbpf_num_possible_cpus();

	if (cpus < 1)
		return error_errno(errno, "cannot count the CPUs in /sys/devices/system/cpu");
	if (wish)
		TRY(parse_option_number("KT_CPUS_PER_RING", wish, 1, TRACER_MAX_CPUS, &share));
	share = MAX(share, (uint64_t)howmany(cpus, TRACER_MAX_RINGS));
	tracer->cpus = cpus;
	tracer->shard_count = howmany(cpus, share);
	config->cpus_per_ring = tracer->shard_count > 1 ? share : 0;
	config->ring_bytes =
		pages ? MIN(pages * getpagesize(), 1024 * MiB) : tracer->spec.ring_bytes;
	/* A record with a stack is too large for a lane. */
	if (tracer->spec.lanes && config->stacks == TRACER_STACKS_NONE)
		config->lane_bytes = MIN(config->ring_bytes / 4, LANE_MAX_BYTES);
	config->record_bytes = roundup(tracer->spec.record_bytes, 8);
	config->scratch_slots = 2 * cpus + SPARE_SCRATCH_SLOTS;
	return NULL;
}

/* With the slack that the verifier needs to see that no copy can run over. */
static uint32_t scratch_slot_size(const struct tracer_config *config)
{
	size_t size = sizeof(struct scratch_header) + config->record_bytes + CACHE_LINE;

	if (config->stacks == TRACER_STACKS_WALK)
		size += TRACER_MAX_FRAMES * sizeof(__u64);
	if (config->stacks == TRACER_STACKS_COPY)
		size += REGS_WORDS * sizeof(__u64) + config->stack_bytes + TRACER_CHUNK;
	return roundup(size, CACHE_LINE);
}

static int size_lanes(const struct tracer *tracer)
{
	struct bpf_map *map = tracer_map(tracer, "lanes");

	return bpf_map__set_max_entries(map, tracer->cpus) ?:
		       bpf_map__set_value_size(map, lane_footprint(tracer->config.lane_bytes));
}

static size_t lanes_footprint(const struct tracer *tracer)
{
	return tracer->cpus * lane_footprint(tracer->config.lane_bytes);
}

static struct error *tracer_prepare(struct tracer *tracer)
{
	const struct capture_context *context = tracer->context;
	struct tracer_config *config = &tracer->config;
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kt");

	/* libbpf's own messages, which include the verifier's log, are for -v. */
	if (!context->verbose.say)
		libbpf_set_print(NULL);
	tracer->object =
		bpf_object__open_mem(tracer->spec.object.data, tracer->spec.object.size, &options);
	if (!tracer->object)
		return tracer_error(tracer, errno, "open the programs");

	TRY(configure_filter(config, context->target));
	configure_stacks(config, &context->settings);
	TRY(configure_rings(tracer));
	stack_decoder_init(&tracer->stacks, config->stacks);

	/* A command's pid may not be known yet. */
	size_t seeds = target_seeds(context->target)->count + 1;

	if (bpf_map__set_max_entries(tracer_map(tracer, "seeds"), seeds) ||
	    bpf_map__set_max_entries(tracer_map(tracer, "losses"), tracer->spec.kinds) ||
	    bpf_map__set_max_entries(tracer_map(tracer, "first_ring"), config->ring_bytes) ||
	    bpf_map__set_max_entries(tracer_map(tracer, "scratch"), config->scratch_slots) ||
	    bpf_map__set_value_size(tracer_map(tracer, "scratch"), scratch_slot_size(config)) ||
	    (tracer->spec.lanes && size_lanes(tracer)))
		return tracer_error(tracer, errno, "size the maps");
	return tracer_set_constants(tracer, ".rodata.tracer", bytes_of(config, sizeof(*config)));
}

struct error *tracer_open(const struct tracer_spec *spec, const struct capture_context *context,
			  struct tracer **tracer)
{
	struct tracer *made = mem_new(struct tracer);

	made->spec = *spec;
	made->context = context;
	made->reported = mem_zalloc(spec->kinds, sizeof(*made->reported));

	struct error *error = tracer_prepare(made);

	if (error)
		tracer_destroy(take(made));
	*tracer = made;
	return error;
}

static void *share_map(const struct tracer *tracer, const char *name, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(tracer_map(tracer, name)), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static struct error *open_rings(struct tracer *tracer)
{
	uint32_t size = tracer->config.ring_bytes, count = tracer->shard_count;
	uint32_t share = tracer->config.cpus_per_ring ?: tracer->cpus;
	uint32_t keys[TRACER_MAX_RINGS];
	int fds[TRACER_MAX_RINGS];

	for (uint32_t i = 0; i < count; i++) {
		struct shard *shard = &tracer->shards[i];

		keys[i] = i;
		fds[i] = i ? bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, size, NULL) :
			     bpf_map__fd(tracer_map(tracer, "first_ring"));
		if (fds[i] < 0)
			return tracer_error(tracer, errno, "create a ring");
		shard->tracer = tracer;
		shard->first_cpu = i * share;
		shard->end_cpu = MIN((i + 1) * share, tracer->cpus);
		shard->feed =
			(struct feed){ .fd = fds[i], .drain = shard_drain, .decode = shard_decode };

		int errnum = ring_map(&shard->ring, fds[i], size);

		if (errnum)
			return tracer_error(tracer, errnum, "map a ring");
	}
	if (count > 1 &&
	    bpf_map_update_batch(bpf_map__fd(tracer_map(tracer, "rings")), keys, fds, &count, NULL))
		return tracer_error(tracer, errno, "install the rings");
	return NULL;
}

struct error *tracer_load(struct tracer *tracer, struct feeds *feeds)
{
	if (bpf_object__load(tracer->object))
		return tracer_error(tracer, errno, "load the programs");
	tracer->state = share_map(tracer, ".data.tracer", sizeof(*tracer->state));
	tracer->losses = share_map(tracer, "losses", tracer->spec.kinds * sizeof(*tracer->losses));
	if (!tracer->state || !tracer->losses)
		return tracer_error(tracer, errno, "map the counters");
	if (tracer->config.lane_bytes) {
		tracer->lanes = share_map(tracer, "lanes", lanes_footprint(tracer));
		if (!tracer->lanes)
			return tracer_error(tracer, errno, "map the queues");
	}
	TRY(open_rings(tracer));
	for (uint32_t i = 0; i < tracer->shard_count; i++)
		vec_push(feeds, &tracer->shards[i].feed);
	return NULL;
}

struct error *tracer_attach(struct tracer *tracer, const char *program)
{
	struct bpf_link *link = bpf_program__attach(tracer_program(tracer, program));

	if (!link)
		return tracer_error(tracer, errno, "attach a program");
	vec_push(&tracer->links, link);
	return NULL;
}

int tracer_iterate(const struct bpf_link *link)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(link));
	ssize_t got = -1;
	uint8_t byte;

	/* It prints nothing, so one read takes it through every task. */
	while (iterator >= 0 && (got = read(iterator, &byte, 1)) < 0 &&
	       (errno == EAGAIN || errno == EINTR))
		;
	return got < 0 ? errno : 0;
}

struct error *tracer_start(struct tracer *tracer)
{
	int seeds = bpf_map__fd(tracer_map(tracer, "seeds"));
	uint8_t byte = 1;

	vec_for_each(id, target_seeds(tracer->context->target))
		if (bpf_map_update_elem(seeds, id, &byte, BPF_ANY))
			return tracer_error(tracer, errno, "list the target");
	TRY(tracer_attach(tracer, "target_fork"));
	TRY(tracer_attach(tracer, "target_exec"));
	TRY(tracer_attach(tracer, "target_seed"));

	int errnum = tracer_iterate(vec_last(&tracer->links));

	if (errnum)
		return tracer_error(tracer, errnum, "mark the target's tasks");
	__atomic_store_n(&tracer->state->running, true, __ATOMIC_SEQ_CST);
	return NULL;
}

void tracer_stop(struct tracer *tracer)
{
	if (tracer->state)
		__atomic_store_n(&tracer->state->running, false, __ATOMIC_SEQ_CST);
	vec_for_each(link, &tracer->links)
		bpf_link__destroy(*link);
	vec_deinit(&tracer->links);
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	tracer_stop(tracer);
	for (uint32_t i = 0; i < tracer->shard_count && tracer->shards[i].tracer; i++) {
		ring_unmap(&tracer->shards[i].ring);
		if (i)
			fd_close(&tracer->shards[i].feed.fd);
	}
	if (tracer->state)
		munmap(tracer->state, sizeof(*tracer->state));
	if (tracer->losses)
		munmap(tracer->losses, tracer->spec.kinds * sizeof(*tracer->losses));
	if (tracer->lanes)
		munmap(tracer->lanes, lanes_footprint(tracer));
	bpf_object__close(tracer->object);
	free(tracer->reported);
	free(tracer);
}
