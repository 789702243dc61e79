/* The stacks of forge's script. */
#pragma once

#include "format/base/intern.h"
#include "format/model/event.h"
#include "tests/tools/forge/line.h"

/* The stack in @key, or in the frames of a short form, whose names @symbols numbers. */
const struct stack *parse_stack(const struct line *line, const char *key, struct arena *arena,
				struct intern *symbols);
