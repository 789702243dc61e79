/*
 * --format pprof: a gzipped profile.proto.
 *
 * A protocol buffer's repeated fields may be interleaved, so each string, function and
 * location is written when it is first seen. The rest waits for the end.
 */
#include "format/base/intern.h"
#include "format/base/text.h"
#include "format/profile/merger.h"
#include "script/export/caveats.h"
#include "script/export/exports.h"
#include "script/export/framekeys.h"
#include "script/export/gzip.h"
#include "script/export/protobuf.h"

/* The field numbers of profile.proto. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
       PROFILE_FUNCTION, PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
       PROFILE_PERIOD, PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE,
       MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };
/* clang-format on */

struct location {
	uint64_t address;
	uint32_t mapping;
	uint32_t name; /* of its function: 1 + the number of the string, or 0 */
};

struct mapping {
	uint32_t file, build_id;
};

/* The sums of one event: a "sample type". */
struct column {
	uint32_t type, unit;
	uint64_t period;
};

/* What tells samples with one stack apart. */
struct group {
	uint32_t column, labels;
};

struct sum {
	uint32_t node, group;
	uint64_t count, period;
};

struct pprof {
	const struct filter *filter;
	struct output *output;
	struct gzip gzip;
	struct buf message, part, text;

	struct call_tree calls; /* labelled with the ids of locations */
	struct stack_merger merger;
	struct intern strings, mappings;
	struct frame_keys names;    /* of functions, among the @strings */
	VEC(uint32_t) function_ids; /* by the string of the name */
	uint32_t function_count;
	VEC(struct location) locations; /* by id - 1 */
	struct id_table location_ids;
	struct intern events, label_sets, groups;
	uint32_t main_mapping;
	VEC(struct column) columns; /* by the number in @events, less one */
	VEC(struct sum) sums;
	struct id_table sum_ids; /* by node and group */

	uint64_t segment;
	VEC(uint32_t) context_groups;
	VEC(uint32_t) module_mappings;
	uint64_t wall_time, duration;
};

/* The table starts with "", as number 0. */
static uint32_t add_plain(struct pprof *pprof, struct bytes plain, uint32_t hash)
{
	bool added;
	uint32_t id = intern_add_hashed(&pprof->strings, plain, hash, &added);

	if (added)
		protobuf_bytes(&pprof->gzip.in, PROFILE_STRING, plain);
	return id - 1;
}

/* Strings must be UTF-8, and are shown in terminals. */
static uint32_t add_text(struct pprof *pprof, struct bytes text)
{
	pprof->text.size = 0;
	text_plain(&pprof->text, text);
	return add_plain(pprof, buf_bytes(&pprof->text), hash_bytes(buf_bytes(&pprof->text)));
}

static uint32_t add_string(struct pprof *pprof, const char *string)
{
	return add_text(pprof, bytes_of_string(string));
}

static uint32_t add_mapping(struct pprof *pprof, const struct module *module)
{
	AUTO_BUF struct buf build_id = { 0 };
	struct mapping mapping;

	if (!(module->flags & MODULE_CONTENT_ID))
		buf_hex_bytes(&build_id, module->build_id);
	mapping.file = add_string(pprof, module->path);
	mapping.build_id = add_text(pprof, buf_bytes(&build_id));

	uint32_t id = intern_add(&pprof->mappings, bytes_of(&mapping, sizeof(mapping)), NULL);

	if (!pprof->main_mapping && module->kind == MODULE_FILE &&
	    !strstr(module_name(module), ".so"))
		pprof->main_mapping = id;
	return id;
}

static uint32_t add_function(struct pprof *pprof, uint32_t name)
{
	uint32_t *id = vec_slot(&pprof->function_ids, name);

	if (!*id) {
		*id = ++pprof->function_count;
		protobuf_number(&pprof->message, FUNCTION_ID, *id);
		protobuf_number(&pprof->message, FUNCTION_NAME, name);
		protobuf_nest(&pprof->gzip.in, PROFILE_FUNCTION, &pprof->message);
	}
	return *id;
}

/* It takes the hash of the name, since that is known long before the name's number. */
static uint32_t hash_location(struct location location, uint32_t name_hash)
{
	return hash_number(map_key(hash_number(location.address) ^ name_hash, location.mapping));
}

