/* The files of page/, built into the program. */
#pragma once

#include "format/base/buf.h"

/* page.html has a mark "@NAME@" where each other part goes. */
extern const char flamegraph_html[], flamegraph_css[];

/* Writes the JavaScript as a JSON object for an import map: page/NAME.js becomes "kt/NAME.js". */
void flamegraph_put_modules(struct buf *out);
