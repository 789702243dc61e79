/*
 * A siginfo as named fields: the members that apply to its signal and code, and the codes' names.
 */
#pragma once

#include "bpf/signal.h"
#include "format/payload/signal.h"

/* Appends the detail of the schema of @signal. */
void siginfo_describe(int signal, struct buf *out);

/* Appends an event's data. */
void siginfo_encode(const struct signal_info *raw, bool ignored, struct buf *out);
