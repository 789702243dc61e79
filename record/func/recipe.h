/* Between a prototype, the BPF program's plan for it, and the events that its records become. */
#pragma once

#include "format/model/event.h"
#include "record/func/prototype.h"

struct recipe {
	struct schema schema;
	struct func_plan plan;
	uint32_t argument_bytes; /* at the start of a call's data */
	uint64_t unknown;	 /* a bit for each argument that is not loaded */
	uint8_t argument_of_load[FUNC_MAX_LOADS];
	bool copy_is_part[FUNC_MAX_COPIES]; /* of a struct that is larger */
};

/* Fills in the schema's detail, from @arena, and what the plan says of arguments and the result. */
void recipe_make(struct recipe *recipe, const struct prototype *prototype, bool follows_pointers,
		 struct arena *arena);

/* Appends the event data of @call, which has the size that the plan says. */
void recipe_encode(const struct recipe *recipe, const struct func_call *call, struct buf *out);
