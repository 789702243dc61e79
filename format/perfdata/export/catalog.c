#include "format/perfdata/export/catalog.h"

#include "format/perfdata/attr.h"
#include "format/perfdata/tracing.h"

/* The oldest size that has every member used here: perf refuses a larger one than its own. */
#define ATTR_SIZE PERF_ATTR_SIZE_VER5

/* A feature must fit in one record of a pipe. */
#define COMMAND_MAX_SIZE (32 * KiB)

static const enum perf_feature machine_features[] = {
	FEATURE_HOSTNAME, FEATURE_OSRELEASE, FEATURE_VERSION, FEATURE_ARCH,
	FEATURE_NRCPUS,	  FEATURE_CPUDESC,   FEATURE_CMDLINE,
};

static void put_string(struct buf *out, const char *text)
{
	AUTO_BUF struct buf padded = { 0 };

	if (!*text)
		return;
	perf_put_text(&padded, text);
	buf_le(out, padded.size, 4);
	buf_put(out, padded.data, padded.size);
}

static void put_command(struct buf *out, const struct strings *command)
{
	AUTO_BUF struct buf arguments = { 0 };
	size_t count = 0;

	for (; count < command->count && arguments.size < COMMAND_MAX_SIZE; count++)
		put_string(&arguments, *command->items[count] ? command->items[count] : "''");
	if (!count)
		return;
	buf_le(out, count, 4);
	buf_put(out, arguments.data, arguments.size);
}

static void put_event_names(struct buf *out, const struct perf_catalog *catalog)
{
	buf_le(out, catalog->events.count, 4);
	buf_le(out, ATTR_SIZE, 4);
	vec_for_each(event, &catalog->events) {
		buf_put(out, &(*event)->attr, ATTR_SIZE);
		buf_le(out, 1, 4);
		put_string(out, (*event)->name);
		buf_le(out, (*event)->id, 8);
	}
}

static void put_formats(struct buf *out, const struct perf_catalog *catalog)
{
	if (!catalog->tracepoints.count)
		return;
	perf_tracing_begin(out, catalog->tracepoints.count);
	vec_for_each(event, &catalog->events)
		if (map_get_pointer(&catalog->tracepoints, (*event)->attr.config) == *event)
			perf_tracing_add(out, (*event)->name, (*event)->format);
	perf_tracing_end(out);
}

/* Appends nothing if there is nothing to say. */
static void put_feature(struct buf *out, const struct perf_catalog *catalog, unsigned feature)
{
	const struct run *run = catalog->run;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		put_formats(out, catalog);
		break;
	case FEATURE_BUILD_ID:
		buf_put(out, catalog->build_ids.data, catalog->build_ids.size);
		break;
	case FEATURE_HOSTNAME:
		put_string(out, run->host);
		break;
	case FEATURE_OSRELEASE:
		put_string(out, run->kernel);
		break;
	case FEATURE_VERSION:
		put_string(out, "kt-script " KT_VERSION);
		break;
	case FEATURE_ARCH:
		put_string(out, run->arch);
		break;
	case FEATURE_NRCPUS:
		if (run->cpus)
			buf_le(out, map_key(run->cpus, run->cpus), 8);
		break;
	case FEATURE_CPUDESC:
		put_string(out, run->cpu_model);
		break;
	case FEATURE_CMDLINE:
		put_command(out, &run->command);
		break;
	case FEATURE_EVENT_DESC:
		put_event_names(out, catalog);
		break;
	default:
		break;
	}
}

void perf_catalog_begin(struct perf_catalog *catalog)
{
	AUTO_BUF struct buf header = { 0 };

	/* A file that is never finished gets no magic, so that nothing mistakes it for whole. */
	if (catalog->piped) {
		buf_puts(&header, PERF_MAGIC);
		buf_le(&header, PERF_PIPE_HEADER_SIZE, 8);
	} else {
		buf_repeat(&header, 0, PERF_FILE_HEADER_SIZE);
	}
	perf_emit_bytes(catalog->emitter, buf_bytes(&header));
}

