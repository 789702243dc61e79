#include "report/keys.h"

#include <math.h>

#include "format/base/io.h"
#include "format/base/parse.h"
#include "format/base/text.h"
#include "format/model/stable.h"

/* What a key makes of an event or a frame. Drafts that agree in all but the owner are one value. */
struct draft {
	const char *name;
	int64_t number;
	bool is_numeral;
	const char *label; /* NULL if it is the name or the number */
	const char *site, *function;
	uint32_t shared_name; /* the text of a name whose namesakes share this value; or 0 */
	const char *owner;    /* the command that a number is shown with; the latest one wins */
	bool stands_in;	      /* @owner serves only until there is a better one */
};

struct frame_query {
	struct keyset *set;
	const struct frame *frame;
	bool is_site;
};

/* A key has @of_event or @of_frame, or else it is a field. */
struct sort_key {
	const char *name, *alias, *title;
	struct draft (*of_event)(const struct event *event);
	struct draft (*of_frame)(const struct frame_query *query);
	bool needs_offsets;
	bool numeric;
	bool by_task_or_cpu;
};

static struct draft named(const char *name)
{
	return (struct draft){ .name = *name ? name : NAME_UNKNOWN };
}

static struct draft numbered(int64_t number, const char *owner)
{
	return number < 0 ? named("") : (struct draft){ .number = number, .owner = owner };
}

static struct draft comm_of(const struct event *event)
{
	return named(event->task->comm);
}

static struct draft pid_of(const struct event *event)
{
	struct draft draft = numbered(event->task->pid, event->task->comm);

	draft.stands_in = event->task->tid != event->task->pid;
	return draft;
}

static struct draft tid_of(const struct event *event)
{
	return numbered(event->task->tid, event->task->comm);
}

static struct draft cgroup_of(const struct event *event)
{
	return named(event->cgroup ? event->cgroup->path : "");
}

static struct draft cpu_of(const struct event *event)
{
	return numbered(event->cpu, NULL);
}

static struct draft host_of(const struct event *event)
{
	return named(event->run->host);
}

static struct draft run_of(const struct event *event)
{
	return numbered(event->run->number, NULL);
}

static struct draft event_of(const struct event *event)
{
	return named(event->schema->name);
}

static struct draft dso_of(const struct frame_query *query)
{
	return named(module_name(query->frame->module));
}

/* Keeps what has been written to the scratch buffer, and empties it. */
static uint32_t keep_scratch(struct keyset *set)
{
	uint32_t id = intern_add(&set->texts, buf_bytes(&set->scratch), NULL);

	set->scratch.size = 0;
	return id;
}

static void print_function(const struct keyset *set, const struct frame *frame, bool exact,
			   struct buf *out)
{
	const char *name = frame_symbol_name(frame);

	if (set->detail == DETAIL_BUILDS) {
		buf_put(out, name, stable_name_length(name));
		return;
	}
	buf_puts(out, name);
	if (exact && frame->symbol) {
		buf_puts(out, "+0x");
		buf_hex(out, frame->offset - frame->symbol->start);
	}
}

static void print_address(struct buf *out, uint64_t offset)
{
	buf_puts(out, "0x");
	buf_repeat(out, '0', __builtin_clzll(offset | 1) / 4);
	buf_hex(out, offset);
}

/* Adds @qualifier to the name of a function's value. */
static void qualify(struct keyset *set, const char *name, const char **label, const char **function,
		    const char *qualifier)
{
	buf_printf(&set->scratch, "%s%s", name, qualifier);
	*function = keyset_text(set, keep_scratch(set));
	if (!*label)
		return;
	buf_printf(&set->scratch, "%s%s", *label, qualifier);
	*label = keyset_text(set, keep_scratch(set));
}

