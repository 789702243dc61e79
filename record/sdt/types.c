#include "record/sdt/types.h"

#include "format/base/parse.h"
#include "record/sdt/catalog.h"

_Static_assert(SDT_MAX_ARGS == PROBE_ARGS_MAX, "a trace can hold every argument");

static struct error *parse_type(struct type_rule *rule, const char *word)
{
	enum probe_type type = 0;

	while (type < PROBE_TYPES && strcasecmp(word, probe_type_name(type)) != 0)
		type++;
	if (type == PROBE_TYPES && *word)
		return error_misuse("--sdt-args %s: unknown type '%s'; "
				    "the types are int, uint, hex, str and float",
				    rule->text, word);
	if (rule->count == PROBE_ARGS_MAX)
		return error_misuse("--sdt-args %s: a probe has at most %d arguments", rule->text,
				    PROBE_ARGS_MAX);
	rule->types[rule->count++] = type;
	return NULL;
}

static struct error *parse_rule(struct type_rule *rule, const char *text)
{
	AUTO(strings_deinit) struct strings words = { 0 };
	const char *equals = strrchr(text, '=');

	rule->text = text;
	if (!equals || equals == text || !equals[1])
		return error_misuse("--sdt-args %s: expected EVENT=TYPE,..., "
				    "such as sdt_python:function__entry=str,str,int",
				    text);
	rule->pattern = mem_strndup(text, equals - text);
	parse_list(&words, equals + 1);
	vec_for_each(word, &words)
		TRY(parse_type(rule, *word));
	return NULL;
}

struct error *type_rules_parse(struct type_rules *rules, const struct strings *texts)
{
	vec_for_each(text, texts)
		TRY(parse_rule(vec_slot(rules, rules->count), *text));
	return NULL;
}

void type_rules_deinit(struct type_rules *rules)
{
	vec_for_each(rule, rules)
		free(rule->pattern);
	vec_deinit(rules);
}

static struct probe_arg arg_from_note(const struct sdt_operand *operand)
{
	if (operand->is_float)
		return (struct probe_arg){ PROBE_FLOAT, operand->size };
	return (struct probe_arg){ operand->is_signed ? PROBE_INT : PROBE_UINT, operand->size };
}

struct error *type_rules_apply(struct type_rules *rules, const char *event,
			       const struct sdt_args *args, struct probe_signature *signature)
{
	signature->count = args->count;
	for (size_t i = 0; i < args->count; i++)
		signature->args[i] = arg_from_note(&args->items[i]);
	vec_for_each(rule, rules) {
		if (!probe_name_matches(rule->pattern, event))
			continue;
		rule->matched = true;
		rule->most_args = MAX(rule->most_args, args->count);
		for (size_t i = 0; i < MIN(rule->count, args->count); i++) {
			if (rule->types[i] == PROBE_FLOAT && args->items[i].size < sizeof(float))
				return error_misuse("--sdt-args %s: argument %zu of %s is too "
						    "small for a float",
						    rule->text, i + 1, event);
			if (rule->types[i] != PROBE_TYPES)
				signature->args[i].type = rule->types[i];
		}
	}
	return NULL;
}

struct error *type_rules_check(const struct type_rules *rules)
{
	vec_for_each(rule, rules) {
		if (!rule->matched)
			return error_misuse("--sdt-args %s: no probe that -e selects matches '%s'",
					    rule->text, rule->pattern);
		if (rule->count > rule->most_args)
			return error_misuse("--sdt-args %s: the probe has only %zu argument%s",
					    rule->text, rule->most_args, plural(rule->most_args));
	}
	return NULL;
}
