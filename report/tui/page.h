/*
 * What one screen of the browser holds: the lines of a view, the search in them and the cursor.
 * A page knows nothing of the terminal.
 */
#pragma once

#include "report/table.h"

enum line_kind {
	LINE_TEXT,
	LINE_ROW, /* of a table */
	LINE_HEADING,
	LINE_REMARK,
	LINE_WARNING,
};

struct line {
	enum line_kind kind;
	size_t text;	  /* where its string starts in the page's texts; it is escaped */
	size_t subject;	  /* the same, for the cells of the page's subject columns */
	uint32_t heading; /* the number, from 1, of the line that heads its table; or 0 */
	uint32_t place;	  /* of the function that it is about; or 0 */
	double share;	  /* the first percentage of a row */
	bool lacks_text;  /* a row whose text is made only once it is in view */
};

enum page_kind {
	PAGE_TEXT,    /* it only scrolls */
	PAGE_LISTING, /* it has a cursor */
	PAGE_LIST,    /* so has this, and a search hides the rows that do not match */
};

#define SUBJECT_COLUMNS 2

/* All zeroes is an empty page of text. */
struct page {
	enum page_kind kind;
	const char
		*subject_columns[SUBJECT_COLUMNS]; /* the headings that say what a row is about */

	struct buf texts;
	VEC(struct line) lines;
	struct buf search;
	VEC(uint32_t) shown; /* the indexes of the lines that the search leaves */
	size_t cursor, top;  /* among those */
	size_t left;	     /* the columns that are scrolled out */
};

void page_deinit(struct page *page);

static inline const char *page_string(const struct page *page, size_t start)
{
	return (const char *)page->texts.data + start;
}

/* Filling it. */

/* A view fills a page by printing with @style to @output. */
struct page_writer {
	struct page *page;
	struct style style;
	struct output output;
	struct presenter presenter;
};

/* Drops the lines of @page, but keeps its search and position. @writer must not move afterwards. */
void page_writer_init(struct page_writer *writer, struct page *page);

/* Makes lines of what has been printed to the output. */
void page_writer_flush(struct page_writer *writer);

/* Flushes, puts the lines of @warnings before all others, and applies the search. */
void page_writer_finish(struct page_writer *writer, const char *warnings);

/* A table in pieces, for a page that has text between its rows. */
void page_add_heading(struct page *page, const struct table *table);
void page_add_row(struct page *page, const struct table *table, size_t row);

/* The first row in view that @lacks_text, or NULL. */
const struct line *page_find_lacking(const struct page *page, size_t height);

/* Puts the lines of @text under such a @row. The cursor stays on its line. */
void page_supply_text(struct page *page, const struct line *row, char *text);

/* How many bytes of @text go on a line of @columns, if lines break between words. */
size_t wrap_length(const char *text, size_t columns);

/* Moving about. @height is the number of lines that fit on the screen. */

/* The line with the cursor, or NULL. */
const struct line *page_current(const struct page *page);

/* Moves the cursor, or else the text, by @lines. With @scroll, a cursor takes the text along. */
void page_move(struct page *page, long lines, bool scroll);

/* Brings the position within bounds, and the cursor into view. */
void page_settle(struct page *page, size_t height);

/* Puts the cursor on the row of the function at @place, if there is one. */
void page_go_to_place(struct page *page, uint32_t place);

/* In its table, goes to the largest share (@step 0), or the next smaller (1) or larger (-1). */
void page_go_by_share(struct page *page, int step);

/* Goes to the largest share of the next table. */
void page_go_to_next_table(struct page *page);

/*
 * Goes to the next (@step 1) or previous (-1) line that @accepts, around the ends. False if none.
 */
bool page_go_to_next(struct page *page, int step,
		     bool (*accepts)(const struct page *, const struct line *));

/* Searches for @text, in any case. An empty one ends the search. */
void page_search(struct page *page, const char *text);
bool page_line_matches(const struct page *page, const struct line *line);

/* The first match of the search in @text, or NULL. */
const char *page_find_match(const struct page *page, const char *text);
size_t page_count_matches(const struct page *page);