/* A qualifier shows only where it tells two rows apart, which keyset_finish() knows at last. */
static void tell_from_namesakes(struct keyset *set, struct draft *draft, const char *qualifier)
{
	const uint32_t name = keyset_add_text(set, draft->name);
	struct namesakes *namesakes = vec_slot(&set->namesakes, name);

	if (!qualifier) {
		namesakes->mixed = true;
	} else if (!namesakes->first) {
		namesakes->first = keyset_text(set, keyset_add_text(set, qualifier));
	} else if (strcmp(namesakes->first, qualifier)) {
		namesakes->several = true;
		qualify(set, draft->name, &draft->label, &draft->function, qualifier);
		return;
	}
	draft->shared_name = name;
}

void keyset_finish(struct keyset *set)
{
	vec_for_each(namesakes, &set->namesakes) {
		if (!namesakes->several || namesakes->mixed || !namesakes->value)
			continue;

		struct key_value *value = &set->values.items[namesakes->value];

		if (value->function)
			continue;

		const struct key_value drafted = *value;
		const char *label = value->label == value->name ? NULL : value->label;

		/* As its namesakes were drafted, so that it does not matter which came first. */
		qualify(set, value->name, &label, &value->function, namesakes->first);
		value->label = label ? label : value->name;
		value->drafted = set->values.count;
		vec_push(&set->values, drafted);
	}
}

void keyset_seal(struct keyset *set)
{
	keyset_finish(set);
	vec_deinit(&set->namesakes);
	id_table_deinit(&set->value_ids);
	id_table_deinit(&set->tuples.ids);
}

static struct draft stable_sym_of(struct keyset *set, const struct frame *frame)
{
	print_function(set, frame, false, &set->scratch);

	struct draft draft = named(keyset_text(set, keep_scratch(set)));

	draft.label = draft.name;
	if (frame->symbol)
		tell_from_namesakes(set, &draft, frame->symbol->qualifier);
	return draft;
}

static struct draft sym_of(const struct frame_query *query)
{
	struct keyset *set = query->set;
	const struct frame *frame = query->frame;
	const uint64_t offset =
		frame->bounds && !query->is_site ? frame->bounds->start : frame->offset;
	struct draft draft = named(frame_symbol_name(frame));

	if (set->detail == DETAIL_BUILDS)
		return stable_sym_of(set, frame);
	if (query->is_site || (set->detail == DETAIL_PEOPLE && !frame->symbol)) {
		struct buf *site = &set->draft_site;

		site->size = 0;
		buf_puts(site, module_name(frame->module));
		buf_puts(site, "+0x");
		buf_hex(site, offset);
		draft.site = buf_string(site);
	}
	if (set->detail == DETAIL_PEOPLE) {
		struct buf *label = &set->draft_label;

		label->size = 0;
		buf_puts(label, frame_in_kernel(frame) ? "[k] " : "[.] ");
		if (frame->symbol)
			print_function(set, frame, query->is_site, label);
		else
			print_address(label, offset);
		draft.label = buf_string(label);
	}
	if (frame->bounds) {
		bounds_print(&set->scratch, frame->bounds);
		draft.function = keyset_text(set, keep_scratch(set));
	} else if (frame->symbol && !query->is_site) {
		tell_from_namesakes(set, &draft, frame->symbol->qualifier);
	}
	return draft;
}

static struct draft srcline_of(const struct frame_query *query)
{
	struct keyset *set = query->set;
	const struct frame *frame = query->frame;

	if (!frame->file || !frame->line)
		return named("");
	buf_printf(&set->scratch, "%s:%u", set->full_paths ? frame->file : path_base(frame->file),
		   frame->line);
	return named(keyset_text(set, keep_scratch(set)));
}

/* A key is a C string, so text that holds a NUL is kept in the form that a terminal gets. */
static const char *keep_bytes(struct keyset *set, struct bytes text)
{
	if (text.size && memchr(text.data, 0, text.size))
		text_plain(&set->scratch, text);
	else
		buf_put(&set->scratch, text.data, text.size);
	return keyset_text(set, keep_scratch(set));
}

