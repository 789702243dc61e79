#include "format/perfdata/attr.h"

#include <inttypes.h>

/* By config. */
static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

void perf_attr_read(struct perf_event_attr *attr, struct bytes bytes)
{
	memset(attr, 0, sizeof(*attr));
	if (bytes.size)
		memcpy(attr, bytes.data, MIN(bytes.size, sizeof(*attr)));
}

static bool put_cache_name(struct buf *out, uint32_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const counts[][2] = { { "loads", "load-misses" },
						 { "stores", "store-misses" },
						 { "prefetches", "prefetch-misses" } };
	uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;

	if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(counts) || result > 1)
		return false;
	buf_printf(out, "%s-%s", caches[cache], counts[operation][result]);
	return true;
}

static void put_base_name(struct buf *out, const struct perf_event_attr *attr)
{
	uint64_t config = attr->config;
	uint32_t generic = config; /* on a hybrid CPU, the top half names the PMU */

	if (attr->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(hardware))
		buf_puts(out, hardware[generic]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software))
		buf_puts(out, software[config]);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		buf_printf(out, "tracepoint:%" PRIu64, config);
	else if (attr->type == PERF_TYPE_RAW)
		buf_printf(out, "r%" PRIx64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		buf_printf(out, "mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
	else if (attr->type != PERF_TYPE_HW_CACHE || !put_cache_name(out, generic))
		buf_printf(out, "pmu%u/config=0x%" PRIx64 "/", attr->type, config);
}

void perf_attr_name(struct buf *out, const struct perf_event_attr *attr)
{
	bool one_side = attr->exclude_user != attr->exclude_kernel;

	put_base_name(out, attr);
	if (one_side || attr->precise_ip)
		buf_putc(out, ':');
	if (one_side)
		buf_putc(out, attr->exclude_user ? 'k' : 'u');
	buf_repeat(out, 'p', attr->precise_ip);
}

static bool find_name(struct perf_event_attr *attr, const char *name, uint32_t type,
		      const char *const *names, size_t count)
{
	struct bytes base = bytes_of(name, strcspn(name, ":"));

	for (size_t i = 0; i < count; i++) {
		if (bytes_equal(base, bytes_of_string(names[i]))) {
			attr->type = type;
			attr->config = i;
			return true;
		}
	}
	return false;
}

bool perf_attr_from_name(struct perf_event_attr *attr, const char *name)
{
	return find_name(attr, name, PERF_TYPE_HARDWARE, hardware, ARRAY_SIZE(hardware)) ||
	       find_name(attr, name, PERF_TYPE_SOFTWARE, software, PERF_COUNT_SW_BPF_OUTPUT);
}
