#include "record/syscall/ignored.h"

#include <linux/futex.h>
#include <linux/sched.h>

#ifdef __aarch64__
#define CLONE_TLS_ARG 3
#define CLONE_CHILD_TID_ARG 4
#else
#define CLONE_CHILD_TID_ARG 3
#define CLONE_TLS_ARG 4
#endif

#define ALWAYS 0, 0, 0
#define FUTEX_OP_IS(op) 1, (uint32_t)FUTEX_CMD_MASK, op
#define CLONE_LACKS(flags) 0, flags, 0

/* The rows of one call are adjacent. */
static const struct ignored_argument rows[] = {
	/* pos_h: on a 64-bit machine pos_l holds the whole offset. */
	{ "preadv", 4, ALWAYS },
	{ "pwritev", 4, ALWAYS },
	{ "preadv2", 4, ALWAYS },
	{ "pwritev2", 4, ALWAYS },

	{ "futex", 2, FUTEX_OP_IS(FUTEX_LOCK_PI) }, /* val */
	{ "futex", 2, FUTEX_OP_IS(FUTEX_LOCK_PI2) },
	{ "futex", 3, FUTEX_OP_IS(FUTEX_WAKE_BITSET) }, /* utime */
	{ "futex", 4, FUTEX_OP_IS(FUTEX_WAKE_BITSET) }, /* uaddr2 */
	{ "futex", 4, FUTEX_OP_IS(FUTEX_WAIT_BITSET) },
	{ "futex", 5, FUTEX_OP_IS(FUTEX_REQUEUE) }, /* val3 */
	{ "futex", 5, FUTEX_OP_IS(FUTEX_WAIT_REQUEUE_PI) },

	{ "clone", 2, CLONE_LACKS(CLONE_PARENT_SETTID | CLONE_PIDFD) },
	{ "clone", CLONE_CHILD_TID_ARG, CLONE_LACKS(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID) },
	{ "clone", CLONE_TLS_ARG, CLONE_LACKS(CLONE_SETTLS) },
};

struct ignored_arguments ignored_arguments_of(const char *call)
{
	struct ignored_arguments found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (!strcmp(rows[i].call, call) && !found.count++)
			found.items = &rows[i];
	return found;
}

uint8_t ignored_arguments_in(struct ignored_arguments ignored, const __u64 *args)
{
	uint8_t bits = 0;

	for (size_t i = 0; i < ignored.count; i++) {
		const struct ignored_argument *row = &ignored.items[i];

		if ((args[row->selector] & row->mask) == row->value)
			bits |= 1U << row->arg;
	}
	return bits;
}
