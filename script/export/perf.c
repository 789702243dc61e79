/* --format perf. */
#include <libgen.h>

#include "format/base/io.h"
#include "format/cli/message.h"
#include "format/perfdata/export/writer.h"
#include "script/export/exports.h"

struct perf_export {
	struct perf_writer *writer;
	char *folder;
};

/* FILE.syms, by a path that holds wherever perf is run from. */
static char *folder_beside(const char *path)
{
	if (!path || starts_with(path, "/dev/") || starts_with(path, "/proc/"))
		return NULL;

	AUTO_FREE char *copy = mem_strdup(path);
	AUTO_FREE char *parent = realpath(dirname(copy), NULL);

	return parent ? mem_printf("%s/%s.syms", parent, path_base(path)) : NULL;
}

static struct error *create(const struct sink_setup *setup, void **sink)
{
	struct perf_export *export = mem_new(struct perf_export);

	export->folder = folder_beside(setup->options->output);
	export->writer = perf_writer_create(&(struct perf_writer_options){
		.output = setup->output,
		.folder = export->folder,
		.warner = message_warner(),
	});
	*sink = export;
	return NULL;
}

static struct error *add(void *sink, const struct event *event)
{
	return perf_writer_add(((struct perf_export *)sink)->writer, event);
}

static void idle(void *sink)
{
	perf_writer_flush(((struct perf_export *)sink)->writer);
}

static struct error *finish(void *sink, UNUSED const struct trace_summary *summary)
{
	return perf_writer_finish(((struct perf_export *)sink)->writer);
}

static void destroy(void *sink)
{
	struct perf_export *export = sink;

	perf_writer_destroy(export->writer);
	free(export->folder);
	free(export);
}

const struct sink_ops perf_sink = {
	.name = "perf",
	.flags = SINK_BINARY | SINK_ATOMIC | SINK_TRACE,
	.create = create,
	.add = add,
	.idle = idle,
	.finish = finish,
	.destroy = destroy,
};
