/*
 * Function calls, from probes on entries and on return instructions. The stack is never written
 * to, as it would be by a uretprobe.
 *
 * A function returns with the stack pointer that it was entered with, so that pointer identifies a
 * call, whatever recursion, longjmp or change of thread lies between. Go moves its stacks, so there
 * it is the goroutine and the distance from the top of its stack.
 *
 * A call that is left some other way stays in @open_calls. It is sent as unfinished when the
 * function is next entered at that depth, or when its thread or the recording ends.
 */
#include "bpf/func.h"
#include "bpf/output.h"

#define GO_STACK_TOP 8 /* the offset of stack.hi in runtime.g */

DEFINE_CONSTANT(struct func_rules, rules);

struct call_key {
	__u64 frame, goroutine;
	__u32 process, function;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct func_plan);
} functions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct func_action);
} actions SEC(".maps");

/* Each value is the first rules.call_bytes of a struct func_call. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, FUNC_MAX_OPEN);
	__uint(key_size, sizeof(struct call_key));
} open_calls SEC(".maps");

static __always_inline __u64 user_register(__u64 word)
{
	const __u64 *regs = (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 value;

	clamp(word, REGS_WORDS);
	bpf_probe_read_kernel(&value, sizeof(value), regs + word);
	return value;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 value;

	return user_read(&value, sizeof(value), address, true) ? 0 : value;
}

/* Valid at an entry and at a return. */
static __always_inline __u64 return_address(void)
{
	if (rules.link_register == FUNC_NO_REGISTER)
		return user_word(user_register(REGS_SP));
	return user_register(rules.link_register);
}

/* Arguments. These are global, to be verified once and not for each turn of a loop. */

/* Returns 0 on success. */
__noinline int load_argument(struct func_call *call, const struct func_load *load)
{
	if (!call || !load)
		return -1;

	__u64 at = load->at, size = load->size, value = load->operand;

	clamp(at, FUNC_MAX_BYTES);
	if (load->source == LOAD_STACK) {
		value += user_register(REGS_SP);
		clamp(size, FUNC_MAX_COPY);
		return user_read(call->data + at, size, value, true) ? -1 : 0;
	}
	if (load->source == LOAD_REGISTER)
		value = user_register(value);
	clamp(size, sizeof(value));
	return bpf_probe_read_kernel(call->data + at, size, &value) ? -1 : 0;
}

/* Returns the length of the string, which is @size if it goes on; or -1. */
static __always_inline long copy_string(void *to, __u64 size, __u64 address)
{
	char byte;

	/* The helper for strings cannot wait for a page, so bring in the two that it may need. */
	for (int page = 0;; page++) {
		long got = bpf_probe_read_user_str(to, size + 1, (void *)address);

		/* Linux 6.1 does not count the NUL of an empty string. */
		if (got >= 0)
			return got ? got - 1 : 0;
		if (page == 2 || user_read(&byte, 1, address + page * TRACER_CHUNK, true))
			return -1;
	}
}

__noinline int follow_pointer(struct func_call *call, const struct func_copy *copy,
			      struct func_copied *copied)
{
	if (!call || !copy || !copied)
		return 0;

	__u64 from = copy->from, at = copy->at, size = copy->size;
	struct {
		__u64 address, length;
	} pointer;

	clamp(from, FUNC_MAX_BYTES);
	bpf_probe_read_kernel(&pointer, sizeof(pointer), call->data + from);
	if (!pointer.address && (copy->form != FORM_COUNTED || pointer.length))
		return 0;
	clamp(at, FUNC_MAX_BYTES);
	copied->outcome = OUTCOME_WHOLE;
	if (copy->form == FORM_STRING) {
		clamp(size, FUNC_MAX_COPY);

		long length = copy_string(call->data + at, size, pointer.address);

		if (length < 0)
			copied->outcome = OUTCOME_UNREADABLE;
		else if (length == copy->size)
			copied->outcome = OUTCOME_CUT;
		copied->size = length < copy->size ? length : length - 1;
		return 0;
	}
	if (copy->form == FORM_COUNTED && pointer.length > size)
		copied->outcome = OUTCOME_CUT;
	else if (copy->form == FORM_COUNTED)
		size = pointer.length;
	copied->size = size;
	clamp(size, FUNC_MAX_COPY);
	if (user_read(call->data + at, size, pointer.address, true))
		copied->outcome = OUTCOME_UNREADABLE;
	return 0;
}

