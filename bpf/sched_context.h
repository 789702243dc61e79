/*
 * On whose behalf a CPU runs: the current task, a timer or an interrupt.
 *
 * The kernel's preempt count tells the first from the others, but on x86 a program can read it only
 * with CONFIG_KALLSYMS_ALL. So the entries and exits of interrupts are followed instead.
 *
 * A packet that is sent over loopback or a veth is received in a softirq, which runs on the
 * sender's own stack as soon as it enables softirqs again. That softirq is the sender's.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/sched.h"

#define TIMER_SOFTIRQ 1
#define NET_RX_SOFTIRQ 3
#define HRTIMER_SOFTIRQ 8

struct cpu_context {
	__u8 in_hardirq, in_hrtimer, in_softirq, softirq;
	__u8 sent_packet; /* the current task has, and NET_RX_SOFTIRQ has not finished since */
	__u64 current;	  /* the task that the last switch seen here brought in */
	/* The current task is back from a long wait, whose user stack has still to be sent. */
	struct {
		__u64 since, until; /* 0 if there is none */
		__u64 sp;
		__s32 tid;
	} owed;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_context);
} contexts SEC(".maps");

static __always_inline struct cpu_context *context_here(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&contexts, &zero);
}

/* No interrupt spans a switch, so a missed exit does no lasting harm. */
static __always_inline void context_switched(struct cpu_context *cpu)
{
	cpu->in_hardirq = cpu->in_hrtimer = cpu->in_softirq = cpu->sent_packet = false;
}

static __always_inline enum waker_kind context_waker(const struct cpu_context *cpu)
{
	if (cpu->in_hrtimer)
		return WAKER_TIMER;
	if (cpu->in_hardirq)
		return WAKER_INTERRUPT;
	if (!cpu->in_softirq || (cpu->softirq == NET_RX_SOFTIRQ && cpu->sent_packet))
		return WAKER_TASK;
	if (cpu->softirq == TIMER_SOFTIRQ || cpu->softirq == HRTIMER_SOFTIRQ)
		return WAKER_TIMER;
	return WAKER_INTERRUPT;
}

/* Defines a program that sets one member of the context. */
#define CONTEXT_SETTER(name, member, value)               \
	SEC("raw_tp")                                     \
	int name(void *args)                              \
	{                                                 \
		struct cpu_context *cpu = context_here(); \
                                                          \
		if (cpu)                                  \
			cpu->member = value;              \
		return 0;                                 \
	}

CONTEXT_SETTER(hardirq_enter, in_hardirq, true)
CONTEXT_SETTER(hardirq_leave, in_hardirq, false)
CONTEXT_SETTER(hrtimer_enter, in_hrtimer, true)
CONTEXT_SETTER(hrtimer_leave, in_hrtimer, false)

SEC("raw_tp/softirq_entry")
int softirq_enter(__u64 *args)
{
	struct cpu_context *cpu = context_here();

	if (cpu) {
		cpu->softirq = args[0];
		cpu->in_softirq = true;
	}
	return 0;
}

SEC("raw_tp/softirq_exit")
int softirq_leave(__u64 *args)
{
	struct cpu_context *cpu = context_here();

	if (!cpu)
		return 0;
	cpu->in_softirq = false;
	if ((__u32)args[0] == NET_RX_SOFTIRQ)
		cpu->sent_packet = false;
	return 0;
}

SEC("raw_tp/netif_rx")
int on_local_packet(void *args)
{
	struct cpu_context *cpu = context_here();

	if (cpu && context_waker(cpu) == WAKER_TASK)
		cpu->sent_packet = true;
	return 0;
}
