#include "report/tui/pass.h"

#include "format/base/text.h"
#include "report/function.h"
#include "report/tui/terminal.h"

/* A pass may run behind another screen, which must not get its warnings. */
static void keep_warning(void *context, const char *text)
{
	struct pass *pass = context;

	pthread_mutex_lock(&pass->warnings_lock);
	buf_puts(&pass->warnings, "warning: ");
	text_plain(&pass->warnings, bytes_of_string(text));
	buf_putc(&pass->warnings, '\n');
	pthread_mutex_unlock(&pass->warnings_lock);
}

static struct error *scan(struct pass *pass, struct options *options)
{
	struct consumer consumers[3 + SUMMARY_CONSUMERS] = { notices_consumer(&pass->notices) };
	size_t count = 1;

	if (pass->gathers & GATHER_SUMMARY) {
		summary_init(&pass->summary, &options->reader, consumers + count);
		count += SUMMARY_CONSUMERS;
	}
	if (pass->gathers & GATHER_FUNCTIONS) {
		function_profile_init(&pass->profile, &pass->keys, &options->reader.filter,
				      options->sum);
		pass->profile.options.log = pass->gathers & GATHER_LOG ? &pass->log : NULL;
		consumers[count++] = profile_consumer(&pass->profile);
	}
	if (pass->gathers & GATHER_CODE) {
		annotator_init(&pass->annotator, &pass->hits, &options->reader);
		consumers[count++] = hits_consumer(&pass->hits);
	}
	pass->inputs = options->reader;
	pass->inputs.progress = NULL; /* it would be written over the screen */
	pass->inputs.warner = (struct warner){ keep_warning, pass };
	TRY(trace_reader_open(&pass->inputs, &pass->reader));
	return consumers_scan(pass->reader, options->threads, consumers, count);
}

struct pass *pass_run(struct options *options, uint32_t gathers)
{
	struct pass *pass = mem_new(struct pass);

	pass->gathers = gathers;
	pthread_mutex_init(&pass->warnings_lock, NULL);
	pass->error = scan(pass, options);
	if (!pass->error && gathers & GATHER_SUMMARY)
		summary_finish(&pass->summary, trace_reader_summary(pass->reader));
	if (!pass->error && gathers & GATHER_FUNCTIONS)
		profile_finish(&pass->profile, trace_reader_summary(pass->reader));
	return pass;
}

void pass_destroy(struct pass *pass)
{
	if (pass->gathers & GATHER_CODE)
		annotator_deinit(&pass->annotator);
	hits_deinit(&pass->hits);
	sample_log_deinit(&pass->log);
	profile_deinit(&pass->profile);
	keyset_deinit(&pass->keys);
	summary_deinit(&pass->summary);
	buf_deinit(&pass->warnings);
	error_free(pass->error);
	notices_deinit(&pass->notices);
	trace_reader_close(pass->reader);
	free(pass);
}

struct error *pass_conclude(struct pass *pass, enum exit_status *status)
{
	if (pass->error)
		return error_new("%s", pass->error->message);
	if (pass->concluded)
		return NULL;

	enum exit_status found = reading_conclude(trace_reader_summary(pass->reader));

	*status = MAX(*status, found);
	pass->concluded = true;
	terminal_collect_messages(&pass->warnings);
	return NULL;
}

void pass_print_notices(const struct pass *pass, const struct style *style, struct output *output)
{
	terminal_repeat_messages(&pass->warnings);
	notices_print(&pass->notices, trace_reader_summary(pass->reader), style, output);
}
