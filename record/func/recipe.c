#include "record/func/recipe.h"

#include "format/payload/function.h"
#include "format/payload/syscall/call.h"
#include "record/func/types.h"
#include "record/sdt/plan.h"

#define MEMBER_STRING_BYTES 64 /* of a string that a struct points to */

_Static_assert(PROTOTYPE_MAX_ARGS *ARGUMENT_MAX_SIZE <= FUNC_MAX_BYTES, "all arguments fit");

struct copier {
	struct recipe *recipe;
	uint32_t end; /* of the call's data so far */
};

static bool add_loads(struct recipe *recipe, const struct argument *argument, size_t index)
{
	struct func_plan *plan = &recipe->plan;

	if (!argument->shape || !argument->load_count ||
	    plan->load_count + argument->load_count > FUNC_MAX_LOADS)
		return false;
	for (size_t i = 0; i < argument->load_count; i++) {
		struct func_load load = argument->loads[i];

		load.at += recipe->argument_bytes;
		if (load.source == LOAD_REGISTER)
			load.operand = register_word(load.operand);
		recipe->argument_of_load[plan->load_count] = index;
		plan->loads[plan->load_count++] = load;
	}
	return true;
}

static enum copy_form form_of(const struct shape *pointer)
{
	if (pointer == &shape_counted_string)
		return FORM_COUNTED;
	return pointer == &shape_string ? FORM_STRING : FORM_BYTES;
}

/* Follows the pointers in the @shape at offset @at, as far as they lie before @limit. */
static void add_copies(struct copier *copier, const struct shape *shape, uint32_t at,
		       uint32_t limit, uint8_t depth)
{
	struct func_plan *plan = &copier->recipe->plan;

	for (uint32_t i = 0; shape->kind == SHAPE_STRUCT && i < shape->count; i++)
		add_copies(copier, shape->members[i].shape, at + shape->members[i].bit_offset / 8,
			   limit, depth);
	if (shape->kind != SHAPE_POINTER)
		return;

	const enum copy_form form = form_of(shape);
	uint32_t size = depth == 1 ? FUNC_MAX_COPY : MEMBER_STRING_BYTES;

	if (form == FORM_BYTES)
		size = MIN(shape->inner->size, FUNC_MAX_COPY);
	/* A string takes one byte more, for its NUL. */
	if (at + (form == FORM_COUNTED ? 16 : 8) > limit || plan->copy_count == FUNC_MAX_COPIES ||
	    copier->end + size + 1 > FUNC_MAX_BYTES)
		return;

	const uint32_t start = copier->end;

	copier->recipe->copy_is_part[plan->copy_count] = size < shape->inner->size;
	plan->copies[plan->copy_count++] = (struct func_copy){ at, start, size, form, depth };
	copier->end += size + 1;
	add_copies(copier, shape->inner, start, start + size, depth + 1);
}

/* The result is put before its string, as an argument would be. */
static void add_result_copy(struct copier *copier)
{
	const uint32_t start = copier->end + sizeof(uint64_t);

	if (start + FUNC_MAX_COPY + 1 > FUNC_MAX_BYTES)
		return;
	copier->recipe->plan.result_copy =
		(struct func_copy){ copier->end, start, FUNC_MAX_COPY, FORM_STRING, 0 };
	copier->end = start + FUNC_MAX_COPY + 1;
}

void recipe_make(struct recipe *recipe, const struct prototype *prototype, bool follows_pointers,
		 struct arena *arena)
{
	struct member members[PROTOTYPE_MAX_ARGS];
	struct shape all = { .kind = SHAPE_STRUCT, .count = prototype->count, .members = members };
	AUTO_BUF struct buf detail = { 0 };

	for (size_t i = 0; i < prototype->count; i++) {
		const struct argument *argument = &prototype->args[i];
		const bool known = add_loads(recipe, argument, i);

		members[i] =
			(struct member){ argument->name, known ? argument->shape : &shape_address,
					 .bit_offset = 8 * recipe->argument_bytes };
		recipe->unknown |= (uint64_t)!known << i;
		recipe->argument_bytes += known ? roundup(argument->size, 8) : 8;
	}
	all.size = recipe->argument_bytes;

	struct copier copier = { recipe, all.size };

	if (follows_pointers)
		add_copies(&copier, &all, 0, all.size, 1);
	if (follows_pointers && prototype->result_is_certain && prototype->result_is_string)
		add_result_copy(&copier);
	recipe->plan.record_bytes = offsetof(struct func_call, data) + copier.end;
	if (prototype->result_is_certain) {
		recipe->plan.result_size = prototype->result->size;
		recipe->plan.result_is_signed = shape_is_signed(prototype->result);
	}
	function_type_encode(&(struct function_type){ &all, prototype->result }, &detail);
	recipe->schema.detail = arena_bytes(arena, buf_bytes(&detail));
}

/* Only what was loaded is taken: the rest of a record holds whatever came before it. */
static void put_arguments(const struct recipe *recipe, const struct func_call *call,
			  struct buf *out)
{
	uint8_t bytes[PROTOTYPE_MAX_ARGS * ARGUMENT_MAX_SIZE];
	uint64_t unknown = recipe->unknown;

	memset(bytes, 0, recipe->argument_bytes);
	for (size_t i = 0; i < recipe->plan.load_count; i++) {
		const struct func_load *load = &recipe->plan.loads[i];

		if (call->failed_loads >> i & 1)
			unknown |= UINT64_C(1) << recipe->argument_of_load[i];
		else
			memcpy(bytes + load->at, call->data + load->at, load->size);
	}
	function_call_encode(unknown, out);
	piece_encode(&(struct piece){ .bytes = bytes_of(bytes, recipe->argument_bytes) }, out);
}

static void put_copy(const struct func_call *call, const struct func_copy *copy,
		     const struct func_copied *copied, struct piece piece, struct buf *out)
{
	if (copied->outcome == OUTCOME_SKIPPED)
		return;
	if (copied->outcome == OUTCOME_UNREADABLE)
		piece.state = PIECE_UNREADABLE;
	else
		piece.bytes = bytes_of(call->data + copy->at, MIN(copied->size, copy->size));
	if (copied->outcome == OUTCOME_CUT)
		piece.state = PIECE_TRUNCATED;
	piece_encode(&piece, out);
}

void recipe_encode(const struct recipe *recipe, const struct func_call *call, struct buf *out)
{
	const struct func_plan *plan = &recipe->plan;
	uint32_t parent_at = 0;

	put_arguments(recipe, call, out);
	for (size_t i = 0; i < plan->copy_count; i++) {
		const struct func_copy *copy = &plan->copies[i];
		struct piece piece = { .depth = copy->depth,
				       .state = recipe->copy_is_part[i] ? PIECE_TRUNCATED :
									  PIECE_WHOLE,
				       .slot = copy->from - (copy->depth == 1 ? 0 : parent_at) };

		if (copy->depth == 1)
			parent_at = copy->at;
		put_copy(call, copy, &call->copied[i], piece, out);
	}
	if (!(call->flags & FUNC_UNFINISHED))
		put_copy(call, &plan->result_copy, &call->result_copied,
			 (struct piece){ .slot = SLOT_RESULT }, out);
}
