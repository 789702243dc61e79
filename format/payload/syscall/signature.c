#include "format/payload/syscall/signature.h"

#include "format/base/cursor.h"
#include "format/base/map.h"
#include "format/payload/value.h"

/* Types are numbered from 1 as they are written, each after those that it uses. */
struct encoder {
	struct buf types;
	struct map numbers;
	struct buf refinements; /* the forms and rules of types, which end a signature */
	uint32_t refined;
};

static void put_name(struct buf *out, const char *name)
{
	buf_put(out, name, strlen(name) + 1);
}

static uint64_t number_of(const struct encoder *encoder, const struct shape *shape)
{
	return map_get(&encoder->numbers, (uintptr_t)shape);
}

static void put_constants(struct buf *out, const struct shape *shape)
{
	buf_varint(out, shape->style);
	buf_varint(out, shape->count);
	for (uint32_t i = 0; i < shape->count; i++) {
		put_name(out, shape->constants[i].name);
		buf_svarint(out, shape->constants[i].value);
		buf_svarint(out, shape->constants[i].mask);
	}
}

static void put_members(struct encoder *encoder, const struct shape *shape)
{
	struct buf *out = &encoder->types;

	buf_varint(out, shape->count);
	for (uint32_t i = 0; i < shape->count; i++) {
		put_name(out, shape->members[i].name);
		buf_varint(out, number_of(encoder, shape->members[i].shape));
		buf_varint(out, shape->members[i].bit_offset);
		buf_varint(out, shape->members[i].bit_size);
	}
}

static void put_refinement(struct encoder *encoder, const struct shape *shape)
{
	struct buf *out = &encoder->refinements;

	encoder->refined++;
	buf_varint(out, number_of(encoder, shape));
	buf_varint(out, shape->form);
	buf_varint(out, shape->rule_count);
	for (uint32_t i = 0; i < shape->rule_count; i++) {
		const struct shape_rule *rule = &shape->rules[i];

		buf_varint(out, rule->subject);
		buf_varint(out, rule->mask);
		buf_varint(out, rule->low);
		buf_varint(out, rule->high);
		buf_varint(out, number_of(encoder, rule->instead));
		buf_varint(out, rule->hidden);
	}
}

static void encoder_deinit(struct encoder *encoder)
{
	buf_deinit(&encoder->types);
	buf_deinit(&encoder->refinements);
	map_deinit(&encoder->numbers);
}

static void put_shape(struct encoder *encoder, const struct shape *shape)
{
	struct buf *out = &encoder->types;

	if (!shape || number_of(encoder, shape))
		return;
	put_shape(encoder, shape->inner);
	for (uint32_t i = 0; shape->kind == SHAPE_STRUCT && i < shape->count; i++)
		put_shape(encoder, shape->members[i].shape);
	for (uint32_t i = 0; i < shape->rule_count; i++)
		put_shape(encoder, shape->rules[i].instead);

	buf_varint(out, shape->kind);
	buf_varint(out, shape->size);
	if (shape->kind == SHAPE_NUMBER) {
		put_constants(out, shape);
	} else if (shape->kind == SHAPE_STRUCT) {
		put_members(encoder, shape);
	} else {
		buf_varint(out, number_of(encoder, shape->inner));
		buf_varint(out, shape->first);
	}
	map_put(&encoder->numbers, (uintptr_t)shape, encoder->numbers.count + 1);
	if (shape->form || shape->rule_count)
		put_refinement(encoder, shape);
}

void signature_encode(const struct signature *signature, struct buf *out)
{
	struct encoder encoder = { 0 };

	put_shape(&encoder, signature->result);
	for (uint32_t i = 0; i < signature->count; i++)
		put_shape(&encoder, signature->parameters[i].shape);

	buf_varint(out, signature->flags);
	put_name(out, signature->abi);
	buf_varint(out, signature->number);
	buf_varint(out, encoder.numbers.count);
	buf_put(out, encoder.types.data, encoder.types.size);
	buf_varint(out, number_of(&encoder, signature->result));
	buf_varint(out, signature->count);
	for (uint32_t i = 0; i < signature->count; i++) {
		put_name(out, signature->parameters[i].name);
		buf_varint(out, number_of(&encoder, signature->parameters[i].shape));
	}
	if (encoder.refined) {
		buf_varint(out, encoder.refined);
		buf_put(out, encoder.refinements.data, encoder.refinements.size);
	}
	encoder_deinit(&encoder);
}

void shapes_encode(const struct shape *const *roots, size_t count, struct buf *out)
{
	struct encoder encoder = { 0 };

	for (size_t i = 0; i < count; i++)
		put_shape(&encoder, roots[i]);
	buf_varint(out, encoder.numbers.count);
	buf_put(out, encoder.types.data, encoder.types.size);
	for (size_t i = 0; i < count; i++)
		buf_varint(out, number_of(&encoder, roots[i]));
	encoder_deinit(&encoder);
}

struct parser {
	struct cursor in;
	struct arena *arena;
	struct shape *shapes;
	uint32_t count; /* of the types read so far */
	uint8_t nesting[SIGNATURE_MAX_TYPES];
};

