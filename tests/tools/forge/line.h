/* One line of forge's script, as a verb and KEY=VALUE words. A short form is expanded to those. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

struct line {
	struct strings words;	 /* the verb first */
	struct strings defaults; /* for the keys that a line lacks, unless its verb is "run" */
};

/* Replaces the words of @line, and changes @text. */
struct error *line_parse(struct line *line, char *text);
void line_keep_as_defaults(struct line *line);
void line_deinit(struct line *line);

const char *line_text(const struct line *line, const char *key, const char *fallback);
int64_t line_number(const struct line *line, const char *key, int64_t fallback);

/* Exits if the value is no duration. A missing one is 0. */
uint64_t line_duration(const struct line *line, const char *key);

/* The value in @word if its key is @key, or else NULL. */
const char *word_value(const char *word, const char *key);

/* Replaces each @mark and two hex digits by that byte, in place. Returns the new length. */
size_t unescape(char *word, const char *mark);
