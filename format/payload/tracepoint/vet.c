#include "format/payload/tracepoint/vet.h"

#include <ctype.h>

#include "format/base/cursor.h"
#include "format/payload/tracepoint/tracefields.h"

#define MAX_NESTING 64
#define MAX_WIDTH 4096

struct vetting {
	const struct tep_event *event;
	struct bytes record;
	unsigned depth;
};

static bool locate(const struct tep_format_field *field, struct bytes record, struct bytes *value)
{
	struct record_field place = { .offset = field->offset, .size = field->size };

	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		place.place = field->flags & TEP_FIELD_IS_RELATIVE ? PLACE_REL_LOC : PLACE_DATA_LOC;
	else if (!field->size)
		place.place = PLACE_TAIL;
	return record_field_locate(&place, record, value);
}

static const struct tep_print_arg *without_casts(const struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

static const struct tep_format_field *find_field(const struct vetting *vetting, const char *name)
{
	return name ? tep_find_any_field((struct tep_event *)vetting->event, name) : NULL;
}

/* The field that @arg names, or NULL. */
static const struct tep_format_field *field_of(const struct vetting *vetting,
					       const struct tep_print_arg *arg)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_FIELD:
		return arg->field.field ?: find_field(vetting, arg->field.name);
	case TEP_PRINT_STRING:
		return arg->string.field ?: find_field(vetting, arg->string.string);
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return arg->bitmask.field ?: find_field(vetting, arg->bitmask.bitmask);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return arg->dynarray.field;
	default:
		return NULL;
	}
}

static bool apply(const char *op, uint64_t left, uint64_t right, uint64_t *value)
{
	if (!strcmp(op, "+"))
		*value = left + right;
	else if (!strcmp(op, "-"))
		*value = left - right;
	else if (!strcmp(op, "*"))
		*value = left * right;
	else if (!strcmp(op, "/") && right)
		*value = left / right;
	else if (!strcmp(op, "<<") && right < 64)
		*value = left << right;
	else if (!strcmp(op, ">>") && right < 64)
		*value = left >> right;
	else if (!strcmp(op, "&"))
		*value = left & right;
	else
		return false;
	return true;
}

/* The number that the library will make of @arg. False wherever that is not certain. */
static bool evaluate(const struct vetting *vetting, const struct tep_print_arg *arg, unsigned depth,
		     uint64_t *value)
{
	const struct tep_format_field *field = field_of(vetting, arg);
	uint64_t left, right;
	struct bytes bytes;

	if (!arg || depth > MAX_NESTING)
		return false;
	switch (arg->type) {
	case TEP_PRINT_ATOM:
		*value = arg->atom.atom ? strtoull(arg->atom.atom, NULL, 0) : 0;
		return arg->atom.atom;
	case TEP_PRINT_FIELD: {
		if (!field || field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
		    __builtin_popcount(field->size) != 1 || !locate(field, vetting->record, &bytes))
			return false;

		struct cursor cursor = cursor_over(bytes);

		*value = cursor_le(&cursor, bytes.size);
		return cursor_ok(&cursor);
	}
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		if (!field || !locate(field, vetting->record, &bytes))
			return false;
		*value = bytes.size;
		return true;
	case TEP_PRINT_TYPE:
		/* No type changes so small a number, and those with "long" change none. */
		return evaluate(vetting, arg->typecast.item, depth + 1, value) &&
		       (*value <= INT8_MAX || !strcmp(arg->typecast.type, "unsigned long") ||
			!strcmp(arg->typecast.type, "u64"));
	case TEP_PRINT_OP:
		return arg->op.op && evaluate(vetting, arg->op.left, depth + 1, &left) &&
		       evaluate(vetting, arg->op.right, depth + 1, &right) &&
		       apply(arg->op.op, left, right, value);
	default:
		return false;
	}
}

/* Whether the field that @array names has room for @count items of @size bytes. */
static bool holds(const struct vetting *vetting, const struct tep_print_arg *array, uint64_t count,
		  uint64_t size)
{
	const struct tep_format_field *field = field_of(vetting, array);
	struct bytes bytes;

	return field && locate(field, vetting->record, &bytes) && size &&
	       count <= bytes.size / size;
}

static bool vet_arg(const struct vetting *outer, const struct tep_print_arg *arg);

static bool vet_choice(const struct vetting *vetting, const struct tep_print_arg_op *op)
{
	const struct tep_print_arg *branches = op->right;
	uint64_t condition;

	if (!vet_arg(vetting, op->left) || !branches || branches->type != TEP_PRINT_OP)
		return false;
	if (evaluate(vetting, op->left, 0, &condition))
		return vet_arg(vetting, condition ? branches->op.left : branches->op.right);
	return vet_arg(vetting, branches->op.left) && vet_arg(vetting, branches->op.right);
}

