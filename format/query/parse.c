/*
 * Parses --where by recursive descent:
 *
 *	any        = all { "||" all }
 *	all        = unary { "&&" unary }
 *	unary      = "!" unary | "(" any ")" | comparison
 *	comparison = FIELD [ relation operand ] | literal relation FIELD
 */
#include <ctype.h>

#include "format/base/parse.h"
#include "format/query/where.h"

/* Of the text at which a mistake is, for its message. */
#define EXCERPT_LENGTH 24

struct parser {
	struct where *where;
	const char *option, *text, *at;
	unsigned depth;
};

/* One side of a comparison. */
struct operand {
	const char *at;
	const struct field_ref *field; /* NULL for a literal */
	struct value value;
};

static const struct relation {
	const char *token;
	enum condition_op op, mirror; /* the second is for the sides exchanged */
	bool negated;
} relations[] = {
	{ "==", OP_EQUAL, OP_EQUAL, false },	  { "!=", OP_EQUAL, OP_EQUAL, true },
	{ "<=", OP_AT_MOST, OP_AT_LEAST, false }, { ">=", OP_AT_LEAST, OP_AT_MOST, false },
	{ "<", OP_LESS, OP_GREATER, false },	  { ">", OP_GREATER, OP_LESS, false },
	{ "!~", OP_MATCHES, OP_MATCHES, true },	  { "~", OP_MATCHES, OP_MATCHES, false },
};

static struct error *parse_any(struct parser *parser, struct condition *condition);

static char *describe_position(const struct parser *parser, const char *at)
{
	return mem_printf("%s, at column %zu", parser->option, (size_t)(at - parser->text) + 1);
}

static struct error *mistake(const struct parser *parser, const char *at, const char *problem)
{
	AUTO_FREE char *position = describe_position(parser, at);

	if (!*at)
		return error_misuse("%s, its end: %s", position, problem);
	return error_misuse("%s, '%.*s%s': %s", position, EXCERPT_LENGTH, at,
			    strlen(at) > EXCERPT_LENGTH ? "..." : "", problem);
}

