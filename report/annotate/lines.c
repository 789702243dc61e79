/* The source lines of an annotation: a tree, since a line holds the code that was inlined at it. */
#include "format/profile/order.h"
#include "report/annotate/rows.h"

#include <sys/utsname.h>

/* How many lines without samples are shown before and after one that has some. */
#define CONTEXT_LINES 2

struct line_tree {
	struct call_tree tree; /* labelled with places */
	struct intern keys, texts;
	VEC(struct source_step) places; /* by label */
	VEC(struct cost) costs;		/* by node */
};

static void line_tree_deinit(struct line_tree *lines)
{
	call_tree_deinit(&lines->tree);
	intern_deinit(&lines->keys);
	intern_deinit(&lines->texts);
	vec_deinit(&lines->places);
	vec_deinit(&lines->costs);
}

static uint32_t text_id(struct line_tree *lines, const char *text)
{
	return text ? intern_string(&lines->texts, text) : 0;
}

static uint32_t descend(struct line_tree *lines, uint32_t node, struct source_step place,
			struct cost cost)
{
	if (!place.line || !place.file)
		place = (struct source_step){ .function = place.function,
					      .qualifier = place.qualifier };
	/* Only an inlined function's name tells rows apart. */
	if (!node)
		place.function = place.qualifier = NULL;

	const uint32_t key[] = { text_id(lines, place.function), text_id(lines, place.qualifier),
				 text_id(lines, place.file), place.line };
	const uint32_t label = intern_add(&lines->keys, bytes_of(key, sizeof(key)), NULL);

	*vec_slot(&lines->places, label) = place;
	node = call_tree_child(&lines->tree, node, label);
	cost_add(vec_slot(&lines->costs, node), cost);
	return node;
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

/* As in their files. What has no line comes last. */
static int compare_nodes(const void *context, uint32_t left, uint32_t right)
{
	const struct line_tree *lines = context;
	const struct source_step *a = &lines->places.items[lines->tree.nodes.items[left].label];
	const struct source_step *b = &lines->places.items[lines->tree.nodes.items[right].label];
	const int order = compare_texts(a->file, b->file);

	if (order)
		return order;
	return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(left, right);
}

/*
 * Why the text of @file may not be what was compiled, or NULL. DWARF from GCC has no checksum, so
 * this goes by times. Those of a system's package are all set back, but not the change time.
 */
static const char *doubt_about(const struct source_file *file, struct annotator *annotator,
			       const struct hit_function *function)
{
	const uint64_t built = source_finder_build_time(annotator->finder, &function->module);
	const struct run *run = function->run;
	struct utsname machine;

	if (run->wall_time && file->modified > run->wall_time)
		return "has changed since the recording";
	/* A second or less of age is what a reproducible build gives to its files. */
	if (built > NSEC_PER_SEC && file->modified > built)
		return "has changed since the binary was built";
	if (uname(&machine) || strcmp(run->host, machine.nodename) != 0)
		return "is this machine's copy, and the trace is not known to be from this machine";
	if (file->changed > run->wall_time)
		return "has been replaced or touched since the recording";
	return NULL;
}

/* Whether @file is among the first few that were offered to @named. */
static bool names_file(struct named_files *named, const struct source_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(named->files); i++) {
		if (!named->files[i])
			named->files[i] = file;
		if (named->files[i] == file)
			return true;
	}
	return false;
}

/* Gives @row its text, and warns of a file that is missing or stale. */
static void read_line(struct annotation *annotation, struct annotator *annotator,
		      struct line_row *row)
{
	if (!row->place.line)
		return;

	const struct source_file *file = source_files_get(&annotator->files, row->place.file);

	if (file->failure) {
		if (names_file(&annotation->unread, file))
			annotation_warn(annotation, "cannot read %s: %s", file->path,
					file->failure);
		else
			annotation_warn(annotation, "more source files cannot be read");
		return;
	}

	const char *doubt = doubt_about(file, annotator, annotation->function);

	row->text = source_file_line(file, row->place.line);
	if (!row->text && !doubt)
		doubt = "has changed: it is too short";
	if (doubt && names_file(&annotation->stale, file))
		annotation_warn(annotation, "%s %s, so its text may not match", file->path, doubt);
	else if (doubt)
		annotation_warn(annotation, "the text of more source files may not match");
	row->is_stale = doubt;
}

/* Adds the lines from @first to @last of the file of @near that exist. */
static void add_context(struct annotation *annotation, struct annotator *annotator,
			const struct line_row *near, uint32_t first, uint32_t last)
{
	const struct source_file *file = source_files_get(&annotator->files, near->place.file);

	for (uint32_t line = first; line <= last && source_file_line(file, line); line++)
		vec_push(&annotation->lines,
			 (struct line_row){ .place = { .file = near->place.file, .line = line },
					    .text = source_file_line(file, line),
					    .is_stale = near->is_stale });
}

/* The lines after @before and ahead of @next, which are rows of depth 0. Either may be empty. */
static void bridge(struct annotation *annotation, struct annotator *annotator,
		   const struct line_row *before, struct line_row *next)
{
	const bool same_file =
		before->text && next->text && !strcmp(before->place.file, next->place.file);
	const uint32_t from = before->place.line, to = next->place.line;

	/* A mark for a gap would take the room of the one line that it stands for. */
	if (same_file && to - from <= 2 * CONTEXT_LINES + 2) {
		add_context(annotation, annotator, before, from + 1, to - 1);
		return;
	}
	if (before->text)
		add_context(annotation, annotator, before, from + 1, from + CONTEXT_LINES);

	const size_t start = annotation->lines.count;

	if (next->text)
		add_context(annotation, annotator, next, to - MIN(to - 1, CONTEXT_LINES), to - 1);
	if (before->text)
		(start < annotation->lines.count ? &annotation->lines.items[start] : next)
			->after_gap = true;
}

static void add_rows(struct annotation *annotation, struct annotator *annotator,
		     struct line_tree *lines)
{
	AUTO_FREE uint32_t *order =
		call_tree_order(&lines->tree, &(struct sibling_order){ .compare = compare_nodes,
								       .context = lines });
	const struct call_node *nodes = lines->tree.nodes.items;
	struct line_row before = { 0 };

	for (const uint32_t *node = order; *node; node++) {
		struct line_row row = { .place = lines->places.items[nodes[*node].label],
					.cost = lines->costs.items[*node] };

		for (uint32_t above = nodes[*node].parent; above; above = nodes[above].parent)
			row.depth++;
		read_line(annotation, annotator, &row);
		if (!row.depth) {
			bridge(annotation, annotator, &before, &row);
			before = row;
		}
		vec_push(&annotation->lines, row);
	}
	bridge(annotation, annotator, &before, &(struct line_row){ 0 });
}

void annotation_add_lines(struct annotation *annotation, struct annotator *annotator,
			  const struct placed_hits *hits)
{
	AUTO(line_tree_deinit) struct line_tree lines = { 0 };

	vec_for_each(placed, hits) {
		uint32_t node = 0;

		if (!placed->step_count)
			descend(&lines, 0, (struct source_step){ 0 }, placed->hit->cost);
		for (size_t i = placed->step_count; i--;) {
			node = descend(&lines, node, placed->steps[i], placed->hit->cost);
			annotation->has_lines |= placed->steps[i].line && placed->steps[i].file;
		}
	}
	if (annotation->has_lines)
		add_rows(annotation, annotator, &lines);
	else
		annotation_warn(annotation,
				"no source lines: there is no debug information for it in %s",
				annotation->function->module.path);
}