static bool vet_operator(const struct vetting *vetting, const struct tep_print_arg_op *op)
{
	const struct tep_print_arg *array = without_casts(op->left);
	const struct tep_format_field *field = field_of(vetting, array);
	uint64_t right;

	if (!op->op)
		return false;
	if (*op->op == '?')
		return vet_choice(vetting, op);
	if (!vet_arg(vetting, op->left) || !vet_arg(vetting, op->right))
		return false;
	if (*op->op == '/' || *op->op == '%')
		return evaluate(vetting, op->right, 0, &right) && right;
	if (*op->op == '[')
		return field && field->elementsize <= sizeof(uint64_t) &&
		       evaluate(vetting, op->right, 0, &right) && right < RECORD_MAX_SIZE / 8 &&
		       holds(vetting, array, right + 1, field->elementsize ?: 1);
	return true;
}

static bool vet_names(const struct tep_print_flag_sym *names)
{
	for (; names; names = names->next)
		if (!names->value || !names->str)
			return false;
	return true;
}

static bool vet_arg(const struct vetting *outer, const struct tep_print_arg *arg)
{
	const struct vetting vetting = { outer->event, outer->record, outer->depth + 1 };
	const struct tep_format_field *field = field_of(&vetting, arg);
	uint64_t count, size;

	if (!arg || vetting.depth > MAX_NESTING)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
		return true;
	case TEP_PRINT_ATOM:
		return arg->atom.atom;
	case TEP_PRINT_FIELD:
		return field;
	case TEP_PRINT_STRING:
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return field && field->flags & TEP_FIELD_IS_DYNAMIC;
	case TEP_PRINT_FLAGS:
		return vet_arg(&vetting, arg->flags.field) && vet_names(arg->flags.flags);
	case TEP_PRINT_SYMBOL:
		return vet_arg(&vetting, arg->symbol.field) && vet_names(arg->symbol.symbols);
	case TEP_PRINT_TYPE:
		return arg->typecast.type && vet_arg(&vetting, arg->typecast.item);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return vet_arg(&vetting, arg->hex.field) &&
		       evaluate(&vetting, arg->hex.size, 0, &count) &&
		       holds(&vetting, arg->hex.field, count, 1);
	case TEP_PRINT_INT_ARRAY:
		return vet_arg(&vetting, arg->int_array.field) &&
		       evaluate(&vetting, arg->int_array.count, 0, &count) &&
		       evaluate(&vetting, arg->int_array.el_size, 0, &size) &&
		       holds(&vetting, arg->int_array.field, count, size);
	case TEP_PRINT_OP:
		return vet_operator(&vetting, &arg->op);
	default:
		return false;
	}
}

/*
 * Walks the conversions of the print format beside their arguments. The library hands each to
 * printf(), so a width must be modest, whether it is spelled out or comes from the record.
 */
static bool vet_conversions(const struct vetting *vetting)
{
	const struct tep_print_arg *arg = vetting->event->print_fmt.args;
	const char *at = vetting->event->print_fmt.format;

	while (*(at += strcspn(at, "%\\"))) {
		if (*at++ == '\\' || *at == '%') {
			at += *at != 0;
			continue;
		}
		for (unsigned stars = 0; *at && strchr("#-.*0123456789hlLzZ", *at); at++) {
			uint64_t width = isdigit((uint8_t)*at) ? strtoull(at, NULL, 10) : 0;

			if (*at == '*') {
				if (!arg || stars++ ||
				    (vetting->record.size && !evaluate(vetting, arg, 0, &width)))
					return false;
				arg = arg->next;
			}
			if (width > MAX_WIDTH)
				return false;
		}
		if (!arg || !*at || !strchr("cdiopsuxX", *at))
			return false;
		arg = arg->next;
	}
	return true;
}

static bool vet_fields(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (!field->name || !field->type || field->offset < 0 || field->size < 0 ||
		    field->offset > RECORD_MAX_SIZE || field->size > RECORD_MAX_SIZE ||
		    (field->flags & TEP_FIELD_IS_DYNAMIC && field->size != sizeof(uint32_t)))
			return false;
	return true;
}

bool vet_format(const struct tep_event *event)
{
	return event->print_fmt.format && vet_fields(event->format.common_fields) &&
	       vet_fields(event->format.fields) &&
	       vet_conversions(&(struct vetting){ .event = event });
}

static bool has_fields(const struct tep_format_field *field, struct bytes record)
{
	struct bytes value;

	for (; field; field = field->next)
		if (!locate(field, record, &value))
			return false;
	return true;
}

bool vet_record(const struct tep_event *event, struct bytes record)
{
	const struct vetting vetting = { .event = event, .record = record };

	if (!has_fields(event->format.common_fields, record) ||
	    !has_fields(event->format.fields, record))
		return false;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		if (!vet_arg(&vetting, arg))
			return false;
	return vet_conversions(&vetting);
}
