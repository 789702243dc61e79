#include "report/tui/page.h"

#include <errno.h>

#include "format/base/text.h"

#define WARNING_COLUMNS 78

void page_deinit(struct page *page)
{
	buf_deinit(&page->texts);
	buf_deinit(&page->search);
	vec_deinit(&page->lines);
	vec_deinit(&page->shown);
}

/* Filling it. */

/* Makes a line of the text that was added since @start. */
static struct line *end_line(struct page *page, enum line_kind kind, size_t start)
{
	struct line line = { .kind = kind, .text = start, .subject = page->texts.size };

	buf_putc(&page->texts, 0);
	if (page->lines.count && (kind == LINE_ROW || kind == LINE_TEXT))
		line.heading = vec_last(&page->lines).heading;
	vec_push(&page->lines, line);
	return &vec_last(&page->lines);
}

static void add_line(struct page *page, enum line_kind kind, struct bytes text)
{
	size_t start = page->texts.size;

	text_plain(&page->texts, text);
	end_line(page, kind, start);
}

/* Leaves an empty line between a table and what follows it. */
static void end_table(struct page *page)
{
	if (page->lines.count && vec_last(&page->lines).heading &&
	    *page_string(page, vec_last(&page->lines).text))
		add_line(page, LINE_REMARK, bytes_of_string(""));
}

void page_add_heading(struct page *page, const struct table *table)
{
	end_table(page);

	size_t start = page->texts.size;

	table_print_heading(table, &page->texts);
	page->texts.size = start + strcspn(buf_string(&page->texts) + start, "\n");
	page->texts.data[start] = ' '; /* in place of the "#" */

	struct line *line = end_line(page, LINE_HEADING, start);

	line->heading = page->lines.count;
}

static struct bytes cell_text(const struct table *table, size_t row, size_t column)
{
	const struct cell *cell = &table->cells.items[row * table->columns.count + column];

	return bytes_of(cell->size ? table->text.data + cell->start : NULL, cell->size);
}

static double first_percentage(const struct table *table, size_t row)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		struct bytes text = cell_text(table, row, i);

		if (table->columns.items[i].alignment == ALIGN_RIGHT && text.size &&
		    text.data[text.size - 1] == '%')
			return strtod((const char *)text.data, NULL);
	}
	return 0;
}

static void add_subject(struct page *page, const struct table *table, size_t row)
{
	size_t start = page->texts.size;

	for (size_t i = 0; i < SUBJECT_COLUMNS && page->subject_columns[i]; i++) {
		vec_for_each(column, &table->columns) {
			struct bytes text = cell_text(table, row, column - table->columns.items);

			if (!column->heading || strcmp(column->heading, page->subject_columns[i]))
				continue;
			buf_puts(&page->texts, i ? " " : "");
			buf_put(&page->texts, text.data, text.size);
		}
	}
	buf_putc(&page->texts, 0);
	vec_last(&page->lines).subject = start;
}

void page_add_row(struct page *page, const struct table *table, size_t row)
{
	size_t start = page->texts.size;

	table_print_row(table, row, &page->texts);
	page->texts.size--; /* the newline */
	end_line(page, LINE_ROW, start)->share = first_percentage(table, row);
	add_subject(page, table, row);
}

void page_writer_flush(struct page_writer *writer)
{
	struct buf *printed = &writer->output.buf;

	for (char *rest = buf_string(printed); rest && *rest;)
		add_line(writer->page, LINE_TEXT, bytes_of_string(strsep(&rest, "\n")));
	printed->size = 0;
}

static void present_remark(void *context, const char *text)
{
	struct page_writer *writer = context;

	page_writer_flush(writer);
	end_table(writer->page);
	if (*text)
		add_line(writer->page, LINE_REMARK, bytes_of_string(text));
}

static void present_table(void *context, const struct table *table)
{
	struct page_writer *writer = context;

	page_writer_flush(writer);
	page_add_heading(writer->page, table);
	for (size_t row = 0; row < table->cells.count / table->columns.count; row++)
		page_add_row(writer->page, table, row);
}

void page_writer_init(struct page_writer *writer, struct page *page)
{
	*writer = (struct page_writer){
		.page = page,
		.style.presenter = &writer->presenter,
		.output = output_to(OUTPUT_MEMORY, "the screen"),
		.presenter = { present_remark, present_table, writer },
	};
	page->texts.size = page->lines.count = page->shown.count = 0;
}

