/* Parses the sections and records that make up a struct perf_meta. */
#include "format/perfdata/meta.h"
#include "format/perfdata/tracing.h"

#define EVENT_TYPE_NAME_ROOM 64

/* Up to the first NUL, if there is one. A byte past the limit makes the writer mark the cut. */
static struct bytes padded_text(struct bytes room)
{
	return bytes_of(room.data,
			strnlen((const char *)room.data, MIN(room.size, NAME_MAX_SIZE + 1)));
}

static const char *read_string(struct perf_meta *meta, struct cursor *in)
{
	return arena_string(&meta->arena, padded_text(cursor_take(in, cursor_u32(in))));
}

static void read_command(struct perf_meta *meta, struct cursor *in)
{
	for (uint32_t left = cursor_u32(in); left && cursor_ok(in); left--)
		strings_add(&meta->run->command, read_string(meta, in));
}

static void read_version(struct perf_meta *meta, struct cursor *in)
{
	const char *version = read_string(meta, in);
	AUTO_FREE char *writer = mem_printf("perf%s%s", *version ? " " : "", version);

	meta->run->writer = arena_strdup(&meta->arena, writer);
}

static void name_event(struct perf_file_event *event, const char *name)
{
	if (event && *name)
		event->name = name;
}

static void read_event_names(struct perf_meta *meta, struct cursor *in)
{
	uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);

	for (uint32_t i = 0; i < count && cursor_ok(in); i++) {
		cursor_take(in, attr_size);

		uint32_t id_count = cursor_u32(in);
		const char *name = read_string(meta, in);
		struct cursor ids = cursor_over(cursor_take_array(in, id_count, 8));
		struct perf_file_event *event = map_get_pointer(&meta->by_id, cursor_u64(&ids));

		if (!event && i < meta->events.count)
			event = meta->events.items[i];
		name_event(event, name);
	}
}

/* Before entries had a size, the shorter kinds of id were padded with zeroes. */
static size_t unpadded_size(struct bytes id)
{
	static const uint8_t zeroes[PERF_BUILD_ID_ROOM];

	for (size_t size = 0; size < id.size; size += 8)
		if (!memcmp(id.data + size, zeroes, id.size - size))
			return size;
	return id.size;
}

