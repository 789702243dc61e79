/* C++ and Rust names as people write them, without parameter lists and hashes. */
#pragma once

#include "format/base/buf.h"

/* Appends the readable form of @name, which is @name itself unless it is validly mangled. */
void demangle(struct buf *out, const char *name);

/* The same, and appends the rest of a C++ function's signature, "(int) const", to @parameters. */
void demangle_function(struct buf *out, struct buf *parameters, const char *name);
