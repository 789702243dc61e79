/* The rings and lanes that all BPF captures write to, as feeds of the pipeline. */
#pragma once

#include "record/bpf/client.h"
#include "record/bpf/ring.h"
#include "record/bpf/stack.h"

/* A ring, and some of the lanes. */
struct shard {
	struct feed feed;
	struct buffers *buffers;
	struct ring ring;
};

/* The caller sets the first three, and zeroes the rest. */
struct buffers {
	const struct clients *clients;
	const struct tracer_config *config;
	uint32_t cpu_slots;

	struct shard shards[TRACER_MAX_RINGS];
	struct tracer_state *state; /* these two are shared with the programs */
	void *lanes;

	uint64_t reported_losses; /* the drain thread's */
	struct python *python;
	struct stack_decoder stacks; /* the worker thread's */
};

/* Before @client is loaded: sizes its maps, or after the first client, has it use that one's. */
struct error *buffers_prepare(const struct buffers *buffers, const struct client *client);

/* Once all clients are loaded. Adds a feed for each ring. */
struct error *buffers_open(struct buffers *buffers, struct feeds *feeds);

/* Before the pipeline runs: drops all records, and sets @heard for each client that wrote one. */
void buffers_discard(struct buffers *buffers, bool *heard);

/* In any state. */
void buffers_deinit(struct buffers *buffers);
