#include "record/sdt/plan.h"

#include "format/base/cursor.h"

_Static_assert(PLAN_MAX_ARGS == SDT_MAX_ARGS, "a plan can hold every argument");

uint8_t register_word(uint8_t dwarf)
{
#ifdef __aarch64__
	return dwarf == SDT_NO_REGISTER ? PLAN_NO_REGISTER : dwarf;
#else
	/* Where struct pt_regs has ax, dx, cx, bx, si, di, bp, sp and r8 to r15. */
	static const uint8_t words[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };

	return dwarf < ARRAY_SIZE(words) ? words[dwarf] : PLAN_NO_REGISTER;
#endif
}

static struct fetch fetch_make(const struct sdt_operand *operand, bool string)
{
	return (struct fetch){
		.offset = operand->offset,
		.flags = (operand->kind != SDT_UNREADABLE ? FETCH_READABLE : 0) |
			 (operand->kind == SDT_MEMORY ? FETCH_MEMORY : 0) |
			 (string ? FETCH_STRING : 0) | (operand->from_site ? FETCH_FROM_SITE : 0) |
			 (operand->from_thread ? FETCH_FROM_THREAD : 0) |
			 (operand->address_32bit ? FETCH_ADDRESS_32BIT : 0) |
			 (operand->index_32bit ? FETCH_INDEX_32BIT : 0) |
			 (operand->index_signed ? FETCH_INDEX_SIGNED : 0),
		.size = operand->size,
		.base = register_word(operand->base),
		.index = register_word(operand->index),
		.base_shift = operand->base_shift,
		.index_shift = operand->index_shift,
	};
}

struct site_plan plan_make(uint16_t kind, const struct sdt_args *args,
			   const struct probe_signature *signature, bool strings)
{
	struct site_plan plan = { .kind = kind, .count = args->count, .mark = MARK_TRACED };

	for (size_t i = 0; i < args->count; i++)
		plan.args[i] = fetch_make(&args->items[i],
					  strings && signature->args[i].type == PROBE_STR);
	return plan;
}

size_t plan_record_bytes(const struct site_plan *plan)
{
	size_t size = sizeof(struct hit) + PLAN_MAX_ARGS * sizeof(uint64_t);

	for (size_t i = 0; i < plan->count; i++)
		if (plan->args[i].flags & FETCH_STRING)
			size += sizeof(struct hit_string);
	return size;
}

void hit_encode(struct bytes record, const struct probe_signature *signature, bool strings,
		struct buf *out)
{
	const struct hit *hit = (const void *)record.data;
	struct cursor texts = cursor_over(record);
	size_t room = (record.size - sizeof(*hit)) / sizeof(*hit->values);

	cursor_take(&texts, sizeof(*hit) + signature->count * sizeof(*hit->values));
	for (size_t i = 0; i < signature->count; i++) {
		struct probe_value value = { PROBE_VALUE, i < room ? hit->values[i] : 0, { 0 } };

		if (i >= room || hit->unreadable >> i & 1) {
			value.state = PROBE_UNREADABLE;
		} else if (hit->has_string >> i & 1) {
			value.state = hit->string_cut >> i & 1 ? PROBE_STRING_CUT : PROBE_STRING;
			value.string = bytes_of_string(cursor_cstring(&texts));
		} else if (strings && signature->args[i].type == PROBE_STR && value.bits) {
			value.state = PROBE_STRING_UNREADABLE;
		}
		probe_value_encode(out, signature->args[i], &value);
	}
}
