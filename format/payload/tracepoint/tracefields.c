#include "format/payload/tracepoint/tracefields.h"

#include <ctype.h>

#include "format/base/cursor.h"
#include "format/base/parse.h"

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((uint8_t)text[length - 1]))
		text[--length] = 0;
	return text + strspn(text, " \t");
}

/* The size of an item of an array whose length the format does not give. Bytes, if not known. */
static uint32_t size_of_type(const char *type)
{
	static const struct {
		const char *ending;
		uint32_t size;
	} types[] = {
		{ "u64", 8 }, { "s64", 8 }, { "64_t", 8 }, { "long", 8 },  { "*", 8 },
		{ "u32", 4 }, { "s32", 4 }, { "32_t", 4 }, { "int", 4 },   { "pid_t", 4 },
		{ "u16", 2 }, { "s16", 2 }, { "16_t", 2 }, { "short", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (ends_with(type, types[i].ending))
			return types[i].size;
	return 1;
}

/* Cuts "[...]" off the end of @text, and returns what was inside; NULL if there is none. */
static char *cut_brackets(char *text)
{
	char *open = strchr(text, '[');

	if (!open || !ends_with(text, "]"))
		return NULL;
	text[strlen(text) - 1] = 0;
	*open = 0;
	return open + 1;
}

/* Sets what depends on the type. @length is between the brackets after the name, or NULL. */
static void classify(struct record_field *field, const char *length)
{
	uint64_t count;

	if (length && !field->size && field->place == PLACE_FIXED)
		field->place = PLACE_TAIL;
	field->is_array = length || field->place != PLACE_FIXED || !is_word_size(field->size);
	field->is_address = strchr(field->type, '*');
	field->is_common = starts_with(field->name, "common_");
	field->is_string = field->is_array &&
			   (!strcmp(field->type, "char") || !strcmp(field->type, "const char"));
	if (!field->is_array)
		field->item_size = field->size;
	else if (field->place == PLACE_FIXED && length && parse_unsigned(length, &count) && count &&
		 field->size % count == 0 && is_word_size(field->size / count))
		field->item_size = field->size / count;
	else
		field->item_size = size_of_type(field->type);
}

/* "char comm[16]", "const char * name", "__data_loc u8[] data". */
static bool parse_declaration(struct record_layout *layout, struct record_field *field, char *text)
{
	char *length = cut_brackets(text);
	char *name = text + strlen(text);

	while (name > text && (isalnum((uint8_t)name[-1]) || name[-1] == '_'))
		name--;
	if (!*name)
		return false;
	field->name = arena_strdup(&layout->arena, name);
	*name = 0;

	if (starts_with(text, "__data_loc "))
		field->place = PLACE_DATA_LOC;
	else if (starts_with(text, "__rel_loc "))
		field->place = PLACE_REL_LOC;
	text = trim(field->place == PLACE_FIXED ? text : strchr(text, ' '));
	length = cut_brackets(text) ?: length;
	field->type = arena_strdup(&layout->arena, trim(text));
	if (field->place != PLACE_FIXED && field->size != sizeof(uint32_t))
		return false;
	classify(field, length);
	return true;
}

/* The next "KEY:NUMBER;" of @rest. */
static bool parse_attribute(char **rest, const char *key, uint32_t *value)
{
	char *text = *rest ? trim(strsep(rest, ";")) : NULL;
	uint64_t number;

	if (!text || !starts_with(text, key) || !parse_unsigned(text + strlen(key), &number))
		return false;
	*value = MIN(number, UINT32_MAX);
	return true;
}

static bool parse_field(struct record_layout *layout, char *line)
{
	struct record_field field = { 0 };
	char *declaration = trim(strsep(&line, ";"));
	uint32_t is_signed = 0;

	if (!parse_attribute(&line, "offset:", &field.offset) ||
	    !parse_attribute(&line, "size:", &field.size))
		return false;
	/* The oldest kernels do not say. */
	field.is_signed = parse_attribute(&line, "signed:", &is_signed) && is_signed;
	if (!parse_declaration(layout, &field, declaration))
		return false;
	vec_push(&layout->fields, field);
	return true;
}

/* Where the string that opens at @quote closes, or where the text ends. */
static char *end_of_string(char *quote)
{
	char *at = quote + 1;

	while (*at && *at != '"')
		at += *at == '\\' && at[1] ? 2 : 1;
	return at;
}

/* Like strsep() with a comma, but for none within brackets or strings. */
static char *next_argument(char **rest)
{
	char *start = *rest, *at = start;

	for (int depth = 0; at && *at && (depth || *at != ','); at += *at != 0) {
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
		if (*at == '"')
			at = end_of_string(at);
	}
	*rest = at && *at ? at + 1 : NULL;
	if (*rest)
		*at = 0;
	return start;
}

static void mark_function(struct record_layout *layout, char *argument)
{
	char *name = argument ? strstr(argument, "REC->") : NULL;

	if (!name)
		return;
	name += strlen("REC->");
	name[strcspn(name, " )")] = 0;
	vec_for_each(field, &layout->fields)
		if (!field->is_array && field->size == sizeof(uint64_t) &&
		    !strcmp(field->name, name))
			field->is_function = field->is_address = true;
}

/* Pairs the conversions of a print format with their arguments. */
static void find_functions(struct record_layout *layout, char *rest)
{
	for (const char *at = next_argument(&rest); rest && (at = strchr(at, '%'));) {
		if (*++at == '%') {
			at++;
			continue;
		}
		for (; *at && strchr("#-+ .*0123456789", *at); at++)
			if (*at == '*')
				next_argument(&rest);

		char *argument = next_argument(&rest);

		if (at[0] == 'p' && at[1] && strchr("sSfF", at[1]))
			mark_function(layout, argument);
	}
}

struct error *record_layout_parse(struct record_layout *layout, struct bytes format)
{
	char *rest = arena_string(&layout->arena, format);

	for (unsigned number = 1; rest; number++) {
		char *line = trim(strsep(&rest, "\n"));

		if (starts_with(line, "print fmt:")) {
			find_functions(layout, trim(strchr(line, ':') + 1));
			break;
		}
		if (!starts_with(line, "field") || !strchr(line, ':'))
			continue;
		if (layout->fields.count == LAYOUT_MAX_FIELDS)
			return error_new("its format has more than %d fields", LAYOUT_MAX_FIELDS);
		if (!parse_field(layout, strchr(line, ':') + 1))
			return error_new("line %u of its format is not a valid field", number);

		const struct record_field *field = &vec_last(&layout->fields);

		if (MAX(field->offset, field->size) > RECORD_MAX_SIZE) {
			layout->fields.count--;
			return error_new("line %u of its format has an offset or a size above %d",
					 number, RECORD_MAX_SIZE);
		}
	}
	return layout->fields.count ? NULL : error_new("the trace has no format for it");
}

void record_layout_deinit(struct record_layout *layout)
{
	vec_deinit(&layout->fields);
	arena_deinit(&layout->arena);
}

bool record_field_locate(const struct record_field *field, struct bytes record, struct bytes *value)
{
	struct cursor cursor = cursor_over(record);

	cursor_take(&cursor, field->offset);
	if (field->place == PLACE_FIXED || field->place == PLACE_TAIL) {
		*value = field->size		    ? cursor_take(&cursor, field->size) :
			 field->place == PLACE_TAIL ? cursor_rest(&cursor) :
						      bytes_of(cursor.at, 0);
		/* Every field may be the same tail, and would multiply a huge record. */
		return cursor_ok(&cursor) && value->size <= RECORD_MAX_SIZE;
	}

	uint16_t position = cursor_u16(&cursor), length = cursor_u16(&cursor);

	if (field->place == PLACE_DATA_LOC && cursor_ok(&cursor))
		cursor = cursor_over(record);
	cursor_take(&cursor, position);
	*value = cursor_take(&cursor, length);
	return cursor_ok(&cursor);
}

uint64_t record_field_item(const struct record_field *field, struct bytes value, size_t index)
{
	struct cursor cursor = cursor_over(value);
	uint64_t sign = field->is_signed ? UINT64_C(1) << (8 * field->item_size - 1) : 0;

	cursor_take_array(&cursor, index, field->item_size);
	return (cursor_le(&cursor, field->item_size) ^ sign) - sign;
}
