#include "report/annotate/view.h"

#include <inttypes.h>

#include "format/base/json.h"
#include "format/cli/message.h"

/* "work in app: 812 samples of cpu-clock, 61.20% of all". Not escaped. */
static void annotation_print_title(struct buf *out, const struct annotation *annotation)
{
	const struct cost *cost = &annotation->cost;
	const uint64_t all = annotation->event->total.period;

	buf_puts(out, annotation->name);
	if (annotation->is_inlined)
		buf_printf(out, ", inlined into %s", annotation->function->symbol.name);
	buf_printf(out, " in %s: %" PRIu64 " sample%s of %s, %.2f%% of all",
		   module_name(&annotation->function->module), cost->self.samples,
		   plural(cost->self.samples), annotation->event->name,
		   percent_of(cost->self.period, all));
	if (cost->total.samples != cost->self.samples)
		buf_printf(out, "; with its callees %" PRIu64 ", %.2f%%", cost->total.samples,
			   percent_of(cost->total.period, all));
}

static void print_for_people(const struct job *job, const struct annotation *annotation)
{
	const struct style *style = &job->options->style;
	const double limit = job->options->overhead.percent_limit;
	AUTO_TABLE struct table lines = { .style = style };
	AUTO_TABLE struct table instructions = { .style = style };
	AUTO_BUF struct buf title = { 0 };

	annotation_print_title(&title, annotation);
	style_remark(style, &job->output->buf, "%s", buf_string(&title));
	style_remark(style, &job->output->buf, "%s", "");
	if (annotation->has_lines) {
		annotation_line_table(annotation, limit, &lines);
		table_print(&lines, job->output);
		buf_putc(&job->output->buf, '\n');
	}
	if (annotation->has_code) {
		annotation_instruction_table(annotation, limit, &instructions);
		table_print(&instructions, job->output);
		buf_putc(&job->output->buf, '\n');
	}
}

static void print_json(const struct job *job, const struct annotation *annotation)
{
	const double limit = job->options->overhead.percent_limit;
	AUTO_TABLE struct table lines = { .style = &job->options->style };
	AUTO_TABLE struct table instructions = { .style = &job->options->style };
	struct buf *out = &job->output->buf;

	buf_puts(out, "\n {\"sym\":");
	text_json(out, bytes_of_string(annotation->name));
	if (annotation->is_inlined)
		json_string(out, "inlined_into", annotation->function->symbol.name);
	json_string(out, "dso", module_name(&annotation->function->module));
	json_string(out, "event", annotation->event->name);
	json_unsigned(out, "samples", annotation->cost.self.samples);
	json_unsigned(out, "period", annotation->cost.self.period);
	json_unsigned(out, "total_samples", annotation->cost.total.samples);
	json_unsigned(out, "total_period", annotation->cost.total.period);
	json_strings(json_key(out, "warnings"), &annotation->warnings);
	json_key(out, "lines");
	annotation_line_table(annotation, limit, &lines);
	table_print(&lines, job->output);
	json_key(out, "instructions");
	annotation_instruction_table(annotation, limit, &instructions);
	table_print(&instructions, job->output);
	buf_putc(out, '}');
}

static void print_csv(const struct job *job, const struct annotation *annotation, bool continued)
{
	AUTO_TABLE struct table table = { .style = &job->options->style, .continued = continued };

	annotation_instruction_table(annotation, job->options->overhead.percent_limit, &table);
	table_print(&table, job->output);
}

static void print_all(const struct job *job, const struct annotations *found)
{
	const enum format format = job->options->style.format;

	buf_puts(&job->output->buf, format == FORMAT_JSON ? ",\n \"annotations\": [" : "");
	vec_for_each(annotation, found) {
		const bool continued = annotation != found->items;

		if (format == FORMAT_JSON) {
			buf_puts(&job->output->buf, continued ? "," : "");
			print_json(job, annotation);
		} else if (format == FORMAT_CSV) {
			print_csv(job, annotation, continued);
		} else {
			print_for_people(job, annotation);
		}
	}
	buf_puts(&job->output->buf, format == FORMAT_JSON ? "]" : "");
}

/* After the tables, where long ones do not push them off the screen. */
static void warn(const struct job *job, const struct annotations *found)
{
	AUTO(strings_deinit) struct strings told = { 0 };

	output_flush(job->output);
	vec_for_each(annotation, found) {
		vec_for_each(warning, &annotation->warnings) {
			if (strings_contain(&told, *warning))
				continue;
			message("warning: %s", *warning);
			strings_add(&told, *warning);
		}
	}
}

static struct error *check_something_to_show(const struct annotations *found)
{
	vec_for_each(annotation, found)
		if (annotation->has_code || annotation->has_lines)
			return NULL;
	return error_new("cannot annotate %s: no source lines, and %s", found->items->name,
			 vec_last(&found->items->warnings));
}

struct error *annotations_print(const struct job *job, const struct notices *notices,
				const struct annotations *found)
{
	TRY(check_something_to_show(found));
	notices_print(notices, job_begin_output(job), &job->options->style, job->output);
	print_all(job, found);
	warn(job, found);
	return NULL;
}

struct error *view_annotate(const struct job *job)
{
	const struct options *options = job->options;
	AUTO(notices_deinit) struct notices notices = { 0 };
	AUTO(hits_deinit) struct hits hits = { 0 };
	AUTO(annotator_deinit) struct annotator annotator;
	AUTO(annotations_deinit) struct annotations found = { 0 };
	const struct consumer consumers[] = { notices_consumer(&notices), hits_consumer(&hits) };

	annotator_init(&annotator, &hits, &options->reader);
	TRY(consumers_scan(job->reader, options->threads, consumers, ARRAY_SIZE(consumers)));
	TRY(annotator_find(&annotator, options->symbol, &found));
	return annotations_print(job, &notices, &found);
}
