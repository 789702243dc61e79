#include "record/list.h"

#include "record/command.h"
#include "record/perf/list.h"

static struct error *list_probes(const struct record_options *options, const struct warner *warner,
				 struct buf *out)
{
	AUTO(target_deinit) struct target target = { .cgroup_fd = -1 };
	AUTO_FREE char *executable = NULL;

	TRY(target_init(&target, &options->target, -1));
	if (options->command && target.kind == TARGET_COMMAND) {
		int errnum = executable_find(options->command[0], &executable);

		if (errnum)
			return error_errno(errnum, "cannot find %s", options->command[0]);
		target.executable = executable;
	}
	if (options->list_glob && func_is_pattern(options->list_glob))
		return func_list(options->list_glob, &options->functions, &target, warner, out);
	return sdt_list(options->list_glob ?: "*", &options->sdt, &target, warner, out);
}

struct error *list_events(const struct record_options *options, const struct warner *warner,
			  struct buf *out)
{
	if (!options->list_glob ||
	    !(sdt_is_pattern(options->list_glob) || func_is_pattern(options->list_glob))) {
		perf_list(out, options->list_glob, warner);
		syscall_list(out, options->list_glob);
	}
	TRY(list_probes(options, warner, out));
	return out->size ? NULL : error_new("no event matches '%s'", options->list_glob);
}
