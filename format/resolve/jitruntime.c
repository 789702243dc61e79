#include "format/resolve/jitruntime.h"

static const struct jit_runtime runtimes[] = {
	{ { "libjvm.so" },
	  "Java frames have no names; run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and if it outlasts the recording, run `jcmd PID Compiler.perfmap` just before that ends",
	  true },
	{ { "node", "nodejs", "libnode.so" },
	  "JavaScript frames have no names; run node with --perf-basic-prof, or with --perf-prof for lines too",
	  false },
	{ { "libcoreclr.so" },
	  ".NET frames have no names; run the program with DOTNET_PerfMapEnabled=1 in its environment",
	  false },
};

/* Whether @name is @file, with or without a version after it. */
static bool is_file(const char *name, const char *file)
{
	if (!file || !starts_with(name, file))
		return false;

	const char *version = name + strlen(file);

	return !version[strspn(version, ".-0123456789")];
}

const struct jit_runtime *jit_runtime_in(const struct space *space)
{
	vec_for_each(mapping, space) {
		const char *name =
			mapping->binary ? module_name(&mapping->binary->content.module) : "";

		for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
			for (size_t k = 0; k < ARRAY_SIZE(runtimes[i].files); k++)
				if (is_file(name, runtimes[i].files[k]))
					return &runtimes[i];
	}
	return NULL;
}