/* Programs get what JSON lines have, and people the names of a number. */
static struct draft field_of(struct keyset *set, const struct value *value)
{
	if (value->type == VALUE_TEXT || (value->type == VALUE_CHOICE && value->text.size))
		return (struct draft){ .name = keep_bytes(set, value->text) };

	struct draft draft = { .number = (int64_t)value->number };

	value_print_number(&set->scratch, value);
	draft.name = keyset_text(set, keep_scratch(set));
	draft.is_numeral = value->type != VALUE_ADDRESS &&
			   (value->type != VALUE_REAL || isfinite(value->real));
	if (value->text.size && set->detail == DETAIL_PEOPLE)
		draft.label = keep_bytes(set, value->text);
	return draft;
}

static const struct sort_key sort_keys[] = {
	{ "comm", "command", "Command", .of_event = comm_of },
	{ "pid", "tgid", "Pid:Command", .of_event = pid_of, .by_task_or_cpu = true },
	{ "tid", "thread", "Tid:Command", .of_event = tid_of, .by_task_or_cpu = true },
	{ "dso", "module", "Shared Object", .of_frame = dso_of },
	{ "sym", "symbol", "Symbol", .of_frame = sym_of },
	{ "srcline", NULL, "Source:Line", .of_frame = srcline_of, .needs_offsets = true },
	{ "cgroup", NULL, "Cgroup", .of_event = cgroup_of },
	{ "cpu", NULL, "CPU", .of_event = cpu_of, .numeric = true, .by_task_or_cpu = true },
	{ "host", "hostname", "Host", .of_event = host_of },
	{ "run", NULL, "Run", .of_event = run_of, .numeric = true },
	{ "event", "syscall", "Event", .of_event = event_of },
};

#define FIELD_KEYS_MAX 8

_Static_assert(ARRAY_SIZE(sort_keys) + FIELD_KEYS_MAX <= KEYS_MAX,
	       "a set must have room for every key");

void keyset_deinit(struct keyset *set)
{
	vec_deinit(&set->namesakes);
	id_table_deinit(&set->value_ids);
	vec_deinit(&set->fields);
	arena_deinit(&set->field_keys);
	arena_deinit(&set->labels);
	vec_deinit(&set->values);
	intern_deinit(&set->tuples);
	intern_deinit(&set->texts);
	buf_deinit(&set->scratch);
	buf_deinit(&set->draft_label);
	buf_deinit(&set->draft_site);
}

int keyset_find(const struct keyset *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++)
		if (!strcmp(set->keys[i]->name, name))
			return (int)i;
	return -1;
}

static bool add_key(struct keyset *set, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++) {
		const struct sort_key *key = &sort_keys[i];

		if (strcmp(name, key->name) && strcmp(name, key->alias ?: key->name))
			continue;
		if (keyset_find(set, key->name) < 0)
			set->keys[set->count++] = key;
		if (key->by_task_or_cpu)
			set->by_task_or_cpu = true;
		return true;
	}
	return false;
}

static struct error *add_field_key(struct keyset *set, const char *name, struct filter *filter)
{
	const struct field_ref *field;

	if (keyset_find(set, name) >= 0)
		return NULL;
	if (set->fields.count == FIELD_KEYS_MAX)
		return error_misuse("-s takes at most %d fields", FIELD_KEYS_MAX);
	TRY(filter_add_field(filter, "-s", name, &field));

	struct sort_key *key = arena_new(&set->field_keys, struct sort_key);
	const char *colon = strchr(field->name, ':');

	*key = (struct sort_key){ field->name, .title = colon ? colon + 1 : "Path" };
	set->keys[set->count++] = key;
	vec_push(&set->fields, field);
	return NULL;
}

struct error *keyset_parse(struct keyset *set, const char *list, struct filter *filter)
{
	AUTO(strings_deinit) struct strings names = { 0 };
	AUTO_BUF struct buf known = { 0 };

