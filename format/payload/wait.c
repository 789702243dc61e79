#include "format/payload/wait.h"

enum {
	AT_CAUSE,
	AT_OBJECT,
	AT_BLOCKED,
	AT_RUNNABLE,
	AT_ENDED_BY,
	AT_ADDRESS,
	AT_SYSCALL,
};

#define NAMED(value, name) [value] = { value, name }

static const struct value_name causes[WAIT_CAUSES] = {
	NAMED(WAIT_OTHER, "other"),
	NAMED(WAIT_LOCK, "lock"),
	NAMED(WAIT_SLEEP, "sleep"),
	NAMED(WAIT_DISK, "disk"),
	NAMED(WAIT_NETWORK, "network"),
	NAMED(WAIT_PIPE, "pipe"),
	NAMED(WAIT_CHILD, "child"),
	NAMED(WAIT_POLL, "poll"),
	NAMED(WAIT_PAGE_FAULT, "page fault"),
	NAMED(WAIT_PREEMPTED, "preempted"),
	NAMED(WAIT_THROTTLED, "cgroup throttling"),
};

static const struct value_name enders[ENDERS] = {
	NAMED(ENDER_UNKNOWN, "unknown"),
	NAMED(ENDER_TASK, "task"),
	NAMED(ENDER_TIMER, "timer"),
	NAMED(ENDER_INTERRUPT, "interrupt"),
};

static const struct named_field fields[] = {
	[AT_CAUSE] = { "cause", VALUE_CHOICE, .name_count = WAIT_CAUSES, .names = causes },
	[AT_OBJECT] = { "object", VALUE_TEXT, .flags = FIELD_IS_PRIVATE },
	[AT_BLOCKED] = { "blocked", VALUE_UNSIGNED, .unit = UNIT_NANOSECONDS },
	[AT_RUNNABLE] = { "runnable", VALUE_UNSIGNED, .unit = UNIT_NANOSECONDS },
	[AT_ENDED_BY] = { "ended_by", VALUE_CHOICE, .name_count = ENDERS, .names = enders },
	[AT_ADDRESS] = { "address", .type = VALUE_ADDRESS },
	[AT_SYSCALL] = { "syscall", .type = VALUE_TEXT },
};

const struct field_list wait_fields = { fields, ARRAY_SIZE(fields) };

void wait_encode(const struct wait *wait, struct buf *out)
{
	struct field_values values;

	values.present = 0;
	field_set_number(&values, AT_CAUSE, wait->cause);
	field_set_number(&values, AT_BLOCKED, wait->blocked);
	field_set_number(&values, AT_RUNNABLE, wait->runnable);
	if (wait->object.size)
		field_set_text(&values, AT_OBJECT, wait->object);
	if (wait->ended_by)
		field_set_number(&values, AT_ENDED_BY, wait->ended_by);
	if (wait->address)
		field_set_number(&values, AT_ADDRESS, wait->address);
	if (wait->syscall.size)
		field_set_text(&values, AT_SYSCALL, wait->syscall);
	field_values_encode(&wait_fields, &values, out);
}

struct wait wait_decode(const struct event *event)
{
	struct field_values values;
	const struct field_slot *slots = values.slots;

	if (!field_values_decode(&wait_fields, event->data, &values))
		return (struct wait){ .blocked = event->duration };

	uint64_t blocked = MIN(slots[AT_BLOCKED].number, event->duration);

	return (struct wait){
		.cause = slots[AT_CAUSE].number < WAIT_CAUSES ? slots[AT_CAUSE].number : WAIT_OTHER,
		.blocked = blocked,
		.runnable = event->duration - blocked,
		.ended_by = slots[AT_ENDED_BY].number < ENDERS ? slots[AT_ENDED_BY].number :
								 ENDER_UNKNOWN,
		.object = slots[AT_OBJECT].text,
		.address = slots[AT_ADDRESS].number,
		.syscall = slots[AT_SYSCALL].text,
	};
}

const char *wait_cause_name(enum wait_cause cause)
{
	return causes[cause].name;
}

const char *wait_ender_name(enum wait_ender ender)
{
	return enders[ender].name;
}
