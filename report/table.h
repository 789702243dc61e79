/*
 * A table in any of the output formats. Add the columns, then the cells row by row, then print.
 * Every cell is escaped for the format as it is added.
 */
#pragma once

#include "format/base/output.h"
#include "format/base/vec.h"
#include "format/profile/tree.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MARKDOWN,
};

struct table;

/* Takes the remarks and the tables of a text report, which are then not printed. */
struct presenter {
	void (*remark)(void *context, const char *text); /* not yet escaped */
	void (*table)(void *context, const struct table *table);
	void *context;
};

struct style {
	enum format format;
	bool quiet;	       /* text has no "#" lines */
	const char *separator; /* between the cells of text, in place of alignment; or NULL */
	const struct presenter *presenter; /* may be NULL */
};

static inline bool style_is_for_people(const struct style *style)
{
	return style->format == FORMAT_TEXT || style->format == FORMAT_MARKDOWN;
}

/* Appends traced text, escaped for the format. In JSON that includes the quotes. */
void style_escape(const struct style *style, struct buf *out, const char *text);

/* A line about what follows: "# TEXT", or a Markdown paragraph. Nothing in JSON and CSV. */
PRINTF_LIKE(3, 4)
void style_remark(const struct style *style, struct buf *out, const char *format, ...);

/* A JSON array of strings. */
void json_strings(struct buf *out, const struct strings *strings);

enum alignment {
	ALIGN_LEFT,
	ALIGN_RIGHT,
};

struct column {
	const char *heading; /* NULL if this format leaves the column out */
	enum alignment alignment;
	size_t width;
};

struct cell {
	size_t start;
	uint32_t size, width;
};

struct table {
	const struct style *style;
	VEC(struct column) columns;
	VEC(struct cell) cells;
	size_t next_column;
	struct buf text;
	bool continued; /* of CSV: the heading has been printed with an earlier table */
};

void table_deinit(struct table *table);
#define AUTO_TABLE AUTO(table_deinit)

/*
 * People see @title, and JSON and CSV see @name. Where one is NULL, those formats drop the cells
 * of the column, so callers need not ask which format they are filling.
 */
void table_column(struct table *table, const char *title, const char *name,
		  enum alignment alignment);

void table_text(struct table *table, const char *text);
void table_number(struct table *table, uint64_t number);
void table_signed(struct table *table, int64_t number);
void table_bool(struct table *table, bool value);

/* Anything but a finite number is null in JSON and empty elsewhere. */
void table_real(struct table *table, double number, int decimals);

/* "12.34%" for people and 12.34 for programs. */
void table_percent(struct table *table, uint64_t part, uint64_t whole);

/* Text that is already right for the format, such as a JSON array. */
void table_raw(struct table *table, struct bytes text);

/* An empty cell; in JSON, no member. */
void table_skip(struct table *table);

/* All of it. In JSON it is an array of objects, with no newline after it. */
void table_print(const struct table *table, struct output *output);

/* Rows that are made when they are needed, for a table that may be too large to hold. */
struct row_source {
	size_t count;
	void (*add_cells)(void *context, size_t row, struct table *table);
	/* Optional. Prints the lines below a row of text, or the last members of a JSON row. */
	void (*print_more)(void *context, size_t row);
	void *context;
};

/* Prints a table that has only its columns so far. A row may be made twice. */
void table_stream(struct table *table, const struct row_source *rows, struct output *output);

/* A table in pieces, for text that has something between its rows. */
void table_print_heading(const struct table *table, struct buf *out);
void table_print_row(const struct table *table, size_t row, struct buf *out);

/* As "%*.2f%%" would, at a fraction of its cost. */
void percent_print(struct buf *out, uint64_t part, uint64_t whole, unsigned width);
