#include "record/func/rules.h"

#include "format/base/parse.h"
#include "record/func/types.h"

#define RESULT_PREFIX "ret:"
#define REGISTERS_SHOWN 6 /* of a function that nothing is known of */

static const struct shape shape_register = { .kind = SHAPE_NUMBER, 8, STYLE_HEX };

/* A size counts only where DWARF gives none. */
static const struct {
	const char *name;
	const struct shape *shape;
} types[] = {
	{ "int", &(const struct shape){ .kind = SHAPE_NUMBER, 4, STYLE_SIGNED } },
	{ "uint", &(const struct shape){ .kind = SHAPE_NUMBER, 4, STYLE_UNSIGNED } },
	{ "long", &(const struct shape){ .kind = SHAPE_NUMBER, 8, STYLE_SIGNED } },
	{ "ulong", &(const struct shape){ .kind = SHAPE_NUMBER, 8, STYLE_UNSIGNED } },
	{ "hex", &shape_address },
	{ "str", &shape_string },
	{ "float", &(const struct shape){ .kind = SHAPE_NUMBER, 8, STYLE_REAL } },
	{ "", NULL },
};

static struct error *parse_type(struct argument_rule *rule, const char *word)
{
	const bool is_result = starts_with(word, RESULT_PREFIX);
	const char *name = is_result ? word + strlen(RESULT_PREFIX) : word;
	size_t i = 0;

	while (i < ARRAY_SIZE(types) && strcasecmp(name, types[i].name) != 0)
		i++;
	if (i == ARRAY_SIZE(types))
		return error_misuse("--func-args %s: unknown type '%s'; the types are int, uint, "
				    "long, ulong, hex, str and float",
				    rule->text, name);

	const struct shape *shape = types[i].shape;

	if (is_result && shape && shape->style == STYLE_REAL)
		return error_misuse(
			"--func-args %s: a result can be int, uint, long, ulong, hex or str",
			rule->text);
	if (is_result)
		rule->result = shape;
	else if (rule->count < PROTOTYPE_MAX_ARGS)
		rule->args[rule->count++] = shape;
	else
		return error_misuse("--func-args %s: at most %d arguments are recorded", rule->text,
				    PROTOTYPE_MAX_ARGS);
	return NULL;
}

static struct error *parse_rule(struct argument_rule *rule, const char *text)
{
	AUTO(strings_deinit) struct strings words = { 0 };
	const char *equals = strrchr(text, '=');

	rule->text = text;
	if (!equals || equals == text || !equals[1])
		return error_misuse("--func-args %s: expected NAME=TYPE,..., "
				    "such as SSL_write=hex,str,int,ret:int",
				    text);
	rule->pattern = mem_printf("%s%.*s", func_is_pattern(text) ? "" : FUNC_PREFIX,
				   (int)(equals - text), text);
	parse_list(&words, equals + 1);
	vec_for_each(word, &words)
		TRY(parse_type(rule, *word));
	return NULL;
}

struct error *argument_rules_parse(struct argument_rules *rules, const struct strings *texts)
{
	vec_for_each(text, texts)
		TRY(parse_rule(vec_slot(rules, rules->count), *text));
	return NULL;
}

void argument_rules_deinit(struct argument_rules *rules)
{
	vec_for_each(rule, rules)
		free(rule->pattern);
	vec_deinit(rules);
}

/* @shape in the @size that DWARF has given; NULL if there is no such thing. */
static const struct shape *resize(struct arena *arena, const struct shape *shape, uint32_t size)
{
	if (size == shape->size)
		return shape;
	if (shape->kind != SHAPE_NUMBER || !size || size > 8 ||
	    (shape->style == STYLE_REAL && size != 4))
		return NULL;
	return shape_number(arena, shape->style, size);
}

static void declare_result(const struct shape *shape, struct prototype *prototype)
{
	prototype->result_is_string = shape == &shape_string;
	prototype->result = prototype->result_is_string ? &shape_address : shape;
}

static struct error *overrule(const struct argument_rule *rule, const char *event,
			      struct arena *arena, struct prototype *prototype)
{
	if (rule->count > prototype->count)
		return error_misuse("--func-args %s: %s has only %zu argument%s", rule->text, event,
				    prototype->count, plural(prototype->count));
	for (size_t i = 0; i < rule->count; i++) {
		struct argument *argument = &prototype->args[i];

		if (!rule->args[i])
			continue;
		argument->shape = resize(arena, rule->args[i], argument->size);
		if (!argument->shape)
			return error_misuse(
				"--func-args %s: that type does not fit the %u bytes of "
				"argument %zu of %s",
				rule->text, argument->size, i + 1, event);
	}
	if (!rule->result || !prototype->result)
		return NULL;

	const struct shape *result = resize(arena, rule->result, prototype->result->size);

	if (!result)
		return error_misuse(
			"--func-args %s: that type does not fit the %u bytes of the result of %s",
			rule->text, prototype->result->size, event);
	declare_result(result, prototype);
	return NULL;
}

static void declare(const struct argument_rule *rule, struct prototype *prototype)
{
	prototype->count = MAX(prototype->count, rule->count);
	for (size_t i = 0; i < rule->count; i++)
		if (rule->args[i])
			prototype->args[i].shape = rule->args[i];
	if (rule->result)
		declare_result(rule->result, prototype);
}

/* What no rule has declared is a whole register. */
static void complete(struct prototype *prototype, bool is_go, struct arena *arena)
{
	if (!prototype->count)
		prototype->count = REGISTERS_SHOWN;
	for (size_t i = 0; i < prototype->count; i++) {
		struct argument *argument = &prototype->args[i];

		argument->name = argument_name(arena, i);
		if (!argument->shape)
			argument->shape = &shape_register;
		argument->size = argument->shape->size;
	}
	prototype_place_scalars(prototype, is_go);
}

struct error *argument_rules_apply(struct argument_rules *rules, const struct function *function,
				   const struct warner *warner, struct arena *arena,
				   struct prototype *prototype)
{
	if (!prototype_from_dwarf(prototype, function, code_file_dwarf(function->binary, warner),
				  arena))
		*prototype =
			(struct prototype){ .result = &shape_register, .result_is_certain = true };
	vec_for_each(rule, rules) {
		if (!probe_name_matches(rule->pattern, function->event))
			continue;
		rule->matched = true;
		if (prototype->from_dwarf)
			TRY(overrule(rule, function->event, arena, prototype));
		else
			declare(rule, prototype);
	}
	if (prototype->from_dwarf)
		return NULL;
	complete(prototype, function->is_go, arena);
	/* The registers of a clone are no longer the arguments that the user has declared. */
	for (size_t i = 0; function->is_clone && i < prototype->count; i++)
		if (prototype->args[i].shape != &shape_register)
			prototype->args[i].load_count = 0;
	return NULL;
}

struct error *argument_rules_check(const struct argument_rules *rules)
{
	vec_for_each(rule, rules)
		if (!rule->matched)
			return error_misuse(
				"--func-args %s: no function that -e selects matches '%s'",
				rule->text, rule->pattern);
	return NULL;
}
