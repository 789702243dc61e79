#include "format/query/field.h"

#include <ctype.h>

#include "format/base/text.h"

#define NAME_MAX_LENGTH 256
#define NEAREST_SHOWN 5

struct builtin {
	const char *name;
	/* False if the event has none. */
	bool (*read)(const struct event *event, struct value *value);
	enum field_scope scope;
	bool shared; /* an event without it may have an argument that says the same */
	struct value model;
};

static bool read_text(const char *text, struct value *value)
{
	value->text = bytes_of_string(text);
	return true;
}

static bool read_id(int64_t id, struct value *value)
{
	value->number = id;
	return id >= 0;
}

static bool read_event(const struct event *event, struct value *value)
{
	return read_text(event->schema->name, value);
}

static bool read_comm(const struct event *event, struct value *value)
{
	return event->task && read_text(event->task->comm, value);
}

static bool read_pid(const struct event *event, struct value *value)
{
	return event->task && read_id(event->task->pid, value);
}

static bool read_tid(const struct event *event, struct value *value)
{
	return event->task && read_id(event->task->tid, value);
}

static bool read_cpu(const struct event *event, struct value *value)
{
	return read_id(event->cpu, value);
}

static bool read_cgroup(const struct event *event, struct value *value)
{
	return event->cgroup && read_text(event->cgroup->path, value);
}

static bool read_duration(const struct event *event, struct value *value)
{
	value->number = event->duration;
	return event_has_duration(event);
}

static bool read_ret(const struct event *event, struct value *value)
{
	value->number = event->ret;
	return event_has_result(event);
}

/* The last three rows are also the members of a peer. */
static const struct builtin builtins[] = {
	{ "event", read_event, SCOPE_CONTEXT, .model.type = VALUE_TEXT },
	{ "cpu", read_cpu, SCOPE_CONTEXT, .model.type = VALUE_SIGNED },
	{ "cgroup", read_cgroup, SCOPE_TASK, .model.type = VALUE_TEXT },
	{ "duration", read_duration, SCOPE_EVENT, true, { .unit = UNIT_NANOSECONDS } },
	{ "ret", read_ret, SCOPE_EVENT, true, { .type = VALUE_SIGNED } },
	{ "comm", read_comm, SCOPE_TASK, .model.type = VALUE_TEXT },
	{ "pid", read_pid, SCOPE_TASK, .model.type = VALUE_SIGNED },
	{ "tid", read_tid, SCOPE_TASK, .model.type = VALUE_SIGNED },
};

static const struct builtin *const task_builtins = builtins + ARRAY_SIZE(builtins) - 3;

static const struct builtin *find_builtin(const struct builtin *first, const char *name)
{
	for (; first < builtins + ARRAY_SIZE(builtins); first++)
		if (!strcmp(first->name, name))
			return first;
	return NULL;
}

void field_reader_deinit(struct field_reader *reader)
{
	payloads_destroy(reader->payloads);
	buf_deinit(&reader->scratch);
}

static struct payloads *payloads_of(struct field_reader *reader)
{
	if (unlikely(!reader->payloads))
		reader->payloads = payloads_create(NULL);
	return reader->payloads;
}

bool field_name_holds(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '.' || c == ':';
}

static bool is_word(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!field_name_holds(*at) || *at == ':')
			return false;
	return *word;
}

struct error *field_ref_create(const char *name, const char *where, struct field_ref **result)
{
	bool argument = starts_with(name, ARGUMENT_PREFIX);
	const char *bare = name + (argument ? strlen(ARGUMENT_PREFIX) : 0);
	AUTO(strings_deinit) struct strings path = { 0 };

	if (strlen(name) > NAME_MAX_LENGTH)
		return error_misuse("%s: a field's name has at most %d characters", where,
				    NAME_MAX_LENGTH);
	strings_split(&path, bare, '.');
	vec_for_each(word, &path)
		if (!is_word(*word) || path.count > FIELD_PATH_MAX)
			return error_misuse(
				"%s: '%s' is not a field's name, which is up to %d words with dots between them",
				where, name, FIELD_PATH_MAX);
	vec_push(&path, NULL);
	path.count--;

	struct field_ref *field = mem_new(struct field_ref);
	const struct builtin *builtin = find_builtin(builtins, bare);

	if (builtin && argument && !builtin->shared)
		builtin = NULL;
	*field = (struct field_ref){ mem_strdup(name), mem_strdup(where), builtin, path };
	path = (struct strings){ 0 };
	*result = field;
	return NULL;
}

void field_ref_destroy(struct field_ref *field)
{
	free(field->name);
	free(field->where);
	strings_deinit(&field->path);
	free(field);
}

enum field_scope field_ref_scope(const struct field_ref *field)
{
	return field->builtin ? field->builtin->scope : SCOPE_EVENT;
}

