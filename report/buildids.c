#include "report/buildids.h"

/* A module is kept as its path, its id in hex and the kind of id, each with a NUL after it. */
enum {
	FIELD_PATH,
	FIELD_ID,
	FIELD_KIND
};

struct tally {
	VEC(bool) stacks_seen, modules_seen; /* by id */
};

static void tally_deinit(void *data)
{
	struct tally *tally = data;

	vec_deinit(&tally->stacks_seen);
	vec_deinit(&tally->modules_seen);
}

static void add(UNUSED const void *context, void *data, const struct event *event)
{
	struct tally *tally = data;

	stack_for_each(node, event->stack) {
		bool *seen = vec_slot(&tally->stacks_seen, node->handle.id);

		if (*seen)
			break;
		*seen = true;
		*vec_slot(&tally->modules_seen, node->frame->module->handle.id) = true;
	}
}

static void add_module(struct buildids *list, const struct module *module)
{
	AUTO_BUF struct buf entry = { 0 };

	if (!module->build_id.size && module->kind != MODULE_FILE)
		return;
	buf_put(&entry, module->path, strlen(module->path) + 1);
	buf_hex_bytes(&entry, module->build_id);
	buf_puts(&entry, module->build_id.size ? "" : NAME_UNKNOWN);
	buf_putc(&entry, 0);
	if (!module->build_id.size)
		buf_puts(&entry, "none");
	else
		buf_puts(&entry, module->flags & MODULE_CONTENT_ID ? "content" : "build-id");
	intern_add(&list->modules, buf_bytes(&entry), NULL);
}

static void commit(void *context, void *data, const struct segment *segment)
{
	struct tally *tally = data;

	for (uint32_t id = 1; id < tally->modules_seen.count; id++)
		if (tally->modules_seen.items[id])
			add_module(context, segment_module(segment, id));
	tally->stacks_seen.count = tally->modules_seen.count = 0;
}

struct consumer buildids_consumer(struct buildids *list)
{
	return (struct consumer){
		.context = list,
		.traits = KIND_MEASURED,
		.tally_size = sizeof(struct tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

void buildids_deinit(struct buildids *list)
{
	intern_deinit(&list->modules);
}

static const char *field_of(const char *entry, int field)
{
	while (field--)
		entry += strlen(entry) + 1;
	return entry;
}

static int compare_entries(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return strcmp(a, b) ?: strcmp(field_of(a, FIELD_ID), field_of(b, FIELD_ID));
}

/* "ID PATH" with one space, as perf buildid-list has it. */
static void print_line(const char *entry, const struct style *style, struct buf *out)
{
	buf_puts(out, field_of(entry, FIELD_ID));
	buf_puts(out, style->separator ?: " ");
	style_escape(style, out, field_of(entry, FIELD_PATH));
	buf_putc(out, '\n');
}

void buildids_print(const struct buildids *list, const struct style *style, struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	VEC(const char *) entries = { 0 };

	vec_for_each(entry, &list->modules.keys)
		vec_push(&entries, (const char *)entry->data);
	vec_sort(&entries, compare_entries);
	table_column(&table, "Build-id", "build_id", ALIGN_LEFT);
	table_column(&table, "Kind", "kind", ALIGN_LEFT);
	table_column(&table, "Path", "path", ALIGN_LEFT);
	vec_for_each(entry, &entries) {
		if (style->format == FORMAT_TEXT) {
			print_line(*entry, style, &output->buf);
			continue;
		}
		table_text(&table, field_of(*entry, FIELD_ID));
		table_text(&table, field_of(*entry, FIELD_KIND));
		table_text(&table, field_of(*entry, FIELD_PATH));
	}
	vec_deinit(&entries);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"buildids\": ");
	if (style->format != FORMAT_TEXT)
		table_print(&table, output);
}