static const struct shape *take_reference(struct parser *parser)
{
	uint64_t number = cursor_bounded(&parser->in, parser->count, "a type is not defined yet");

	return number ? &parser->shapes[number - 1] : NULL;
}

/* A reference from within the type that is being read. */
static const struct shape *take_part(struct parser *parser)
{
	const struct shape *part = take_reference(parser);
	uint8_t *nesting = &parser->nesting[parser->count];

	if (part)
		*nesting = MAX(*nesting, parser->nesting[part - parser->shapes] + 1);
	if (*nesting > SIGNATURE_MAX_NESTING)
		cursor_fail(&parser->in, "types are nested more than 16 deep");
	return part;
}

static uint32_t take_count(struct parser *parser)
{
	uint32_t count =
		cursor_bounded(&parser->in, SIGNATURE_MAX_ITEMS, "a type has more than 4096 parts");

	if (count <= cursor_left(&parser->in))
		return count;
	cursor_fail(&parser->in, "a type's parts run past the end");
	return 0;
}

static void take_constants(struct parser *parser, struct shape *shape)
{
	shape->style = cursor_bounded(&parser->in, STYLE_COUNT - 1, "unknown style of number");
	shape->count = take_count(parser);

	struct constant *constants = arena_alloc(parser->arena, shape->count * sizeof(*constants));

	for (uint32_t i = 0; i < shape->count; i++) {
		constants[i].name = identifier_get(&parser->in);
		constants[i].value = cursor_svarint(&parser->in);
		constants[i].mask = cursor_svarint(&parser->in);
	}
	shape->constants = constants;
}

/* Since members cannot overlap, what is printed stays in proportion to the bytes of an event. */
static void take_members(struct parser *parser, struct shape *shape)
{
	shape->count = take_count(parser);

	struct member *members = arena_alloc(parser->arena, shape->count * sizeof(*members));
	uint64_t end = 0;

	shape->members = members;
	for (struct member *member = members; member < members + shape->count; member++) {
		member->name = identifier_get(&parser->in);
		member->shape = take_part(parser);
		member->bit_offset = cursor_bounded(&parser->in, 8 * SIGNATURE_MAX_SIZE,
						    "a member lies more than 1 MiB out");
		member->bit_size =
			cursor_bounded(&parser->in, 56, "a bit field is wider than 56 bits");
		if (!member->shape || member->bit_offset < end ||
		    (member->bit_size ? member->shape->kind != SHAPE_NUMBER :
					member->bit_offset % 8)) {
			cursor_fail(&parser->in, "a member is misplaced");
			return;
		}
		end = member->bit_size ?: 8 * (uint64_t)(member->shape->size ?: UINT32_MAX);
		end += member->bit_offset;
	}
}

static bool is_kind(const struct shape *shape, enum shape_kind kind)
{
	return shape && shape->kind == kind;
}

static bool is_sound(const struct shape *shape)
{
	const struct shape *inner = shape->inner;

	switch (shape->kind) {
	case SHAPE_NUMBER:
	case SHAPE_TALLY:
		return shape->size >= 1 && shape->size <= 8;
	case SHAPE_POINTER:
		return inner && (shape->size == 4 || shape->size == 8);
	case SHAPE_ARRAY:
		return inner && inner->size;
	case SHAPE_BITS:
	case SHAPE_SOCKADDR:
		return is_kind(inner, SHAPE_NUMBER);
	case SHAPE_RECORDS:
		return is_kind(inner, SHAPE_STRUCT) && shape->first < inner->count &&
		       is_kind(inner->members[shape->first].shape, SHAPE_NUMBER);
	case SHAPE_STRUCT:
	case SHAPE_TEXT:
	case SHAPE_BYTES:
		return true;
	default:
		return false;
	}
}

static void take_shape(struct parser *parser, struct shape *shape)
{
	shape->kind = cursor_bounded(&parser->in, SHAPE_KINDS - 1, "unknown kind of type");
	shape->size =
		cursor_bounded(&parser->in, SIGNATURE_MAX_SIZE, "a type is larger than 1 MiB");
	if (shape->kind == SHAPE_NUMBER) {
		take_constants(parser, shape);
	} else if (shape->kind == SHAPE_STRUCT) {
		take_members(parser, shape);
	} else {
		shape->inner = take_part(parser);
		shape->first = cursor_bounded(&parser->in, UINT32_MAX, "a number is too large");
	}
	if (cursor_ok(&parser->in) && !is_sound(shape))
		cursor_fail(&parser->in, "a type is malformed");
}

static void take_shapes(struct parser *parser)
{
	uint32_t count =
		cursor_bounded(&parser->in, SIGNATURE_MAX_TYPES, "there are more than 1024 types");

	parser->shapes = arena_alloc(parser->arena, count * sizeof(*parser->shapes));
	for (; parser->count < count && cursor_ok(&parser->in); parser->count++)
		take_shape(parser, &parser->shapes[parser->count]);
}

