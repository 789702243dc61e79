/* Finds the values of a syscall's arguments, and of their members, by name. */
#pragma once

#include "format/payload/syscall/call.h"
#include "format/payload/value.h"

/* Beside its arguments, a call has "error", the name of its errno, and "path". */
void call_visit(const struct signature *signature, const struct call *call, const char *const *path,
		struct visitor *visitor);

/* Adds each path that call_visit() knows, with dots between its words. */
void signature_list_fields(const struct signature *signature, struct intern *names);

/* The same two for a call whose first piece, a struct of @shape, holds all its arguments. */
void root_visit(const struct shape *shape, const struct call *call, const char *const *path,
		struct visitor *visitor);
void struct_list_fields(const struct shape *shape, struct intern *names);

/*
 * The file that a call is about: the descriptor that it returned, else the name that it was given,
 * else its first descriptor. Empty if there is none.
 */
struct bytes call_path(const struct signature *signature, const struct call *call);
