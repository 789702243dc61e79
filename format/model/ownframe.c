#include "format/model/ownframe.h"

#include <ctype.h>

static const char *const c_library_modules[] = {
	"libc.", "libc-", "ld-", "ld.so", "libpthread", "libm.", "libm-", "librt.", "libdl.",
};

static const char *const runtime_modules[] = {
	"libgcc_s.", "libc++", "libstdc++", "libgomp.", "libstd-", "libjvm.", "libjava.", "libnio.",
};

/* Runtimes that are linked into the program are known by their names. */
static const char *const runtime_symbols[] = {
	"std::", "core::",   "alloc::", "runtime.", "runtime/", "internal/", "syscall.",
	"sync.", "pthread_", "java.",	"jdk.",	    "sun.",	"uv_",
};

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

/* C and C++ keep such names for the implementation, as in __lll_lock_wait and _IO_file_write. */
static bool is_reserved(const char *name)
{
	return name[0] == '_' && (name[1] == '_' || isupper((uint8_t)name[1]));
}

/* CPython's executable or library, and the extension modules that come with it. */
static bool is_interpreter(const struct module *module)
{
	const char *name = module_name(module);

	return module->kind == MODULE_FILE &&
	       (starts_with(name, "python3") || starts_with(name, "libpython") ||
		!strcmp(name, "python") || strstr(module->path, "/lib-dynload/"));
}

/* A wait in threading.py says as little about a program as one in libstdc++. */
static bool is_python_library(const char *path)
{
	return starts_with(path, "<frozen ") ||
	       ((strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.")) &&
		!strstr(path, "-packages/"));
}

static bool is_system(const struct frame *frame)
{
	return frame_in_kernel(frame) || frame->module->kind == MODULE_VDSO ||
	       is_interpreter(frame->module) ||
	       starts_with_any(module_name(frame->module), c_library_modules,
			       ARRAY_SIZE(c_library_modules));
}

bool frame_is_own(const struct frame *frame)
{
	const char *name = frame_symbol_name(frame);

	if (frame->module->kind == MODULE_SCRIPT)
		return frame->symbol && !is_python_library(frame->module->path);
	if (is_system(frame) || starts_with_any(module_name(frame->module), runtime_modules,
						ARRAY_SIZE(runtime_modules)))
		return false;
	/* Rust writes a trait's method as <std::fs::File as std::io::Read>::read. */
	name += strspn(name, "<&");
	return !is_reserved(name) && strcmp(name, "_start") &&
	       !starts_with_any(name, runtime_symbols, ARRAY_SIZE(runtime_symbols));
}

/* Every kernel stack of a sleeper or a waker ends in these, so they say nothing about it. */
static bool is_scheduling(const struct frame *frame)
{
	static const char *const parts[] = { "schedule", "wake", "ttwu",     "task_switch",
					     "spin_",	 "bpf_", "complete", "traceiter" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(frame_symbol_name(frame), parts[i]))
			return true;
	return false;
}

const struct frame *stack_own_frame(const struct stack *stack)
{
	const struct frame *runtime = NULL, *user = NULL;

	stack_for_each(node, stack) {
		if (frame_is_own(node->frame))
			return node->frame;
		if (!runtime && !is_system(node->frame) &&
		    strcmp(frame_symbol_name(node->frame), "_start"))
			runtime = node->frame;
		if (!user && !frame_in_kernel(node->frame))
			user = node->frame;
	}
	if (runtime)
		return runtime;
	if (user || !stack)
		return user;
	stack_for_each(node, stack)
		if (!is_scheduling(node->frame))
			return node->frame;
	return stack->frame;
}
