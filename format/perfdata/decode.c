#include "format/perfdata/decode.h"

#include <sys/mman.h>

#include "format/base/cursor.h"

#define MMAP_BUILD_ID_ROOM 20

/* Newer than some of the headers that kt builds with. */
#define BRANCH_HAS_COUNTERS (UINT64_C(1) << 19)

/* The words that sample_id_all appends to every record but a sample. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static uint64_t words(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

static uint64_t optional_word(struct cursor *in, uint64_t present)
{
	return present ? cursor_u64(in) : 0;
}

static void read_ids(struct cursor *in, int32_t *pid, int32_t *tid)
{
	*pid = (int32_t)cursor_u32(in);
	*tid = (int32_t)cursor_u32(in);
}

static struct bytes read_counters(struct cursor *in, uint64_t format)
{
	const uint8_t *start = in->at;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	cursor_take_array(in, words(format & times), 8);
	cursor_take_array(in, count, 8 + 8 * words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
	return bytes_of(start, in->at - start);
}

static struct bytes read_branches(struct cursor *in, uint64_t type)
{
	uint64_t count = cursor_u64(in);

	optional_word(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);

	struct bytes branches = cursor_take_array(in, count, sizeof(struct perf_branch_entry));

	cursor_take_array(in, type & BRANCH_HAS_COUNTERS ? count : 0, 8);
	return branches;
}

static void read_user_state(struct cursor *in, const struct perf_event_attr *attr,
			    struct raw_stack *stack)
{
	uint64_t abi = optional_word(in, attr->sample_type & PERF_SAMPLE_REGS_USER);

	if (abi) {
		stack->regs_mask = attr->sample_regs_user;
		stack->regs_32bit = abi == PERF_SAMPLE_REGS_ABI_32;
		stack->regs = cursor_take_array(in, words(stack->regs_mask), 8);
	}
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		stack->has_memory = true;
		stack->unwinds = attr->sample_stack_user > LEAF_STACK_BYTES;
		stack->memory = cursor_take(in, cursor_u64(in));

		uint64_t filled = optional_word(in, stack->memory.size);

		stack->memory.size = MIN(stack->memory.size, filled);
	}
}

bool perf_attr_defers(const struct perf_event_attr *attr)
{
	uint64_t flags;

	/* The bit fields follow read_format. */
	memcpy(&flags, (const char *)attr + offsetof(struct perf_event_attr, read_format) + 8, 8);
	return flags & ATTR_DEFER_CALLCHAIN;
}

/* A chain may end in a marker and a cookie, which is not an address. */
static void take_cookie(struct raw_stack *stack, struct perf_extras *extras)
{
	if (stack->chain.size < 16)
		return;

	struct cursor end = cursor_over(stack->chain);

	cursor_take(&end, stack->chain.size - 16);
	if (cursor_u64(&end) != CONTEXT_USER_DEFERRED)
		return;
	extras->cookie = cursor_u64(&end);
	stack->deferred = true;
	stack->chain.size -= 16;
}

static enum raw_mode mode_of(uint16_t misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return RAW_MODE_KERNEL;
	case PERF_RECORD_MISC_USER:
		return RAW_MODE_USER;
	default:
		return RAW_MODE_OTHER;
	}
}

/* The order is that of the kernel's perf_output_sample(), not that of the bits. */
static void read_sample(struct cursor *in, const struct perf_event_attr *attr, uint16_t misc,
			struct raw_event *raw, struct perf_extras *extras)
{
	uint64_t type = attr->sample_type;

