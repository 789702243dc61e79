#include "tests/tools/forge/line.h"

#include "format/base/parse.h"
#include "format/cli/message.h"

static const struct short_form {
	const char *word;
	const char *line; /* in the long form */
	const char *keys; /* of the values; the last key takes all that remain */
} short_forms[] = {
	{ "samples", "source kind=samples", "name" },
	{ "tracepoint", "source kind=hits", "name format" },
	{ "run",
	  "run start=100s buffered=1 label=build=42 kernel= cpu= events= command=", "host arg" },
	{ "task", "task cpu=0", "pid tid comm" },
	{ "sample", "hit", "event period frame" },
	{ "hit", "hit", "event data" },
	{ "fork", "fork untimed=1", "ppid ptid" },
	{ "lost", "lost event=-1", "n" },
	{ "note", "note", "text" },
};

const char *word_value(const char *word, const char *key)
{
	return starts_with(word, key) && word[strlen(key)] == '=' ? word + strlen(key) + 1 : NULL;
}

const char *line_text(const struct line *line, const char *key, const char *fallback)
{
	vec_for_each(word, &line->words)
		if (word_value(*word, key))
			return word_value(*word, key);
	if (strcmp(line->words.items[0], "run"))
		vec_for_each(word, &line->defaults)
			if (word_value(*word, key))
				return word_value(*word, key);
	return fallback;
}

int64_t line_number(const struct line *line, const char *key, int64_t fallback)
{
	const char *value = line_text(line, key, NULL);

	return value ? (int64_t)strtoull(value, NULL, 0) : fallback;
}

uint64_t line_duration(const struct line *line, const char *key)
{
	uint64_t time = 0;

	if (!parse_duration(line_text(line, key, "0"), 1, &time)) {
		message_error(error_new("%s is not a duration", key));
		exit(1);
	}
	return time;
}

size_t unescape(char *word, const char *mark)
{
	size_t length = 0, skip = strlen(mark);

	for (const char *from = word; *from; length++) {
		if (starts_with(from, mark) && from[skip] && from[skip + 1]) {
			word[length] =
				(char)strtol((char[]){ from[skip], from[skip + 1], 0 }, NULL, 16);
			from += skip + 2;
		} else {
			word[length] = *from++;
		}
	}
	word[length] = 0;
	return length;
}

static struct error *parse_short_form(struct strings *words, char *rest)
{
	const char *word = strsep(&rest, "\t");
	const struct short_form *form = short_forms;

	while (strcmp(form->word, word))
		if (++form == short_forms + ARRAY_SIZE(short_forms))
			return error_new("unknown word '%s'", word);
	strings_split(words, form->line, ' ');
	for (const char *key = form->keys; rest;) {
		char *value = strsep(&rest, "\t");
		int length = (int)strcspn(key, " ");

		unescape(value, "\\x");
		vec_push(words, mem_printf("%.*s=%s", length, key, value));
		if (key[length])
			key += length + 1;
	}
	return NULL;
}

struct error *line_parse(struct line *line, char *text)
{
	strings_deinit(&line->words);
	text[strcspn(text, "\n")] = 0;
	if (strchr(text, '\t'))
		return parse_short_form(&line->words, text);
	strings_split(&line->words, text, ' ');
	vec_for_each(word, &line->words)
		unescape(*word, "%");
	return NULL;
}

void line_keep_as_defaults(struct line *line)
{
	strings_deinit(&line->defaults);
	line->defaults = line->words;
	line->words = (struct strings){ 0 };
}

void line_deinit(struct line *line)
{
	strings_deinit(&line->words);
	strings_deinit(&line->defaults);
}
