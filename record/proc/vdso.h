/* The vDSO that this kernel gives to 32-bit processes. */
#pragma once

#include "format/symbols/elffile.h"

/* NULL if it cannot be had. Any thread. */
struct elf_file *compat_vdso(void);
