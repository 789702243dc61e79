#include "record/sched/decoder.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "record/bpf/path.h"

/* A copy of a stack record. */
struct held_stack {
	uint64_t since;
	struct bytes kernel;
	struct raw_stack user;
	uint8_t bytes[];
};

void sched_decoder_init(struct sched_decoder *decoder, bool names_futexes)
{
	decoder->names_futexes = names_futexes;
	call_traits_fill(decoder->calls);
	decoder->recorder = getpid();
}

static void make_loss(struct raw_event *raw)
{
	*raw = (struct raw_event){ .type = RAW_LOST,
				   .pid = -1,
				   .tid = -1,
				   .cpu = -1,
				   .time = raw->time,
				   .schema = raw->schema,
				   .lost = { .count = 1, .cause = LOSS_CAPTURE } };
}

/* Stacks. */

/* The caller owns the result, which may be NULL. */
static struct held_stack *take_stack(struct map *held, int32_t tid)
{
	struct held_stack *stack = map_get_pointer(held, tid);

	if (stack)
		map_remove(held, tid);
	return stack;
}

static void hold_stack(struct map *held, struct bytes bytes, const struct raw_event *raw)
{
	const struct stack_record *record = (const struct stack_record *)bytes.data;

	if (bytes.size < sizeof(*record) || record->frames > (bytes.size - sizeof(*record)) / 8)
		return;

	size_t kernel_size = record->frames * 8;
	struct held_stack *stack =
		mem_alloc(sizeof(*stack) + kernel_size + raw_stack_size(&raw->stack));

	stack->since = record->head.since;
	stack->kernel = bytes_of(memcpy(stack->bytes, record->kernel, kernel_size), kernel_size);
	stack->user = raw_stack_copy(&raw->stack, stack->bytes + kernel_size);
	free(take_stack(held, raw->tid));
	map_put_pointer(held, raw->tid, stack);
}

/* Moves the stack of @record's wait to @place. One that was held for a lost wait is dropped. */
static const struct held_stack *claim_stack(struct map *held, const struct wait_record *record,
					    struct held_stack **place)
{
	free(*place);
	*place = take_stack(held, record->head.header.tid);
	return *place && (*place)->since == record->head.since ? *place : NULL;
}

/* Puts the addresses of @kernel on top of @stack, whose chain is then in @chain. */
static void add_kernel_frames(struct raw_stack *stack, struct bytes kernel, struct buf *chain)
{
	const uint64_t marker = PERF_CONTEXT_KERNEL;

	if (!kernel.size)
		return;
	chain->size = 0;
	buf_put(chain, &marker, sizeof(marker));
	buf_put(chain, kernel.data, kernel.size);
	buf_put(chain, stack->chain.data, stack->chain.size);
	stack->chain = buf_bytes(chain);
	stack->chain_limit += stack->chain_limit ? kernel.size / 8 : 0;
	stack->mode = RAW_MODE_KERNEL;
	memcpy(&stack->ip, kernel.data, sizeof(stack->ip));
}

/* A survey's stacks are held apart, so that it takes none from the wait when that ends. */
static struct map *sleepers_of(struct sched_decoder *decoder, const struct sched_record *record)
{
	return record->header.interim ? &decoder->surveyed : &decoder->sleepers;
}

static void set_sleeper_stack(struct sched_decoder *decoder, const struct wait_record *record,
			      struct raw_stack *stack)
{
	const struct held_stack *held =
		claim_stack(sleepers_of(decoder, &record->head), record, &decoder->sleeper);

	if (record->user_ip && held) {
		*stack = held->user;
	} else if (record->user_ip) {
		decoder->leaf[0] = PERF_CONTEXT_USER;
		decoder->leaf[1] = record->user_ip;
		*stack =
			(struct raw_stack){ .mode = RAW_MODE_USER,
					    .ip = record->user_ip,
					    .chain = bytes_of(decoder->leaf, sizeof(decoder->leaf)),
					    .shortened = true };
	}
	add_kernel_frames(stack, bytes_of(record + 1, record->frames * sizeof(uint64_t)),
			  &decoder->chain);
	stack->in_hook = record->site.flags & WAIT_SEEN_LATE;
}

/* Waits. */

static enum wait_ender ender_of(const struct wait_record *record)
{
	if (!(record->site.flags & (WAIT_IS_BLOCKED | WAIT_IS_BIRTH)))
		return ENDER_UNKNOWN;
	switch (record->waker.kind) {
	case WAKER_TASK:
	case WAKER_EXITING_TASK:
		return ENDER_TASK;
	case WAKER_TIMER:
		return ENDER_TIMER;
	case WAKER_INTERRUPT:
		return ENDER_INTERRUPT;
	default:
		return ENDER_UNKNOWN;
	}
}

static void set_peer(struct sched_decoder *decoder, const struct wait_record *record,
		     struct raw_peer *peer)
{
	const struct waker *waker = &record->waker;
	const struct held_stack *held =
		record->head.header.interim ?
			NULL :
			claim_stack(&decoder->wakers, record, &decoder->waker);
	const bool is_task = waker->kind == WAKER_TASK || waker->kind == WAKER_EXITING_TASK;

