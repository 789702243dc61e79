#include "format/query/sum.h"

struct adder {
	struct visitor visitor;
	struct summand summand;
	bool added;
};

static void add(struct visitor *visitor, const struct value *value)
{
	struct adder *adder = container_of(visitor, struct adder, visitor);

	adder->summand.present = true;
	if (value->type != VALUE_UNSIGNED &&
	    (value->type != VALUE_SIGNED || (int64_t)value->number < 0))
		return;
	adder->added = true;
	adder->summand.amount = add_saturating(adder->summand.amount, value->number);
	adder->summand.unit = value->unit;
}

struct summand summand_of(const struct field_ref *field, struct field_reader *reader,
			  const struct event *event)
{
	struct adder adder = { .visitor.accept = add };
	struct summand *summand = &adder.summand;

	field_ref_visit(field, reader, event, &adder.visitor);
	summand->unusable = summand->present && !adder.added;
	if (event->clipped && field->builtin && summand->unit == UNIT_NANOSECONDS)
		summand->amount = event_time_within(event);
	if (!(event->parts & PART_DURATION) &&
	    __builtin_mul_overflow(summand->amount, event->period, &summand->amount))
		summand->amount = UINT64_MAX;
	return *summand;
}
