/*
 * Records the operations of io_uring. A submission is kept in a map under the address of the
 * kernel's request, and its completion sends it with the result. Only a submission asks whether the
 * task is the target's, since a completion can be posted by any task.
 *
 * The kernel names no request for the further completions of a multishot operation, nor for those
 * that overflow the ring. They are found by their ring and user_data, unless several share those.
 */
#include "bpf/uring.h"
#include "bpf/output.h"

DEFINE_CONSTANT(struct uring_rules, rules);

struct work {
	struct uring_operation operation;
	__u64 task;
	struct path_walk walk;
};

_Static_assert(sizeof(struct work) == URING_WORK_BYTES, "the recorder sizes the scratch slots");

static __always_inline void *copied(struct work *work, __u64 offset)
{
	if (offset > URING_TEXT_BYTES - sizeof(struct pathless))
		return NULL;
	clamp(offset, URING_TEXT_BYTES);
	return work->operation.text + offset;
}

#include "bpf/path.h"

#define IOSQE_FIXED_FILE (1 << 0)
#define IORING_CQE_F_MORE (1 << 1)
#define IORING_CQE_F_NOTIF (1 << 3)
#define IORING_SETUP_SQE128 (1 << 10)
#define IORING_SETUP_NO_SQARRAY (1 << 16)

struct io_ring_ctx {
	unsigned int flags, cached_sq_head, sq_entries;
	__u32 *sq_array;
	void *sq_sqes;
} KERNEL_STRUCT;

struct io_cqe {
	__u64 user_data;
} KERNEL_STRUCT;

struct io_kiocb {
	__u8 opcode;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
} KERNEL_STRUCT;

/* struct io_uring_cqe, which is ABI. */
struct completion_entry {
	__u64 user_data;
	__s32 result;
	__u32 flags;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, URING_MAX_IN_FLIGHT);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct uring_operation));
} in_flight SEC(".maps");

struct tag {
	__u64 ring, user_data, multishot;
};

struct bearers {
	__u64 request; /* 0 once the tag has been shared */
	__s64 count;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, URING_MAX_IN_FLIGHT);
	__type(key, struct tag);
	__type(value, struct bearers);
} tags SEC(".maps");

static __always_inline struct tag tag_of(const struct uring_record *record)
{
	return (struct tag){ record->ring, record->submission.user_data,
			     !!(record->flags & URING_MULTISHOT) };
}

static __always_inline void operation_send(struct uring_record *record)
{
	__u64 size =
		sizeof(*record) + record->name_size[0] + record->name_size[1] + record->path_size;

	record->header.time = bpf_ktime_get_ns();
	if (record->header.time - record->since < rules.least_duration ||
	    (rules.failed_only && !(record->flags & URING_COMPLETED && record->result < 0)))
		return;
	clamp(size, sizeof(struct uring_operation));
	if (record->header.interim)
		ring_try_output(&record->header, size);
	else
		ring_output(&record->header, size);
}

/* Sends the operation of @request, if there is one, for the last time. */
__noinline int operation_retire(__u64 request)
{
	struct uring_record *record = bpf_map_lookup_elem(&in_flight, &request);

	if (!record)
		return 0;

	struct tag tag = tag_of(record);
	struct bearers *bearers = bpf_map_lookup_elem(&tags, &tag);

	operation_send(record);
	if (bearers && __sync_fetch_and_add(&bearers->count, -1) <= 1)
		bpf_map_delete_elem(&tags, &tag);
	bpf_map_delete_elem(&in_flight, &request);
	return 0;
}

/* Submission. */

/* The entry that the kernel has just taken. The ring's lock is held. */
static __always_inline void *current_entry(struct io_ring_ctx *ring)
{
	__u32 flags = BPF_CORE_READ(ring, flags);
	__u32 index =
		(BPF_CORE_READ(ring, cached_sq_head) - 1) & (BPF_CORE_READ(ring, sq_entries) - 1);

	if (!(flags & IORING_SETUP_NO_SQARRAY))
		bpf_probe_read_kernel(&index, sizeof(index), BPF_CORE_READ(ring, sq_array) + index);
	return (struct uring_submission *)BPF_CORE_READ(ring, sq_sqes) +
	       (flags & IORING_SETUP_SQE128 ? 2 * index : index);
}