static uint32_t add_location(struct pprof *pprof, struct location location, uint32_t name_hash)
{
	const uint32_t hash = hash_location(location, name_hash);
	uint32_t id = id_table_find(
		&pprof->location_ids, hash, known,
		!memcmp(&pprof->locations.items[known - 1], &location, sizeof(location)));

	if (id)
		return id;

	const uint32_t function = location.name ? add_function(pprof, location.name - 1) : 0;

	vec_push(&pprof->locations, location);
	id = pprof->locations.count;
	id_table_add(&pprof->location_ids, hash, id);
	protobuf_number(&pprof->message, LOCATION_ID, id);
	protobuf_number(&pprof->message, LOCATION_MAPPING, location.mapping);
	protobuf_number(&pprof->message, LOCATION_ADDRESS, location.address);
	if (function) {
		protobuf_number(&pprof->part, LINE_FUNCTION, function);
		protobuf_nest(&pprof->message, LOCATION_LINE, &pprof->part);
	}
	protobuf_nest(&pprof->gzip.in, PROFILE_LOCATION, &pprof->message);
	return id;
}

static void put_function_name(void *context, const struct frame *frame, struct buf *key)
{
	struct pprof *pprof = context;

	if (frame->bounds) {
		pprof->text.size = 0;
		bounds_print(&pprof->text, frame->bounds);
		text_plain(key, buf_bytes(&pprof->text));
	} else if (frame->symbol) {
		text_plain(key, bytes_of_string(frame->symbol->name));
	}
}

/* Without its name. The mapping is 0 if the segment has not used it yet. */
static struct location location_of(struct pprof *pprof, const struct frame *frame)
{
	return (struct location){
		.address = frame->offset - frame->is_return,
		.mapping = *vec_slot(&pprof->module_mappings, frame->module->handle.id),
	};
}

PREFETCHES void prefetch_locations(struct pprof *pprof)
{
	const struct frame_key *far = frame_keys_ahead(&pprof->names, 2);
	const struct frame_key *near = frame_keys_ahead(&pprof->names, 1);

	if (!far->frame || !near->frame)
		return;
	id_table_prefetch(&pprof->location_ids,
			  hash_location(location_of(pprof, far->frame), far->hash));

	const uint32_t guess = id_table_guess(
		&pprof->location_ids, hash_location(location_of(pprof, near->frame), near->hash));

	if (guess)
		__builtin_prefetch(&pprof->locations.items[guess - 1]);
}

static uint32_t label_frame(void *context, const struct frame *frame)
{
	struct pprof *pprof = context;
	const struct frame_key *name = frame_keys_get(&pprof->names, frame);
	struct location location = location_of(pprof, frame);

	prefetch_locations(pprof);
	if (!location.mapping) {
		location.mapping = add_mapping(pprof, frame->module);
		pprof->module_mappings.items[frame->module->handle.id] = location.mapping;
	}
	if (frame_function(frame))
		location.name = 1 + add_plain(pprof, buf_bytes(&name->bytes), name->hash);
	return add_location(pprof, location, name->hash);
}

static uint32_t label_name(void *context, const char *name, UNUSED bool in_kernel)
{
	struct pprof *pprof = context;

	return add_location(pprof, (struct location){ .name = 1 + add_string(pprof, name) }, 0);
}

/* Stores know the time on a CPU as "cpu". Only one column can have that name. */
static uint32_t add_column(struct pprof *pprof, const struct source *source)
{
	bool added;
	uint32_t index = intern_add(&pprof->events, bytes_of_string(source->name), &added) - 1;

	if (!added)
		return index;

	bool is_time = source->flags & SOURCE_NANOSECONDS;
	bool is_cpu = is_time && !(source->flags & SOURCE_OFF_CPU);
	struct column column = { .period = source->period };

	column.unit = add_string(pprof, is_time ? "nanoseconds" : "count");
	column.type = add_string(pprof, is_cpu ? "cpu" : source->name);
	vec_for_each(earlier, &pprof->columns)
		if (earlier->type == column.type)
			column.type = add_string(pprof, source->name);
	if (is_time && source->frequency)
		column.period = NSEC_PER_SEC / source->frequency;
	vec_push(&pprof->columns, column);
	return index;
}

