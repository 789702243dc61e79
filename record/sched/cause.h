/* The cause of a wait. It never depends on the stack, which a short wait does not have. */
#pragma once

#include "bpf/sched.h"
#include "format/payload/wait.h"

/* What is known of the waits in one syscall. */
struct call_traits {
	const char *name;      /* NULL if the number is not known */
	enum wait_cause cause; /* unless its descriptor or the kernel tells better */
	bool takes_descriptor; /* its first argument is the one that it waits on */
	bool takes_futex;      /* ... or the address */
};

/* Fills an array that is indexed by wait_site.call. */
void call_traits_fill(struct call_traits calls[2 * SCHED_CALL_NUMBERS]);

/* @call is all zeroes for a thread that was not in a syscall. */
enum wait_cause wait_cause_of(const struct wait_record *record, const struct call_traits *call);

/* Whether the descriptor of a wait with that @cause is what the thread waited for. */
bool wait_is_on_descriptor(const struct wait_record *record, enum wait_cause cause);
