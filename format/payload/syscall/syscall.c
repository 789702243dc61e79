#include "format/payload/syscall/syscall.h"

#include "format/base/text.h"
#include "format/payload/syscall/lead.h"
#include "format/payload/syscall/pointee.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/select.h"

struct state {
	const struct payload_options *options;
	struct trace_settings settings;
	struct descriptors descriptors;	   /* of the call that is being printed */
	struct buf paths, inputs, decoded; /* members of JSON objects that follow "args" */
};

struct layout {
	struct signature signature;
	struct arena arena;
};

static void *syscall_create(const struct payload_options *options)
{
	struct state *state = mem_new(struct state);

	state->settings = options->syscalls;
	state->options = options;
	return state;
}

static void syscall_destroy(void *context)
{
	struct state *state = context;

	vec_deinit(&state->descriptors);
	buf_deinit(&state->paths);
	buf_deinit(&state->inputs);
	buf_deinit(&state->decoded);
	free(state);
}

static void syscall_release(void *context)
{
	struct layout *layout = context;

	arena_deinit(&layout->arena);
	free(layout);
}

static struct error *syscall_parse(UNUSED void *state, const struct schema *schema, void **result)
{
	struct layout *layout = mem_new(struct layout);
	struct error *error = signature_parse(schema->detail, &layout->arena, &layout->signature);

	if (error)
		syscall_release(take(layout));
	*result = layout;
	return error;
}

static bool call_fits(const struct event *event, const struct signature *signature,
		      struct call *call)
{
	if (!call_parse(event->data, call) || call->count != signature->count)
		return false;

	struct cursor pieces = cursor_over(call->pieces);
	struct piece piece;

	while (piece_next(&pieces, &piece))
		;
	return cursor_ok(&pieces);
}

/*
 * Prints a pointer argument. If it was captured in both directions, the output follows the input
 * with nothing between them, and the result is where it starts; otherwise 0.
 */
static size_t print_directions(struct call_printer *printer, const struct shape *shape,
			       uint32_t slot, uint64_t address)
{
	size_t start = printer->out->size;
	struct piece first, second;

	printer->truncated = printer->unreadable = printer->left_raw = false;
	if (!call_printer_take(printer, 0, slot, &first)) {
		address_print(printer->out, address, printer->json);
		return 0;
	}
	call_printer_follow(printer, shape, address, &first);
	if (!call_printer_take(printer, 0, slot, &second))
		return 0;

	size_t middle = printer->out->size;

	call_printer_follow(printer, shape, address, &second);
	if (printer->out->size - middle != middle - start ||
	    memcmp(printer->out->data + start, printer->out->data + middle, middle - start))
		return middle;
	printer->out->size = middle;
	return 0;
}

/* Text. */

