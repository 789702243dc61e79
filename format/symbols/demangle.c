#include "format/symbols/demangle.h"

#include <setjmp.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "format/model/defs.h"

/* The demanglers recurse, and keep arrays on the stack that grow with the name. */
#define MANGLED_MAX_SIZE (4 * KiB)

typedef int demangler_fn(const char *name, int options, demangle_callbackref put, void *context);

struct printing {
	struct buf *out;
	size_t limit;
	jmp_buf too_long;
};

/* Back-references let a short name expand exponentially, and a callback cannot say "stop". */
static void put_piece(const char *text, size_t size, void *context)
{
	struct printing *printing = context;

	if (printing->out->size + size > printing->limit)
		longjmp(printing->too_long, 1);
	buf_put(printing->out, text, size);
}

static bool try_demangler(struct buf *out, const char *name, demangler_fn *demangler)
{
	const size_t start = out->size;
	struct printing printing = { .out = out, .limit = start + NAME_MAX_SIZE };

	if (!setjmp(printing.too_long)) {
		if (demangler(name, DMGL_NO_OPTS, put_piece, &printing))
			return true;
	}
	out->size = start;
	return false;
}

void demangle(struct buf *out, const char *name)
{
	size_t size = strcspn(name, "@");

	if ((starts_with(name, "_Z") || starts_with(name, "_R")) && size <= MANGLED_MAX_SIZE) {
		AUTO_FREE char *bare = mem_strndup(name, size);

		/* Rust's older names are valid C++ names too. */
		if (try_demangler(out, bare, rust_demangle_callback) ||
		    try_demangler(out, bare, cplus_demangle_v3_callback))
			name += size;
	}
	buf_puts(out, name);
}
