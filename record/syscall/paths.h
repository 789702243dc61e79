/* -P: keeps the calls that name one of some paths, or have a descriptor of it. */
#pragma once

#include "format/base/vec.h"
#include "record/syscall/catalog.h"

/* Adds @path as it is, and as the kernel would spell it in a descriptor. */
void paths_add(struct strings *paths, const char *path);

/* @data is that of the event which was made of a call with @plan. */
bool paths_match(const struct strings *paths, const struct plan *plan, struct bytes data);