__noinline int capture_arguments(struct func_call *call, const struct func_plan *plan)
{
	if (!call || !plan)
		return 0;

	volatile __u32 *failed_loads = &call->failed_loads;
	bool parent_is_whole = false;

	*failed_loads = 0;
	for (__u32 i = 0; i < FUNC_MAX_LOADS && i < plan->load_count; i++)
		*failed_loads |= (load_argument(call, &plan->loads[i]) & 1) << i;
	for (__u32 i = 0; i < FUNC_MAX_COPIES && i < plan->copy_count; i++) {
		call->copied[i].outcome = OUTCOME_SKIPPED;
		if (plan->copies[i].depth == 1 || parent_is_whole)
			follow_pointer(call, &plan->copies[i], &call->copied[i]);
		if (plan->copies[i].depth == 1)
			parent_is_whole = call->copied[i].outcome == OUTCOME_WHOLE;
	}
	return 0;
}

/* Sending. */

static __always_inline void send_stack(void *context, const struct func_call *call, __u64 time)
{
	struct func_stack *stack = config.stacks == TRACER_STACKS_NONE ? NULL : scratch_try_claim();

	if (!stack)
		return;
	record_fill(&stack->header, bpf_get_current_task_btf(), rules.stack_kind, time);
	stack->id = call->id;
	stack->return_address = call->return_address;
	scratch_submit(context, &stack->header, sizeof(*stack), true);
}

static __always_inline void send_call(struct func_call *call)
{
	__u64 size = call->size;

	clamp(size, sizeof(*call));
	ring_output(&call->header, size);
}

/*
 * Moves an open call to a scratch slot, and ends it now. Its return and the end of the recording
 * may race for it, and only the one that deletes it gets it.
 */
static __always_inline struct func_call *take_call(const struct call_key *key,
						   const struct func_call *open)
{
	struct func_call *call = scratch_claim(open->header.kind);

	if (call)
		bpf_probe_read_kernel(call, rules.call_bytes, open);
	if (bpf_map_delete_elem(&open_calls, key) && call) {
		scratch_release(call);
		return NULL;
	}
	if (call)
		call->header.time = bpf_ktime_get_ns();
	return call;
}

/* A call with no result and no duration passes no filter. */
static __always_inline void abandon(const struct call_key *key, const struct func_call *open,
				    __u16 flags)
{
	struct func_call *call = take_call(key, open);

	if (!call)
		return;
	call->flags |= FUNC_UNFINISHED | flags;
	if (!rules.filtered)
		send_call(call);
	scratch_release(call);
}

/* The probes. */

static __always_inline void enter(void *context, const struct func_plan *plan,
				  const struct call_key *key)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (state.paused_since || target_verdict(task) != plan->mark)
		return;

	struct func_call *call = scratch_claim(plan->kind);

	if (!call)
		return;
	call->id = bpf_ktime_get_ns() ^ (__u64)task->pid << 42;
	call->return_address = return_address();
	call->ip = user_register(REGS_IP);
	call->thread = task->pid;
	call->size = plan->record_bytes;
	call->flags = plan->entry_only ? FUNC_UNFINISHED : 0;
	if (!rules.filtered)
		send_stack(context, call, bpf_ktime_get_ns());
	capture_arguments(call, plan);
	call->entered = bpf_ktime_get_ns();
	record_fill(&call->header, task, plan->kind, call->entered);
	if (plan->entry_only)
		send_call(call);
	else if (bpf_map_update_elem(&open_calls, key, call, BPF_ANY))
		loss_count(plan->kind, false);
	scratch_release(call);
}

static __always_inline __s64 read_result(const struct func_plan *plan)
{
	if (!plan->result_size)
		return 0;

	__u32 spare = 64 - 8 * plan->result_size;
	__u64 bits = (__u64)user_register(rules.result_register) << spare;

	return plan->result_is_signed ? (__s64)bits >> spare : (__s64)(bits >> spare);
}

static __always_inline void capture_result(struct func_call *call, const struct func_plan *plan)
{
	__u64 from = plan->result_copy.from;

	call->result_copied.outcome = OUTCOME_SKIPPED;
	if (!plan->result_copy.size)
		return;
	clamp(from, FUNC_MAX_BYTES);
	__builtin_memcpy(call->data + from, &call->ret, sizeof(call->ret));
	follow_pointer(call, &plan->result_copy, &call->result_copied);
}

