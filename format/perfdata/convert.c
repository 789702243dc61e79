/*
 * perf copies one CPU's ring after another, and writes FINISHED_ROUND when it has been through
 * them all. Nothing after the end of a round is older than the newest record of the round before,
 * which is the horizon that the sorter needs. A file without rounds is sorted whole if it fits in
 * the memory allowed, and as well as that allows if not.
 */
#include "format/perfdata/convert.h"

#include "format/base/prefetch.h"
#include "format/perfdata/decode.h"
#include "format/perfdata/translate.h"
#include "format/resolve/sorter.h"

#define SORT_MEMORY (512 * MiB)
#define STACK_CACHE_MEMORY (16 * MiB)
/* Lets reading go on while a large binary is loaded. */
#define QUEUE_MEMORY (24 * MiB)

/* A record has left the CPU's cache by the time that its turn comes. */
#define PREFETCH_DISTANCE 6
#define PREFETCH_SIZE 320

struct converter {
	const struct perf_convert_options *options;
	struct perf_findings *findings;
	struct perf_meta meta;
	struct perf_file file;
	struct perf_pool pool;
	struct perf_records records;

	struct sorter sorter;
	struct perf_deferrals deferrals;
	uint64_t earliest;
	uint64_t last_round; /* the latest time at the end of the round before */

	struct event_sink *sink;
	struct perf_translator translator; /* has a resolver once the run has begun */
};

static bool has_magic(struct bytes start, const char *magic)
{
	return start.size >= PERF_MAGIC_SIZE && !memcmp(start.data, magic, PERF_MAGIC_SIZE);
}

bool perf_data_recognise(struct bytes start)
{
	return has_magic(start, PERF_MAGIC) || has_magic(start, PERF_MAGIC_BIG_ENDIAN) ||
	       has_magic(start, PERF_MAGIC_VERSION_1);
}

struct error *perf_data_check_magic(struct bytes start, const char *name)
{
	if (has_magic(start, PERF_MAGIC_BIG_ENDIAN))
		return error_new("%s is a big-endian perf.data, which kt does not read", name);
	if (has_magic(start, PERF_MAGIC_VERSION_1))
		return error_new(
			"%s is a perf.data of version 1 (PERFFILE), which kt does not read", name);
	return NULL;
}

/* Put off until a record is due, since a pipe takes some records to describe itself. */
static struct error *begin_run(struct converter *converter)
{
	struct perf_meta *meta = &converter->meta;

	perf_meta_finish(meta, converter->earliest);
	TRY(converter->sink->ops->begin_run(converter->sink, meta->run));
	converter->translator.resolver = resolver_create(&(struct resolver_options){
		.sink = converter->sink,
		.run = meta->run,
		.system = &system_past,
		.workers = converter->options->workers,
		.stack_cache_limit = STACK_CACHE_MEMORY,
		.queue_limit = QUEUE_MEMORY,
		.symfs = converter->options->symfs,
		.warner = converter->options->warner,
	});
	return NULL;
}

static struct error *translate(struct converter *converter, const struct perf_turn *turn)
{
	struct error *error = perf_translate(&converter->translator, turn);

	perf_block_release(&converter->pool, perf_block_of(turn->record.bytes.data));
	return error;
}

static struct error *translate_joined(struct converter *converter)
{
	for (const struct perf_turn *turn; (turn = perf_deferrals_next(&converter->deferrals));)
		TRY(translate(converter, turn));
	return NULL;
}

static struct error *release(struct converter *converter, uint64_t horizon)
{
	bool late;

	if (!converter->translator.resolver)
		TRY(begin_run(converter));
	sorter_advance(&converter->sorter, horizon);
	for (void *start; (start = sorter_next(&converter->sorter, &late));) {
		const struct perf_turn turn = { .record = perf_record_at(start), .late = late };
		const void *ahead = sorter_peek(&converter->sorter, PREFETCH_DISTANCE);

		if (ahead)
			prefetch_range(ahead, PREFETCH_SIZE);
		if (perf_deferrals_add(&converter->deferrals, &turn.record, late))
			TRY(translate_joined(converter));
		else
			TRY(translate(converter, &turn));
	}
	return NULL;
}

static struct error *release_older_half(struct converter *converter)
{
	struct sorter *sorter = &converter->sorter;

	sorter_advance(sorter, 0);
	return release(converter,
		       sorter->items.items[sorter->next + sorter_count(sorter) / 2].time);
}

static uint64_t sort_key(struct converter *converter, const struct perf_record *record)
{
	const struct perf_file_event *event = perf_meta_event_of(&converter->meta, record->bytes);
	uint64_t time = event ? perf_record_time(&event->attr, record->bytes) : 0;
	uint64_t *latest = &converter->findings->latest;

	if (!perf_time_is_real(time)) {
		bool closing = time || record->type == PERF_RECORD_LOST_SAMPLES;

		return closing ? *latest : converter->sorter.horizon;
	}
	converter->earliest = MIN(converter->earliest ?: time, time);
	*latest = MAX(*latest, time);
	/* Where only samples have a time, sorting would tear them from their mappings. */
	return event->attr.sample_id_all ? time : converter->sorter.horizon;
}

