/* The stubs through which a binary calls into others. They have no symbols of their own. */
#pragma once

#include "format/symbols/elffile.h"
#include "format/symbols/symtab.h"

#define PLT_SUFFIX "@plt"

/* Adds each stub to @stubs as NAME@plt. @known, which is finished, has the file's own functions. */
void plt_read(const struct elf_file *file, const struct symtab *known, struct symtab *stubs);
