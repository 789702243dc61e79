/*
 * One program for every SDT site; what it fetches is in the site's plan. It may sleep, because an
 * argument often lies in a page that the traced program itself has not touched.
 */
#include "bpf/sdt.h"
#include "bpf/output.h"

struct thread_struct___x86 {
	unsigned long fsbase;
} KERNEL_STRUCT;

struct task_struct___x86 {
	struct thread_struct___x86 thread;
} KERNEL_STRUCT;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct site_plan);
} plans SEC(".maps");

struct registers {
	__u64 words[REGS_WORDS];
};

static __always_inline __u64 register_read(const struct registers *regs, __u64 word)
{
	keep(word);
	return word < REGS_WORDS ? regs->words[word] : 0;
}

static __always_inline __u64 thread_pointer(void)
{
#ifdef __TARGET_ARCH_x86
	return BPF_CORE_READ((struct task_struct___x86 *)bpf_get_current_task(), thread.fsbase);
#else
	return 0; /* only x86 operands ask for it */
#endif
}

/* Global, like the next, to be verified once and not for each argument. Returns 0 on success. */
__noinline int fetch_value(const struct fetch *fetch, const struct registers *regs, __u64 *value)
{
	if (!fetch || !regs || !value)
		return -1;
	*value = 0;
	if (!(fetch->flags & FETCH_READABLE))
		return -1;

	__u64 index = register_read(regs, fetch->index), size = fetch->size;

	if (fetch->flags & FETCH_INDEX_32BIT)
		index = fetch->flags & FETCH_INDEX_SIGNED ? (__u64)(__s32)index : (__u32)index;

	__u64 sum = fetch->offset + (register_read(regs, fetch->base) >> fetch->base_shift) +
		    (index << fetch->index_shift);

	if (fetch->flags & FETCH_FROM_SITE)
		sum += regs->words[REGS_IP];
	keep(size);
	if (size - 1 >= sizeof(*value))
		return -1;
	if (!(fetch->flags & FETCH_MEMORY)) {
		*value = sum & ~0ULL >> (64 - 8 * size);
		return 0;
	}
	if (fetch->flags & FETCH_ADDRESS_32BIT)
		sum = (__u32)sum;
	if (fetch->flags & FETCH_FROM_THREAD)
		sum += thread_pointer();
	keep(size);
	return size > sizeof(*value) || user_read(value, size, sum, true) ? -1 : 0;
}

/* Returns the size with the NUL, or -1. */
__noinline int fetch_string(struct hit_string *string, __u64 address)
{
	char byte;

	if (!string)
		return -1;
	/* The helper for strings cannot wait for a page, so bring in the two that it may need. */
	for (int page = 0;; page++) {
		long size = bpf_probe_read_user_str(string, sizeof(*string), (void *)address);

		/* Linux 6.1 does not count the NUL of an empty string. */
		if (size >= 0)
			return size ?: 1;
		if (page == 2 || user_read(&byte, 1, address + page * TRACER_CHUNK, true))
			return -1;
	}
}

/* The size lives in the record, where the verifier cannot follow its every possible value. */
static __always_inline void add_string(volatile struct hit *hit, __u32 number)
{
	__u64 room = config.record_bytes, at = hit->size;

	if (room < sizeof(struct hit_string))
		return;
	room -= sizeof(struct hit_string);
	keep(room);
	keep(at);
	if (at > room)
		return;

	struct hit_string *string = (void *)hit + at;
	int size = fetch_string(string, hit->values[number]);

	if (size < 1)
		return;
	if (size == sizeof(*string)) {
		string->text[HIT_STRING_MAX] = 0;
		hit->string_cut |= 1 << number;
		size--;
	}
	hit->has_string |= 1 << number;
	hit->size += size;
}

SEC("uprobe.s")
int sdt_hit(void *context)
{
	stay_on_task_stack(context);

	struct task_struct *task = bpf_get_current_task_btf();
	__u32 site = bpf_get_attach_cookie(context);
	const struct site_plan *plan = bpf_map_lookup_elem(&plans, &site);

	if (!plan || state.paused_since || target_verdict(task) != plan->mark)
		return 0;

	volatile struct hit *hit = scratch_claim(plan->kind);
	struct registers regs;

	if (!hit)
		return 0;
	bpf_probe_read_kernel(&regs, sizeof(regs), context);
	hit->ip = regs.words[REGS_IP];
	hit->size = sizeof(*hit) + plan->count * sizeof(*hit->values);
	hit->unreadable = hit->has_string = hit->string_cut = 0;
	for (__u32 i = 0; i < PLAN_MAX_ARGS && i < plan->count; i++) {
		if (fetch_value(&plan->args[i], &regs, (__u64 *)&hit->values[i]))
			hit->unreadable |= 1 << i;
		else if (plan->args[i].flags & FETCH_STRING && hit->values[i])
			add_string(hit, i);
	}
	/* After any wait for a page, so that the record is not older than its place in the ring. */
	record_fill((struct record_header *)hit, task, plan->kind, bpf_ktime_get_ns());
	scratch_submit(context, (struct record_header *)hit, hit->size, true);
	return 0;
}

CHECK_PARTS(SDT_PARTS)