/* Each opcode has a flag of its own for it. */
static __always_inline bool is_multishot(const struct uring_submission *submission)
{
	switch (submission->opcode) {
	case 6: /* IORING_OP_POLL_ADD */
		return submission->len & 1;
	case 11: /* IORING_OP_TIMEOUT */
		return submission->op_flags & 1 << 6;
	case 13: /* IORING_OP_ACCEPT */
		return submission->ioprio & 1;
	case 10: /* IORING_OP_RECVMSG */
	case 27: /* IORING_OP_RECV */
	case 58: /* IORING_OP_RECV_ZC */
		return submission->ioprio & 2;
	case 46: /* IORING_OP_URING_CMD */
		return submission->op_flags & 2;
	default:
		return submission->opcode == 49; /* IORING_OP_READ_MULTISHOT */
	}
}

/* The kernel has just read the name, so it is resident. Returns its size. */
static __always_inline __u32 copy_name(struct work *work, __u64 at, __u64 address)
{
	clamp(at, URING_NAME_BYTES);

	long size = bpf_probe_read_user_str(work->operation.text + at, URING_NAME_BYTES + 2,
					    (void *)address);

	if (size <= URING_NAME_BYTES + 1)
		return size > 0 ? size - 1 : 0;
	work->operation.record.flags |= URING_NAME_IS_CUT;
	return URING_NAME_BYTES;
}

__noinline int copy_descriptor(struct work *work)
{
	if (!work)
		return 0;

	struct uring_record *record = &work->operation.record;
	__u32 start = record->name_size[0] + record->name_size[1];

	if (record->submission.flags & IOSQE_FIXED_FILE ||
	    !path_begin(work, file_of(work->task, record->submission.fd)))
		return 0;
	work->walk.end = start;
	record->path_form = path_gather(work);
	record->path_size = record->path_form ? work->walk.end - start : 0;
	return 0;
}

__noinline int operation_describe(struct work *work, __u64 request, __u64 entry)
{
	if (!work)
		return 0;

	struct io_kiocb *kernel = (struct io_kiocb *)request;
	struct uring_record *record = &work->operation.record;
	struct uring_submission *submission = &record->submission;
	__u64 user_data = BPF_CORE_READ(kernel, cqe.user_data);
	__u64 opcode = (record->header.kind - 1) & (URING_OPCODES - 1);

	if (bpf_probe_read_kernel(submission, sizeof(*submission), (void *)entry) ||
	    submission->opcode != opcode || submission->user_data != user_data) {
		*submission = (struct uring_submission){ .opcode = opcode, .user_data = user_data };
		return 0;
	}
	record->flags = URING_HAS_ARGUMENTS | (is_multishot(submission) ? URING_MULTISHOT : 0);
	clamp(opcode, URING_OPCODES - 1);

	__u8 uses = rules.uses[opcode];

	if (uses & USES_NAME_AT_ADDR)
		record->name_size[0] = copy_name(work, 0, submission->addr);
	if (uses & USES_NAME_AT_OFF)
		record->name_size[1] = copy_name(work, record->name_size[0], submission->off);
	return uses & USES_FD ? copy_descriptor(work) : 0;
}

static __always_inline void operation_keep(struct uring_record *record, __u64 request)
{
	struct tag tag = tag_of(record);
	struct bearers only = { request, 1 }, *bearers = bpf_map_lookup_elem(&tags, &tag);

	if (bpf_map_update_elem(&in_flight, &request, record, BPF_ANY)) {
		loss_count(record->header.kind, false);
	} else if (bearers) {
		bearers->request = 0;
		__sync_fetch_and_add(&bearers->count, 1);
	} else {
		bpf_map_update_elem(&tags, &tag, &only, BPF_ANY);
	}
}

static __always_inline void operation_begin(__u64 request, void *entry, __u8 opcode)
{
	struct task_struct *task = bpf_get_current_task_btf();

	/* The kernel is reusing the request, so no completion will come for what it was before. */
	operation_retire(request);
	if (state.paused_since || target_verdict(task) != MARK_TRACED)
		return;

	struct work *work = scratch_claim(1 + opcode);

	if (!work)
		return;

	struct uring_record *record = &work->operation.record;
	struct io_ring_ctx *ring = BPF_CORE_READ((struct io_kiocb *)request, ctx);

	__builtin_memset(record, 0, sizeof(*record));
	record->since = bpf_ktime_get_ns();
	record->ring = (__u64)ring;
	record_fill(&record->header, task, 1 + opcode, record->since);
	work->task = (__u64)task;
	operation_describe(work, request, (__u64)(entry ?: current_entry(ring)));
	operation_keep(record, request);
	scratch_release(work);
}

