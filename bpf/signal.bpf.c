/*
 * Records the signals that threads take, and the statuses with which they exit.
 *
 * The kernel tells the sender only when a signal is sent, so that is noted until it is taken. So is
 * its siginfo: a signal that kills without a core dump is never taken as itself, but turns into a
 * bare SIGKILL for each thread. Both tracepoints run under the process's siglock, so the programs
 * are never skipped, and never meet on one note.
 *
 * A signal that its receiver ignores is never queued, so it is recorded as it is sent.
 */
#include "bpf/signal.h"

#include "bpf/output.h"

#define SIGCHLD 17
#define SIGRTMIN 32
#define SI_USER 0
#define SI_KERNEL 0x80
#define SI_QUEUE (-1)
#define SI_TKILL (-6)
#define CLD_CONTINUED 6
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_IGNORED 1
#define TRACE_SIGNAL_LOSE_INFO 4
#define STATUS_SIGNAL_MASK 0x7f
#define PF_EXITING 0x4
#define PF_NO_USER_CODE (0x10 | 0x200000) /* PF_IO_WORKER, PF_KTHREAD */
#define MAX_NOTES 8192

/* In the kernel's own ids. @tid is 0 for a signal to the whole process. */
struct addressee {
	__s32 pid, tid, signal;
};

struct note {
	struct signal_info info;
	struct signal_sender sender;
	__u32 queued;
};

/* Signals that sigwait() or a signalfd consumes leave their notes behind, hence the LRU. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_NOTES);
	__type(key, struct addressee);
	__type(value, struct note);
} notes SEC(".maps");

/* The verifier takes a tracepoint's pointer for a valid one, and would drop a test for 0 or 1. */
static __always_inline __u64 argument_as_number(const __u64 *argument)
{
	__u64 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number), argument);
	return number;
}

/* What @viewer calls the process of @task, or 0 if that is outside its pid namespace. */
static __always_inline __s32 pid_seen_by(struct task_struct *task, struct task_struct *viewer)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 level = BPF_CORE_READ(viewer, thread_pid, level);
	struct upid *upid = (void *)pid + bpf_core_field_offset(pid->numbers) +
			    (__u64)level * bpf_core_type_size(struct upid);

	return level <= BPF_CORE_READ(pid, level) ? BPF_CORE_READ(upid, nr) : 0;
}

/* Otherwise the current task is a bystander to a timer or an interrupt, or has itself faulted. */
static __always_inline bool is_from_current_task(const struct signal_info *info)
{
	if (info->signo == SIGCHLD && info->code > 0)
		return info->code <= CLD_CONTINUED;
	return info->code == SI_USER || info->code == SI_QUEUE || info->code == SI_TKILL;
}

static __always_inline void note_describe(struct note *note, struct task_struct *receiver,
					  int signal, __u64 info)
{
	struct task_struct *current = bpf_get_current_task_btf();

	if (info == SEND_SIG_NOINFO) {
		note->info.pid = pid_seen_by(current, receiver);
		note->info.uid = bpf_get_current_uid_gid();
	} else if (info == SEND_SIG_PRIV) {
		note->info.code = SI_KERNEL;
	} else {
		bpf_probe_read_kernel(&note->info, sizeof(note->info), (void *)info);
	}
	note->info.signo = signal;
	if (!is_from_current_task(&note->info))
		return;
	note->sender.pid = task_pid(current);
	note->sender.tid = task_tid(current);
	bpf_get_current_comm(note->sender.comm, sizeof(note->sender.comm));
}

static __always_inline void send_status(struct task_struct *task, __s32 status)
{
	struct signal_record record = { .status = status };

	record_fill(&record.header, task, SIGNAL_EXIT_STATUS, exit_status_time());
	if (!ring_try_output(&record.header, sizeof(record)))
		loss_count(SIGNAL_DELIVERED, true);
}

