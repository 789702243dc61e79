#include "script/sink.h"

#include "script/export/exports.h"

static const struct sink_ops *const sinks[] = {
	&text_sink,  &jsonl_sink,  &folded_sink, &flamegraph_sink,
	&pprof_sink, &chrome_sink, &perf_sink,	 &rewrite_sink,
};

struct error *sink_find(const char *name, const struct sink_ops **ops)
{
	AUTO_BUF struct buf known = { 0 };

	if (!strcmp(name, "html"))
		name = flamegraph_sink.name;
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++) {
		if (!strcmp(name, sinks[i]->name)) {
			*ops = sinks[i];
			return NULL;
		}
		buf_printf(&known, "%s%s", i ? ", " : "", sinks[i]->name);
	}
	return error_misuse("unknown format '%s'; the formats are %s", name, buf_string(&known));
}