void perf_catalog_add_run(struct perf_catalog *catalog, const struct run *run)
{
	if (catalog->run)
		return;
	catalog->run = run_clone(run);
	for (size_t i = 0; catalog->piped && i < ARRAY_SIZE(machine_features); i++) {
		AUTO_BUF struct buf body = { 0 };

		put_feature(&body, catalog, machine_features[i]);
		if (!body.size)
			continue;

		struct buf *out = perf_emit_begin(catalog->emitter, TOOL_FEATURE, 0);

		buf_le(out, machine_features[i], 8);
		buf_put(out, body.data, body.size);
		perf_emit_end(catalog->emitter);
	}
}

static void announce(struct perf_catalog *catalog, struct perf_catalog_event *event)
{
	struct perf_emitter *emitter = catalog->emitter;
	struct buf *out = perf_emit_begin(emitter, TOOL_ATTR, 0);

	buf_put(out, &event->attr, ATTR_SIZE);
	buf_le(out, event->id, 8);
	perf_emit_end(emitter);

	perf_emit_begin(emitter, TOOL_EVENT_UPDATE, 0);
	buf_le(out, EVENT_UPDATE_NAME, 8);
	buf_le(out, event->id, 8);
	perf_put_text(out, event->name);
	perf_emit_end(emitter);
}

void perf_catalog_tell_formats(struct perf_catalog *catalog)
{
	struct perf_emitter *emitter = catalog->emitter;
	AUTO_BUF struct buf formats = { 0 };

	catalog->formats_told = true;
	put_formats(&formats, catalog);
	if (!formats.size)
		return;
	buf_repeat(&formats, 0, perf_padding(formats.size));
	buf_le(perf_emit_begin(emitter, TOOL_TRACING_DATA, 0), formats.size, 4);
	perf_emit_end(emitter);
	perf_emit_bytes(emitter, buf_bytes(&formats));
}

static struct perf_event_attr attr_for(const struct source *source)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_RAW,
		.size = ATTR_SIZE,
		.sample_period = source->frequency	?:
					 source->period ?:
							  1,
		.freq = !!source->frequency,
		.sample_type = PERF_EMIT_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CGROUP |
			       (source->flags & SOURCE_STACKS ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = 1,
	};
}

/* perf finds a format by its ID, which another kernel may have given to another event. */
static void adopt_format(struct perf_catalog *catalog, struct perf_catalog_event *event,
			 struct bytes format)
{
	uint64_t id;

	if (catalog->formats_told || !perf_tracing_format_id(format, &id))
		return;

	const struct perf_catalog_event *holder = map_get_pointer(&catalog->tracepoints, id);

	if (holder && !bytes_equal(holder->format, format))
		return;
	map_put_pointer(&catalog->tracepoints, id, event);
	event->format = arena_bytes(&catalog->arena, format);
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = id;
	event->attr.sample_type |= PERF_SAMPLE_RAW;
}

static struct perf_catalog_event *add_event(struct perf_catalog *catalog, const char *name,
					    struct perf_event_attr attr)
{
	struct perf_catalog_event *event = arena_new(&catalog->arena, struct perf_catalog_event);

	vec_push(&catalog->events, event);
	event->id = catalog->events.count;
	event->attr = attr;
	event->name = arena_strdup(&catalog->arena, *name ? name : NAME_UNKNOWN);
	return event;
}

const struct perf_catalog_event *perf_catalog_event(struct perf_catalog *catalog,
						    const struct source *source, const char *name,
						    struct bytes detail)
{
	AUTO_BUF struct buf key = { 0 };
	bool tracepoint = source->kind == SOURCE_TRACEPOINT, added;

	buf_varint(&key, source->kind);
	buf_varint(&key, source->flags);
	buf_blob(&key, bytes_of_string(name));
	buf_put(&key, detail.data, tracepoint ? detail.size : 0);

	uint32_t id = intern_add(&catalog->keys, buf_bytes(&key), &added);

	if (!added)
		return catalog->events.items[id - 1];

	struct perf_catalog_event *event = add_event(catalog, name, attr_for(source));

	if (tracepoint)
		adopt_format(catalog, event, detail);
	else if (source->kind == SOURCE_SAMPLES)
		perf_attr_from_name(&event->attr, name);
	if (catalog->piped)
		announce(catalog, event);
	return event;
}