size_t wrap_length(const char *text, size_t columns)
{
	size_t length = strnlen(text, columns + 1);
	const char *space = memrchr(text, ' ', length);

	if (length <= columns)
		return length;
	if (space && space > text)
		return space - text;
	for (length = MAX(columns, 1); (text[length] & 0xc0) == 0x80;)
		length++;
	return length;
}

static void add_warning(struct page *page, const char *text)
{
	AUTO_FREE char *lead = mem_printf("%s: ", program_invocation_short_name);

	text += starts_with(text, lead) ? strlen(lead) : 0;
	for (size_t length; *text; text += length + (text[length] == ' ')) {
		length = wrap_length(text, WARNING_COLUMNS);
		add_line(page, LINE_WARNING, bytes_of(text, length));
	}
}

static void apply_search(struct page *page)
{
	bool hides = page->kind == PAGE_LIST && page->search.size, wanted = true;

	page->shown.count = 0;
	for (uint32_t index = 0; index < page->lines.count; index++) {
		const struct line *line = &page->lines.items[index];

		/* Text under a row goes with that row. */
		if (hides && line->kind != LINE_TEXT)
			wanted = line->kind != LINE_ROW || page_line_matches(page, line);
		if (wanted)
			vec_push(&page->shown, index);
	}
}

void page_writer_finish(struct page_writer *writer, const char *warnings)
{
	struct page *page = writer->page;
	AUTO_FREE char *copy = mem_strdup(warnings);

	page_writer_flush(writer);
	buf_deinit(&writer->output.buf);

	typeof(page->lines) body = page->lines;

	page->lines = (typeof(page->lines)){ 0 };
	for (char *rest = copy; rest;)
		add_warning(page, strsep(&rest, "\n"));

	uint32_t shift = page->lines.count;

	vec_for_each(line, &body) {
		line->heading += line->heading ? shift : 0;
		vec_push(&page->lines, *line);
	}
	vec_deinit(&body);
	apply_search(page);
}

const struct line *page_find_lacking(const struct page *page, size_t height)
{
	for (size_t at = page->top; at < MIN(page->top + height, page->shown.count); at++)
		if (page->lines.items[page->shown.items[at]].lacks_text)
			return &page->lines.items[page->shown.items[at]];
	return NULL;
}

void page_supply_text(struct page *page, const struct line *row, char *text)
{
	const size_t index = row - page->lines.items, after = page->lines.count - (index + 1);
	const uint32_t place = row->place;
	const size_t shown = page->shown.count;

	page->lines.items[index].lacks_text = false;
	if (!*text)
		return;

	AUTO_FREE struct line *rest = mem_zalloc(after + 1, sizeof(*rest));

	memcpy(rest, row + 1, after * sizeof(*rest));
	page->lines.count = index + 1;
	while (text && *text) {
		add_line(page, LINE_TEXT, bytes_of_string(strsep(&text, "\n")));
		vec_last(&page->lines).place = place;
	}
	for (size_t i = 0; i < after; i++)
		vec_push(&page->lines, rest[i]);

	const bool moves_cursor = page->shown.items[page->cursor] > index;

	apply_search(page);
	if (moves_cursor)
		page->cursor += page->shown.count - shown;
}

/* Moving about. */

static const struct line *shown_line(const struct page *page, size_t position)
{
	return &page->lines.items[page->shown.items[position]];
}

static bool takes_cursor(const struct page *page, size_t position)
{
	const struct line *line = shown_line(page, position);

	return page->kind != PAGE_TEXT && (line->kind == LINE_ROW || line->kind == LINE_TEXT) &&
	       *page_string(page, line->text);
}

const struct line *page_current(const struct page *page)
{
	if (page->cursor >= page->shown.count || !takes_cursor(page, page->cursor))
		return NULL;
	return shown_line(page, page->cursor);
}

/* Puts the cursor on the first line from its own on, in the direction of @step, that takes it. */
static bool seek_cursor(struct page *page, int step)
{
	for (size_t at = page->cursor; at < page->shown.count; at += step) {
		if (takes_cursor(page, at)) {
			page->cursor = at;
			return true;
		}
	}
	return false;
}

static size_t clamp_position(const struct page *page, size_t position, long lines)
{
	return MAX(0, MIN((long)position + lines, (long)page->shown.count - 1));
}

