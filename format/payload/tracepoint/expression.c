/*
 * The arithmetic is libtraceevent's, and so perf's, rather than C's: every value is an unsigned
 * 64-bit number, a cast only drops high bits, and a name or a string counts as 0.
 */
#include "format/payload/tracepoint/expression.h"

#include <ctype.h>

static const struct expression failure = { .operation = OP_FAIL };

static const char *const operator_names[] = {
	[OP_NOT] = "!",		 [OP_COMPLEMENT] = "~",
	[OP_ADD] = "+",		 [OP_SUBTRACT] = "-",
	[OP_MULTIPLY] = "*",	 [OP_DIVIDE] = "/",
	[OP_REMAINDER] = "%",	 [OP_SHIFT_LEFT] = "<<",
	[OP_SHIFT_RIGHT] = ">>", [OP_AND] = "&",
	[OP_OR] = "|",		 [OP_XOR] = "^",
	[OP_BOTH] = "&&",	 [OP_EITHER] = "||",
	[OP_EQUAL] = "==",	 [OP_UNEQUAL] = "!=",
	[OP_LESS] = "<",	 [OP_LESS_OR_EQUAL] = "<=",
	[OP_GREATER] = ">",	 [OP_GREATER_OR_EQUAL] = ">=",
};

static uint64_t fail(struct evaluation *evaluation)
{
	evaluation->failed = true;
	return 0;
}

static uint64_t apply(enum operation operation, uint64_t left, uint64_t right,
		      struct evaluation *evaluation)
{
	switch (operation) {
	case OP_NOT:
		return !right;
	case OP_COMPLEMENT:
		return ~right;
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE:
		return right ? left / right : fail(evaluation);
	case OP_REMAINDER:
		return right ? left % right : fail(evaluation);
	case OP_SHIFT_LEFT:
		return left << (right % 64);
	case OP_SHIFT_RIGHT:
		return left >> (right % 64);
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_BOTH:
		return left && right;
	case OP_EITHER:
		return left || right;
	case OP_EQUAL:
		return left == right;
	case OP_UNEQUAL:
		return left != right;
	case OP_LESS:
		return left < right;
	case OP_LESS_OR_EQUAL:
		return left <= right;
	case OP_GREATER:
		return left > right;
	case OP_GREATER_OR_EQUAL:
		return left >= right;
	default:
		return fail(evaluation);
	}
}

struct bytes evaluation_bytes(struct evaluation *evaluation, const struct record_field *array)
{
	struct bytes bytes;

	if (record_field_locate(array, evaluation->record, &bytes))
		return bytes;
	evaluation->failed = true;
	return bytes_of(evaluation->record.data, 0);
}

static uint64_t read_item(const struct expression *item, struct evaluation *evaluation)
{
	struct bytes array = evaluation_bytes(evaluation, item->array);
	uint64_t index = expression_value(item->right, evaluation);

	if (index >= array.size / item->size)
		return fail(evaluation);
	return load_le(array.data + index * item->size, item->size);
}

uint64_t expression_compute(const struct expression *expression, struct evaluation *evaluation)
{
	switch (expression->operation) {
	case OP_FAIL:
		return fail(evaluation);
	case OP_CONSTANT:
	case OP_LOAD:
		return expression_value(expression, evaluation);
	case OP_ITEM:
		return read_item(expression, evaluation);
	case OP_LENGTH:
		return evaluation_bytes(evaluation, expression->array).size;
	case OP_CHOOSE:
		if (expression_value(expression->condition, evaluation))
			return expression_value(expression->left, evaluation);
		return expression_value(expression->right, evaluation);
	default:
		return apply(expression->operation, expression_value(expression->left, evaluation),
			     expression_value(expression->right, evaluation), evaluation);
	}
}

struct record_field record_field_from_tep(const struct tep_format_field *field)
{
	struct record_field place = { .offset = field->offset, .size = field->size };

	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		place.place = field->flags & TEP_FIELD_IS_RELATIVE ? PLACE_REL_LOC : PLACE_DATA_LOC;
	else if (!field->size)
		place.place = PLACE_TAIL;
	return place;
}

const struct tep_print_arg *expression_without_casts(const struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

const struct tep_print_arg_op *expression_branches(const struct tep_print_arg *arg)
{
	if (arg->type != TEP_PRINT_OP || !arg->op.op || strcmp(arg->op.op, "?"))
		return NULL;
	return arg->op.right && arg->op.right->type == TEP_PRINT_OP ? &arg->op.right->op : NULL;
}

static const struct tep_format_field *find_field(const struct compilation *compilation,
						 const char *name)
{
	return name ? tep_find_any_field(compilation->event, name) : NULL;
}

const struct tep_format_field *expression_field(const struct compilation *compilation,
						const struct tep_print_arg *arg)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_FIELD:
		return find_field(compilation, arg->field.name);
	case TEP_PRINT_STRING:
		return find_field(compilation, arg->string.string);
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return find_field(compilation, arg->bitmask.bitmask);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return arg->dynarray.field;
	default:
		return NULL;
	}
}