void perf_catalog_ensure_event(struct perf_catalog *catalog)
{
	struct source dummy = { .kind = SOURCE_SAMPLES };

	if (catalog->events.count)
		return;
	/* Older versions of perf sched timehist show call chains only if every event has them. */
	for (size_t i = 0; catalog->run && i < catalog->run->sources.count; i++)
		dummy.flags |= catalog->run->sources.items[i].flags & SOURCE_STACKS;
	perf_catalog_event(catalog, &dummy, "dummy", bytes_of(NULL, 0));
}

void perf_catalog_add_build_id(struct perf_catalog *catalog, const char *path, struct bytes id)
{
	struct perf_emitter table = { .out = &catalog->build_ids };
	struct buf *out =
		perf_emit_begin(&table, 0, PERF_RECORD_MISC_USER | PERF_BUILD_ID_HAS_SIZE);

	buf_le(out, UINT32_MAX, 4); /* the host, not a guest */
	buf_put(out, id.data, id.size);
	buf_repeat(out, 0, PERF_BUILD_ID_ROOM - id.size);
	buf_le(out, id.size, 4);
	perf_put_text(out, path);
	perf_emit_end(&table);
}

static void put_section(struct buf *out, uint64_t offset, uint64_t size)
{
	buf_le(out, offset, 8);
	buf_le(out, size, 8);
}

/* Emits the table of sections and then the sections. Returns a bit for each. */
static uint64_t emit_features(struct perf_catalog *catalog)
{
	struct buf bodies[FEATURE_EVENT_DESC + 1] = { 0 };
	uint64_t present = 0, offset = catalog->emitter->size;
	AUTO_BUF struct buf table = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		put_feature(&bodies[i], catalog, i);
		present |= (uint64_t) !!bodies[i].size << i;
	}
	offset += PERF_SECTION_SIZE * __builtin_popcountll(present);
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		if (bodies[i].size)
			put_section(&table, offset, bodies[i].size);
		offset += bodies[i].size;
	}
	perf_emit_bytes(catalog->emitter, buf_bytes(&table));
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		perf_emit_bytes(catalog->emitter, buf_bytes(&bodies[i]));
		buf_deinit(&bodies[i]);
	}
	return present;
}

static struct perf_section emit_attrs(struct perf_catalog *catalog)
{
	uint64_t start = catalog->emitter->size;
	AUTO_BUF struct buf out = { 0 };

	buf_repeat(&out, 0, perf_padding(start));

	uint64_t ids = start + out.size;

	vec_for_each(event, &catalog->events)
		buf_le(&out, (*event)->id, 8);

	uint64_t attrs = start + out.size;

	vec_for_each(event, &catalog->events) {
		buf_put(&out, &(*event)->attr, ATTR_SIZE);
		put_section(&out, ids + 8 * ((*event)->id - 1), 8);
	}
	perf_emit_bytes(catalog->emitter, buf_bytes(&out));
	return (struct perf_section){ attrs, catalog->emitter->size - attrs };
}

void perf_catalog_end_file(struct perf_catalog *catalog, struct buf *header)
{
	uint64_t data_size = catalog->emitter->size - PERF_FILE_HEADER_SIZE;

	catalog->run = catalog->run ?: run_create();

	uint64_t features = emit_features(catalog);
	struct perf_section attrs = emit_attrs(catalog);

	buf_puts(header, PERF_MAGIC);
	buf_le(header, PERF_FILE_HEADER_SIZE, 8);
	buf_le(header, ATTR_SIZE + PERF_SECTION_SIZE, 8);
	put_section(header, attrs.offset, attrs.size);
	put_section(header, PERF_FILE_HEADER_SIZE, data_size);
	put_section(header, 0, 0);
	buf_le(header, features, 8);
	buf_repeat(header, 0, PERF_FEATURE_BITS / 8 - 8);
}

void perf_catalog_deinit(struct perf_catalog *catalog)
{
	run_destroy(catalog->run);
	intern_deinit(&catalog->keys);
	vec_deinit(&catalog->events);
	map_deinit(&catalog->tracepoints);
	buf_deinit(&catalog->build_ids);
	arena_deinit(&catalog->arena);
}
