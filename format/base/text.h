/*
 * Traced text is arbitrary bytes. Each function appends it to @out in a form that stays text in
 * one kind of destination.
 */
#pragma once

#include "format/base/buf.h"

/*
 * For a terminal or a line of output. UTF-8 passes; control characters, characters that change
 * the direction of text or end a line, and bytes that are not UTF-8 become \n, \t, \r or \xNN.
 */
void text_plain(struct buf *out, struct bytes text);

/* The terminal columns that the output of text_plain() takes. */
size_t text_width(struct bytes plain);

/*
 * A JSON string with its quotes. A byte that is not part of valid UTF-8 becomes the private-use
 * character U+F700 + byte, and so does each byte of a character that was already in
 * U+F780..U+F7FF, which makes the mapping reversible. Strict parsers refuse the better-known
 * lone surrogates.
 */
void text_json(struct buf *out, struct bytes text);

/* One CSV cell: plain, quoted where needed, and led by ' where a spreadsheet would compute it. */
void text_csv(struct buf *out, struct bytes text);

/* Plain, with what HTML and XML give meaning to as entities. */
void text_html(struct buf *out, struct bytes text);

/* Plain, with what Markdown gives meaning to escaped. Safe in a table cell. */
void text_markdown(struct buf *out, struct bytes text);

/* Plain, in double quotes that it cannot end, so that it does not pass for further arguments. */
void text_quoted(struct buf *out, struct bytes string);

/* Nanoseconds as one word that an option would take: "870ns", "1.250ms". */
void text_duration(struct buf *out, uint64_t time);

/* A size for people: "512 B", "3.4 MiB". */
void text_size(struct buf *out, uint64_t size);

/* Nanoseconds as seconds with @decimals digits, at most 9, rounded down. */
void text_seconds(struct buf *out, uint64_t time, unsigned decimals);

/* How many single-character edits turn @a into @b, for suggestions. */
size_t text_distance(const char *a, const char *b);