void page_move(struct page *page, long lines, bool scroll)
{
	int step = lines < 0 ? -1 : 1;
	size_t from = page->cursor;

	page->cursor = clamp_position(page, from, lines);
	if (!seek_cursor(page, step))
		seek_cursor(page, -step);
	/* A cursor that can go no further scrolls the remarks beyond it into view. */
	if (scroll || !page_current(page) || page->cursor == from)
		page->top = clamp_position(page, page->top, lines);
	if (page->kind == PAGE_TEXT)
		page->cursor = page->top;
}

void page_settle(struct page *page, size_t height)
{
	page->cursor = clamp_position(page, page->cursor, 0);
	if (seek_cursor(page, 1) || seek_cursor(page, -1)) {
		size_t above = 0;

		for (size_t at = page->cursor; at && !takes_cursor(page, at - 1); at--)
			above++;
		/* The first line of the screen may be covered by the heading of its table. */
		page->top = MIN(page->top, page->cursor - (page->cursor && height > 1));
		/* Remarks that fill the screen by themselves may push the first row off it. */
		if (page->cursor >= page->top + height && (above < page->cursor || above < height))
			page->top = page->cursor + 1 - height;
	}
	page->top = MIN(page->top, page->shown.count - MIN(height, page->shown.count));
}

/* Shows a few lines before the one that was looked for. */
static void go_to(struct page *page, size_t position)
{
	page->cursor = position;
	if (page->kind != PAGE_LIST)
		page->top = clamp_position(page, position, -5);
}

void page_go_to_place(struct page *page, uint32_t place)
{
	for (size_t at = 0; at < page->shown.count; at++) {
		if (shown_line(page, at)->place == place) {
			page->cursor = at;
			return;
		}
	}
}

/* Negative if the line at @a comes before that at @b, in the order of falling shares. */
static int compare_shares(const struct page *page, size_t a, size_t b)
{
	double left = shown_line(page, a)->share, right = shown_line(page, b)->share;

	return left != right ? COMPARE(right, left) : COMPARE(a, b);
}

/* Stays within the table that has @heading, unless that is 0. */
static void go_by_share(struct page *page, uint32_t heading, int step)
{
	size_t best = SIZE_MAX;

	for (size_t at = 0; at < page->shown.count; at++) {
		const struct line *line = shown_line(page, at);

		if (line->share <= 0 || (heading && line->heading != heading) ||
		    (step && compare_shares(page, at, page->cursor) != step))
			continue;
		if (best == SIZE_MAX || compare_shares(page, at, best) == (step < 0 ? 1 : -1))
			best = at;
	}
	if (best != SIZE_MAX)
		go_to(page, best);
}

void page_go_by_share(struct page *page, int step)
{
	go_by_share(page, page_current(page) ? page_current(page)->heading : 0, step);
}

static bool is_heading(UNUSED const struct page *page, const struct line *line)
{
	return line->kind == LINE_HEADING;
}

void page_go_to_next_table(struct page *page)
{
	if (page_go_to_next(page, 1, is_heading))
		go_by_share(page, shown_line(page, page->cursor)->heading, 0);
}

bool page_go_to_next(struct page *page, int step,
		     bool (*accepts)(const struct page *, const struct line *))
{
	size_t count = page->shown.count;

	for (size_t tried = 0, at = page->cursor; tried < count; tried++) {
		at = (at + count + step) % count;
		if (accepts(page, shown_line(page, at))) {
			go_to(page, at);
			return true;
		}
	}
	return false;
}

/* Searching. */

const char *page_find_match(const struct page *page, const char *text)
{
	return page->search.size ? strcasestr(text, (const char *)page->search.data) : NULL;
}

bool page_line_matches(const struct page *page, const struct line *line)
{
	bool searched = page->kind == PAGE_TEXT || line->kind == LINE_ROW ||
			(page->kind == PAGE_LISTING && line->kind == LINE_TEXT);

	return searched && page_find_match(page, page_string(page, line->text));
}

size_t page_count_matches(const struct page *page)
{
	size_t count = 0;

	for (size_t at = 0; at < page->shown.count; at++)
		count += page_line_matches(page, shown_line(page, at));
	return count;
}

void page_search(struct page *page, const char *text)
{
	size_t line = page->cursor < page->shown.count ? page->shown.items[page->cursor] : 0;

	page->search.size = 0;
	buf_puts(&page->search, text);
	buf_string(&page->search);
	apply_search(page);
	if (!*text)
		page->cursor = line;
	else if (page->kind == PAGE_LIST)
		page->cursor = page->top = 0;
	else if (page->shown.count && !page_line_matches(page, shown_line(page, line)))
		page_go_to_next(page, 1, page_line_matches);
}
