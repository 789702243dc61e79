#include "record/bpf/buffers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "format/base/io.h"
#include "format/base/prefetch.h"
#include "record/bpf/lane.h"
#include "record/bpf/refusal.h"
#include "record/python/python.h"

/* Draining and decoding. */

static void report_count(const struct client *client, struct batch *batch, uint32_t kind,
			 const __u64 *counter, __u64 *reported, enum loss_cause cause)
{
	uint64_t count = __atomic_load_n(counter, __ATOMIC_RELAXED);

	if (count != *reported)
		batch_add_loss(batch, client->spec.schema(client->spec.owner, kind), -1,
			       count - *reported, cause);
	*reported = count;
}

static void report_losses(struct buffers *buffers, struct batch *batch, bool last)
{
	uint64_t total = __atomic_load_n(&buffers->state->losses, __ATOMIC_ACQUIRE);

	if (total == buffers->reported_losses && !last)
		return;
	buffers->reported_losses = total;
	vec_for_each(client, buffers->clients) {
		for (uint32_t kind = 0; kind < client->spec.kinds; kind++) {
			struct tracer_losses *now = &client->losses[kind];
			struct tracer_losses *old = &client->reported[kind];

			report_count(client, batch, kind, &now->ring, &old->ring, LOSS_RING);
			report_count(client, batch, kind, &now->capture, &old->capture,
				     LOSS_CAPTURE);
		}
	}
}

/* Who wrote @record; NULL unless its header and the place of its stack make sense. */
static const struct client *client_of(const struct buffers *buffers, struct bytes record)
{
	const struct record_header *header = (const void *)record.data;

	if (record.size < sizeof(*header) || header->client >= buffers->clients->count)
		return NULL;

	const struct client *client = &buffers->clients->items[header->client];
	size_t body = record.size;

	if (header->stack_at) {
		const struct record_stack *stack = (const void *)(record.data + header->stack_at);

		if (header->stack_at % 8 || header->stack_at + sizeof(*stack) > record.size ||
		    stack->body_end > header->stack_at ||
		    stack->python_bytes > record.size - header->stack_at - sizeof(*stack))
			return NULL;
		body = stack->body_end;
	}
	return body >= client->spec.least_bytes && header->kind < client->spec.kinds ? client :
										       NULL;
}

/* Passes each record of the shard's lanes and ring to @visit. */
static inline void shard_read(struct shard *shard, bool wait,
			      void (*visit)(struct shard *shard, struct bytes record,
					    void *context),
			      void *context)
{
	const struct buffers *buffers = shard->buffers;
	uint32_t lanes = buffers->lanes ? buffers->cpu_slots : 0;
	struct bytes record;

	for (uint32_t slot = shard - buffers->shards; slot < lanes;
	     slot += buffers->config->ring_count) {
		struct lane lane = lane_begin(buffers->lanes, buffers->config, slot);

		while (lane_next(&lane, &record))
			visit(shard, record, context);
	}
	ring_begin(&shard->ring);
	while (ring_next(&shard->ring, wait, &record))
		visit(shard, record, context);
}

static void queue_record(struct shard *shard, struct bytes record, void *batch)
{
	const struct client *client = client_of(shard->buffers, record);
	const struct record_header *header = (const void *)record.data;

	if (unlikely(!client)) {
		const struct client_spec *first = &shard->buffers->clients->items->spec;

		batch_add_loss(batch, first->schema(first->owner, 0), -1, 1, LOSS_CAPTURE);
		return;
	}

	const struct schema *schema = client->spec.schema(client->spec.owner, header->kind);
	void *copy = schema ? batch_add(batch, &shard->feed, header->time, record.size, schema) :
			      batch_try_add(batch, &shard->feed, header->time, record.size);

	if (copy)
		memcpy(copy, record.data, record.size);
}

static void shard_drain(struct feed *feed, struct batch *batch, bool last)
{
	struct shard *shard = container_of(feed, struct shard, feed);
	struct buffers *buffers = shard->buffers;

	shard_read(shard, last, queue_record, batch);

	uint32_t pressure = batch_under_pressure(batch);

	if (pressure != __atomic_load_n(&buffers->state->pressure, __ATOMIC_RELAXED))
		__atomic_store_n(&buffers->state->pressure, pressure, __ATOMIC_RELAXED);
	if (shard == buffers->shards)
		report_losses(buffers, batch, last);
}

static void shard_decode(struct feed *feed, struct bytes record, struct raw_event *raw)
{
	struct buffers *buffers = container_of(feed, struct shard, feed)->buffers;
	const struct record_header *header = (const void *)record.data;
	const struct client_spec *spec = &buffers->clients->items[header->client].spec;

	*raw = (struct raw_event){
		.type = RAW_MEASURED,
		.pid = header->pid,
		.tid = header->tid,
		.cpu = header->cpu,
		.time = header->time,
		.cgroup = header->cgroup,
		.schema = spec->schema(spec->owner, header->kind),
		.period = 1,
	};
	if (header->stack_at) {
		const struct record_stack *stack = (const void *)(record.data + header->stack_at);
		const size_t end = record.size - stack->python_bytes;

		stack_decode(&buffers->stacks, stack, end - header->stack_at - sizeof(*stack),
			     &raw->stack);
		raw->stack.script = python_resolve(
			buffers->python, bytes_of(record.data + end, stack->python_bytes));
		record.size = stack->body_end;
	}
	spec->decode(spec->owner, record, raw);
	if (unlikely(header->interim))
		raw->flags |= EVENT_INTERIM | EVENT_UNFINISHED;
}