static struct error *add_kernel_record(struct converter *converter,
				       const struct perf_record *record)
{
	struct sorter *sorter = &converter->sorter;
	size_t allowed = converter->options->sort_memory ?: SORT_MEMORY;

	if (record->type == PERF_RECORD_COMM)
		perf_translator_preview(&converter->translator, record);
	perf_block_hold(perf_block_of(record->bytes.data));
	sorter_add(sorter, sort_key(converter, record), (void *)record->bytes.data);
	while (sorter_count(sorter) &&
	       converter->pool.used + 2 * sorter_count(sorter) * sizeof(struct sorter_item) >
		       allowed)
		TRY(release_older_half(converter));
	return NULL;
}

static struct error *add_tool_record(struct converter *converter, const struct perf_record *record)
{
	struct cursor in = cursor_over(record->bytes);

	if (record->type == TOOL_FINISHED_ROUND) {
		uint64_t horizon = converter->last_round;

		converter->last_round = converter->findings->latest;
		return horizon ? release(converter, horizon) : NULL;
	}
	/* perf stat writes this before all else that has a time; later, it can only be damage. */
	if (record->type == TOOL_STAT_CONFIG && !converter->findings->latest)
		return error_new(
			"%s is from perf stat record, and holds counts but no samples; perf stat report reads it",
			converter->options->name);
	cursor_take(&in, PERF_RECORD_HEADER_SIZE);
	if (!perf_meta_add_record(&converter->meta, &in, record->type, record->misc))
		converter->findings->skipped++;
	if (!cursor_ok(&in)) {
		struct perf_section origin = perf_record_origin(record->bytes);

		perf_found_damage(converter->findings, origin.offset, origin.size, in.problem);
	}
	return NULL;
}

static struct error *flush(void *context)
{
	struct converter *converter = context;

	if (!converter->translator.resolver)
		return NULL;
	TRY(resolver_finish(converter->translator.resolver));
	return converter->sink->ops->flush(converter->sink);
}

static struct error *convert(struct converter *converter)
{
	const char *name = converter->options->name;

	TRY(perf_file_open(&converter->file));
	for (;;) {
		struct perf_record record;

		if (converter->meta.refusal)
			return error_new("%s %s", name, converter->meta.refusal);
		TRY(perf_records_next(&converter->records, &record));
		if (!record.bytes.data)
			break;
		TRY(record.type < TOOL_FIRST ? add_kernel_record(converter, &record) :
					       add_tool_record(converter, &record));
	}
	if (!converter->meta.events.count)
		return error_new("%s is a perf.data that ends before it describes any event", name);
	TRY(release(converter, UINT64_MAX));
	perf_deferrals_end(&converter->deferrals);
	TRY(translate_joined(converter));
	TRY(resolver_finish(converter->translator.resolver));
	return converter->sink->ops->end_run(converter->sink,
					     &(struct run_totals){
						     .end_time = converter->findings->latest,
						     .exit_status = -1,
						     .salvaged = converter->findings->damage.count,
					     });
}

static void converter_deinit(struct converter *converter)
{
	bool late;

	sorter_advance(&converter->sorter, UINT64_MAX);
	for (void *start; (start = sorter_next(&converter->sorter, &late));)
		perf_block_release(&converter->pool, perf_block_of(start));
	sorter_deinit(&converter->sorter);
	perf_deferrals_end(&converter->deferrals);
	for (const struct perf_turn *turn; (turn = perf_deferrals_next(&converter->deferrals));)
		perf_block_release(&converter->pool, perf_block_of(turn->record.bytes.data));
	perf_deferrals_deinit(&converter->deferrals);
	resolver_destroy(converter->translator.resolver);
	perf_translator_deinit(&converter->translator);
	perf_records_deinit(&converter->records);
	perf_pool_deinit(&converter->pool);
	perf_file_close(&converter->file);
	perf_meta_deinit(&converter->meta);
}

struct error *perf_data_convert(const struct perf_convert_options *options,
				struct perf_findings *findings)
{
	AUTO(converter_deinit)
	struct converter converter = {
		.options = options,
		.findings = findings,
		.file = { .fd = options->in,
			  .name = options->name,
			  .cancel = options->cancel,
			  .meta = &converter.meta,
			  .findings = findings },
		.deferrals = { .meta = &converter.meta,
			       .limit = (options->sort_memory ?: SORT_MEMORY) / 4 },
		.translator = { .meta = &converter.meta, .findings = findings },
		.records = { .file = &converter.file,
			     .pool = &converter.pool,
			     .idle = flush,
			     .idle_context = &converter },
		.sink = options->sink,
	};

	perf_meta_init(&converter.meta);
	return convert(&converter);
}
