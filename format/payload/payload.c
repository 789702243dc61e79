#include "format/payload/payload.h"

#include "format/base/intern.h"
#include "format/base/json.h"
#include "format/payload/fields.h"
#include "format/payload/function.h"
#include "format/payload/sdt/sdt.h"
#include "format/payload/syscall/syscall.h"
#include "format/payload/tracepoint/tracepoint.h"

/* By the kind of the source. */
static const struct payload_ops *const kinds[] = {
	[SOURCE_TRACEPOINT] = &tracepoint_payload, [SOURCE_SDT] = &sdt_payload,
	[SOURCE_SYSCALLS] = &syscall_payload,	   [SOURCE_SCHED] = &fields_payload,
	[SOURCE_FUNCTION] = &function_payload,	   [SOURCE_SIGNALS] = &signal_payload,
	[SOURCE_IO_URING] = &uring_payload,
};

struct parsed {
	const struct payload_ops *ops; /* NULL if the schema is not understood */
	void *state, *layout;
};

struct payloads {
	const struct payload_options *options;
	void *states[ARRAY_SIZE(kinds)];

	/* Every segment repeats its schemas, and each is parsed only the first time. */
	struct intern schemas;
	VEC(struct parsed) parsed; /* by the number in @schemas */
	uint64_t segment;
	VEC(uint32_t) numbers; /* by the id of a schema in @segment */
	struct map unnumbered; /* the same by address, for a schema that no reader made */

	struct json_args args;
	struct buf stripped;
};

struct payloads *payloads_create(const struct payload_options *options)
{
	static const struct payload_options none;
	struct payloads *payloads = mem_new(struct payloads);

	payloads->options = options ?: &none;
	return payloads;
}

void payloads_destroy(struct payloads *payloads)
{
	if (!payloads)
		return;
	vec_for_each(parsed, &payloads->parsed)
		if (parsed->ops && parsed->ops->release)
			parsed->ops->release(parsed->layout);
	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
		if (kinds[kind] && payloads->states[kind])
			kinds[kind]->destroy(payloads->states[kind]);
	intern_deinit(&payloads->schemas);
	vec_deinit(&payloads->parsed);
	vec_deinit(&payloads->numbers);
	map_deinit(&payloads->unnumbered);
	buf_deinit(&payloads->stripped);
	buf_deinit(&payloads->args.truncated);
	buf_deinit(&payloads->args.unreadable);
	buf_deinit(&payloads->args.beside);
	free(payloads);
}

static struct parsed parse_schema(struct payloads *payloads, size_t kind,
				  const struct schema *schema)
{
	if (!kinds[kind])
		return (struct parsed){ 0 };
	if (kinds[kind]->create && !payloads->states[kind])
		payloads->states[kind] = kinds[kind]->create(payloads->options);

	struct parsed parsed = { kinds[kind], payloads->states[kind], NULL };
	struct error *error = parsed.ops->parse(parsed.state, schema, &parsed.layout);

	if (!error)
		return parsed;
	warner_say(&payloads->options->warner, "%s: %s; its data is shown in hex", schema->name,
		   error->message);
	error_free(error);
	return (struct parsed){ 0 };
}

static uint32_t add_schema(struct payloads *payloads, const struct event *event)
{
	struct schema schema = *event->schema;
	uint32_t kind = event_kinds[event->type].source;
	size_t name_size = strlen(schema.name) + 1;
	AUTO_BUF struct buf key = { 0 };
	bool added;

	buf_le(&key, kind, sizeof(kind));
	buf_put(&key, schema.name, name_size);
	buf_put(&key, schema.detail.data, schema.detail.size);

	uint32_t number = intern_add(&payloads->schemas, buf_bytes(&key), &added);

	if (added) {
		schema.name = intern_text(&payloads->schemas, number) + sizeof(kind);
		schema.detail.data = (const uint8_t *)schema.name + name_size;
		*vec_slot(&payloads->parsed, number) = parse_schema(payloads, kind, &schema);
	}
	return number;
}