	parse_list(&names, list);
	vec_for_each(name, &names) {
		if (add_key(set, *name))
			continue;
		if (starts_with(*name, ARGUMENT_PREFIX) || !strcmp(*name, "path")) {
			TRY(add_field_key(set, *name, filter));
			continue;
		}
		for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++)
			buf_printf(&known, " %s", sort_keys[i].name);
		return error_misuse("unknown sort key '%s'; the keys are%s path arg:NAME", *name,
				    buf_string(&known));
	}
	return NULL;
}

void keyset_settle(struct keyset *set, const struct run *run)
{
	if (set->count)
		return;
	/* Tasks that were already running have no names then, but their cgroups do. */
	if (run && (run->flags & (RUN_SYNTH_CGROUP | RUN_SYNTH_TASK)) == RUN_SYNTH_CGROUP)
		add_key(set, "cgroup");
	add_key(set, "comm");
	add_key(set, "dso");
	add_key(set, "sym");
}

bool keyset_needs_offsets(const struct keyset *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->keys[i]->needs_offsets)
			return true;
	return false;
}

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(bytes_of_string(text)) : 0;
}

static bool texts_equal(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* Whether the value @id was made from @draft. The label of a number changes with its owner. */
static bool is_made_from(const struct keyset *set, uint32_t id, size_t position,
			 const struct draft *draft)
{
	const struct key_value *value = &set->values.items[id];

	if (value->drafted)
		value = &set->values.items[value->drafted];
	if (value->position != position || value->number != draft->number ||
	    value->is_numeral != draft->is_numeral || value->function != draft->function)
		return false;
	if (!texts_equal(value->name, draft->name) || !texts_equal(value->site, draft->site))
		return false;
	return !draft->name || !strcmp(value->label, draft->label ? draft->label : draft->name);
}

/* Names are interned, so that equal ones have one address. Returns the id. */
static uint32_t make_value(struct keyset *set, size_t position, const struct draft *draft)
{
	const uint32_t id = MAX(set->values.count, 1);
	struct key_value value = { .number = draft->number,
				   .is_numeral = draft->is_numeral,
				   .position = position,
				   .function = draft->function };

	if (draft->name)
		value.name = keyset_text(set, keyset_add_text(set, draft->name));
	value.label = draft->label ? arena_strdup(&set->labels, draft->label) : value.name;
	value.site = draft->site ? arena_strdup(&set->labels, draft->site) : NULL;
	*vec_slot(&set->values, id) = value;
	return id;
}

static uint32_t add_value(struct keyset *set, size_t position, struct draft draft)
{
	const uint32_t hash = hash_number(hash_text(draft.label ? draft.label : draft.name) +
					  hash_text(draft.site) + (uintptr_t)draft.function +
					  (uint64_t)draft.number * KEYS_MAX + position);
	uint32_t id = id_table_find(&set->value_ids, hash, known,
				    is_made_from(set, known, position, &draft));
	const bool added = !id;

	if (added) {
		id = make_value(set, position, &draft);
		id_table_add(&set->value_ids, hash, id);
	}

	struct key_value *value = &set->values.items[id];

	if (draft.shared_name)
		set->namesakes.items[draft.shared_name].value = id;
	if (!draft.name && (added || (draft.owner && !draft.stands_in))) {
		buf_signed(&set->scratch, draft.number);
		if (draft.owner)
			buf_printf(&set->scratch, ":%s", named(draft.owner).name);
		value->label = keyset_text(set, keep_scratch(set));
	}
	return id;
}

static uint32_t add_tuple(struct keyset *set, const uint32_t *values)
{
	return intern_add(&set->tuples, bytes_of(values, set->count * sizeof(*values)), NULL);
}

uint32_t keyset_origin(struct keyset *set, const struct event *event, const struct value *fields)
{
	uint32_t values[KEYS_MAX] = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		if (set->keys[i]->of_event)
			values[i] = add_value(set, i, set->keys[i]->of_event(event));
		else if (!set->keys[i]->of_frame && fields)
			values[i] = add_value(set, i, field_of(set, fields++));
	}
	return add_tuple(set, values);
}