static void put_label(struct pprof *pprof, struct bytes key, unsigned field, uint64_t value)
{
	if (!value)
		return;
	protobuf_number(&pprof->part, LABEL_KEY, add_text(pprof, key));
	protobuf_number(&pprof->part, field, value);
	protobuf_nest(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void put_string_label(struct pprof *pprof, const char *key, const char *value)
{
	put_label(pprof, bytes_of_string(key), LABEL_STRING, add_string(pprof, value));
}

/* A set of labels is kept as the bytes that a sample holds. */
static uint32_t add_labels(struct pprof *pprof, const struct event *event)
{
	put_string_label(pprof, "event", event_source(event)->name);
	put_string_label(pprof, "comm", event->task->comm);
	put_string_label(pprof, "cgroup", event->cgroup ? event->cgroup->path : "");
	put_string_label(pprof, "host", event->run->host);
	put_label(pprof, bytes_of_string("pid"), LABEL_NUMBER, MAX(event->task->pid, 0));
	put_label(pprof, bytes_of_string("tid"), LABEL_NUMBER, MAX(event->task->tid, 0));
	vec_for_each(label, &event->run->labels) {
		size_t length = strcspn(*label, "=");

		if (length && (*label)[length])
			put_label(pprof, bytes_of(*label, length), LABEL_STRING,
				  add_string(pprof, *label + length + 1));
	}

	uint32_t id = intern_add(&pprof->label_sets, buf_bytes(&pprof->message), NULL);

	pprof->message.size = 0;
	return id;
}

static uint32_t find_group(struct pprof *pprof, const struct event *event)
{
	if (pprof->segment != event->segment) {
		pprof->segment = event->segment;
		pprof->context_groups.count = pprof->module_mappings.count = 0;
		frame_keys_begin_segment(&pprof->names);
	}

	uint32_t *id = vec_slot(&pprof->context_groups, event->context);

	if (!*id) {
		struct group group = { .column = add_column(pprof, event_source(event)) };

		group.labels = add_labels(pprof, event);
		*id = intern_add(&pprof->groups, bytes_of(&group, sizeof(group)), NULL);
	}
	return *id;
}

static void add_measured(struct pprof *pprof, const struct event *event)
{
	uint32_t group = find_group(pprof, event);
	uint32_t node = stack_merger_add_event(&pprof->merger, 0, event);
	const uint32_t hash = hash_number(map_key(node, group));
	uint32_t number = id_table_find(&pprof->sum_ids, hash, id,
					pprof->sums.items[id - 1].node == node &&
						pprof->sums.items[id - 1].group == group);

	if (!number) {
		vec_push(&pprof->sums, (struct sum){ .node = node, .group = group });
		number = pprof->sums.count;
		id_table_add(&pprof->sum_ids, hash, number);
	}

	struct sum *sum = &pprof->sums.items[number - 1];

	sum->count++;
	sum->period = add_saturating(sum->period, event_tree_period(event));
}

static void add_run(struct pprof *pprof, const struct run *run, const struct filter *filter)
{
	struct time_range window = filter_window(filter, run);
	uint64_t first = MAX(window.first, run->start_time);
	uint64_t last = MIN(window.last, run->totals.end_time);

	if (!pprof->wall_time && run->wall_time)
		pprof->wall_time = add_saturating(run->wall_time, first - run->start_time);
	pprof->duration = add_saturating(pprof->duration,
					 run_active_time(run, (struct time_range){ first, last }));
}

static struct error *pprof_add(void *sink, const struct event *event)
{
	struct pprof *pprof = sink;

	if (event_is(event, filter_counted_traits(pprof->filter)))
		add_measured(pprof, event);
	else if (event->type == EVENT_RUN_END)
		add_run(pprof, event->run, pprof->filter);
	gzip_drain(&pprof->gzip, false, &pprof->output->buf);
	return NULL;
}

static void put_value_type(struct pprof *pprof, unsigned field, struct column column)
{
	protobuf_number(&pprof->message, VALUE_TYPE, column.type);
	protobuf_number(&pprof->message, VALUE_UNIT, column.unit);
	protobuf_nest(&pprof->gzip.in, field, &pprof->message);
}

static void put_columns(struct pprof *pprof)
{
	struct column count = { .type = add_string(pprof, "samples") };

	count.unit = add_string(pprof, "count");
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, count);
	vec_for_each(column, &pprof->columns)
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, *column);

	struct column first = pprof->columns.count ? pprof->columns.items[0] : count;

	put_value_type(pprof, PROFILE_PERIOD_TYPE, first);
	protobuf_number(&pprof->gzip.in, PROFILE_PERIOD, MIN(first.period, INT64_MAX));
	protobuf_number(&pprof->gzip.in, PROFILE_DEFAULT_TYPE, first.type);
}

