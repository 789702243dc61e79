#include "report/defaultview.h"

#include <unistd.h>

#include "format/cli/config.h"
#include "format/cli/message.h"

static const struct default_view {
	const char *name;
	enum action action;
	bool tui, only_syscalls;
} views[] = {
	{ .name = "stdio", .action = ACTION_REPORT },
	{ .name = "tui", .action = ACTION_REPORT, .tui = true },
	{ .name = "summary", .action = ACTION_SUMMARY },
	{ .name = "states", .action = ACTION_STATES },
	{ .name = "waits", .action = ACTION_WAITS },
	{ .name = "processes", .action = ACTION_PROCESSES },
	{ .name = "io", .action = ACTION_IO },
	{ .name = "syscalls", .action = ACTION_REPORT, .only_syscalls = true },
};

static struct error *take_entry(void *context, const struct config_entry *entry)
{
	const struct default_view **chosen = context;
	AUTO_BUF struct buf names = { 0 };

	if (strcasecmp(entry->section, "report")) {
		if (!strcasecmp(entry->key, "view") || !strcasecmp(entry->key, "report.view"))
			return error_new("write this as view = %s under [report]", entry->value);
		return NULL;
	}
	if (strcasecmp(entry->key, "view"))
		return error_new("there is no setting report.%s; there is view", entry->key);
	for (const struct default_view *view = views; view < views + ARRAY_SIZE(views); view++) {
		if (!strcasecmp(entry->value, view->name)) {
			*chosen = view;
			return NULL;
		}
		buf_printf(&names, " %s", view->name);
	}
	return error_new("report.view is '%s'; the views are%s", entry->value, buf_string(&names));
}

void default_view_apply(struct options *options)
{
	const struct default_view *view = views;
	struct error *error = config_load(CONFIG_FILE, (struct config_reader){ take_entry, &view });

	if (error)
		message("warning: %s", error->message);
	error_free(error);
	options->action = view->action;
	options->overhead.only_syscalls = view->only_syscalls;
	/* A pipe or a file gets the plain report. */
	options->tui = view->tui && isatty(STDOUT_FILENO);
}
