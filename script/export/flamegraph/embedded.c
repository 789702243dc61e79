#include "script/export/flamegraph/embedded.h"

#include <string.h>

#define PAGE_MODULES                                                                                                        \
	"canvas, caveats, columns, controls, data, describe, dom, footer, format, frames, functions, graph, keys, layout, " \
	"main, palette, profile, scene, search, searchbox, state, table, tables, tooltip, tree"

#define TIMELINE_MODULES                                                                        \
	"timeline/axis, timeline/board, timeline/cells, timeline/keyboard, timeline/lanes, "    \
	"timeline/paint, timeline/pointer, timeline/range, timeline/spans, timeline/timeline, " \
	"timeline/view, timeline/words"

#define INCLUDE(file) ".incbin \"script/export/flamegraph/page/" file "\"\n"
#define EMBED(name, contents)                                                    \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" contents \
		".byte 0\n.popsection")
#define MODULES(names) \
	".irp name, " names "\n.asciz \"\\name\"\n" INCLUDE("\\name\\().js") ".byte 0\n.endr\n"

/* The name and then the source of each module, as strings. An empty name ends the list. */
extern const char flamegraph_modules[];

EMBED(flamegraph_html, INCLUDE("page.html"));
EMBED(flamegraph_css, INCLUDE("page.css") INCLUDE("timeline/timeline.css"));
EMBED(flamegraph_modules, MODULES(PAGE_MODULES) MODULES(TIMELINE_MODULES));

/* Percent-encodes what has a meaning in a URL, a JSON string or a script element. */
static void put_encoded(struct buf *out, const char *source)
{
	for (const unsigned char *at = (const unsigned char *)source; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("%#\"\\<", *at))
			buf_printf(out, "%%%02X", *at);
		else
			buf_putc(out, *at);
}

void flamegraph_put_modules(struct buf *out)
{
	for (const char *name = flamegraph_modules; *name;) {
		const char *source = name + strlen(name) + 1;

		buf_puts(out, name == flamegraph_modules ? "{\n" : ",\n");
		buf_printf(out, "\"kt/%s.js\":\"data:text/javascript,", name);
		put_encoded(out, source);
		/* A browser's stack traces then show the name in place of the whole URL. */
		buf_printf(out, "//%%23 sourceURL=kt/%s.js\"", name);
		name = source + strlen(source) + 1;
	}
	buf_putc(out, '}');
}
