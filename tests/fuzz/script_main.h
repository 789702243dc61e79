/* kt-script itself, as a function. */
#pragma once

#include "tests/fuzz/support.h"

int script_main(int argc, char **argv);

#define main script_main
#include "script/main.c" /* NOLINT(bugprone-suspicious-include) */
#undef main
