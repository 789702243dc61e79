#include "report/syscalls.h"

#include <inttypes.h>
#include <math.h>

#include "format/payload/syscall/call.h"
#include "report/grouping.h"

/* The calls of one segment with the same origin and innermost frame. */
struct group {
	uint32_t origin_group;
	struct event example; /* without its data */
	struct call_totals totals;
};

struct call_tally {
	struct grouping grouping;
	struct map numbers; /* of groups, from 1 */
	VEC(struct group) groups;
};

/* Adding up. */

static void totals_deinit(struct call_totals *totals)
{
	latencies_deinit(&totals->latencies);
	vec_for_each(failure, &totals->failures)
		free(failure->name);
	vec_deinit(&totals->failures);
}

/* A NULL @name means that the trace has none. */
static void add_failure(struct call_totals *totals, int errnum, const char *name, uint64_t count)
{
	totals->errors += count;
	vec_for_each(failure, &totals->failures) {
		if (failure->errnum == errnum) {
			failure->count += count;
			return;
		}
	}
	vec_push(&totals->failures,
		 (struct failure){ errnum, name ? mem_strdup(name) : mem_printf("%d", errnum),
				   count });
}

static void totals_add(struct call_totals *totals, const struct event *event)
{
	int64_t ret = event->ret;
	struct call call;

	if (!call_parse(event->data, &call))
		call = (struct call){ 0 };
	totals->calls++;
	totals->time = add_saturating(totals->time, event_time_within(event));
	if (event->flags & EVENT_UNFINISHED) {
		totals->unfinished++;
		return;
	}
	if (!(call.flags & (CALL_EARLY | CALL_DENIED)))
		latencies_add(&totals->latencies, event->duration);
	if (event_failed(event))
		add_failure(totals, -ret, call.error_name, 1);
	else if (totals->counts_bytes && ret > 0)
		totals->bytes = add_saturating(totals->bytes, ret);
}

static void totals_merge(struct call_totals *sum, const struct call_totals *more)
{
	sum->calls += more->calls;
	sum->unfinished += more->unfinished;
	sum->bytes = add_saturating(sum->bytes, more->bytes);
	sum->time = add_saturating(sum->time, more->time);
	sum->counts_bytes |= more->counts_bytes;
	latencies_merge(&sum->latencies, &more->latencies);
	vec_for_each(failure, &more->failures)
		add_failure(sum, failure->errnum, failure->name, failure->count);
}

static void add(const void *context, void *own, const struct event *event)
{
	if (!event_is(event, KIND_COUNTED))
		return;

	struct call_tally *tally = own;
	const struct syscall_summary *summary = context;
	uint32_t origin_group = grouping_add(&tally->grouping, summary->keys, event);
	uint64_t key = map_key(origin_group, event->stack ? event->stack->frame->handle.id : 0);
	size_t number = map_get(&tally->numbers, key);

	if (unlikely(!number)) {
		struct group group = {
			.origin_group = origin_group,
			.example = *event,
			.totals.counts_bytes = signature_counts_bytes(event->schema->detail),
		};

		vec_push(&tally->groups, group);
		number = tally->groups.count;
		map_put(&tally->numbers, key, number);
	}
	totals_add(&tally->groups.items[number - 1].totals, event);
}

static struct call_row *row_of(struct syscall_summary *summary, const struct call_tally *tally,
			       const struct group *group)
{
	const struct event *event = &group->example;
	struct keyset *keys = summary->keys;
	struct {
		uint32_t name;
		struct row_key key;
	} identity = { keyset_add_text(keys, event->schema->name), { 0 } };

	if (keys->count) {
		identity.key.origin =
			grouping_origin(&tally->grouping, keys, group->origin_group, event);
		identity.key.place = event->stack ? keyset_place(keys, event->stack->frame, false) :
						    keyset_nowhere(keys, NAME_UNKNOWN);
	}

	uint32_t id = intern_add(&summary->row_ids, bytes_of(&identity, sizeof(identity)), NULL);
	struct call_row *row = vec_slot(&summary->rows, id - 1);

	row->keys = keys;
	row->name = keyset_text(keys, identity.name);
	row->key = identity.key;
	return row;
}

static void tally_clear(struct call_tally *tally)
{
	vec_for_each(group, &tally->groups)
		totals_deinit(&group->totals);
	tally->groups.count = 0;
	grouping_clear(&tally->grouping);
	map_clear(&tally->numbers);
}

static void commit(void *context, void *own, UNUSED const struct segment *segment)
{
	struct call_tally *tally = own;

	vec_for_each(group, &tally->groups)
		totals_merge(&row_of(context, tally, group)->totals, &group->totals);
	tally_clear(tally);
}

static void tally_deinit(void *own)
{
	struct call_tally *tally = own;

	tally_clear(tally);
	grouping_deinit(&tally->grouping);
	map_deinit(&tally->numbers);
	vec_deinit(&tally->groups);
}

