#include "report/archive.h"

#include <inttypes.h>
#include <time.h>

#include "format/base/text.h"
#include "format/cli/reading.h"

static void print_table(const struct table *table, const char *member, struct output *output)
{
	if (table->style->format == FORMAT_JSON)
		buf_printf(&output->buf, ",\n \"%s\": ", member);
	table_print(table, output);
}

/* An array in JSON, and one cell elsewhere. */
static void add_list(struct table *table, const struct strings *list, const char *separator)
{
	AUTO_BUF struct buf array = { 0 };
	AUTO_FREE char *joined = strings_join(list, separator);

	if (table->style->format != FORMAT_JSON) {
		table_text(table, joined);
		return;
	}
	json_strings(&array, list);
	table_raw(table, buf_bytes(&array));
}

/* An object in JSON, where the last of two labels with one key counts. */
static void add_labels(struct table *table, const struct strings *labels)
{
	AUTO_BUF struct buf object = { 0 };

	if (table->style->format != FORMAT_JSON) {
		add_list(table, labels, " ");
		return;
	}
	buf_putc(&object, '{');
	vec_for_each(label, labels) {
		const char *end = strchrnul(*label, '=');

		buf_puts(&object, label == labels->items ? "" : ", ");
		text_json(&object, bytes_of(*label, end - *label));
		buf_puts(&object, ": ");
		text_json(&object, bytes_of_string(*end ? end + 1 : end));
	}
	buf_putc(&object, '}');
	table_raw(table, buf_bytes(&object));
}

static void add_date(struct table *table, uint64_t wall_time)
{
	time_t seconds = (time_t)(wall_time / NSEC_PER_SEC);
	struct tm parts;
	char date[64];

	if (wall_time && gmtime_r(&seconds, &parts) &&
	    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts))
		table_text(table, date);
	else
		table_skip(table);
}

static void add_header(struct table *table, const struct run *run)
{
	AUTO(strings_deinit) struct strings events = { 0 };

	vec_for_each(source, &run->sources)
		strings_add(&events, source->name);
	table_number(table, run->number);
	add_date(table, run->wall_time);
	table_text(table, run->host);
	table_text(table, run->kernel);
	table_text(table, run->arch);
	table_text(table, run->cpu_model);
	table_number(table, run->cpus);
	table_text(table, run->writer);
	add_list(table, &run->command, " ");
	add_list(table, &events, " ");
	add_labels(table, &run->labels);
	add_list(table, &run->notes, "; ");
}

void archive_print_headers(const struct trace_summary *summary, const struct style *style,
			   struct output *output)
{
	static const char *const columns[][2] = {
		{ "Run", "run" },	{ "Date", "date" },	{ "Host", "host" },
		{ "Kernel", "kernel" }, { NULL, "arch" },	{ "CPU", "cpu_model" },
		{ NULL, "cpus" },	{ NULL, "writer" },	{ "Command", "command" },
		{ "Events", "events" }, { "Labels", "labels" }, { NULL, "notes" },
	};
	AUTO_TABLE struct table table = { .style = style };

	if (style->format == FORMAT_TEXT) {
		vec_for_each(run, &summary->runs) {
			reading_print_header(&output->buf, *run);
			buf_puts(&output->buf, "#\n");
			output_drain(output);
		}
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_column(&table, columns[i][0], columns[i][1], ALIGN_LEFT);
	vec_for_each(run, &summary->runs)
		add_header(&table, *run);
	print_table(&table, "runs", output);
}

static const char *run_state(const struct run *run)
{
	if (!run->ended)
		return "cut short";
	if (run->damaged)
		return "damaged";
	return run->totals.salvaged ? "salvaged" : "intact";
}

static void print_run_states(const struct trace_summary *summary, const struct style *style,
			     struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };

	table_column(&table, "Run", "run", ALIGN_RIGHT);
	table_column(&table, "State", "state", ALIGN_LEFT);
	table_column(&table, "Records", "records", ALIGN_RIGHT);
	table_column(&table, "Lost", "lost", ALIGN_RIGHT);
	table_column(&table, "Throttled", "throttled", ALIGN_RIGHT);
	table_column(&table, "File", "file", ALIGN_LEFT);
	vec_for_each(item, &summary->runs) {
		const struct run *run = *item;

		table_number(&table, run->number);
		table_text(&table, run_state(run));
		table_number(&table, run->totals.events - MIN(run->repeats, run->totals.events));
		table_number(&table, run->totals.lost);
		table_number(&table, run->totals.throttles);
		table_text(&table, run->input_name);
	}
	print_table(&table, "runs", output);
}

