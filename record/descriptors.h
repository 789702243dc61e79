/*
 * Running out of descriptors wears many disguises: a file seems to be missing, a setting has its
 * default, libbpf reports an invalid argument. So the recorder counts what it has left.
 */
#pragma once

#include "format/base/error.h"

/* Fails unless there are enough for the files that are open only for a moment. */
struct error *descriptors_check(void);

/* Adds the limit to @error if so few are left that it may be the cause. */
void descriptors_explain(struct error *error);