void shapes_parse(struct cursor *in, struct arena *arena, const struct shape **roots, size_t count)
{
	struct parser parser = { .in = *in, .arena = arena };

	take_shapes(&parser);
	for (size_t i = 0; i < count; i++)
		roots[i] = take_reference(&parser);
	*in = parser.in;
}

static void take_parameters(struct parser *parser, struct signature *signature)
{
	signature->result = take_reference(parser);
	if (!is_kind(signature->result, SHAPE_NUMBER))
		cursor_fail(&parser->in, "the result is not a number");
	signature->count =
		cursor_bounded(&parser->in, SIGNATURE_MAX_ARGS, "there are more than 6 arguments");
	for (uint32_t i = 0; i < signature->count; i++) {
		struct parameter *parameter = &signature->parameters[i];

		parameter->name = identifier_get(&parser->in);
		parameter->shape = take_reference(parser);
		if (!is_kind(parameter->shape, SHAPE_NUMBER) &&
		    !is_kind(parameter->shape, SHAPE_POINTER))
			cursor_fail(&parser->in, "an argument does not fit a register");
	}
}

static bool rule_is_sound(const struct shape *shape, const struct shape_rule *rule)
{
	uint32_t members = shape->kind == SHAPE_STRUCT ? shape->count : 0;
	uint32_t tested = rule->subject - SUBJECT_MEMBER;

	if (rule->subject >= SUBJECT_MEMBER &&
	    (tested >= members || shape->members[tested].shape->kind != SHAPE_NUMBER))
		return false;
	if (!rule->instead)
		return rule->hidden < members;
	return rule->instead < shape && (members || shape->kind == SHAPE_BYTES) &&
	       (rule->instead->kind == SHAPE_STRUCT || rule->instead->kind == SHAPE_RECORDS);
}

static void take_refinement(struct parser *parser, struct shape *shape)
{
	struct cursor *in = &parser->in;

	shape->form = cursor_bounded(in, UINT8_MAX, "a form is above 255");
	shape->rule_count =
		cursor_bounded(in, SIGNATURE_MAX_RULES, "a type has more than 64 rules");

	struct shape_rule *rules = arena_alloc(parser->arena, shape->rule_count * sizeof(*rules));

	shape->rules = rules;
	for (struct shape_rule *rule = rules; rule < rules + shape->rule_count; rule++) {
		rule->subject = cursor_bounded(in, UINT32_MAX, "a number is too large");
		rule->mask = cursor_varint(in);
		rule->low = cursor_varint(in);
		rule->high = cursor_varint(in);
		rule->instead = take_reference(parser);
		rule->hidden = cursor_bounded(in, UINT32_MAX, "a number is too large");
		if (!rule_is_sound(shape, rule))
			cursor_fail(in, "a rule is malformed");
	}
}

static unsigned nesting_above(const struct parser *parser, const struct shape *part, unsigned least)
{
	return part ? MAX(least, parser->nesting[part - parser->shapes] + 1U) : least;
}

/* Measures the nesting again, now that rules lead from one type to another too. */
static void check_nesting(struct parser *parser)
{
	for (uint32_t i = 0; i < parser->count && cursor_ok(&parser->in); i++) {
		const struct shape *shape = &parser->shapes[i];
		unsigned nesting = nesting_above(parser, shape->inner, 0);

		for (uint32_t j = 0; shape->kind == SHAPE_STRUCT && j < shape->count; j++)
			nesting = nesting_above(parser, shape->members[j].shape, nesting);
		for (uint32_t j = 0; j < shape->rule_count; j++)
			nesting = nesting_above(parser, shape->rules[j].instead, nesting);
		parser->nesting[i] = nesting;
		if (nesting > 2 * SIGNATURE_MAX_NESTING)
			cursor_fail(&parser->in, "types and rules are nested more than 32 deep");
	}
}

static void take_refinements(struct parser *parser)
{
	uint64_t left = cursor_bounded(&parser->in, parser->count, "more is refined than there is");

	for (; left && cursor_ok(&parser->in); left--) {
		const struct shape *shape = take_reference(parser);

		if (shape)
			take_refinement(parser, &parser->shapes[shape - parser->shapes]);
		else
			cursor_fail(&parser->in, "a refinement has no type");
	}
	check_nesting(parser);
}

struct error *signature_parse(struct bytes detail, struct arena *arena, struct signature *signature)
{
	struct parser parser = { .in = cursor_over(detail), .arena = arena };

	signature->flags = cursor_varint(&parser.in);
	signature->abi = identifier_get(&parser.in);
	signature->number = cursor_bounded(&parser.in, UINT32_MAX, "a number is too large");
	take_shapes(&parser);
	take_parameters(&parser, signature);
	if (cursor_ok(&parser.in) && cursor_left(&parser.in))
		take_refinements(&parser);
	if (cursor_ok(&parser.in))
		return NULL;
	return error_new("byte %zu of its signature: %s", cursor_offset(&parser.in),
			 parser.in.problem);
}

bool signature_counts_bytes(struct bytes detail)
{
	struct cursor in = cursor_over(detail);

	return cursor_varint(&in) & SIGNATURE_COUNTS_BYTES;
}
