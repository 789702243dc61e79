#include "script/fields.h"

#include "format/base/buf.h"
#include "format/base/parse.h"

static const struct {
	const char *name;
	enum field field;
} names[] = {
	{ "host", FIELD_HOST },	  { "run", FIELD_RUN },	    { "comm", FIELD_COMM },
	{ "pid", FIELD_PID },	  { "tid", FIELD_TID },	    { "cpu", FIELD_CPU },
	{ "tod", FIELD_TOD },	  { "time", FIELD_TIME },   { "period", FIELD_PERIOD },
	{ "event", FIELD_EVENT }, { "trace", FIELD_TRACE }, { "cgroup", FIELD_CGROUP },
	{ "ip", FIELD_IP },	  { "sym", FIELD_SYM },	    { "symoff", FIELD_SYMOFF },
	{ "dso", FIELD_DSO },	  { "dsoff", FIELD_DSOFF }, { "srcline", FIELD_SRCLINE },
};

static struct error *find_field(const char *name, uint32_t *field)
{
	AUTO_BUF struct buf known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i].name)) {
			*field = names[i].field;
			return NULL;
		}
		buf_printf(&known, "%s%s", i ? ", " : "", names[i].name);
	}
	return error_misuse("-F: unknown field '%s'; the fields are %s", name, buf_string(&known));
}

static bool is_change(const char *word)
{
	return *word == '+' || *word == '-';
}

static struct error *edit_fields(struct field_edit *edit, const char *list)
{
	AUTO(strings_deinit) struct strings words = { 0 };

	parse_list(&words, list);
	if (!is_change(words.items[0]))
		*edit = (struct field_edit){ .removed = UINT32_MAX };
	vec_for_each(word, &words) {
		uint32_t field = 0;

		TRY(find_field(*word + is_change(*word), &field));
		if (is_change(*word) != is_change(words.items[0]))
			return error_misuse("-F %s: give + or - to every field or to none", list);
		if (**word == '-') {
			edit->removed |= field;
			edit->added &= ~field;
		} else {
			edit->added |= field;
		}
	}
	return NULL;
}

struct error *field_choice_add(struct field_choice *choice, const char *text)
{
	if (starts_with(text, "trace:"))
		return edit_fields(&choice->traced, strchr(text, ':') + 1);
	if (starts_with(text, "hw:") || starts_with(text, "sw:"))
		return edit_fields(&choice->samples, strchr(text, ':') + 1);
	TRY(edit_fields(&choice->samples, text));
	return edit_fields(&choice->traced, text);
}

static const struct field_edit *edit_for(const struct field_choice *choice, enum source_kind kind)
{
	return kind == SOURCE_SAMPLES ? &choice->samples : &choice->traced;
}

bool field_choice_is_made(const struct field_choice *choice, enum source_kind kind)
{
	return edit_for(choice, kind)->added || edit_for(choice, kind)->removed;
}

/* perf does not record the CPU when it only samples a command, and so does not print it. */
static bool shows_cpu(const struct run *run)
{
	vec_for_each(source, &run->sources)
		if (source->kind != SOURCE_SAMPLES)
			return true;
	return run->flags & (RUN_SYSTEM_WIDE | RUN_IMPORTED);
}

uint32_t fields_of_run(const struct run *run)
{
	return FIELD_COMM | FIELD_TID | FIELD_TIME | FIELD_EVENT | (shows_cpu(run) ? FIELD_CPU : 0);
}

uint32_t field_choice_apply(const struct field_choice *choice, uint32_t fields,
			    const struct source *source)
{
	enum source_kind kind = source ? source->kind : SOURCE_SAMPLES;
	const struct field_edit *edit = edit_for(choice, kind);

	fields |= kind == SOURCE_SAMPLES ? FIELD_PERIOD : FIELD_TRACE;
	if (kind == SOURCE_SAMPLES || source->flags & SOURCE_STACKS)
		fields |= FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
	fields &= ~edit->removed;
	/* Taking away a symbol or a module takes the offset within it too. */
	if (!(fields & FIELD_SYM))
		fields &= ~FIELD_SYMOFF;
	fields |= edit->added;
	fields |= fields & FIELD_SYMOFF ? FIELD_SYM : 0;
	return fields | (fields & FIELD_DSOFF ? FIELD_DSO : 0);
}
