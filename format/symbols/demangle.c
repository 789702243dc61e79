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

static bool try_demangler(struct buf *out, const char *name, demangler_fn *demangler, int options)
{
	const size_t start = out->size;
	struct printing printing = { .out = out, .limit = start + NAME_MAX_SIZE };

	if (!setjmp(printing.too_long)) {
		if (demangler(name, options, put_piece, &printing))
			return true;
	}
	out->size = start;
	return false;
}

/* Decodes the escape at @text, such as "$LT$" or "$ue9$", and returns its length; or else 0. */
static size_t put_rust_escape(struct buf *out, const char *text)
{
	static const char *const escapes[][2] = {
		{ "..", "::" },	 { "$SP$", "@" }, { "$BP$", "*" }, { "$RF$", "&" }, { "$LT$", "<" },
		{ "$GT$", ">" }, { "$LP$", "(" }, { "$RP$", ")" }, { "$C$", "," }
	};

	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		if (starts_with(text, escapes[i][0])) {
			buf_puts(out, escapes[i][1]);
			return strlen(escapes[i][0]);
		}
	}

	const size_t digits = starts_with(text, "$u") ? strspn(text + 2, "0123456789abcdef") : 0;
	const unsigned long point = digits ? strtoul(text + 2, NULL, 16) : 0;

	if (!point || point > 0x10ffff || text[2 + digits] != '$')
		return 0;

	/* UTF-8: the first byte says how many follow, with six bits each. */
	int more = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);

	buf_putc(out, (more ? 0xff80 >> more : 0) | point >> 6 * more);
	while (more--)
		buf_putc(out, 0x80 | (point >> 6 * more & 0x3f));
	return digits + 3;
}

/* In Rust's legacy mangling, libiberty leaves an identifier as it is from a non-ASCII escape on. */
static bool demangle_rust(struct buf *out, const char *name)
{
	const size_t start = out->size;

	if (!try_demangler(out, name, rust_demangle_callback, DMGL_NO_OPTS))
		return false;
	if (!strstr(buf_string(out) + start, "$u"))
		return true;

	AUTO_FREE char *escaped = mem_strdup(buf_string(out) + start);

	out->size = start;
	for (const char *at = escaped; *at;) {
		const size_t length = put_rust_escape(out, at);

		if (!length)
			buf_putc(out, *at);
		at += length ? length : 1;
	}
	return true;
}

/* What follows @name in the whole signature of @mangled, without the " [clone .cold]" of a part. */
static void put_parameters(struct buf *out, const char *mangled, const char *name)
{
	AUTO_BUF struct buf whole = { 0 };

	if (!try_demangler(&whole, mangled, cplus_demangle_v3_callback,
			   DMGL_PARAMS | DMGL_RET_DROP) ||
	    !starts_with(buf_string(&whole), name))
		return;

	const char *rest = buf_string(&whole) + strlen(name), *clone = strstr(rest, " [clone ");

	buf_put(out, rest, clone ? (size_t)(clone - rest) : strlen(rest));
}

void demangle_function(struct buf *out, struct buf *parameters, const char *name)
{
	const size_t size = strcspn(name, "@"), start = out->size;

	if ((starts_with(name, "_Z") || starts_with(name, "_R")) && size <= MANGLED_MAX_SIZE) {
		AUTO_FREE char *bare = mem_strndup(name, size);

		/* Rust's older names are valid C++ names too. */
		if (demangle_rust(out, bare)) {
			name += size;
		} else if (try_demangler(out, bare, cplus_demangle_v3_callback, DMGL_NO_OPTS)) {
			name += size;
			if (parameters && !*name)
				put_parameters(parameters, bare, buf_string(out) + start);
		}
	}
	buf_puts(out, name);
}

void demangle(struct buf *out, const char *name)
{
	demangle_function(out, NULL, name);
}
