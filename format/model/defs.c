#include "format/model/defs.h"

#include <inttypes.h>

static const struct {
	const char *name, *explanation;
} cuts[CUT_REASONS] = {
	[CUT_NONE] = { "none", "the stack is whole" },
	[CUT_COPY_ENDED] = { "copy-ended",
			     "the copy of the stack ended; try --call-graph dwarf,65528" },
	[CUT_NO_RULE] = { "no-rule", "code without unwind information or frame pointers" },
	[CUT_BAD_FRAME] = { "bad-frame", "a frame led outside all known code" },
	[CUT_DEPTH] = { "depth", "too many frames; see kernel.perf_event_max_stack" },
	[CUT_PRESSURE] = { "pressure", "the recorder was falling behind; lower -F" },
	[CUT_NO_BINARY] = { "no-binary", "a binary with unwind information was not at hand" },
	[CUT_DEFERRED] = { "deferred",
			   "the kernel deferred the user frames, and they did not come" },
	[CUT_SWITCH] = { "stack-switch", "Go's runtime changed stacks and left no way back" },
};

const char *stack_cut_name(enum stack_cut cut)
{
	return cut < CUT_REASONS ? cuts[cut].name : "other";
}

const char *stack_cut_explain(enum stack_cut cut)
{
	return cut < CUT_REASONS ? cuts[cut].explanation : "a reason that a newer kt knows";
}

const char *module_name(const struct module *module)
{
	const char *slash = strrchr(module->path, '/');

	return slash && slash[1] && module->path[0] != '[' ? slash + 1 : module->path;
}

void bounds_print(struct buf *out, const struct symbol *bounds)
{
	const char *module = module_name(bounds->module);
	const bool bracketed = *module == '[' && ends_with(module, "]");

	buf_printf(out, "[%.*s+0x%" PRIx64 "]", (int)strlen(module) - 2 * bracketed,
		   module + bracketed, bounds->start);
}
