/* What a print format gives to %s: a string of the record, __print_flags() and their kin. */
#pragma once

#include "format/payload/tracepoint/conversion.h"
#include "format/payload/tracepoint/expression.h"

struct string_arg;

/* Never NULL. @depth is that of @arg in its tree. */
const struct string_arg *string_arg_compile(const struct compilation *compilation,
					    const struct tep_print_arg *arg, unsigned depth);

void string_arg_put(const struct string_arg *arg, const struct conversion *conversion,
		    struct evaluation *evaluation, struct buf *out);

/* Appends @text as it is, and notes whether the line now needs escaping. */
void evaluation_put_text(struct evaluation *evaluation, struct buf *out, struct bytes text);