static char peek(struct parser *parser)
{
	while (isspace((uint8_t)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool skip(struct parser *parser, const char *token)
{
	if (!peek(parser) || !starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

/* A backslash that starts no escape stays, since a glob quotes its own characters with it. */
static size_t unescape(const char *at, struct buf *out)
{
	static const char letters[] = "ntr\\\"'", bytes[] = "\n\t\r\\\"'";
	const char *letter = at[1] ? strchr(letters, at[1]) : NULL;

	if (letter) {
		buf_putc(out, bytes[letter - letters]);
		return 2;
	}
	if (at[1] == 'x' && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
		buf_putc(out, strtoul((char[]){ at[2], at[3], 0 }, NULL, 16));
		return 4;
	}
	buf_putc(out, '\\');
	return 1;
}

static struct error *parse_text(struct parser *parser, struct value *value)
{
	const char *open = parser->at++;
	AUTO_BUF struct buf text = { 0 };

	while (*parser->at != *open) {
		if (!*parser->at)
			return mistake(parser, open, "this quote is not closed");
		if (*parser->at == '\\')
			parser->at += unescape(parser->at, &text);
		else
			buf_putc(&text, *parser->at++);
	}
	parser->at++;
	*value = value_of_text(
		bytes_of(arena_string(&parser->where->arena, buf_bytes(&text)), text.size));
	return NULL;
}

static bool parse_magnitude(const char *word, struct value *value)
{
	if (parse_unsigned(word, &value->number))
		return true;
	if (parse_duration(word, 0, &value->number)) {
		value->unit = UNIT_NANOSECONDS;
		return true;
	}
	if (parse_size(word, &value->number)) {
		value->unit = UNIT_BYTES;
		return true;
	}
	value->type = VALUE_REAL;
	return parse_double(word, &value->real);
}

/* As in "-ENOENT". The numbers are the same on x86 and aarch64. */
static bool parse_errno(const char *word, struct value *value)
{
	for (int number = 1; result_is_error(-number); number++) {
		const char *name = strerrorname_np(number);

		if (name && !strcmp(name, word)) {
			value->number = number;
			return true;
		}
	}
	return false;
}

static struct error *parse_number(struct parser *parser, struct value *value)
{
	const char *start = parser->at;
	bool negative = *start == '-';

	for (parser->at += negative; field_name_holds(*parser->at);)
		parser->at++;

	AUTO_FREE char *word = mem_strndup(start + negative, parser->at - start - negative);

	*value = (struct value){ .type = VALUE_UNSIGNED };
	if (!parse_errno(word, value) && !parse_magnitude(word, value))
		return mistake(parser, start,
			       "this is not a number; one may end in " DURATION_UNITS
			       ", or in K, M or G");
	if (!negative)
		return NULL;
	if (value->type == VALUE_UNSIGNED && value->number > (uint64_t)INT64_MAX + 1)
		return mistake(parser, start, "this number does not fit 64 bits");
	value->number = -value->number;
	value->real = -value->real;
	if (value->type == VALUE_UNSIGNED)
		value->type = VALUE_SIGNED;
	return NULL;
}

static struct error *parse_field(struct parser *parser, const struct field_ref **result)
{
	const char *start = parser->at;

	while (field_name_holds(*parser->at))
		parser->at++;

	AUTO_FREE char *name = mem_strndup(start, parser->at - start);
	AUTO_FREE char *position = describe_position(parser, start);
	struct field_ref *field;

	if (strchr(name, ':') && !starts_with(name, ARGUMENT_PREFIX))
		return mistake(parser, start, "text goes in quotes");
	TRY(field_ref_create(name, position, &field));
	vec_push(&parser->where->fields, field);
	*result = field;
	return NULL;
}

static struct error *parse_operand(struct parser *parser, struct operand *operand)
{
	char first = peek(parser);

	*operand = (struct operand){ .at = parser->at };
	if (first == '"' || first == '\'')
		return parse_text(parser, &operand->value);
	if (isdigit((uint8_t)first) || first == '-' || first == '.')
		return parse_number(parser, &operand->value);
	if (isalpha((uint8_t)first) || first == '_')
		return parse_field(parser, &operand->field);
	return mistake(parser, parser->at, "expected a field, a number or text in quotes");
}

static const struct relation *take_relation(struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(relations); i++)
		if (skip(parser, relations[i].token))
			return &relations[i];
	return NULL;
}

/* Finds the comparisons that could never hold. Returns NULL if this is not one. */
static const char *find_mismatch(enum condition_op op, const struct field_ref *field,
				 const struct operand *right)
{
	bool is_text = !right->field && right->value.type == VALUE_TEXT;
	struct value model, other;

	if (op == OP_MATCHES && !is_text)
		return "~ takes a glob in quotes on its right";
	if (is_text && op != OP_MATCHES && op != OP_EQUAL)
		return "text is compared with ==, !=, ~ or !~";
	if (op == OP_MATCHES || !field_ref_is_typed(field, &model))
		return NULL;
	if (right->field) {
		bool bare = !field_ref_is_typed(right->field, &other) &&
			    !starts_with(right->field->name, ARGUMENT_PREFIX);

		if (bare && model.type == VALUE_TEXT)
			return "text goes in quotes, and an argument's name after " ARGUMENT_PREFIX;
		return NULL;
	}
	if (is_text != (model.type == VALUE_TEXT))
		return is_text ? "the field is a number" :
				 "the field is text, which goes in quotes";
	if (right->value.unit == UNIT_NANOSECONDS && model.unit != UNIT_NANOSECONDS)
		return "the field is not a time";
	if (right->value.unit == UNIT_BYTES && model.unit == UNIT_NANOSECONDS)
		return "the field is a time, in " DURATION_UNITS;
	return NULL;
}

static struct error *parse_comparison(struct parser *parser, struct condition *condition)
{
	struct operand left, right;

	TRY(parse_operand(parser, &left));

	const struct relation *relation = take_relation(parser);

	if (!relation && *parser->at == '=')
		return mistake(parser, parser->at, "equality is ==");
	if (!relation && !left.field)
		return mistake(parser, parser->at, "expected ==, !=, <, <=, >, >=, ~ or !~");
	if (!relation) {
		*condition = (struct condition){ OP_IS_SET, .field = left.field };
		return NULL;
	}
	TRY(parse_operand(parser, &right));
	if (!left.field && (!right.field || relation->op == OP_MATCHES))
		return mistake(parser, left.at, "expected a field");

	const struct operand *subject = left.field ? &left : &right;
	const struct operand *object = left.field ? &right : &left;

	*condition = (struct condition){
		.op = left.field ? relation->op : relation->mirror,
		.field = subject->field,
		.other = object->field,
		.literal = object->value,
		.negated = relation->negated,
	};

	const char *problem = find_mismatch(condition->op, subject->field, object);

	return problem ? mistake(parser, object->at, problem) : NULL;
}

static struct condition *new_condition(const struct parser *parser)
{
	return arena_new(&parser->where->arena, struct condition);
}

static struct error *parse_unary(struct parser *parser, struct condition *condition)
{
	char first = peek(parser);

	if (first != '!' && first != '(')
		return parse_comparison(parser, condition);
	if (parser->depth++ == WHERE_MAX_NESTING)
		return mistake(parser, parser->at,
			       "parentheses and ! are nested deeper than the limit of 64");
	parser->at++;
	if (first == '!') {
		struct condition *operand = new_condition(parser);

		*condition = (struct condition){ OP_NOT, .operands = operand };
		TRY(parse_unary(parser, operand));
	} else {
		TRY(parse_any(parser, condition));
		if (!skip(parser, ")"))
			return mistake(parser, parser->at, "expected &&, || or )");
	}
	parser->depth--;
	return NULL;
}

/* A chain is one node, so that its length does not add to the depth of the tree. */
static struct error *parse_chain(struct parser *parser, enum condition_op op, const char *token,
				 struct error *(*parse_link)(struct parser *, struct condition *),
				 struct condition *condition)
{
	struct condition *first = new_condition(parser), *last = first;

	TRY(parse_link(parser, first));
	while (skip(parser, token)) {
		struct condition *next = new_condition(parser);

		TRY(parse_link(parser, next));
		last->next = next;
		last = next;
	}
	*condition = first->next ? (struct condition){ op, .operands = first } : *first;
	return NULL;
}

static struct error *parse_all(struct parser *parser, struct condition *condition)
{
	return parse_chain(parser, OP_ALL, "&&", parse_unary, condition);
}

static struct error *parse_any(struct parser *parser, struct condition *condition)
{
	return parse_chain(parser, OP_ANY, "||", parse_all, condition);
}

struct error *where_add(struct where *where, const char *option, const char *text)
{
	struct parser parser = { where, option, text, .at = text };
	struct condition *condition = new_condition(&parser), *all = new_condition(&parser);

	if (strlen(text) > WHERE_MAX_LENGTH)
		return error_misuse("%s is longer than the limit of 64 KiB", option);
	TRY(parse_any(&parser, condition));
	if (peek(&parser))
		return mistake(&parser, parser.at, "expected && or ||");
	condition->next = where->root ? where->root->operands : NULL;
	*all = (struct condition){ OP_ALL, .operands = condition };
	where->root = all;
	return NULL;
}

void where_deinit(struct where *where)
{
	vec_for_each(field, &where->fields)
		field_ref_destroy(*field);
	vec_deinit(&where->fields);
	arena_deinit(&where->arena);
}
