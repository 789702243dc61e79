#include "script/export/flamegraph/embedded.h"

#define EMBED(name, file)                                                  \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n"    \
		".incbin \"script/export/flamegraph/" file "\"\n.byte 0\n" \
		".popsection")

EMBED(flamegraph_html, "page.html");
EMBED(flamegraph_css, "page.css");
EMBED(flamegraph_js, "page.js");
