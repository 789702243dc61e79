#include "record/bpf/stack.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include "format/base/io.h"

void stack_decoder_init(struct stack_decoder *decoder, enum tracer_stacks method)
{
	int64_t limit = file_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack",
					 PERF_MAX_STACK_DEPTH);

	*decoder = (struct stack_decoder){ .method = method,
					   .chain_limit = MIN(limit, TRACER_MAX_FRAMES) };
}

#ifdef __aarch64__

/* x0 to x30, sp and pc: perf numbers them as they lie. */
static void decode_regs(uint64_t *out, const __u64 *regs, struct raw_stack *stack)
{
	enum {
		COUNT = 33,
		PSTATE = 33,
		PSTATE_AARCH32 = 0x10
	};

	memcpy(out, regs, COUNT * sizeof(*out));
	stack->regs = bytes_of(out, COUNT * sizeof(*out));
	stack->regs_mask = (UINT64_C(1) << COUNT) - 1;
	stack->regs_32bit = regs[PSTATE] & PSTATE_AARCH32;
}

#else

static void decode_regs(uint64_t *out, const __u64 *regs, struct raw_stack *stack)
{
	enum {
		CS = 17,
		CS_32BIT = 0x23
	};
	/* Where struct pt_regs has ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15. */
	static const uint8_t words[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		out[i] = regs[words[i]];
	stack->regs = bytes_of(out, ARRAY_SIZE(words) * sizeof(*out));
	stack->regs_mask = 0xff01ff;
	stack->regs_32bit = (uint16_t)regs[CS] == CS_32BIT;
}

#endif

void stack_decode(struct stack_decoder *decoder, const struct record_stack *record, size_t size,
		  struct raw_stack *stack)
{
	size_t regs_size = REGS_WORDS * sizeof(__u64);

	if (decoder->method == TRACER_STACKS_WALK && size >= 2 * sizeof(__u64)) {
		stack->mode = RAW_MODE_USER;
		stack->ip = record->data[1];
		stack->chain = bytes_of(record->data, size);
		stack->chain_limit = decoder->chain_limit;
	} else if (decoder->method == TRACER_STACKS_COPY && size >= regs_size) {
		stack->mode = RAW_MODE_USER;
		stack->ip = record->data[REGS_IP];
		decode_regs(decoder->regs, record->data, stack);
		stack->has_memory = true;
		stack->shortened = record->shortened;
		stack->memory = bytes_of(record->data + REGS_WORDS, size - regs_size);
	}
}
