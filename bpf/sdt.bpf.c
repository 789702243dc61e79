/* One program for every SDT site. What it fetches is in the site's plan. */
#include "bpf/sdt.h"
#include "bpf/output.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct probe_plan);
} plans SEC(".maps");

SEC("uprobe.s")
int sdt_hit(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (target_verdict(task) != MARK_TRACED)
		return 0;

	__u32 site = bpf_get_attach_cookie(context);
	struct probe_plan *plan = bpf_map_lookup_elem(&plans, &site);
	struct probe_record *record = plan ? scratch_claim(plan->kind) : NULL;

	if (!record)
		return 0;
	record_fill(&record->header, task, plan->kind, bpf_ktime_get_ns());
	scratch_submit(context, &record->header, sizeof(*record), true);
	return 0;
}
