/* What an ELF file says about the CPython in it. */
#pragma once

#include "bpf/python.h"
#include "format/symbols/elffile.h"

struct python_build {
	char version[48]; /* for people, as in "Python 3.15" */
	/* With the address as linked. That is 0 if kt does not know this version's structs. */
	struct python_interpreter interpreter;
};

/* Whether it has the section of _PyRuntime, as CPython has since 3.10. Reads no symbols. */
bool python_build_has_runtime(const struct elf_file *file);

/* False if @file holds no interpreter. */
bool python_build_read(const struct elf_file *file, struct python_build *build);