SEC("raw_tp")
int uring_submit(struct bpf_raw_tracepoint_args *context)
{
	struct io_kiocb *request = (struct io_kiocb *)context->args[0];

	operation_begin((__u64)request, NULL, BPF_CORE_READ(request, opcode));
	return 0;
}

/* An entry that the kernel finds invalid passes here instead, and then completes as usual. */
SEC("raw_tp")
int uring_refuse(struct bpf_raw_tracepoint_args *context)
{
	void *entry = (void *)context->args[0];
	__u8 opcode = 0;

	/* The request has 0 in place of an opcode that the kernel does not know. */
	bpf_probe_read_kernel(&opcode, sizeof(opcode), entry);
	operation_begin(context->args[1], entry, opcode);
	return 0;
}

/* Completion. */

static __always_inline void operation_complete(__u64 request, __u64 ring,
					       const struct completion_entry *entry, bool goes_on)
{
	struct uring_record *record = bpf_map_lookup_elem(&in_flight, &request);

	if (!record || record->ring != ring || record->submission.user_data != entry->user_data)
		return;
	record->result = entry->result;
	record->completion_flags = entry->flags;
	record->flags |= URING_COMPLETED;
	if (!goes_on) {
		operation_retire(request);
		return;
	}
	operation_send(record);
	record->since = record->header.time;
	record->flags &= ~URING_COMPLETED;
}

static __always_inline void complete_by_tag(__u64 ring, const struct completion_entry *entry)
{
	bool more = entry->flags & IORING_CQE_F_MORE;
	struct tag tag = { ring, entry->user_data, false };
	struct bearers *single = bpf_map_lookup_elem(&tags, &tag);

	tag.multishot = true;

	struct bearers *multishot = bpf_map_lookup_elem(&tags, &tag);

	if (multishot && more && !multishot->request)
		loss_count(0, false);
	else if (multishot && (more || !single))
		operation_complete(multishot->request, ring, entry, more);
	else if (single && !multishot)
		operation_complete(single->request, ring, entry, false);
}

SEC("raw_tp")
int uring_complete(struct bpf_raw_tracepoint_args *context)
{
	__u64 ring = context->args[0], request = context->args[1];
	struct completion_entry entry = { .user_data = context->args[2] };

	if (rules.passes_cqe) {
		bpf_probe_read_kernel(&entry, sizeof(entry), (void *)entry.user_data);
	} else {
		entry.result = context->args[3];
		entry.flags = context->args[4];
	}
	/* That a zero-copy send is done with its buffer is no result. */
	if (entry.flags & IORING_CQE_F_NOTIF)
		return 0;
	if (request)
		operation_complete(request, ring, &entry, false);
	else if (entry.flags & IORING_CQE_F_MORE)
		complete_by_tag(ring, &entry);
	return 0;
}

SEC("raw_tp")
int uring_overflow(struct bpf_raw_tracepoint_args *context)
{
	struct completion_entry entry = { context->args[1], context->args[2], context->args[3] };

	if (!(entry.flags & IORING_CQE_F_NOTIF))
		complete_by_tag(context->args[0], &entry);
	return 0;
}

/* The end of the recording. */

static long sweep_one(void *map __attribute__((unused)), __u64 *request,
		      struct uring_record *record, void *unused __attribute__((unused)))
{
	operation_send(record);
	bpf_map_delete_elem(&in_flight, request);
	return 0;
}

/* For a survey. It sends a copy, since the operation may complete at the same time. */
static long send_interim(void *map __attribute__((unused)), __u64 *request __attribute__((unused)),
			 const struct uring_operation *open, void *unused __attribute__((unused)))
{
	struct uring_record *record = scratch_try_claim();

	if (!record)
		return 0;
	bpf_probe_read_kernel(record, sizeof(*open), open);
	record->header.interim = true;
	if (!(record->flags & URING_COMPLETED))
		operation_send(record);
	scratch_release(record);
	return 0;
}

/* An iterator is the one kind of program that every kernel lets the recorder run at will. */
SEC("iter/task")
int uring_sweep(struct bpf_iter__task *context)
{
	if (context->task)
		return 0;
	if (state.surveying)
		bpf_for_each_map_elem(&in_flight, send_interim, NULL, 0);
	else
		bpf_for_each_map_elem(&in_flight, sweep_one, NULL, 0);
	return 0;
}

CHECK_PARTS(URING_PARTS)
