/* A function's source lines and instructions, with their shares of one event's samples. */
#pragma once

#include "format/symbols/source.h"
#include "report/annotate/hits.h"
#include "report/annotate/sourcefile.h"

/* A line of the function, or at a @depth above 0, of code that was inlined at the row above. */
struct line_row {
	unsigned depth;
	struct source_step place; /* the line is 0 if it is not known */
	const char *text;	  /* NULL if the file is not at hand */
	bool is_stale;		  /* the file may not be the one that was compiled */
	bool after_gap;		  /* lines were left out before it */
	struct cost cost;	  /* with that of the rows below it; 0 for a line of context */
};

struct instruction_row {
	uint64_t offset;  /* in the module */
	uint64_t address; /* as linked; without code, the offset again */
	struct bytes bytes;
	const char *text; /* NULL without code */
	/* The functions inlined at it, innermost first, then the annotated one. May be none. */
	const struct source_step *steps;
	size_t step_count;
	struct cost cost;
};

/* The files that get a warning of their own. One Rust function has lines from dozens. */
struct named_files {
	const struct source_file *files[3];
};

struct annotation {
	const char *typed; /* what was asked for; only while the rows are made */
	const char *name;
	const struct hit_function *function; /* whose code it is */
	bool is_inlined; /* @name is that of code that was inlined into @function */
	const struct hit_event *event;
	struct cost cost;

	bool has_code, has_lines;
	VEC(struct line_row) lines;
	VEC(struct instruction_row) instructions; /* without code, only those that have samples */
	struct strings warnings;		  /* sentences about what is missing or stale */
	struct named_files unread, stale;
	struct arena arena;
};

struct annotations {
	struct annotation *items;
	size_t count, capacity;
};

/* Keeps binaries and source files open from one question to the next. */
struct annotator {
	const struct hits *hits;
	struct source_finder *finder;
	struct source_files files;
	bool inlines;	/* --inline: inlined copies count even if the function has its own too */
	size_t decoded; /* instructions, for the present question */
};

/* The arguments must outlive it. */
void annotator_init(struct annotator *annotator, const struct hits *hits,
		    const struct reader_options *options);
void annotator_deinit(struct annotator *annotator);

/*
 * Makes one annotation for each event and each function that @typed names, as in function_find(),
 * the costliest first. Fails if there is none. They last as long as @annotator.
 */
struct error *annotator_find(struct annotator *annotator, const char *typed,
			     struct annotations *found);
void annotations_deinit(struct annotations *annotations);
