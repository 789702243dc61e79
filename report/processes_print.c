/* The rows of --processes, in words and as a table. */
#include <sys/wait.h>

#include "format/base/text.h"
#include "report/processes.h"
#include "report/times.h"

#define INDENT_MAX 24
#define STEPS_SHOWN 3
#define STEP_BYTES 70

/* Declares @word, for each of an argv that ends in a NUL. */
#define argv_for_each(word, argv)                                                            \
	for (const char *word = (const char *)(argv).data; /* NOLINT(*-macro-parentheses) */ \
	     (argv).size && (word) < (const char *)(argv).data + (argv).size;                \
	     (word) += strlen(word) + 1)

void shell_quote(struct buf *out, const char *word)
{
	if (*word && !word[strcspn(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!")]) {
		buf_puts(out, word);
		return;
	}
	buf_putc(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buf_puts(out, "'\\'");
		buf_putc(out, *word);
		if (*word == '\'')
			buf_putc(out, '\'');
	}
	buf_putc(out, '\'');
}

void process_command(const struct process *process, struct buf *out)
{
	if (!process->argv.size)
		buf_printf(out, "[%s]", process->comm);
	argv_for_each(word, process->argv)
	{
		if (word != (const char *)process->argv.data)
			buf_putc(out, ' ');
		shell_quote(out, word);
	}
}

void process_outcome(const struct process *process, struct buf *out)
{
	int status = process->status;

	if (status == STATUS_UNKNOWN)
		buf_puts(out, process->exited ? "exited" : "alive");
	else if (!WTERMSIG(status))
		buf_printf(out, "exit %d", WEXITSTATUS(status));
	else if (sigabbrev_np(WTERMSIG(status)))
		buf_printf(out, "SIG%s", sigabbrev_np(WTERMSIG(status)));
	else
		buf_printf(out, "signal %d", WTERMSIG(status));
}

void process_describe_step(const struct processes *processes, const struct process *step,
			   struct buf *out)
{
	if (processes->parallel && step->alone > step->critical_time / 10)
		buf_printf(out, "alone for %s: ", time_text(step->alone).text);
	process_command(step, out);
}

static void add_columns(const struct processes *processes, struct table *table)
{
	bool several =
		processes->all.count && processes->all.items->run != vec_last(&processes->all).run;

	table_column(table, several ? "Run" : NULL, "run", ALIGN_RIGHT);
	table_column(table, "Pid", "pid", ALIGN_RIGHT);
	table_column(table, NULL, "ppid", ALIGN_RIGHT);
	table_column(table, NULL, "depth", ALIGN_RIGHT);
	table_column(table, NULL, "comm", ALIGN_LEFT);
	table_column(table, "Start", "start", ALIGN_RIGHT);
	table_column(table, "Wall", "wall", ALIGN_RIGHT);
	table_column(table, "CPU", "cpu", ALIGN_RIGHT);
	table_column(table, "Status", NULL, ALIGN_LEFT);
	table_column(table, NULL, "exited", ALIGN_LEFT);
	table_column(table, NULL, "status", ALIGN_RIGHT);
	table_column(table, NULL, "signal", ALIGN_RIGHT);
	table_column(table, NULL, "critical", ALIGN_LEFT);
	table_column(table, "Critical", "critical_time", ALIGN_RIGHT);
	table_column(table, NULL, "alone", ALIGN_RIGHT);
	table_column(table, "Command", "argv", ALIGN_LEFT);
}

static void add_if(struct table *table, bool known, int64_t number)
{
	if (known)
		table_signed(table, number);
	else
		table_unknown(table);
}

static void add_start(struct table *table, const struct process *process)
{
	AUTO_BUF struct buf text = { 0 };

	if (!style_is_for_people(table->style)) {
		table_number(table, process->start);
		return;
	}
	buf_putc(&text, '+');
	text_seconds(&text, process->start - process->run->start_time, 3);
	buf_putc(&text, 's');
	table_text(table, process->started ? buf_string(&text) : "earlier");
}

static void add_status(struct table *table, const struct process *process)
{
	AUTO_BUF struct buf text = { 0 };
	bool known = process->status != STATUS_UNKNOWN;
	int signal = WTERMSIG(process->status);

	process_outcome(process, &text);
	table_text(table, buf_string(&text));
	table_bool(table, process->exited);
	add_if(table, known, signal ? 128 + signal : WEXITSTATUS(process->status));
	add_if(table, known && signal, signal);
}

static void add_command(struct table *table, const struct process *process)
{
	enum format format = table->style->format;
	AUTO_BUF struct buf text = { 0 };

	if (format == FORMAT_JSON) {
		buf_putc(&text, '[');
		argv_for_each(word, process->argv)
		{
			buf_puts(&text, text.size > 1 ? ", " : "");
			text_json(&text, bytes_of_string(word));
		}
		buf_putc(&text, ']');
		table_raw(table, buf_bytes(&text));
		return;
	}
	if (format != FORMAT_CSV)
		buf_puts(&text, process->critical ? "* " : "  ");
	/* Markdown would fold spaces. */
	for (uint32_t i = 0; format != FORMAT_CSV && i < MIN(process->depth, INDENT_MAX); i++)
		buf_puts(&text, format == FORMAT_TEXT ? "  " : ". ");
	if (format != FORMAT_CSV || process->argv.size)
		process_command(process, &text);
	table_text(table, buf_string(&text));
}

static void add_row(struct table *table, const struct process *process)
{
	table_number(table, process->run->number);
	table_signed(table, process->pid);
	add_if(table, process->ppid >= 0, process->ppid);
	table_number(table, process->depth);
	table_text(table, process->comm);
	add_start(table, process);
	table_time(table, process_wall(process));
	if (process->has_cpu)
		table_time(table, process->cpu);
	else
		table_unknown(table);
	add_status(table, process);
	table_bool(table, process->critical);
	if (process->critical || !style_is_for_people(table->style))
		table_time(table, process->critical_time);
	else
		table_skip(table);
	table_number(table, process->alone);
	add_command(table, process);
}

static void print_remarks(const struct processes *processes, const struct style *style,
			  struct buf *out)
{
	const struct process *steps[STEPS_SHOWN];
	size_t count = processes->all.count;

	style_remark(style, out, "Processes: %zu%s", count,
		     processes->longest ? "; * marks the critical path" : "");
	count = count > 1 ? processes_critical_steps(processes, steps, STEPS_SHOWN) : 0;
	for (size_t i = 0; i < count; i++) {
		AUTO_BUF struct buf text = { 0 };

		process_describe_step(processes, steps[i], &text);
		style_remark(style, out, "Critical: %s in %d, %.*s%s",
			     time_text(steps[i]->critical_time).text, steps[i]->pid, STEP_BYTES,
			     buf_string(&text), text.size > STEP_BYTES ? "..." : "");
	}
	style_remark(style, out, "%s", "");
}

void processes_print(const struct processes *processes, double percent_limit,
		     const struct style *style, struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	uint64_t longest = 0;

	vec_for_each(process, &processes->all)
		longest = MAX(longest, process_wall(process));
	add_columns(processes, &table);
	vec_for_each(row, &processes->rows)
		if (percent_of(process_wall(*row), longest) >= percent_limit)
			add_row(&table, *row);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"processes\": ");
	print_remarks(processes, style, &output->buf);
	table_print(&table, output);
}
