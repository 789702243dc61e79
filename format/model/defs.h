/*
 * The things that events refer to. They are plain, immutable data: a task that is renamed is a
 * new struct task with the same serial. Names are arbitrary bytes without a NUL, and never NULL.
 */
#pragma once

#include "format/base/buf.h"

#define NAME_UNKNOWN "[unknown]"

/* The limits of the format. The writer cuts a longer name and marks the cut with "...". */
#define NAME_MAX_SIZE (64 * KiB)
#define STACK_MAX_DEPTH 16384
#define BUILD_ID_MAX_SIZE 64
#define INLINE_MAX_DEPTH 128
#define CODE_MAX_SIZE (1 * MiB)

/*
 * Every definition starts with one of these. Two objects of one kind with the same id have the
 * same content, as long as their events have the same @segment. So whoever changes a copy of an
 * object must zero its id, which makes no such promise.
 *
 * A reader numbers each kind 1, 2, 3, ..., so that a consumer can keep what it has derived from an
 * object in an array. The resolver uses fingerprints of the content. A writer keeps its own ids,
 * and uses these only to spare itself a look-up by content.
 */
struct handle {
	uint64_t id;
};

/* One thread under one name. */
struct task {
	struct handle handle;
	int32_t pid, tid; /* in the recorder's pid namespace; -1 if not known */
	uint64_t serial;  /* unique to the thread within the run, whereas a tid is reused */
	const char *comm;
};

struct cgroup {
	struct handle handle;
	uint64_t inode; /* the kernel's id */
	const char *path;
};

enum module_kind {
	MODULE_UNKNOWN, /* user addresses outside every known mapping; offsets are addresses */
	MODULE_FILE,	/* offsets are file offsets */
	MODULE_VDSO,	/* likewise, within its image */
	MODULE_JIT,	/* anonymous executable memory; offsets are addresses */
	MODULE_KERNEL,	/* the kernel, a module of it or a BPF program; offsets are addresses */
	MODULE_SCRIPT,	/* a source file of interpreted code; offsets are line numbers */
	MODULE_KINDS,
};

enum module_flag {
	/* The file has no build-id, and @build_id is a hash of its content. */
	MODULE_CONTENT_ID = 1 << 0,
	/* The names come from a file that could not be proved to be the one that ran. */
	MODULE_UNVERIFIED = 1 << 1,
	/* Only for a writer, and never stored in the module: late names are likely to come. */
	MODULE_NAMES_EXPECTED = 1 << 30,
};

/* A binary, or another range of code. */
struct module {
	struct handle handle;
	enum module_kind kind;
	uint32_t flags;
	const char *path;      /* as the process saw it, or a name in brackets: [kernel.kallsyms] */
	struct bytes build_id; /* empty if not known */
	uint64_t late_key; /* only for a writer: its frames may get late names under this; or 0 */
};

struct symbol {
	struct handle handle;
	const struct module *module;
	uint64_t start, size; /* in the module's offsets */
	const char *name;     /* demangled */
	/* What tells it from others of that name, when put after it: "(int)", " [a.c]"; or NULL. */
	const char *qualifier;
};

/* One function of a trail, and the line that it is at. Each string is NULL if not known. */
struct source_step {
	const char *function, *qualifier; /* as in a symbol */
	const char *file;		  /* with its directory */
	uint32_t line;
};

/* The machine code of a whole function. */
struct function_code {
	struct bytes bytes; /* empty if it is not known */
	uint16_t machine;   /* EM_*; 0 if only the run tells its processor */
	uint64_t address;   /* of its start, as linked; only with a @machine */
};

/* The source level of a frame: the functions inlined there, innermost first, then its own. */
struct source_trail {
	struct function_code code; /* of the frame's function; only if it is no return address */
	size_t count;		   /* 0 if the binary has no debug information for it */
	struct source_step steps[];
};

struct frame {
	struct handle handle;
	const struct module *module;
	const struct symbol *symbol; /* of the same module; NULL if not known */
	uint64_t offset;
	/* Without a @symbol: the extent of its function, called NAME_UNKNOWN; NULL if not known. */
	const struct symbol *bounds;
	const struct source_trail *trail; /* NULL unless it was stored by --source */
	/* @offset is a return address: the call, and @symbol, are at the byte before it. */
	bool is_return;

	/* Never stored: a reader's user may add these from debug information. */
	bool is_inlined; /* into the next frame, which has the same offset */
	uint32_t line;
	const char *file; /* NULL if not known */
};

/* Why the walk of a stack stopped before its outermost frame. */
enum stack_cut {
	CUT_NONE,
	CUT_COPY_ENDED, /* the frame lies beyond the stack memory that was copied */
	CUT_NO_RULE,	/* no unwind information and no usable frame pointer */
	CUT_BAD_FRAME,	/* the walk led outside all code, or did not move up the stack */
	CUT_DEPTH,	/* the kernel's limit on frames, or ours */
	CUT_PRESSURE,	/* the recorder was falling behind */
	CUT_NO_BINARY,	/* the file with the unwind information is not at hand */
	CUT_DEFERRED,	/* the kernel left the user frames to a later record, which did not come */
	CUT_SWITCH,	/* a runtime changed stacks, and no frame pointer leads to the one before */
	CUT_REASONS,
};

/* A stack is its innermost frame and the stack of its caller, so stacks share their roots. */
struct stack {
	struct handle handle;
	uint16_t depth; /* frames, this one included; only a reader sets it */
	uint8_t cut;	/* enum stack_cut: the same in every node down to the root */
	const struct frame *frame;
	const struct stack *caller; /* NULL at the root */
};

/* Declares @node and walks it from the leaf to the root. */
#define stack_for_each(node, leaf)                                                \
	for (const struct stack *node = (leaf); /* NOLINT(*-macro-parentheses) */ \
	     node; (node) = (node)->caller)

/* The name that views give to the missing root of a stack that was cut. */
#define NAME_TRUNCATED "[truncated]"

/* A word for machines, such as "copy-ended", and a phrase for people, with the remedy. */
const char *stack_cut_name(enum stack_cut cut);
const char *stack_cut_explain(enum stack_cut cut);

/* The base name of a file, or the whole of a name in brackets. */
const char *module_name(const struct module *module);

/* What stands for the name of a function that has only @bounds: "[app+0x1140]". */
void bounds_print(struct buf *out, const struct symbol *bounds);

static inline bool frame_in_kernel(const struct frame *frame)
{
	return frame->module->kind == MODULE_KERNEL;
}

/* A frame in a script needs no debug information to know its place. */
static inline void frame_set_script_line(struct frame *frame)
{
	if (frame->module->kind != MODULE_SCRIPT || !frame->offset || frame->offset > INT32_MAX)
		return;
	frame->file = frame->module->path;
	frame->line = frame->offset;
}

static inline const char *frame_symbol_name(const struct frame *frame)
{
	return frame->symbol ? frame->symbol->name : NAME_UNKNOWN;
}

/* The function that @frame is in, whether that has a name or not; or NULL. */
static inline const struct symbol *frame_function(const struct frame *frame)
{
	return frame->symbol ? frame->symbol : frame->bounds;
}

/* Makes @function, which may be NULL, the frame's symbol, or its bounds if it has no name. */
static inline void frame_set_function(struct frame *frame, const struct symbol *function)
{
	const bool nameless = function && !strcmp(function->name, NAME_UNKNOWN);

	frame->symbol = nameless ? NULL : function;
	frame->bounds = nameless ? function : NULL;
}
