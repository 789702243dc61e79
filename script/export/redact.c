#include "script/export/redact.h"

#include "format/base/buf.h"
#include "format/base/intern.h"
#include "format/payload/tracepoint/tracefields.h"
#include "format/payload/tracepoint/tracenames.h"

#define HIDDEN_NAME "[hidden]"
#define HIDDEN_ID (-1)

struct redactor {
	const struct filter *filter;
	bool hides_tasks;

	/* Of the tasks that have passed the filter so far. */
	struct map ids;
	struct intern comms;
	uint32_t last_task; /* the id of the one that was added last */

	uint64_t segment;
	VEC(struct record_layout) layouts; /* by the id of a schema; with no fields until needed */
	struct buf record;
};

static void keep_id(struct redactor *redactor, int32_t id)
{
	map_put(&redactor->ids, (uint32_t)id, true);
}

static bool is_kept(const struct redactor *redactor, int32_t id)
{
	return id <= 0 || map_get(&redactor->ids, (uint32_t)id);
}

struct redactor *redactor_create(const struct filter *filter)
{
	struct redactor *redactor = mem_new(struct redactor);

	redactor->filter = filter;
	redactor->hides_tasks = filter_selects_tasks(filter);
	return redactor;
}

static void forget_layouts(struct redactor *redactor)
{
	vec_for_each(layout, &redactor->layouts)
		record_layout_deinit(layout);
	redactor->layouts.count = 0;
}

void redactor_destroy(struct redactor *redactor)
{
	if (!redactor)
		return;
	forget_layouts(redactor);
	vec_deinit(&redactor->layouts);
	map_deinit(&redactor->ids);
	intern_deinit(&redactor->comms);
	buf_deinit(&redactor->record);
	free(redactor);
}

/* NULL if the format is not understood. */
static const struct record_layout *find_layout(struct redactor *redactor,
					       const struct schema *schema)
{
	struct record_layout *layout = vec_slot(&redactor->layouts, schema->handle.id);
	struct error *error =
		layout->fields.count ? NULL : record_layout_parse(layout, schema->detail);

	if (!error)
		return layout;
	error_free(error);
	record_layout_deinit(layout);
	return NULL;
}

/* The kernel has no mark for these fields, only habits of naming. */
static bool names_task_id(const struct record_field *field)
{
	static const char *const words[] = { "pid", "tgid", "ngid", "pgid" };

	if (field->is_array || field->is_common || field->size < sizeof(int32_t))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (ends_with(field->name, words[i]))
			return true;
	return !strcmp(field->type, "pid_t");
}

static void hide_comm(const struct redactor *redactor, uint8_t *comm, size_t size)
{
	size_t length = strnlen((const char *)comm, size);
	bool is_idle = length >= strlen("swapper/") && starts_with((const char *)comm, "swapper/");

	if (is_idle || intern_find(&redactor->comms, bytes_of(comm, length))) {
		/* The end of a longer, earlier name can lie behind it. */
		memset(comm + length, 0, size - length);
		return;
	}
	memset(comm, 0, size);
	if (size >= sizeof(HIDDEN_NAME))
		memcpy(comm, HIDDEN_NAME, sizeof(HIDDEN_NAME));
}

static void redact_record(struct redactor *redactor, struct event *event)
{
	const struct record_layout *layout = find_layout(redactor, event->schema);
	struct bytes record = trace_data_split(event).record;
	int64_t own_id = HIDDEN_ID;

	if (!layout || !record.size) {
		event->data.size = 0;
		event->flags &= ~EVENT_NAMED;
		return;
	}
	redactor->record.size = 0;
	buf_put(&redactor->record, event->data.data, event->data.size);
	vec_for_each(field, &layout->fields) {
		struct bytes value;

		if (!record_field_locate(field, record, &value))
			continue;

		uint8_t *copy = redactor->record.data + (value.data - event->data.data);
		int32_t id = field->is_array ? 0 : record_field_item(field, value, 0);

		/* In a pid namespace, a record and the trace know the task by different numbers. */
		if (!strcmp(field->name, "common_pid"))
			own_id = id;
		if (field->is_string && strstr(field->name, "comm"))
			hide_comm(redactor, copy, value.size);
		else if (names_task_id(field) && id != own_id && !is_kept(redactor, id))
			memset(copy, HIDDEN_ID, value.size);
	}
	event->data = buf_bytes(&redactor->record);
}

static void follow_task(struct redactor *redactor, struct event *event)
{
	const struct task *task = event->task;

	if (task->handle.id != redactor->last_task) {
		keep_id(redactor, task->pid);
		keep_id(redactor, task->tid);
		intern_string(&redactor->comms, task->comm);
		redactor->last_task = task->handle.id;
	}
	if (event->type != EVENT_FORK && event->type != EVENT_EXIT)
		return;
	if (!is_kept(redactor, event->parent.pid))
		event->parent.pid = HIDDEN_ID;
	if (!is_kept(redactor, event->parent.tid))
		event->parent.tid = HIDDEN_ID;
	if (event->type == EVENT_EXIT) {
		/* The number may now go to a task that is filtered out. */
		map_remove(&redactor->ids, (uint32_t)task->tid);
		redactor->last_task = 0;
	}
}

void redactor_apply(struct redactor *redactor, struct event *event)
{
	if (!redactor->hides_tasks)
		return;
	if (redactor->segment != event->segment) {
		redactor->segment = event->segment;
		redactor->last_task = 0;
		forget_layouts(redactor);
	}
	if (event_is(event, KIND_OF_TASK)) {
		follow_task(redactor, event);
	} else {
		/* A loss passes every filter, and a cgroup can pass whoever made it. */
		if (event->type != EVENT_CGROUP || redactor->filter->cgroups.count)
			event->task = NULL;
		if (event->type != EVENT_CGROUP)
			event->cgroup = NULL;
		event->stack = NULL;
	}
	if (event->peer.task && !is_kept(redactor, event->peer.task->tid))
		event->peer = (struct peer){ 0 };
	if (event->type == EVENT_TRACEPOINT)
		redact_record(redactor, event);
}

/* A gate must still see that a source was narrowed, but a tracepoint's filter can hold anything. */
size_t redact_notes(struct strings *notes)
{
	struct strings kept = { 0 };

	vec_for_each(note, notes) {
		const char *what = strstr(*note, ": ");

		if (starts_with(*note, NOTE_SELECTION "syscalls: "))
			strings_add(&kept, *note);
		else if (starts_with(*note, NOTE_SELECTION) && what)
			vec_push(&kept,
				 mem_printf("%.*s: " HIDDEN_NAME, (int)(what - *note), *note));
	}

	size_t dropped = notes->count - kept.count;

	strings_deinit(notes);
	*notes = kept;
	return dropped;
}