static void add_if(struct table *table, bool known, uint64_t number)
{
	if (known)
		table_number(table, number);
	else
		table_skip(table);
}

static void print_damage_table(const struct trace_summary *summary, const struct style *style,
			       struct output *output)
{
	static const char *const names[] = { "file",  "run",	"offset", "size",
					     "after", "before", "cause" };
	AUTO_TABLE struct table table = { .style = style };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		table_column(&table, NULL, names[i], ALIGN_LEFT);
	vec_for_each(damage, &summary->damage) {
		table_text(&table, damage->input_name);
		add_if(&table, damage->run, damage->run ? damage->run->number : 0);
		table_number(&table, damage->offset);
		table_number(&table, damage->size);
		add_if(&table, damage->after, damage->after);
		add_if(&table, damage->before != UINT64_MAX, damage->before);
		table_text(&table, damage->cause);
	}
	print_table(&table, "damage", output);
}

static void print_damage_lines(const struct trace_summary *summary, const struct style *style,
			       struct output *output)
{
	const struct trace_counts *counts = &summary->counts;
	bool markdown = style->format == FORMAT_MARKDOWN;
	size_t places = summary->damage.count;
	struct buf *out = &output->buf;

	vec_for_each(damage, &summary->damage) {
		AUTO_BUF struct buf line = { 0 };

		reading_describe_damage(&line, damage);
		buf_puts(out, markdown ? "- " : "");
		style_escape(style, out, buf_string(&line));
		buf_puts(out, markdown ? "\n\n" : "\n");
		output_drain(output);
	}
	if (places)
		buf_printf(out, "Damaged in %zu place%s; read ", places, plural(places));
	else
		buf_puts(out, "OK: ");
	buf_printf(out, "%zu run%s, %" PRIu64 " segment%s, %" PRIu64 " chunk%s\n",
		   summary->runs.count, plural(summary->runs.count), counts->segments,
		   plural(counts->segments), counts->chunks, plural(counts->chunks));
}

void archive_print_verdict(const struct trace_summary *summary, const struct style *style,
			   struct output *output)
{
	if (style->format == FORMAT_JSON)
		buf_printf(&output->buf, ", \"complete\": %s",
			   summary->damage.count ? "false" : "true");
	if (style->format != FORMAT_CSV && !(style->format == FORMAT_TEXT && style->quiet))
		print_run_states(summary, style, output);
	if (style_is_for_people(style))
		print_damage_lines(summary, style, output);
	else
		print_damage_table(summary, style, output);
}

static void add_stat(struct table *table, const char *group, const char *name, uint64_t count)
{
	table_text(table, group);
	table_text(table, name);
	table_number(table, count);
}

static void add_record_stats(struct table *table, const struct trace_counts *counts)
{
	uint64_t total = 0;

	for (enum event_type type = 0; type < EVENT_TYPES; type++)
		total += counts->events[type];
	add_stat(table, "records", "total", total);
	for (enum event_type type = 0; type < EVENT_TYPES; type++)
		if (kind_is_stored(type))
			add_stat(table, "records", event_type_name(type), counts->events[type]);
}

void archive_print_stats(const struct trace_summary *summary, const struct profile *profile,
			 const struct style *style, struct output *output)
{
	const struct trace_counts *counts = &summary->counts;
	AUTO_TABLE struct table table = { .style = style };

	table_column(&table, "Group", "group", ALIGN_LEFT);
	table_column(&table, "Name", "name", ALIGN_LEFT);
	table_column(&table, "Count", "count", ALIGN_RIGHT);
	add_record_stats(&table, counts);
	vec_for_each(index, &profile->metric_order) {
		const struct metric *metric = &profile->metrics.items[*index];

		add_stat(&table, "events", metric->source->name, metric->total.samples);
	}
	add_stat(&table, "quality", "lost", trace_summary_lost(summary));
	add_stat(&table, "quality", "late", counts->late);
	add_stat(&table, "quality", "unverified", counts->unverified);
	add_stat(&table, "quality", "skipped", counts->skipped);
	add_stat(&table, "quality", "damaged_places", summary->damage.count);
	add_stat(&table, "file", "runs", summary->runs.count);
	add_stat(&table, "file", "segments", counts->segments);
	add_stat(&table, "file", "chunks", counts->chunks);
	add_stat(&table, "file", "stored_bytes", counts->stored_bytes);
	add_stat(&table, "file", "raw_bytes", counts->raw_bytes);
	print_table(&table, "stats", output);
}