	if (!is_task && !held)
		return;
	*peer = (struct raw_peer){ .present = true, .pid = -1, .tid = -1, .time = waker->time };
	/* A task in an outer pid namespace has no number. */
	if (is_task && waker->tid > 0) {
		peer->pid = waker->pid;
		peer->tid = waker->tid;
		peer->comm = memcpy(decoder->waker_comm, waker->comm, sizeof(waker->comm));
	}
	if (held) {
		peer->stack = held->user;
		add_kernel_frames(&peer->stack, held->kernel, &decoder->waker_chain);
		peer->stack.in_hook = true;
		peer->stack.in_interrupt = !is_task;
	}
}

/* How much of the wait passed before the wake-up. */
static uint64_t blocked_time(const struct wait_record *record, uint64_t duration)
{
	const uint64_t since = record->head.since;

	if (!(record->site.flags & WAIT_IS_BLOCKED))
		return 0;
	if (record->waker.kind == WAKER_NONE)
		return duration;
	return MIN(record->waker.time - MIN(record->waker.time, since), duration);
}

static void decode_wait(struct sched_decoder *decoder, const struct wait_record *record,
			struct raw_event *raw)
{
	static const struct call_traits no_call;
	const struct wait_site *site = &record->site;
	const struct call_traits *call =
		site->call < ARRAY_SIZE(decoder->calls) ? &decoder->calls[site->call] : &no_call;
	struct wait wait = {
		.cause = wait_cause_of(record, call),
		.blocked = blocked_time(record, raw->duration),
		.ended_by = ender_of(record),
		.address = call->takes_futex ? site->argument : 0,
		.syscall = bytes_of_string(call->name ?: ""),
	};

	wait.runnable = raw->duration - wait.blocked;
	if (record->path_size && wait_is_on_descriptor(record, wait.cause)) {
		const uint8_t *path = (const uint8_t *)(record + 1) + record->frames * 8L;

		decoder->path.size = 0;
		path_spell(&decoder->path, bytes_of(path, record->path_size), record->path_form);
		wait.object = buf_bytes(&decoder->path);
	}
	decoder->data.size = 0;
	wait_encode(&wait, &decoder->data);

	raw->event_type = EVENT_WAIT;
	raw->data = buf_bytes(&decoder->data);
	raw->period = raw->duration;
	raw->cpu = site->cpu;
	raw->futex = decoder->names_futexes ? wait.address : 0;
	raw->flags = (site->flags & WAIT_IS_EARLY ? EVENT_SYNTHESIZED : 0) |
		     (site->flags & WAIT_IS_UNFINISHED ? EVENT_UNFINISHED : 0);
	set_sleeper_stack(decoder, record, &raw->stack);
	set_peer(decoder, record, &raw->peer);
}

static bool is_whole_wait(struct bytes bytes)
{
	const struct wait_record *record = (const struct wait_record *)bytes.data;

	return bytes.size >= sizeof(*record) &&
	       bytes.size - sizeof(*record) >= record->frames * 8UL + record->path_size;
}

static void set_interval(struct raw_event *raw, uint64_t since)
{
	raw->parts = PART_DURATION;
	raw->duration = raw->time - MIN(since, raw->time);
	raw->time -= raw->duration;
}

void sched_decode(struct sched_decoder *decoder, struct bytes bytes, struct raw_event *raw)
{
	const struct sched_record *record = (const struct sched_record *)bytes.data;

	/* The thread of the self-test may leave its CPU only after that has ended. */
	if (unlikely(raw->pid == decoder->recorder)) {
		raw->type = RAW_NONE;
		return;
	}
	switch (record->header.kind) {
	case SCHED_WAIT:
		set_interval(raw, record->since);
		if (is_whole_wait(bytes))
			decode_wait(decoder, (const struct wait_record *)record, raw);
		else
			make_loss(raw);
		break;
	case SCHED_RUNNING:
		set_interval(raw, record->since);
		raw->event_type = EVENT_RUNNING;
		raw->schema = NULL;
		raw->period = 0;
		break;
	case SCHED_SLEEPER_STACK:
		hold_stack(sleepers_of(decoder, record), bytes, raw);
		raw->type = RAW_NONE;
		break;
	case SCHED_WAKER_STACK:
		hold_stack(&decoder->wakers, bytes, raw);
		raw->type = RAW_NONE;
		break;
	case SCHED_ARGV:
		lives_take_argv(&decoder->lives, record, bytes.size, raw);
		break;
	default:
		free(take_stack(&decoder->sleepers, raw->tid));
		free(take_stack(&decoder->surveyed, raw->tid));
		lives_take_status(&decoder->lives, record->status, raw);
		break;
	}
}

static void free_stacks(struct map *held)
{
	map_for_each(entry, held)
		free(entry->pointer);
	map_deinit(held);
}

void sched_decoder_deinit(struct sched_decoder *decoder)
{
	lives_deinit(&decoder->lives);
	free_stacks(&decoder->sleepers);
	free_stacks(&decoder->surveyed);
	free_stacks(&decoder->wakers);
	free(decoder->sleeper);
	free(decoder->waker);
	buf_deinit(&decoder->data);
	buf_deinit(&decoder->path);
	buf_deinit(&decoder->chain);
	buf_deinit(&decoder->waker_chain);
}
