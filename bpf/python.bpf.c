/* The Python frames of perf's samples. This runs just before the kernel writes each sample. */
#include "bpf/python_walk.h"

char LICENSE[] SEC("license") = "GPL";

#define SAMPLE_HAS_TIME 4 /* PERF_SAMPLE_TIME */

/* From here to the sample takes microseconds, unless a hypervisor steps in. */
#define SAMPLE_MAX_DELAY 10000000

struct perf_sample_data {
	__u64 sample_flags, time;
} KERNEL_STRUCT;

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
} KERNEL_STRUCT;

struct sample_room {
	struct python_sample sample;
	struct python_work work;
};

/* The kernel never runs two programs of this type at once on a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_room);
} rooms SEC(".maps");

/* Since Linux 6.3 the kernel stamps a sample before it runs the program, and earlier ones after. */
static __always_inline void set_time(struct python_sample *sample, void *context)
{
	struct perf_sample_data *data =
		BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);

	if (BPF_CORE_READ(data, sample_flags) & SAMPLE_HAS_TIME) {
		sample->time = sample->latest = BPF_CORE_READ(data, time);
	} else {
		sample->time = bpf_ktime_get_ns();
		sample->latest = sample->time + SAMPLE_MAX_DELAY;
	}
}

/* Returning 0 would drop the sample. */
SEC("perf_event")
int python_sample(void *context)
{
	__u32 zero = 0;
	struct sample_room *room = bpf_map_lookup_elem(&rooms, &zero);
	struct python_state *shared = bpf_map_lookup_elem(&python_state, &zero);

	if (!room || !shared)
		return 1;

	__u64 count = python_walk(&room->work, NULL, false);

	if (!count)
		return 1;
	room->sample =
		(struct python_sample){ .kind = PYTHON_SAMPLE, .cpu = bpf_get_smp_processor_id() };
	set_time(&room->sample, context);
	bpf_probe_read_kernel(&room->sample.sp, sizeof(room->sample.sp),
			      (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + REGS_SP);
	clamp(count, PYTHON_MAX_ITEMS);
	if (!python_send(room, sizeof(room->sample) + count * sizeof(struct python_item)))
		__sync_fetch_and_add(&shared->lost, 1);
	return 1;
}