	raw->type = RAW_MEASURED;
	raw->event_type = EVENT_SAMPLE;
	extras->id = optional_word(in, type & PERF_SAMPLE_IDENTIFIER);
	raw->stack.ip = optional_word(in, type & PERF_SAMPLE_IP);
	raw->stack.mode = type & PERF_SAMPLE_IP ? mode_of(misc) : RAW_MODE_NONE;
	if (type & PERF_SAMPLE_TID)
		read_ids(in, &raw->pid, &raw->tid);
	raw->time = optional_word(in, type & PERF_SAMPLE_TIME);
	optional_word(in, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		extras->id = cursor_u64(in);
	optional_word(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		raw->cpu = (int32_t)cursor_u64(in);
	if (type & PERF_SAMPLE_PERIOD)
		raw->period = cursor_u64(in);
	else
		raw->period = attr->freq ? 1 : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		extras->read = read_counters(in, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		raw->stack.chain = cursor_take_array(in, cursor_u64(in), 8);
		raw->stack.chain_limit = attr->sample_max_stack;
		take_cookie(&raw->stack, extras);
	}
	if (type & PERF_SAMPLE_RAW)
		raw->data = cursor_take(in, cursor_u32(in));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		extras->branches = read_branches(in, attr->branch_sample_type);
	read_user_state(in, attr, &raw->stack);
	optional_word(in, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	optional_word(in, type & PERF_SAMPLE_DATA_SRC);
	optional_word(in, type & PERF_SAMPLE_TRANSACTION);
	if (optional_word(in, type & PERF_SAMPLE_REGS_INTR))
		cursor_take_array(in, words(attr->sample_regs_intr), 8);
	optional_word(in, type & PERF_SAMPLE_PHYS_ADDR);
	raw->cgroup = optional_word(in, type & PERF_SAMPLE_CGROUP);
}

/* Reads the trailer, and takes it off the end of @in. */
static void read_trailer(struct cursor *in, const struct perf_event_attr *attr,
			 struct raw_event *raw, struct perf_extras *extras)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	struct cursor trailer = *in;
	struct bytes body = cursor_take(&trailer, cursor_left(in) - 8 * words(type));

	if (type & PERF_SAMPLE_TID)
		read_ids(&trailer, &raw->pid, &raw->tid);
	raw->time = optional_word(&trailer, type & PERF_SAMPLE_TIME);
	extras->id = optional_word(&trailer, type & PERF_SAMPLE_ID);
	optional_word(&trailer, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		raw->cpu = (int32_t)cursor_u64(&trailer);
	if (type & PERF_SAMPLE_IDENTIFIER)
		extras->id = cursor_u64(&trailer);
	*in = cursor_over(body);
	cursor_adopt(in, &trailer);
}

static void read_mmap(struct cursor *in, uint32_t type, uint16_t misc, struct raw_event *raw)
{
	struct raw_mmap *map = &raw->mmap;

	raw->type = RAW_MMAP;
	read_ids(in, &raw->pid, &raw->tid);
	map->kernel = mode_of(misc) == RAW_MODE_KERNEL;
	map->start = cursor_u64(in);
	map->size = cursor_u64(in);
	map->offset = cursor_u64(in);
	map->prot = PROT_READ | (misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
	if (type == PERF_RECORD_MMAP2) {
		if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			size_t size = cursor_u32(in) & 0xff;

			map->build_id = cursor_take(in, MMAP_BUILD_ID_ROOM);
			map->build_id.size = MIN(map->build_id.size, size);
		} else {
			map->major = cursor_u32(in);
			map->minor = cursor_u32(in);
			map->inode = cursor_u64(in);
			map->generation = cursor_u64(in);
		}

		uint32_t prot = cursor_u32(in) & (PROT_READ | PROT_WRITE | PROT_EXEC);

		/* Early writers left the protection out. */
		map->prot = (prot ?: map->prot) | (cursor_u32(in) & MAP_SHARED ? PROT_SHARED : 0);
	}
	map->path = cursor_cstring(in);
}

/* Records are sorted by the time in their trailer, which can differ a little, so that one wins. */
static void read_own_time(struct cursor *in, struct raw_event *raw)
{
	uint64_t time = cursor_u64(in);

	raw->time = raw->time ?: time;
}

static void read_task(struct cursor *in, enum raw_type type, struct raw_event *raw)
{
	raw->type = type;
	read_ids(in, &raw->pid, &raw->parent.pid);
	read_ids(in, &raw->tid, &raw->parent.tid);
	read_own_time(in, raw);
}

static void read_ksymbol(struct cursor *in, struct raw_event *raw)
{
	raw->type = RAW_KSYMBOL;
	raw->ksymbol.start = cursor_u64(in);
	raw->ksymbol.size = cursor_u32(in);
	raw->ksymbol.bpf = cursor_u16(in) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	raw->ksymbol.removed = cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	raw->ksymbol.name = cursor_cstring(in);
}

static void read_other(struct cursor *in, uint32_t type, uint16_t misc, struct raw_event *raw,
		       struct perf_extras *extras)
{
	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(in, type, misc, raw);
		break;
	case PERF_RECORD_COMM:
		raw->type = RAW_COMM;
		raw->flags = misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : 0;
		read_ids(in, &raw->pid, &raw->tid);
		raw->comm = cursor_cstring(in);
		break;
	case PERF_RECORD_FORK:
		read_task(in, RAW_FORK, raw);
		/* perf marks so the FORKs that it makes from /proc. */
		raw->flags = misc & PERF_RECORD_MISC_FORK_EXEC ? EVENT_SYNTHESIZED : 0;
		break;
	case PERF_RECORD_EXIT:
		read_task(in, RAW_EXIT, raw);
		break;
	case PERF_RECORD_CGROUP:
		raw->type = RAW_CGROUP;
		raw->cgroup = cursor_u64(in);
		raw->cgroup_path = cursor_cstring(in);
		break;
	case PERF_RECORD_KSYMBOL:
		read_ksymbol(in, raw);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		raw->type = RAW_SWITCH;
		raw->context_switch.out = misc & PERF_RECORD_MISC_SWITCH_OUT;
		raw->context_switch.preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		break;
	case PERF_RECORD_LOST:
		raw->type = RAW_LOST;
		extras->id = cursor_u64(in);
		raw->lost.count = cursor_u64(in);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		raw->type = RAW_LOST;
		raw->lost.cause = LOSS_HARDWARE;
		raw->lost.count = cursor_u64(in);
		break;
	case PERF_RECORD_THROTTLE:
		raw->type = RAW_THROTTLE;
		read_own_time(in, raw);
		extras->id = cursor_u64(in);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		extras->cookie = cursor_u64(in);
		extras->user_chain = cursor_take_array(in, cursor_u64(in), 8);
		break;
	default:
		break;
	}
}

bool perf_record_decode(const struct perf_event_attr *attr, struct bytes record,
			struct raw_event *raw, struct perf_extras *extras)
{
	struct cursor in = cursor_over(record);
	uint32_t type = cursor_u32(&in);
	uint16_t misc = cursor_u16(&in);

	cursor_u16(&in);
	/* GCC turns a memset() of this size into `rep stos`, which is slow to start. */
	explicit_bzero(raw, sizeof(*raw));
	raw->pid = raw->tid = raw->cpu = -1;
	*extras = (struct perf_extras){ 0 };
	if (type == PERF_RECORD_SAMPLE) {
		read_sample(&in, attr, misc, raw, extras);
	} else {
		read_trailer(&in, attr, raw, extras);
		read_other(&in, type, misc, raw, extras);
	}
	return cursor_ok(&in);
}

uint64_t perf_record_time(const struct perf_event_attr *attr, struct bytes record)
{
	const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	struct cursor in = cursor_over(record);
	bool sample = (uint32_t)cursor_u64(&in) == PERF_RECORD_SAMPLE;
	uint64_t type = attr->sample_type;

	if (!(type & PERF_SAMPLE_TIME) || (!sample && !attr->sample_id_all))
		return 0;
	if (sample)
		cursor_take(&in, 8 * words(type & before));
	else
		cursor_take(&in, cursor_left(&in) - 8 * words(type & TRAILER_FIELDS & ~before) -
					 (type & PERF_SAMPLE_IDENTIFIER ? 8 : 0));
	return cursor_u64(&in);
}