static const struct parsed *find_parsed(struct payloads *payloads, const struct event *event)
{
	if (!event->segment) {
		uintptr_t key = (uintptr_t)event->schema;

		if (!map_get(&payloads->unnumbered, key))
			map_put(&payloads->unnumbered, key, add_schema(payloads, event));
		return &payloads->parsed.items[map_get(&payloads->unnumbered, key)];
	}
	if (payloads->segment != event->segment) {
		payloads->segment = event->segment;
		payloads->numbers.count = 0;
	}

	uint32_t *number = vec_slot(&payloads->numbers, event->schema->handle.id);

	if (!*number)
		*number = add_schema(payloads, event);
	return &payloads->parsed.items[*number];
}

void payloads_list(struct payloads *payloads, const struct event *event, struct intern *names)
{
	const struct parsed *parsed = find_parsed(payloads, event);

	if (parsed->ops)
		parsed->ops->list(parsed->layout, names);
}

void payloads_visit(struct payloads *payloads, const struct event *event, const char *const *path,
		    struct visitor *visitor)
{
	const struct parsed *parsed = find_parsed(payloads, event);

	if (parsed->ops)
		parsed->ops->visit(parsed->layout, event, path, visitor);
}

void payloads_strip(struct payloads *payloads, struct event *event)
{
	const struct payload_ops *ops = kinds[event_kinds[event->type].source];

	payloads->stripped.size = 0;
	if (ops)
		ops->strip(find_parsed(payloads, event)->layout, event, &payloads->stripped);
	else
		event->data.size = 0;
}

void payloads_text(struct payloads *payloads, const struct event *event, struct buf *out)
{
	const struct parsed *parsed = find_parsed(payloads, event);

	if (parsed->ops) {
		parsed->ops->text(parsed->state, parsed->layout, event, out);
	} else if (event->data.size) {
		buf_puts(out, "raw=");
		buf_hex_bytes(out, event->data);
	}
}

bool payloads_line(struct payloads *payloads, const struct event *event, struct buf *out)
{
	const struct parsed *parsed = find_parsed(payloads, event);

	if (!parsed->ops || !parsed->ops->line)
		return false;
	parsed->ops->line(parsed->state, parsed->layout, event, out);
	return true;
}

struct buf *json_args_key(struct json_args *args, const char *name)
{
	if (args->count++)
		buf_putc(args->out, ',');
	text_json(args->out, bytes_of_string(name));
	buf_putc(args->out, ':');
	return args->out;
}

struct buf *json_args_beside(struct json_args *args, const char *name)
{
	return json_key(&args->beside, name);
}

static void add_name(struct buf *list, const char *name)
{
	if (list->size)
		buf_putc(list, ',');
	text_json(list, bytes_of_string(name));
}

void json_args_truncated(struct json_args *args, const char *name)
{
	add_name(&args->truncated, name);
}

void json_args_unreadable(struct json_args *args, const char *name)
{
	add_name(&args->unreadable, name);
}

/* Inside the object, or after it. */
static struct buf *put_key(struct json_args *args, const char *key, bool inside)
{
	return inside ? json_args_key(args, key) : json_key(args->out, key);
}

static void put_list(struct json_args *args, const char *key, struct buf *list, bool inside)
{
	if (list->size)
		buf_printf(put_key(args, key, inside), "[%s]", buf_string(list));
	list->size = 0;
}

static void put_members(struct payloads *payloads, const struct event *event, struct buf *out,
			bool inside)
{
	const struct parsed *parsed = find_parsed(payloads, event);
	struct json_args *args = &payloads->args;

	args->out = out;
	args->count = 0;
	if (parsed->ops)
		parsed->ops->json(parsed->state, parsed->layout, event, args);
	if (!inside)
		buf_putc(out, '}');
	if (args->beside.size) {
		size_t comma = inside && !args->count++;

		buf_put(out, args->beside.data + comma, args->beside.size - comma);
		args->beside.size = 0;
	}
	put_list(args, "truncated", &args->truncated, inside);
	put_list(args, "unreadable", &args->unreadable, inside);
	if (!parsed->ops && event->data.size) {
		buf_putc(put_key(args, "raw", inside), '"');
		buf_hex_bytes(out, event->data);
		buf_putc(out, '"');
	}
}

void payloads_json(struct payloads *payloads, const struct event *event, struct buf *out)
{
	if (event->type == EVENT_SAMPLE)
		return;
	buf_puts(out, ",\"args\":{");
	put_members(payloads, event, out, false);
}

struct json_args *payloads_json_members(struct payloads *payloads, const struct event *event,
					struct buf *out)
{
	put_members(payloads, event, out, true);
	return &payloads->args;
}