const struct record_field *expression_array(const struct compilation *compilation,
					    const struct tep_print_arg *arg)
{
	const struct tep_format_field *field = expression_field(compilation, arg);

	if (!field || (arg->type == TEP_PRINT_FIELD) == !!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return NULL;

	struct record_field *array = arena_new(compilation->arena, struct record_field);

	*array = record_field_from_tep(field);
	return array;
}

static const struct expression *keep(const struct compilation *compilation,
				     struct expression expression)
{
	struct expression *kept = arena_new(compilation->arena, struct expression);

	*kept = expression;
	return kept;
}

static const struct expression *constant(const struct compilation *compilation, uint64_t value)
{
	return keep(compilation,
		    (struct expression){ .operation = OP_CONSTANT, .constant = value });
}

/* libtraceevent drops the quotes of a character constant, such as 'F'. */
static uint64_t atom_value(const char *atom)
{
	if (strlen(atom) == 1 && !isdigit((uint8_t)*atom))
		return (uint8_t)*atom;
	return strtoull(atom, NULL, 0);
}

/* The bytes must lie within a field, which is why no record needs to be checked for them. */
static const struct expression *load(const struct compilation *compilation, uint32_t offset,
				     uint32_t size)
{
	if (!is_word_size(size))
		return constant(compilation, 0);
	return keep(compilation,
		    (struct expression){ .operation = OP_LOAD, .offset = offset, .size = size });
}

static const struct expression *combine(const struct compilation *compilation,
					enum operation operation, const struct expression *left,
					const struct expression *right)
{
	struct expression both = { .operation = operation, .left = left, .right = right };
	struct evaluation folding = { 0 };

	if (left->operation != OP_CONSTANT || right->operation != OP_CONSTANT)
		return keep(compilation, both);

	uint64_t value = apply(operation, left->constant, right->constant, &folding);

	return folding.failed ? &failure : constant(compilation, value);
}

/* @suffix follows the name in @type: " *" where an item is read through a pointer. */
static const struct expression *cast(const struct compilation *compilation, const char *type,
				     const char *suffix, const struct expression *value)
{
	static const struct {
		const char *name;
		uint32_t mask;
	} narrow[] = {
		{ "u8", UINT8_MAX },	 { "s8", UINT8_MAX },
		{ "char", UINT8_MAX },	 { "unsigned char", UINT8_MAX },
		{ "u16", UINT16_MAX },	 { "s16", UINT16_MAX },
		{ "short", UINT16_MAX }, { "unsigned short", UINT16_MAX },
		{ "u32", UINT32_MAX },	 { "s32", UINT32_MAX },
		{ "int", UINT32_MAX },	 { "unsigned int", UINT32_MAX },
	};

	if (!type)
		return &failure;
	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++)
		if (starts_with(type, narrow[i].name) &&
		    !strcmp(type + strlen(narrow[i].name), suffix))
			return combine(compilation, OP_AND, value,
				       constant(compilation, narrow[i].mask));
	return value;
}

static const struct expression *compile_item(const struct compilation *compilation,
					     const struct tep_print_arg *of,
					     const struct expression *index)
{
	const struct record_field *array = expression_array(compilation, of);
	uint32_t size = array ? expression_field(compilation, of)->elementsize : 0;

	if (!is_word_size(size))
		return &failure;
	if (array->place == PLACE_FIXED && index->operation == OP_CONSTANT &&
	    index->constant < array->size / size)
		return load(compilation, array->offset + index->constant * size, size);

	struct expression item = { .operation = OP_ITEM, .size = size, .array = array };

	item.right = index;
	return keep(compilation, item);
}

static const struct expression *compile_operator(const struct compilation *compilation,
						 const struct tep_print_arg *arg, unsigned depth)
{
	const struct tep_print_arg_op *op = &arg->op, *branches = expression_branches(arg);

	if (!op->op || !op->left)
		return &failure;
	if (branches)
		return keep(
			compilation,
			(struct expression){
				.operation = OP_CHOOSE,
				.condition = expression_compile(compilation, op->left, depth),
				.left = expression_compile(compilation, branches->left, depth),
				.right = expression_compile(compilation, branches->right, depth),
			});

	const struct expression *right = expression_compile(compilation, op->right, depth);

	if (!strcmp(op->op, "[")) {
		const struct expression *item =
			compile_item(compilation, expression_without_casts(op->left), right);

		if (op->left->type != TEP_PRINT_TYPE)
			return item;
		return cast(compilation, op->left->typecast.type, " *", item);
	}
	for (size_t i = OP_NOT; i < ARRAY_SIZE(operator_names); i++)
		if (!strcmp(op->op, operator_names[i]))
			return combine(compilation, i,
				       expression_compile(compilation, op->left, depth), right);
	return &failure;
}

const struct expression *expression_compile(const struct compilation *compilation,
					    const struct tep_print_arg *arg, unsigned depth)
{
	const struct tep_format_field *field = expression_field(compilation, arg);
	const struct record_field *array;

	if (!arg || depth++ >= EXPRESSION_MAX_DEPTH)
		return &failure;
	switch (arg->type) {
	case TEP_PRINT_ATOM:
		return arg->atom.atom ? constant(compilation, atom_value(arg->atom.atom)) :
					&failure;
	case TEP_PRINT_FIELD:
		return field ? load(compilation, field->offset, field->size) : &failure;
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		array = expression_array(compilation, arg);
		if (!array)
			return &failure;
		return keep(compilation,
			    (struct expression){ .operation = OP_LENGTH, .array = array });
	case TEP_PRINT_TYPE:
		return cast(compilation, arg->typecast.type, "",
			    expression_compile(compilation, arg->typecast.item, depth));
	case TEP_PRINT_OP:
		return compile_operator(compilation, arg, depth);
	case TEP_PRINT_DYNAMIC_ARRAY: /* its address in the kernel is not known */
	case TEP_PRINT_FUNC:
		return &failure;
	default:
		return constant(compilation, 0);
	}
}