static void read_build_id(struct perf_meta *meta, struct cursor *in, uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_u32(in); /* which machine: the host, or a guest */

	struct bytes id = cursor_take(in, PERF_BUILD_ID_ROOM);
	size_t size = cursor_u32(in) & 0xff;
	struct bytes path = padded_text(cursor_rest(in));

	if (!cursor_ok(in) || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	id.size = misc & PERF_BUILD_ID_HAS_SIZE ? MIN(size, id.size) : unpadded_size(id);

	bool added;
	uint32_t index = intern_add(&meta->paths, path, &added);
	const char *name = intern_text(&meta->paths, index);
	struct bytes *known = vec_slot(&meta->build_ids, index);

	/* Of two builds under one path, nothing tells which a mapping is. */
	if (added)
		*known = arena_bytes(&meta->arena, id);
	else if (!bytes_equal(*known, id))
		known->size = 0;
	/* The kernel goes by the path of its vmlinux if perf found one. */
	if (mode == PERF_RECORD_MISC_KERNEL &&
	    (starts_with(name, PERF_KERNEL_NAME) || strstr(name, "vmlinux")))
		meta->kernel_id = *known;
}

static void read_build_ids(struct perf_meta *meta, struct cursor *in)
{
	while (cursor_left(in)) {
		cursor_u32(in);

		uint16_t misc = cursor_u16(in);
		uint64_t size = cursor_u16(in);
		struct cursor entry = cursor_over(cursor_take(in, size - PERF_RECORD_HEADER_SIZE));

		read_build_id(meta, &entry, misc);
		cursor_adopt(in, &entry);
	}
}

static void add_tracepoint(void *context, uint64_t id, const char *name, struct bytes format)
{
	struct perf_meta *meta = context;
	struct perf_tracepoint *tracepoint = map_get_pointer(&meta->tracepoints, id);

	if (tracepoint && tracepoint->format.size)
		return;
	tracepoint = arena_new(&meta->arena, struct perf_tracepoint);
	tracepoint->name = arena_strdup(&meta->arena, name);
	tracepoint->format = arena_bytes(&meta->arena, format);
	map_put_pointer(&meta->tracepoints, id, tracepoint);
}

void perf_meta_add_event_type(struct perf_meta *meta, struct cursor *in)
{
	uint64_t id = cursor_u64(in);
	struct bytes name = cursor_take(in, MIN(cursor_left(in), EVENT_TYPE_NAME_ROOM));

	if (cursor_ok(in))
		add_tracepoint(meta, id, arena_string(&meta->arena, padded_text(name)),
			       bytes_of("", 0));
}

bool perf_meta_wants_feature(uint64_t feature)
{
	return (feature >= FEATURE_TRACING_DATA && feature <= FEATURE_EVENT_DESC) ||
	       feature == FEATURE_COMPRESSED || feature == FEATURE_CLOCK_DATA;
}

void perf_meta_add_feature(struct perf_meta *meta, struct cursor *in, uint64_t feature)
{
	struct run *run = meta->run;

	/* perf leaves a section empty if it has nothing to say. */
	if (!cursor_left(in))
		return;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		perf_tracing_read(in, add_tracepoint, meta);
		break;
	case FEATURE_BUILD_ID:
		read_build_ids(meta, in);
		break;
	case FEATURE_HOSTNAME:
		run->host = read_string(meta, in);
		break;
	case FEATURE_OSRELEASE:
		run->kernel = read_string(meta, in);
		break;
	case FEATURE_VERSION:
		read_version(meta, in);
		break;
	case FEATURE_ARCH:
		run->arch = read_string(meta, in);
		break;
	case FEATURE_NRCPUS:
		cursor_u32(in); /* those that could be online */
		run->cpus = cursor_u32(in);
		break;
	case FEATURE_CPUDESC:
		run->cpu_model = read_string(meta, in);
		break;
	case FEATURE_CMDLINE:
		read_command(meta, in);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(meta, in);
		break;
	case FEATURE_COMPRESSED:
		if (cursor_u64(in) >> 32 > PERF_COMPRESSION_ZSTD)
			meta->refusal = "is compressed with something other than zstd";
		break;
	case FEATURE_CLOCK_DATA:
		cursor_u64(in); /* a version, and which clock */
		meta->wall_time = cursor_u64(in);
		meta->clock_time = cursor_u64(in);
		break;
	default:
		break;
	}
}

static void read_attr_record(struct perf_meta *meta, struct cursor *in)
{
	struct cursor ahead = *in;
	uint64_t size = cursor_u64(&ahead) >> 32 ?: PERF_ATTR_SIZE_VER0;

	cursor_take(&ahead, size - 8);
	perf_meta_add_event(meta, in, size, cursor_rest(&ahead));
}

static void read_event_update(struct perf_meta *meta, struct cursor *in)
{
	uint64_t kind = cursor_u64(in), id = cursor_u64(in);

	if (kind == EVENT_UPDATE_NAME)
		name_event(map_get_pointer(&meta->by_id, id),
			   arena_string(&meta->arena, padded_text(cursor_rest(in))));
}

bool perf_meta_add_record(struct perf_meta *meta, struct cursor *in, uint32_t type, uint16_t misc)
{
	switch (type) {
	case TOOL_ATTR:
		read_attr_record(meta, in);
		return true;
	case TOOL_EVENT_TYPE:
		perf_meta_add_event_type(meta, in);
		return true;
	case TOOL_BUILD_ID:
		read_build_id(meta, in, misc);
		return true;
	case TOOL_EVENT_UPDATE:
		read_event_update(meta, in);
		return true;
	case TOOL_FEATURE:
		perf_meta_add_feature(meta, in, cursor_u64(in));
		return true;
	/* perf's own bookkeeping: nothing that was recorded is lost with it. */
	case TOOL_ID_INDEX:
	case TOOL_THREAD_MAP:
	case TOOL_CPU_MAP:
	case TOOL_TIME_CONV:
	case TOOL_FINISHED_INIT:
		return true;
	default:
		return false;
	}
}