static void buf_insert(struct buf *out, size_t at, const char *text)
{
	size_t length = strlen(text);

	buf_room(out, length);
	memmove(out->data + at + length, out->data + at, out->size - at);
	memcpy(out->data + at, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
	out->size += length;
}

static void put_register(struct call_printer *printer, const struct shape *shape, uint32_t slot,
			 uint64_t value)
{
	struct piece path;

	if (shape->kind == SHAPE_POINTER) {
		size_t output = print_directions(printer, shape, slot, value);

		if (output)
			buf_insert(printer->out, output, " => ");
		return;
	}
	number_text(printer->out, shape, value);

	bool has_path = call_printer_take(printer, 0, slot, &path);

	if (printer->descriptors && shape->style == STYLE_DESCRIPTOR &&
	    descriptors_annotate(printer->descriptors, value, slot == SLOT_RESULT, printer->out))
		return;
	if (has_path)
		string_quote(printer->out, path.bytes, QUOTE_PATH);
}

static bool is_hidden(const struct trace_settings *settings, const struct signature *signature,
		      const struct call *call, uint32_t index)
{
	if (settings->show_zeros || call->args[index] ||
	    number_zero_matters(signature->parameters[index].shape))
		return false;
	/* Without names, an argument is known only by its position. */
	return settings->show_arg_names || index + 1 == call->count ||
	       is_hidden(settings, signature, call, index + 1);
}

static void put_arguments(struct call_printer *printer, const struct trace_settings *settings,
			  const struct signature *signature, const struct call *call)
{
	struct buf *out = printer->out;
	bool first = true;

	buf_putc(out, '(');
	for (uint32_t i = 0; i < call->count; i++) {
		if (is_hidden(settings, signature, call, i))
			continue;
		if (!first)
			buf_puts(out, ", ");
		first = false;
		if (settings->show_arg_names) {
			buf_puts(out, signature->parameters[i].name);
			buf_puts(out, ": ");
		}
		put_register(printer, signature->parameters[i].shape, i, call->args[i]);
	}
	buf_putc(out, ')');
}

static void put_error(struct buf *out, const struct call *call, int64_t ret)
{
	if (!(call->flags & CALL_HAS_ERROR)) {
		buf_printf(out, "-1 (errno %d)", (int)-ret);
		return;
	}
	/* The program never sees these: the call is made again, or fails with EINTR. */
	buf_puts(out, starts_with(call->error_name, "ERESTART") && ret <= -512 ? "? " : "-1 ");
	text_plain(out, bytes_of_string(call->error_name));
	buf_puts(out, " (");
	text_plain(out, bytes_of_string(call->error_text));
	buf_putc(out, ')');
}

static void put_result(struct call_printer *printer, const struct signature *signature,
		       const struct call *call, const struct event *event)
{
	struct buf *out = printer->out;

	buf_puts(out, event->type == EVENT_SYSCALL_PENDING ? " ... <pending>" : " = ");
	if (event->flags & EVENT_UNFINISHED)
		buf_puts(out, "? <unfinished>");
	else if (event_failed(event))
		put_error(out, call, event->ret);
	else if (event_has_result(event))
		put_register(printer, signature->result, SLOT_RESULT, event->ret);
	if (call->flags & CALL_DENIED)
		buf_puts(out, " <seccomp>");
	if (call->flags & CALL_EARLY)
		buf_puts(out, " <began earlier>");
}

/* From the opening parenthesis on. The result is aligned if the line starts at @line. */
static void put_call(struct state *state, const struct layout *layout, const struct event *event,
		     struct buf *out, const size_t *line)
{
	size_t alignment = line ? state->settings.args_alignment : 0;
	struct call call;

	if (!call_fits(event, &layout->signature, &call)) {
		buf_puts(out, "(<malformed> ");
		buf_hex_bytes(out, event->data);
		buf_putc(out, ')');
		return;
	}

	struct call_printer printer = call_printer_begin(&call, out, false);
	AUTO_BUF struct buf dump = { 0 };

	printer.short_stat = state->settings.short_stat;
	printer.raw_buffers = state->settings.raw_buffers;
	printer.dump = line && state->settings.hex_dump ? &dump : NULL;
	if (state->settings.decode_fds) {
		descriptors_read(&state->descriptors, &call);
		printer.descriptors = &state->descriptors;
	}
	put_arguments(&printer, &state->settings, &layout->signature, &call);
	/* A character takes at most four bytes, so most long lines need not be measured. */
	if (alignment && out->size - *line < 4 * alignment) {
		size_t width = text_width(bytes_of(out->data + *line, out->size - *line));

		buf_repeat(out, ' ', alignment - MIN(alignment, width));
	}
	put_result(&printer, &layout->signature, &call, event);
	if (dump.size)
		buf_put(out, dump.data, dump.size);
}

static void put_abi(struct buf *out, const struct layout *layout)
{
	if (layout->signature.flags & SIGNATURE_FOREIGN)
		buf_printf(out, "[%s] ", layout->signature.abi);
}

static void syscall_line(void *context, void *layout, const struct event *event, struct buf *out)
{
	struct state *state = context;
	size_t line = out->size;

	lead_put(state->options, event, out);
	put_abi(out, layout);
	text_plain(out, bytes_of_string(event->schema->name));
	put_call(state, layout, event, out, &line);
}

static void syscall_text(void *state, void *layout, const struct event *event, struct buf *out)
{
	put_abi(out, layout);
	put_call(state, layout, event, out, NULL);
}

/* JSON. */

static struct buf *add_member(struct buf *members, const char *name)
{
	buf_puts(members, members->size ? ",\"" : "\"");
	buf_puts(members, name);
	buf_puts(members, "\":");
	return members;
}

static void add_path(struct state *state, struct call_printer *printer, uint32_t slot,
		     const char *name)
{
	struct piece path;

	if (call_printer_take(printer, 0, slot, &path))
		text_json(add_member(&state->paths, name), path.bytes);
}

/* Prints the argument at which @printer stands once more, now with what its buffers hold. */
static void add_decoded(struct state *state, struct call_printer printer,
			const struct parameter *parameter, uint32_t slot, uint64_t value)
{
	struct piece piece;

	printer.out = add_member(&state->decoded, parameter->name);
	printer.raw_buffers = false;

	size_t start = printer.out->size;

	while (call_printer_take(&printer, 0, slot, &piece)) {
		printer.out->size = start;
		call_printer_follow(&printer, parameter->shape, value, &piece);
	}
}

static void json_argument(struct state *state, struct call_printer *printer, struct json_args *args,
			  const struct parameter *parameter, uint32_t slot, uint64_t value)
{
	struct buf *out = json_args_key(args, parameter->name);
	size_t start = out->size;

	if (parameter->shape->kind == SHAPE_NUMBER) {
		number_json(out, parameter->shape, value);
		add_path(state, printer, slot, parameter->name);
		return;
	}

	struct call_printer before = *printer;
	size_t output = print_directions(printer, parameter->shape, slot, value);

	if (printer->left_raw)
		add_decoded(state, before, parameter, slot, value);
	if (output) {
		buf_put(add_member(&state->inputs, parameter->name), out->data + start,
			output - start);
		memmove(out->data + start, out->data + output, out->size - output);
		out->size -= output - start;
	}
	if (printer->truncated)
		json_args_truncated(args, parameter->name);
	if (printer->unreadable)
		json_args_unreadable(args, parameter->name);
}

static void put_object(struct json_args *args, const char *key, struct buf *members)
{
	if (!members->size)
		return;

	struct buf *out = json_args_beside(args, key);

	buf_putc(out, '{');
	buf_put(out, members->data, members->size);
	buf_putc(out, '}');
	members->size = 0;
}

static void syscall_json(void *context, void *parsed, const struct event *event,
			 struct json_args *args)
{
	struct state *state = context;
	const struct signature *signature = &((struct layout *)parsed)->signature;
	struct call call;

	if (!call_fits(event, signature, &call)) {
		buf_puts(json_args_beside(args, "malformed"), "true");
		return;
	}

	struct call_printer printer = call_printer_begin(&call, args->out, true);

	printer.raw_buffers = true;
	for (uint32_t i = 0; i < call.count; i++)
		json_argument(state, &printer, args, &signature->parameters[i], i, call.args[i]);
	add_path(state, &printer, SLOT_RESULT, "ret");
	put_object(args, "paths", &state->paths);
	put_object(args, "inputs", &state->inputs);
	put_object(args, "decoded", &state->decoded);
	descriptors_read(&state->descriptors, &call);
	if (state->descriptors.count)
		descriptors_json(&state->descriptors, json_args_beside(args, "descriptors"));
	if (signature->flags & SIGNATURE_FOREIGN)
		text_json(json_args_beside(args, "abi"), bytes_of_string(signature->abi));
	if (call.flags & CALL_HAS_ERROR)
		text_json(json_args_beside(args, "error"), bytes_of_string(call.error_name));
	if (call.flags & CALL_DENIED)
		buf_puts(json_args_beside(args, "seccomp"), "true");
	if (call.flags & CALL_EARLY)
		buf_puts(json_args_beside(args, "began_earlier"), "true");
}

/* Fields. */

static void syscall_list(void *layout, struct intern *names)
{
	signature_list_fields(&((struct layout *)layout)->signature, names);
}

static void syscall_visit(void *layout, const struct event *event, const char *const *path,
			  struct visitor *visitor)
{
	const struct signature *signature = &((struct layout *)layout)->signature;
	struct call call;

	if (call_parse(event->data, &call) && call.count == signature->count)
		call_visit(signature, &call, path, visitor);
}

static void syscall_strip(UNUSED void *layout, struct event *event, UNUSED struct buf *room)
{
	event->data = call_strip(event->data);
}

const struct payload_ops syscall_payload = {
	.create = syscall_create,
	.destroy = syscall_destroy,
	.parse = syscall_parse,
	.release = syscall_release,
	.text = syscall_text,
	.json = syscall_json,
	.line = syscall_line,
	.list = syscall_list,
	.visit = syscall_visit,
	.strip = syscall_strip,
};