/* Only a thread that has caused the signal itself, as with SIGPIPE, has its stack at hand. */
static __always_inline void send_ignored(void *context, struct task_struct *task,
					 const struct note *note)
{
	/* The kernel also calls a signal ignored if it comes too late. */
	if (target_verdict(task) != MARK_TRACED || task->flags & (PF_EXITING | PF_NO_USER_CODE) ||
	    task->signal->flags & SIGNAL_GROUP_EXIT)
		return;

	struct signal_record *record = scratch_claim(SIGNAL_DELIVERED);

	if (!record)
		return;
	record_fill(&record->header, task, SIGNAL_DELIVERED, bpf_ktime_get_ns());
	record->info = note->info;
	record->sender = note->sender;
	record->ignored = true;
	if (task->pid == bpf_get_current_task_btf()->pid && note->sender.tid) {
		scratch_submit(context, &record->header, sizeof(*record), false);
		return;
	}
	ring_output(&record->header, sizeof(*record));
	scratch_release(record);
}

SEC("tp_btf/signal_generate")
int signal_sent(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)args[2];
	int signal = (int)args[0], to_process = (int)args[3], result = (int)args[4];

	if (task_is_stranger(task))
		return 0;
	if (target_verdict(task) == MARK_SELF_TEST)
		send_status(task, 0);
	if (result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO &&
	    result != TRACE_SIGNAL_IGNORED)
		return 0;

	struct addressee to = { task->tgid, to_process ? 0 : task->pid, signal };
	struct note note = { .queued = 1 };
	struct note *earlier = signal >= SIGRTMIN ? bpf_map_lookup_elem(&notes, &to) : NULL;

	note_describe(&note, task, signal, argument_as_number(&args[1]));
	if (result == TRACE_SIGNAL_IGNORED) {
		send_ignored(args, task, &note);
		return 0;
	}
	/* Real-time signals queue up. One note cannot tell which is whose. */
	if (earlier) {
		note.queued += earlier->queued;
		if (earlier->sender.tid != note.sender.tid)
			note.sender.pid = note.sender.tid = 0;
	}
	bpf_map_update_elem(&notes, &to, &note, BPF_ANY);
	return 0;
}

/* Uses up one note of @signal. Like the kernel, it serves those to the thread first. */
static __always_inline bool note_take(struct task_struct *task, int signal, bool all,
				      struct note *taken)
{
	struct addressee to = { task->tgid, task->pid, signal };
	struct note *note = bpf_map_lookup_elem(&notes, &to);

	if (!note) {
		to.tid = 0;
		note = bpf_map_lookup_elem(&notes, &to);
	}
	if (!note)
		return false;
	*taken = *note;
	if (all || !--note->queued)
		bpf_map_delete_elem(&notes, &to);
	return true;
}

SEC("tp_btf/signal_deliver")
int signal_taken(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (task_is_stranger(task) || task->flags & PF_NO_USER_CODE)
		return 0;

	__u64 info = argument_as_number(&args[1]);
	/* The process is ending. The first thread to find the note tells why. */
	bool dying = info == SEND_SIG_NOINFO;
	int signal = dying ? task->signal->group_exit_code & STATUS_SIGNAL_MASK : (int)args[0];
	struct note note = {};
	bool noted = note_take(task, signal, dying, &note);

	if ((dying && !noted) || state.paused_since || target_verdict(task) != MARK_TRACED)
		return 0;

	struct signal_record *record = scratch_claim(SIGNAL_DELIVERED);

	if (!record)
		return 0;
	record_fill(&record->header, task, SIGNAL_DELIVERED, bpf_ktime_get_ns());
	record->info = note.info;
	record->sender = note.sender;
	record->ignored = false;
	if (!dying)
		bpf_probe_read_kernel(&record->info, sizeof(record->info), (void *)info);
	if (record->info.code != note.info.code)
		record->sender.pid = record->sender.tid = 0;
	scratch_submit(args, &record->header, sizeof(*record), false);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int signal_exit(void *args)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (target_verdict(task) == MARK_TRACED)
		send_status(task, task_exit_status(task));
	return 0;
}

CHECK_PARTS(SIGNAL_PARTS)