static void note_writer(struct shard *shard, struct bytes record, void *heard)
{
	const struct client *client = client_of(shard->buffers, record);

	if (client)
		((bool *)heard)[client - shard->buffers->clients->items] = true;
}

void buffers_discard(struct buffers *buffers, bool *heard)
{
	for (uint32_t i = 0; i < buffers->config->ring_count; i++)
		shard_read(&buffers->shards[i], true, note_writer, heard);
}

/* Setting up. */

static uint32_t scratch_slot_size(const struct tracer_config *config)
{
	return roundup(sizeof(struct scratch_header) + config->record_bytes + config->stack_room,
		       CACHE_LINE_SIZE);
}

static int reuse_map(struct bpf_map *map, const struct bpf_map *existing)
{
	return bpf_map__reuse_fd(map, bpf_map__fd(existing));
}

struct error *buffers_prepare(const struct buffers *buffers, const struct client *client)
{
	const struct tracer_config *config = buffers->config;
	const struct skeleton *bpf = &client->bpf, *first = &buffers->clients->items->bpf;

	bpf_map__set_max_entries(bpf->losses, client->spec.kinds);
	if (client->spec.lanes) {
		bpf_map__set_max_entries(*client->spec.lanes, buffers->cpu_slots);
		bpf_map__set_value_size(*client->spec.lanes, lane_footprint(config));
	}
	if (bpf == first) {
		bpf_map__set_max_entries(bpf->first_ring, config->ring_bytes);
		bpf_map__set_max_entries(bpf->scratch, config->scratch_slots);
		bpf_map__set_value_size(bpf->scratch, scratch_slot_size(config));
		return NULL;
	}
	if (reuse_map(bpf->state, first->state) || reuse_map(bpf->marks, first->marks) ||
	    reuse_map(bpf->first_ring, first->first_ring) || reuse_map(bpf->rings, first->rings) ||
	    reuse_map(bpf->scratch, first->scratch))
		return refusal_explain(errno, "share the buffers");
	return NULL;
}

static void *map_memory(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static size_t lanes_footprint(const struct buffers *buffers)
{
	return buffers->cpu_slots * lane_footprint(buffers->config);
}

static struct error *open_rings(struct buffers *buffers, const struct skeleton *bpf)
{
	uint32_t size = buffers->config->ring_bytes, count = buffers->config->ring_count;
	uint32_t keys[TRACER_MAX_RINGS];
	int fds[TRACER_MAX_RINGS];

	for (uint32_t i = 0; i < count; i++) {
		struct shard *shard = &buffers->shards[i];

		keys[i] = i;
		fds[i] = i ? bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, size, NULL) :
			     bpf_map__fd(bpf->first_ring);
		if (fds[i] < 0)
			return refusal_explain(errno, "create a ring");
		shard->buffers = buffers;
		shard->feed = (struct feed){ .fd = fds[i],
					     .cpu = i * buffers->cpu_slots / count,
					     .drain = shard_drain,
					     .decode = shard_decode };

		int errnum = ring_map(&shard->ring, fds[i], size);

		if (errnum)
			return refusal_explain(errnum, "map a ring");
	}
	if (count > 1 && bpf_map_update_batch(bpf_map__fd(bpf->rings), keys, fds, &count, NULL))
		return refusal_explain(errno, "install the rings");
	return NULL;
}

struct error *buffers_open(struct buffers *buffers, struct feeds *feeds)
{
	const struct skeleton *first = &buffers->clients->items->bpf;

	stack_decoder_init(&buffers->stacks, buffers->config->stacks);
	buffers->state = map_memory(first->state, sizeof(*buffers->state));
	if (!buffers->state)
		return refusal_explain(errno, "map the counters");
	vec_for_each(client, buffers->clients) {
		client->reported = mem_zalloc(client->spec.kinds, sizeof(*client->reported));
		client->losses = map_memory(client->bpf.losses,
					    client->spec.kinds * sizeof(*client->losses));
		if (!client->losses)
			return refusal_explain(errno, "map the counters");
		if (!client->spec.lanes || !buffers->config->lane_bytes)
			continue;
		buffers->lanes = map_memory(*client->spec.lanes, lanes_footprint(buffers));
		if (!buffers->lanes)
			return refusal_explain(errno, "map the lanes");
	}
	TRY(open_rings(buffers, first));
	for (uint32_t i = 0; i < buffers->config->ring_count; i++)
		vec_push(feeds, &buffers->shards[i].feed);
	return NULL;
}

void buffers_deinit(struct buffers *buffers)
{
	for (uint32_t i = 0; i < TRACER_MAX_RINGS && buffers->shards[i].buffers; i++) {
		ring_unmap(&buffers->shards[i].ring);
		if (i)
			fd_close(&buffers->shards[i].feed.fd);
	}
	vec_for_each(client, buffers->clients) {
		if (client->losses)
			munmap(client->losses, client->spec.kinds * sizeof(*client->losses));
		free(client->reported);
	}
	if (buffers->state)
		munmap(buffers->state, sizeof(*buffers->state));
	if (buffers->lanes)
		munmap(buffers->lanes, lanes_footprint(buffers));
}