struct consumer syscall_summary_consumer(struct syscall_summary *summary)
{
	return (struct consumer){
		.context = summary,
		.traits = KIND_CALL,
		.tally_size = sizeof(struct call_tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

void syscall_summary_deinit(struct syscall_summary *summary)
{
	vec_for_each(row, &summary->rows)
		totals_deinit(&row->totals);
	vec_deinit(&summary->rows);
	intern_deinit(&summary->row_ids);
}

bool trace_has_syscalls(const struct trace_summary *trace)
{
	vec_for_each(run, &trace->runs)
		vec_for_each(source, &(*run)->sources)
			if (source_is(source, KIND_CALL))
				return true;
	return false;
}

/* Printing. */

static int compare_rows(const void *left, const void *right)
{
	const struct call_row *a = left, *b = right;

	if (a->totals.time != b->totals.time)
		return COMPARE(b->totals.time, a->totals.time);

	int order = strcmp(a->name, b->name);

	return order ? order : keyset_compare(a->keys, a->key, b->key);
}

static int compare_failures(const void *left, const void *right)
{
	const struct failure *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->errnum, b->errnum);
}

static void add_columns(const struct keyset *keys, struct table *table)
{
	static const char *const numbers[][2] = {
		{ "Calls", "calls" },	   { "Errors", "errors" }, { NULL, "unfinished" },
		{ "Bytes", "bytes" },	   { "Total ms", "time" }, { "Min ms", "min" },
		{ "Median ms", "median" }, { "P99 ms", "p99" },	   { "Max ms", "max" },
	};

	keyset_add_columns(keys, table);
	table_column(table, "Syscall", "syscall", ALIGN_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		table_column(table, numbers[i][0], numbers[i][1], ALIGN_RIGHT);
	table_column(table, "Errors by errno", "errnos", ALIGN_LEFT);
}

/* Milliseconds for people, and nanoseconds for programs. */
static void add_time(struct table *table, uint64_t time, int decimals)
{
	if (style_is_for_people(table->style))
		table_real(table, (double)time / NSEC_PER_MSEC, decimals);
	else
		table_number(table, time);
}

static void add_latencies(struct table *table, const struct latencies *latencies)
{
	static const unsigned percents[] = { 0, 50, 99, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		if (latencies->count)
			add_time(table, latencies_quantile(latencies, percents[i]), 4);
		else
			table_real(table, NAN, 0);
	}
}

static void add_failures(struct table *table, struct call_totals *totals)
{
	bool json = table->style->format == FORMAT_JSON;
	AUTO_BUF struct buf list = { 0 };

	vec_sort(&totals->failures, compare_failures);
	buf_puts(&list, json ? "{" : "");
	vec_for_each(failure, &totals->failures) {
		if (failure != totals->failures.items)
			buf_puts(&list, json ? ", " : " ");
		if (json)
			style_escape(table->style, &list, failure->name);
		else
			buf_puts(&list, failure->name);
		buf_printf(&list, json ? ": %" PRIu64 : ":%" PRIu64, failure->count);
	}
	buf_puts(&list, json ? "}" : "");
	if (json)
		table_raw(table, buf_bytes(&list));
	else
		table_text(table, buf_string(&list));
}

static void add_row(struct table *table, struct call_row *row)
{
	struct call_totals *totals = &row->totals;

	keyset_add_cells(row->keys, row->key, table);
	table_text(table, row->name);
	table_number(table, totals->calls);
	table_number(table, totals->errors);
	table_number(table, totals->unfinished);
	if (totals->counts_bytes || !style_is_for_people(table->style))
		table_number(table, totals->bytes);
	else
		table_text(table, "-");
	add_time(table, totals->time, 3);
	add_latencies(table, &totals->latencies);
	add_failures(table, totals);
}

void syscall_summary_print(struct syscall_summary *summary, double percent_limit,
			   const struct style *style, struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	uint64_t calls = 0, errors = 0, unfinished = 0, time = 0;

	vec_sort(&summary->rows, compare_rows);
	vec_for_each(row, &summary->rows) {
		calls += row->totals.calls;
		errors += row->totals.errors;
		unfinished += row->totals.unfinished;
		time = add_saturating(time, row->totals.time);
	}
	add_columns(summary->keys, &table);
	vec_for_each(row, &summary->rows)
		if (percent_of(row->totals.time, time) >= percent_limit)
			add_row(&table, row);

	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"syscalls\": ");
	style_remark(style, &output->buf,
		     "Syscalls: %" PRIu64 " call%s, %" PRIu64 " failed, %" PRIu64
		     " unfinished, %.3f ms in all",
		     calls, plural(calls), errors, unfinished, (double)time / NSEC_PER_MSEC);
	style_remark(style, &output->buf, "%s", "");
	table_print(&table, output);
}
