/* Turns the records of the scheduler's programs into events. Worker thread only. */
#pragma once

#include "format/base/map.h"
#include "format/resolve/raw.h"
#include "record/sched/cause.h"
#include "record/sched/lives.h"

struct sched_decoder {
	struct call_traits calls[2 * SCHED_CALL_NUMBERS];
	pid_t recorder;
	bool names_futexes;
	struct lives lives;
	/* Stacks that have come ahead of their waits, by the tid of the thread that waits. */
	struct map sleepers, surveyed, wakers;

	/* What the last event points into. */
	struct held_stack *sleeper, *waker;
	struct buf data, path, chain, waker_chain;
	uint64_t leaf[2]; /* the chain of a sleeper whose user stack is missing */
	char waker_comm[sizeof((struct waker){ 0 }.comm) + 1];
};

void sched_decoder_init(struct sched_decoder *decoder, bool names_futexes);

/* As client_spec.decode. */
void sched_decode(struct sched_decoder *decoder, struct bytes bytes, struct raw_event *raw);

void sched_decoder_deinit(struct sched_decoder *decoder);
