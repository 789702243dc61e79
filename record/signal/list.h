/* The signals of -e signal=LIST, in strace's notation. */
#pragma once

#include "format/base/error.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Gives a SIGNAL_BIT() for each signal that @list leaves out. */
struct error *signal_list_parse(const char *list, uint64_t *unwanted);