/* Under a filter the stack is copied here, and so only for the calls that pass. */
static __always_inline void leave(void *context, const struct func_plan *plan,
				  const struct call_key *key, const struct func_call *open)
{
	struct func_call *call = take_call(key, open);

	if (!call)
		return;
	call->ret = read_result(plan);
	if (call->header.time - call->entered >= rules.least_duration &&
	    (!rules.failed_only || (call->ret < 0 && call->ret >= -4095))) {
		if (rules.filtered)
			send_stack(context, call, call->header.time - 1);
		capture_result(call, plan);
		send_call(call);
	}
	scratch_release(call);
}

struct probe_hit {
	void *context;
	__u32 first_action;
};

static long play_role(__u32 index, struct probe_hit *hit)
{
	__u32 number = hit->first_action + index;
	const struct func_action *action = bpf_map_lookup_elem(&actions, &number);

	if (!action)
		return 1;

	struct call_key key = { .frame = user_register(REGS_SP),
				.process = bpf_get_current_task_btf()->tgid,
				.function = action->function };
	const struct func_plan *plan = bpf_map_lookup_elem(&functions, &key.function);

	if (!plan)
		return 1;
	if (plan->is_go) {
		key.goroutine = user_register(rules.goroutine_register);
		key.frame -= user_word(key.goroutine + GO_STACK_TOP);
	}

	struct func_call *open = bpf_map_lookup_elem(&open_calls, &key);
	enum func_role role = action->role;

	if (role == ROLE_ENTRY && open && open->flags & FUNC_LOOPING) {
		open->flags &= ~FUNC_LOOPING;
	} else if (role == ROLE_ENTRY) {
		if (open)
			abandon(&key, open, 0);
		enter(hit->context, plan, &key);
	} else if (!open) {
		return 0;
	} else if (role == ROLE_LOOP || role == ROLE_TAIL_CALL) {
		open->flags |= role == ROLE_LOOP ? FUNC_LOOPING : FUNC_TAIL_CALLED;
	} else if ((role == ROLE_RETURN || open->flags & FUNC_TAIL_CALLED) &&
		   open->return_address == return_address()) {
		leave(hit->context, plan, &key, open);
	}
	return 0;
}

SEC("uprobe.s")
int func_hit(void *context)
{
	stay_on_task_stack(context);

	__u64 cookie = bpf_get_attach_cookie(context);
	struct probe_hit hit = { context, cookie };

	if (!task_is_stranger(bpf_get_current_task_btf()))
		bpf_loop(cookie >> 32, play_role, &hit, 0);
	return 0;
}

/* Calls that can no longer return. */

struct sweep {
	__u32 thread, process; /* 0 for any */
	__u16 flags;
};

static long abandon_if_swept(void *map, const struct call_key *key, struct func_call *open,
			     const struct sweep *sweep)
{
	if ((!sweep->thread || open->thread == sweep->thread) &&
	    (!sweep->process || key->process == sweep->process))
		abandon(key, open, sweep->flags);
	return 0;
}

static __always_inline int sweep_calls(struct sweep sweep)
{
	bpf_for_each_map_elem(&open_calls, abandon_if_swept, &sweep, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int func_exit(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task_is_stranger(task) ? 0 : sweep_calls((struct sweep){ .thread = task->pid });
}

SEC("tp_btf/sched_process_exec")
int func_exec(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (task_is_stranger(task))
		return 0;
	return sweep_calls((struct sweep){ .process = task->tgid, .flags = FUNC_REPLACED });
}

/* A call that returns while it is copied may give a torn record, which its id shows. */
static long send_interim(void *map, const struct call_key *key, const struct func_call *open,
			 void *unused)
{
	const __u64 id = open->id;
	struct func_call *call = scratch_try_claim();

	if (!call)
		return 0;
	bpf_probe_read_kernel(call, rules.call_bytes, open);
	call->header.time = bpf_ktime_get_ns();
	call->header.interim = true;
	call->flags |= FUNC_UNFINISHED;

	__u64 size = call->size;

	clamp(size, sizeof(*call));
	if (*(const volatile __u64 *)&open->id == id && !rules.filtered)
		ring_try_output(&call->header, size);
	scratch_release(call);
	return 0;
}

/* The recorder runs this itself. */
SEC("raw_tp")
int func_end(void *context)
{
	if (!state.surveying)
		return sweep_calls((struct sweep){ 0 });
	bpf_for_each_map_elem(&open_calls, send_interim, NULL, 0);
	return 0;
}

CHECK_PARTS(FUNC_PARTS)