/* It maps the whole file at 0, so that a location's address is its offset. */
static void put_mapping(struct pprof *pprof, uint32_t id)
{
	const struct mapping *mapping = (const void *)intern_key(&pprof->mappings, id).data;

	protobuf_number(&pprof->message, MAPPING_ID, id);
	protobuf_number(&pprof->message, MAPPING_LIMIT, UINT64_MAX);
	protobuf_number(&pprof->message, MAPPING_FILE, mapping->file);
	protobuf_number(&pprof->message, MAPPING_BUILD_ID, mapping->build_id);
	protobuf_number(&pprof->message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_nest(&pprof->gzip.in, PROFILE_MAPPING, &pprof->message);
}

static void put_sample(struct pprof *pprof, const struct sum *sum)
{
	const struct group *group = (const void *)intern_key(&pprof->groups, sum->group).data;
	struct bytes labels = intern_key(&pprof->label_sets, group->labels);
	const struct call_node *nodes = pprof->calls.nodes.items;

	for (uint32_t node = sum->node; node; node = nodes[node].parent)
		buf_varint(&pprof->part, nodes[node].label);
	protobuf_nest(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
	buf_varint(&pprof->part, sum->count);
	for (size_t i = 0; i < pprof->columns.count; i++)
		buf_varint(&pprof->part, i == group->column ? MIN(sum->period, INT64_MAX) : 0);
	protobuf_nest(&pprof->message, SAMPLE_VALUES, &pprof->part);
	buf_put(&pprof->message, labels.data, labels.size);
	protobuf_nest(&pprof->gzip.in, PROFILE_SAMPLE, &pprof->message);
}

static struct error *pprof_finish(void *sink, const struct trace_summary *summary)
{
	struct pprof *pprof = sink;
	AUTO(strings_deinit) struct strings caveats = { 0 };

	/* pprof merges only profiles of one type, and a rotated file may hold no sample. */
	const struct run *first = summary->runs.count ? summary->runs.items[0] : NULL;

	if (!pprof->columns.count && first && first->sources.count)
		add_column(pprof, first->sources.items);
	put_columns(pprof);
	protobuf_number(&pprof->gzip.in, PROFILE_TIME, MIN(pprof->wall_time, INT64_MAX));
	protobuf_number(&pprof->gzip.in, PROFILE_DURATION, MIN(pprof->duration, INT64_MAX));
	caveats_list(summary, &caveats);
	vec_for_each(caveat, &caveats)
		protobuf_number(&pprof->gzip.in, PROFILE_COMMENT, add_string(pprof, *caveat));

	/* The first mapping is taken for the program's own. */
	if (pprof->main_mapping)
		put_mapping(pprof, pprof->main_mapping);
	for (uint32_t id = 1; id <= intern_count(&pprof->mappings); id++)
		if (id != pprof->main_mapping)
			put_mapping(pprof, id);
	vec_for_each(sum, &pprof->sums) {
		put_sample(pprof, sum);
		gzip_drain(&pprof->gzip, false, &pprof->output->buf);
		if (!output_drain(pprof->output))
			break;
	}
	gzip_drain(&pprof->gzip, true, &pprof->output->buf);
	return NULL;
}

static struct error *pprof_create(const struct sink_setup *setup, void **sink)
{
	struct pprof *pprof = mem_new(struct pprof);

	pprof->filter = &setup->options->reading.filter;
	pprof->output = setup->output;
	pprof->merger = (struct stack_merger){ .tree = &pprof->calls,
					       .labeller = { label_frame, label_name, pprof } };
	pprof->names = (struct frame_keys){ .reader = setup->reader,
					    .table = &pprof->strings,
					    .make = put_function_name,
					    .context = pprof };
	gzip_init(&pprof->gzip);
	add_string(pprof, "");
	*sink = pprof;
	return NULL;
}

static void pprof_destroy(void *sink)
{
	struct pprof *pprof = sink;

	gzip_deinit(&pprof->gzip);
	buf_deinit(&pprof->message);
	buf_deinit(&pprof->part);
	buf_deinit(&pprof->text);
	stack_merger_deinit(&pprof->merger);
	call_tree_deinit(&pprof->calls);
	intern_deinit(&pprof->strings);
	intern_deinit(&pprof->mappings);
	frame_keys_deinit(&pprof->names);
	vec_deinit(&pprof->function_ids);
	vec_deinit(&pprof->locations);
	id_table_deinit(&pprof->location_ids);
	intern_deinit(&pprof->events);
	intern_deinit(&pprof->label_sets);
	intern_deinit(&pprof->groups);
	vec_deinit(&pprof->columns);
	vec_deinit(&pprof->sums);
	id_table_deinit(&pprof->sum_ids);
	vec_deinit(&pprof->context_groups);
	vec_deinit(&pprof->module_mappings);
	free(pprof);
}

const struct sink_ops pprof_sink = {
	.name = "pprof",
	.flags = SINK_BINARY | SINK_ATOMIC,
	.create = pprof_create,
	.add = pprof_add,
	.finish = pprof_finish,
	.destroy = pprof_destroy,
};
