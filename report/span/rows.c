#include "report/span/rows.h"

#define FUNCTIONS_KEPT 10

static void sums_deinit(struct span_sums *sums)
{
	vec_for_each(item, &sums->rows) {
		struct span_row *row = *item;

		slow_spans_deinit(&row->slowest);
		latencies_deinit(&row->latencies);
		contrast_deinit(&row->contrast);
		free(row);
	}
	vec_deinit(&sums->rows);
	grouping_deinit(&sums->grouping);
	map_deinit(&sums->by_group);
	intern_deinit(&sums->row_ids);
	activity_deinit(&sums->activity);
}

void span_rows_deinit(struct span_rows *rows)
{
	sums_deinit(&rows->sums);
	notices_deinit(&rows->notices);
	notices_deinit(&rows->pending_notices);
	timeline_deinit(&rows->timeline);
	span_search_destroy(rows->search);
}

static struct span_row *find_row(struct span_rows *rows, const char *name, struct row_key key)
{
	struct {
		uint32_t name;
		struct row_key key;
	} identity = { keyset_add_text(rows->keys, name), key };
	uint32_t id = intern_add(&rows->sums.row_ids, bytes_of(&identity, sizeof(identity)), NULL);
	struct span_row **row = vec_slot(&rows->sums.rows, id - 1);

	if (!*row) {
		*row = mem_new(struct span_row);
		(*row)->keys = rows->keys;
		(*row)->name = keyset_text(rows->keys, identity.name);
		(*row)->key = key;
	}
	return *row;
}

static struct span_row *row_of(struct span_rows *rows, const struct span *span)
{
	struct span_sums *sums = &rows->sums;
	struct keyset *keys = rows->keys;
	const struct event *event = &span->event;
	const struct frame *frame = event->stack ? event->stack->frame : NULL;

	sums->grouping.reader.fallback = span->end;

	uint32_t group = grouping_add(&sums->grouping, keys, event);
	uint64_t known_as = map_key(group, frame ? frame->handle.id : 0);
	struct span_row *row = map_get_pointer(&sums->by_group, known_as);
	struct row_key key = { 0 };

	if (likely(row))
		return row;
	if (keys->count) {
		key.origin = grouping_origin(&sums->grouping, keys, group, event);
		key.place = frame ? keyset_place(keys, frame, false) :
				    keyset_nowhere(keys, NAME_UNKNOWN);
	}
	row = find_row(rows, span_spec_is_pair(rows->spec) ? rows->spec->text : event->schema->name,
		       key);
	map_put_pointer(&sums->by_group, known_as, row);
	return row;
}

static void add(void *context, const struct span *span)
{
	struct span_rows *rows = context;
	struct span_row *row = row_of(rows, span);
	uint64_t duration = span->event.duration;

	row->counts[span->outcome]++;
	if (span->outcome != SPAN_WHOLE)
		return;
	row->nested += span->nested;
	row->joined += span->joined;
	row->time = add_saturating(row->time, duration);
	row->histogram[magnitude_of(duration)]++;
	latencies_add(&row->latencies, duration);
	contrast_add(&row->contrast, &rows->sums.activity, span);
	slow_spans_offer(&row->slowest, row->name, span, rows->slowest);
}

static void observe(void *context, const struct event *event)
{
	struct span_rows *rows = context;

	if (!event_is(event, KIND_NOTICE))
		activity_add(&rows->sums.activity, event);
	else if (!rows->rereading)
		notices_consumer(&rows->notices).add(&rows->notices, &rows->pending_notices, event);
}

static void restart(void *context)
{
	struct span_rows *rows = context;

	sums_deinit(&rows->sums);
	rows->sums = (struct span_sums){ 0 };
	rows->rereading = true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct span_row *a = *(struct span_row *const *)left,
			      *b = *(struct span_row *const *)right;

	if (a->latencies.greatest != b->latencies.greatest)
		return COMPARE(b->latencies.greatest, a->latencies.greatest);

	int order = strcmp(a->name, b->name);

	return order ? order : keyset_compare(a->keys, a->key, b->key);
}

struct error *span_rows_read(struct span_rows *rows, const struct reader_options *inputs,
			     struct trace_reader *reader)
{
	static const struct search_ops ops = { add, observe, restart };

	rows->search = span_search_create(rows->spec, inputs);
	TRY(span_search_run(rows->search, reader, &ops, rows));
	notices_consumer(&rows->notices).commit(&rows->notices, &rows->pending_notices, NULL);
	if (!rows->sums.rows.count && !rows->keys->count)
		find_row(rows, rows->spec->text, (struct row_key){ 0 });
	vec_sort(&rows->sums.rows, compare_rows);
	return NULL;
}

struct slow_spans span_rows_slowest(const struct span_rows *rows)
{
	struct slow_spans all = { 0 };

	for (size_t i = 0; i < MIN(rows->sums.rows.count, rows->slowest); i++)
		vec_for_each(slow, &rows->sums.rows.items[i]->slowest)
			vec_push(&all, *slow);
	slow_spans_sort(&all);
	all.count = MIN(all.count, rows->slowest);
	return all;
}

/* Slow is the 99th percentile and up, and at least twice the median. */
unsigned span_row_slow_magnitude(const struct span_row *row)
{
	if (!row->latencies.count)
		return MAGNITUDES;

	unsigned slow = MAX(magnitude_of(latencies_quantile(&row->latencies, 99)),
			    magnitude_of(latencies_quantile(&row->latencies, 50)) + 2);

	return slow <= magnitude_of(row->latencies.greatest) ? slow : MAGNITUDES;
}

void span_row_functions(const struct span_rows *rows, const struct span_row *row,
			struct contrast_rows *functions)
{
	unsigned slow = span_row_slow_magnitude(row);

	if (slow < MAGNITUDES)
		contrast_find(&row->contrast, &rows->sums.activity, slow, functions);
	functions->count = MIN(functions->count, FUNCTIONS_KEPT);
}