uint32_t keyset_place(struct keyset *set, const struct frame *frame, bool is_site)
{
	struct frame_query query = { set, frame, is_site };
	uint32_t values[KEYS_MAX] = { 0 };

	for (size_t i = 0; i < set->count; i++)
		if (set->keys[i]->of_frame)
			values[i] = add_value(set, i, set->keys[i]->of_frame(&query));
	return add_tuple(set, values);
}

uint32_t keyset_nowhere(struct keyset *set, const char *name)
{
	uint32_t values[KEYS_MAX] = { 0 };

	for (size_t i = 0; i < set->count; i++)
		if (set->keys[i]->of_frame)
			values[i] = add_value(set, i, named(name));
	return add_tuple(set, values);
}

uint32_t keyset_frame_label(struct keyset *set, const struct frame *frame, bool exact)
{
	if (frame->symbol || set->detail == DETAIL_BUILDS) {
		print_function(set, frame, exact, &set->scratch);
	} else {
		buf_puts(&set->scratch, "0x");
		buf_hex(&set->scratch,
			frame->bounds && !exact ? frame->bounds->start : frame->offset);
	}
	return keep_scratch(set);
}

/* The half of @key that the key at @position belongs to. */
static uint32_t *part_at(const struct keyset *set, struct row_key *key, size_t position)
{
	return set->keys[position]->of_frame ? &key->place : &key->origin;
}

static uint32_t value_id(const struct keyset *set, struct row_key key, size_t position)
{
	uint32_t tuple = *part_at(set, &key, position);

	return tuple ? ((const uint32_t *)intern_key(&set->tuples, tuple).data)[position] : 0;
}

const struct key_value *keyset_value(const struct keyset *set, struct row_key key, size_t position)
{
	uint32_t id = value_id(set, key, position);

	return id ? &set->values.items[id] : NULL;
}

struct row_key keyset_graft(struct keyset *set, struct row_key key, size_t position,
			    struct row_key donor)
{
	uint32_t *part = part_at(set, &key, position);
	struct bytes tuple = intern_key(&set->tuples, *part);
	uint32_t values[KEYS_MAX];

	memcpy(values, tuple.data, tuple.size);
	values[position] = value_id(set, donor, position);
	*part = add_tuple(set, values);
	return key;
}

static int compare_values(const struct key_value *a, const struct key_value *b)
{
	if (a == b || !a || !b)
		return !b - !a;
	if (a->number != b->number)
		return COMPARE(a->number, b->number);

	int order = strcmp(a->label, b->label);

	if (!order)
		order = strcmp(a->function ? a->function : "", b->function ? b->function : "");
	return order ? order : strcmp(a->site ? a->site : "", b->site ? b->site : "");
}

int keyset_compare(const struct keyset *set, struct row_key a, struct row_key b)
{
	for (size_t i = 0; i < set->count; i++) {
		if (*part_at(set, &a, i) == *part_at(set, &b, i))
			continue;

		int order = compare_values(keyset_value(set, a, i), keyset_value(set, b, i));

		if (order)
			return order;
	}
	return COMPARE(map_key(a.origin, a.place), map_key(b.origin, b.place));
}

void keyset_add_columns(const struct keyset *set, struct table *table)
{
	for (size_t i = 0; i < set->count; i++)
		table_column(table, set->keys[i]->title, set->keys[i]->name,
			     set->keys[i]->numeric ? ALIGN_RIGHT : ALIGN_LEFT);
}

void keyset_add_cells(const struct keyset *set, struct row_key key, struct table *table)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct key_value *value = keyset_value(set, key, i);

		if (!value)
			table_skip(table);
		else if (style_is_for_people(table->style))
			table_text(table, value->label);
		else if (value->function && table->style->format != FORMAT_JSON)
			table_text(table, value->function);
		else if (value->is_numeral)
			table_raw(table, bytes_of_string(value->name));
		else if (value->name)
			table_text(table, value->name);
		else
			table_signed(table, value->number);
	}
}
