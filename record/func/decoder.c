#include "record/func/decoder.h"

#define MAX_HELD_BYTES (256 * MiB)
#define CHAIN_HEAD 16 /* PERF_CONTEXT_USER and the probe's address */

struct held_stack {
	size_t size;
	struct raw_stack stack;
	uint8_t bytes[];
};

static void release_all(struct call_decoder *decoder)
{
	map_for_each(entry, &decoder->stacks)
		free(entry->pointer);
	map_clear(&decoder->stacks);
	decoder->held_bytes = 0;
}

static struct held_stack *take_stack(struct call_decoder *decoder, uint64_t id)
{
	struct held_stack *held = map_get_pointer(&decoder->stacks, id);

	if (held) {
		map_remove(&decoder->stacks, id);
		decoder->held_bytes -= held->size;
	}
	return held;
}

/* The function has no frame yet, so a walk of frame pointers skips its caller; x86 mends some. */
static struct bytes add_caller(struct bytes chain, uint64_t caller, struct buf *room)
{
	if (chain.size < CHAIN_HEAD || (chain.size >= CHAIN_HEAD + sizeof(caller) &&
					!memcmp(chain.data + CHAIN_HEAD, &caller, sizeof(caller))))
		return chain;
	room->size = 0;
	buf_put(room, chain.data, CHAIN_HEAD);
	buf_put(room, &caller, sizeof(caller));
	buf_put(room, chain.data + CHAIN_HEAD, chain.size - CHAIN_HEAD);
	return buf_bytes(room);
}

void call_decoder_hold(struct call_decoder *decoder, const struct func_stack *record,
		       struct raw_event *raw)
{
	raw->type = RAW_NONE;
	raw->stack.chain = add_caller(raw->stack.chain, record->return_address, &decoder->data);
	free(take_stack(decoder, record->id));
	/* Nothing else would release the stacks of calls that were lost. */
	if (decoder->held_bytes > MAX_HELD_BYTES)
		release_all(decoder);

	const size_t size = sizeof(struct held_stack) + raw_stack_size(&raw->stack);
	struct held_stack *held = mem_alloc(size);

	held->size = size;
	held->stack = raw_stack_copy(&raw->stack, held->bytes);
	map_put_pointer(&decoder->stacks, record->id, held);
	decoder->held_bytes += size;
}

static struct raw_stack stack_of(struct call_decoder *decoder, const struct func_call *call)
{
	const struct held_stack *held = map_get_pointer(&decoder->stacks, call->id);

	/* After a survey, the call still needs its stack. */
	if (!call->header.interim) {
		free(decoder->last);
		decoder->last = take_stack(decoder, call->id);
	}
	if (call->flags & FUNC_REPLACED)
		return (struct raw_stack){ .mode = RAW_MODE_NONE };
	if (held)
		return held->stack;
	return (struct raw_stack){ RAW_MODE_USER, call->ip, .has_memory = decoder->wants_stacks,
				   .shortened = decoder->wants_stacks };
}

void call_decoder_decode(struct call_decoder *decoder, const struct recipe *recipe,
			 struct bytes record, struct raw_event *raw)
{
	const struct func_call *call = (const void *)record.data;

	if (record.size < recipe->plan.record_bytes) {
		raw->type = RAW_LOST;
		raw->lost.count = 1;
		raw->lost.cause = LOSS_CAPTURE;
		return;
	}
	raw->event_type = EVENT_CALL;
	raw->time = call->entered;
	raw->duration = call->header.time - MIN(call->entered, call->header.time);
	raw->parts = PART_DURATION;
	if (call->flags & FUNC_UNFINISHED) {
		raw->flags |= EVENT_UNFINISHED;
	} else if (recipe->plan.result_size) {
		raw->parts |= PART_RESULT;
		raw->ret = call->ret;
	}
	raw->stack = stack_of(decoder, call);
	decoder->data.size = 0;
	recipe_encode(recipe, call, &decoder->data);
	raw->data = buf_bytes(&decoder->data);
}

void call_decoder_deinit(struct call_decoder *decoder)
{
	release_all(decoder);
	map_deinit(&decoder->stacks);
	free(decoder->last);
	buf_deinit(&decoder->data);
}
