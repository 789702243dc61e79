/* What each key does. They are perf report's keys, wherever that has one for the purpose. */
#pragma once

#include "report/tui/browser.h"

/* @key is one of terminal_read_key(). A command that asks for text reads further keys. */
void commands_run(struct browser *browser, int key);

/* The text of the help screen. */
void commands_describe(struct buf *out);