bool field_ref_is_typed(const struct field_ref *field, struct value *model)
{
	if (!field->builtin)
		return false;
	*model = field->builtin->model;
	return true;
}

static bool visit_builtin(const struct builtin *builtin, const struct event *event,
			  struct visitor *visitor)
{
	struct value value = builtin->model;

	if (!builtin->read(event, &value))
		return false;
	visitor->accept(visitor, &value);
	return true;
}

/* waker.comm, waker.pid, waker.tid. */
static bool visit_peer(const struct strings *path, const struct event *event,
		       struct visitor *visitor)
{
	if (!(event->parts & PART_PEER) || path->count != 2 ||
	    strcmp(path->items[0], kind_peer_name(event->type)))
		return false;

	const struct builtin *builtin = find_builtin(task_builtins, path->items[1]);

	return builtin &&
	       visit_builtin(builtin, &(struct event){ .task = event->peer.task }, visitor);
}

static void visit_event(const struct field_ref *field, struct field_reader *reader,
			const struct event *event, struct visitor *visitor)
{
	const struct builtin *builtin = field->builtin;
	const char *const *path = (const char *const *)field->path.items;

	visitor->scratch = &reader->scratch;
	if (builtin) {
		if (!visit_builtin(builtin, event, visitor) && builtin->shared)
			payloads_visit(payloads_of(reader), event, path, visitor);
	} else if (!visit_peer(&field->path, event, visitor)) {
		payloads_visit(payloads_of(reader), event, path, visitor);
	}
}

/* Passes values on, and notes that there were some. */
struct relay {
	struct visitor visitor, *next;
	bool used;
};

static void relay_value(struct visitor *visitor, const struct value *value)
{
	struct relay *relay = container_of(visitor, struct relay, visitor);

	relay->used = true;
	relay->next->accept(relay->next, value);
}

void field_ref_visit(const struct field_ref *field, struct field_reader *reader,
		     const struct event *event, struct visitor *visitor)
{
	if (likely(!reader->fallback)) {
		visit_event(field, reader, event, visitor);
		return;
	}

	struct relay relay = { { relay_value, .wants_text = visitor->wants_text },
			       .next = visitor };

	visit_event(field, reader, event, &relay.visitor);
	if (!relay.used)
		visit_event(field, reader, reader->fallback, visitor);
}

void field_names_add(struct field_reader *reader, const struct event *event, struct intern *names)
{
	payloads_list(payloads_of(reader), event, names);
	if (!event_kinds[event->type].peer && !(event->parts & PART_PEER))
		return;
	for (const struct builtin *member = task_builtins; member < builtins + ARRAY_SIZE(builtins);
	     member++) {
		AUTO_FREE char *name =
			mem_printf("%s.%s", kind_peer_name(event->type), member->name);

		intern_string(names, name);
	}
}

struct candidate {
	size_t distance;
	const char *name;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->distance != b->distance ? COMPARE(a->distance, b->distance) :
					    strcmp(a->name, b->name);
}

/* A member whose struct was forgotten is as near as can be. */
static size_t distance_to(const char *wanted, const char *name)
{
	const char *dot = strrchr(name, '.');
	size_t whole = text_distance(wanted, name);

	return dot ? MIN(whole, text_distance(wanted, dot + 1) + 1) : whole;
}

static void put_nearest(struct buf *out, const char *wanted, const struct intern *known)
{
	VEC(struct candidate) candidates = { 0 };

	vec_for_each(key, &known->keys) {
		const char *name = (const char *)key->data;

		vec_push(&candidates, (struct candidate){ distance_to(wanted, name), name });
	}
	vec_sort(&candidates, compare_candidates);
	for (size_t i = 0; i < MIN(candidates.count, NEAREST_SHOWN); i++)
		buf_printf(out, "%s%s", i ? ", " : "", candidates.items[i].name);
	vec_deinit(&candidates);
}

struct error *field_ref_check(const struct field_ref *field, const struct intern *names)
{
	AUTO(intern_deinit) struct intern known = { 0 };
	AUTO_BUF struct buf wanted = { 0 };
	AUTO_BUF struct buf nearest = { 0 };
	uint64_t index;

	intern_string(&known, "path");
	vec_for_each(name, &names->keys)
		intern_add(&known, *name, NULL);
	vec_for_each(word, &field->path)
		if (!wanted.size || !path_word_is_index(*word, &index))
			buf_printf(&wanted, "%s%s", wanted.size ? "." : "", *word);
	if (field->builtin || intern_find(&known, buf_bytes(&wanted)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(builtins) && !starts_with(field->name, ARGUMENT_PREFIX);
	     i++)
		intern_string(&known, builtins[i].name);
	put_nearest(&nearest, buf_string(&wanted), &known);
	return error_misuse("%s: no event that was read has a field '%s'; the nearest are %s",
			    field->where, buf_string(&wanted), buf_string(&nearest));
}
