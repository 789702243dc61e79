#include "format/payload/function.h"

#include "format/base/text.h"
#include "format/payload/syscall/pointee.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/select.h"

#define RESULT_STRING "ret_string"

struct layout {
	struct function_type type;
	struct arena arena;
};

/* An event's data, and the state of printing it. */
struct invocation {
	uint64_t unknown;
	struct call call;
	struct call_printer printer;
	struct piece arguments;
};

void function_type_encode(const struct function_type *type, struct buf *out)
{
	const struct shape *roots[] = { type->arguments, type->result };

	shapes_encode(roots, ARRAY_SIZE(roots), out);
}

void function_call_encode(uint64_t unknown, struct buf *out)
{
	buf_varint(out, unknown);
}

static void function_release(void *parsed)
{
	struct layout *layout = parsed;

	arena_deinit(&layout->arena);
	free(layout);
}

static struct error *function_parse(UNUSED void *state, const struct schema *schema, void **result)
{
	struct layout *layout = mem_new(struct layout);
	struct cursor in = cursor_over(schema->detail);
	const struct shape *roots[2];

	shapes_parse(&in, &layout->arena, roots, ARRAY_SIZE(roots));
	layout->type = (struct function_type){ roots[0], roots[1] };
	if (!roots[0] || roots[0]->kind != SHAPE_STRUCT || roots[0]->count > FUNCTION_MAX_ARGS)
		cursor_fail(&in, "the arguments are not a struct of at most 64 members");
	if (roots[1] && roots[1]->kind != SHAPE_NUMBER)
		cursor_fail(&in, "the result is not a number");
	if (!cursor_ok(&in)) {
		function_release(layout);
		return error_new("byte %zu of its type: %s", cursor_offset(&in), in.problem);
	}
	*result = layout;
	return NULL;
}

/* False if the data is malformed. Otherwise the printer stands behind the first piece. */
static bool invocation_begin(struct invocation *invocation, const struct event *event,
			     struct buf *out, bool json)
{
	struct cursor in = cursor_over(event->data);

	invocation->unknown = cursor_varint(&in);
	invocation->call = (struct call){ .pieces = cursor_rest(&in) };
	invocation->printer = call_printer_begin(&invocation->call, out, json);
	return cursor_ok(&in) &&
	       call_printer_take(&invocation->printer, 0, 0, &invocation->arguments);
}

/* False, with nothing printed, if argument @index has no value. */
static bool print_argument(struct invocation *invocation, const struct shape *arguments,
			   uint32_t index)
{
	const struct member *member = &arguments->members[index];
	struct view view;

	invocation->printer.truncated = invocation->printer.unreadable = false;
	if (invocation->unknown >> index & 1 ||
	    !member_view(member, view_of_piece(&invocation->arguments, arguments), &view))
		return false;
	call_printer_value(&invocation->printer, member->shape, view);
	return true;
}

/* The string that the call returned, if it could be read. No argument can be printed after this. */
static bool take_result_string(struct invocation *invocation, struct piece *string)
{
	return call_printer_take(&invocation->printer, 0, SLOT_RESULT, string) &&
	       string->state != PIECE_UNREADABLE;
}

static void put_result(struct invocation *invocation, const struct shape *result,
		       const struct event *event, struct buf *out)
{
	struct piece string;

	if (event->flags & EVENT_UNFINISHED) {
		buf_puts(out, " = ? <unfinished>");
	} else if (take_result_string(invocation, &string)) {
		buf_puts(out, " = ");
		string_quote(out, string.bytes, QUOTE_TEXT);
		buf_puts(out, string.state == PIECE_TRUNCATED ? "..." : "");
	} else if (result && event_has_result(event)) {
		buf_puts(out, " = ");
		number_text(out, result, event->ret);
	} else if (result) {
		buf_puts(out, " = ?");
	}
}

static void function_text(UNUSED void *state, void *layout, const struct event *event,
			  struct buf *out)
{
	const struct function_type *type = &((struct layout *)layout)->type;
	struct invocation invocation;

	if (!invocation_begin(&invocation, event, out, false)) {
		buf_puts(out, "(<malformed>)");
		return;
	}
	buf_putc(out, '(');
	for (uint32_t i = 0; i < type->arguments->count; i++) {
		buf_puts(out, i ? ", " : "");
		buf_puts(out, type->arguments->members[i].name);
		buf_puts(out, ": ");
		if (!print_argument(&invocation, type->arguments, i))
			buf_putc(out, '?');
	}
	buf_putc(out, ')');
	put_result(&invocation, type->result, event, out);
}

static void function_json(UNUSED void *state, void *layout, const struct event *event,
			  struct json_args *args)
{
	const struct shape *arguments = ((struct layout *)layout)->type.arguments;
	struct invocation invocation;

	if (!invocation_begin(&invocation, event, args->out, true)) {
		buf_puts(json_args_beside(args, "malformed"), "true");
		return;
	}
	for (uint32_t i = 0; i < arguments->count; i++) {
		const char *name = arguments->members[i].name;
		struct buf *out = json_args_key(args, name);
		bool known = print_argument(&invocation, arguments, i);

		if (!known)
			buf_puts(out, "null");
		if (!known || invocation.printer.unreadable)
			json_args_unreadable(args, name);
		if (invocation.printer.truncated)
			json_args_truncated(args, name);
	}

	struct piece string;

	if (!take_result_string(&invocation, &string))
		return;
	text_json(json_args_beside(args, RESULT_STRING), string.bytes);
	if (string.state == PIECE_TRUNCATED)
		json_args_truncated(args, RESULT_STRING);
}

static void function_list(void *layout, struct intern *names)
{
	const struct function_type *type = &((struct layout *)layout)->type;

	struct_list_fields(type->arguments, names);
	if (type->result && type->result->style == STYLE_ADDRESS)
		intern_string(names, RESULT_STRING);
}

static void function_visit(void *layout, const struct event *event, const char *const *path,
			   struct visitor *visitor)
{
	const struct shape *arguments = ((struct layout *)layout)->type.arguments;
	struct invocation invocation;
	struct piece string;
	uint32_t index = 0;

	while (index < arguments->count && strcmp(arguments->members[index].name, path[0]))
		index++;
	if (!invocation_begin(&invocation, event, NULL, false))
		return;
	if (index < arguments->count) {
		if (!(invocation.unknown >> index & 1))
			root_visit(arguments, &invocation.call, path, visitor);
	} else if (!strcmp(path[0], RESULT_STRING) && !path[1] &&
		   take_result_string(&invocation, &string)) {
		struct value value = value_of_text(string.bytes);

		visitor->accept(visitor, &value);
	}
}

/* The arguments themselves stay, as a syscall's registers do. */
static void function_strip(UNUSED void *layout, struct event *event, struct buf *room)
{
	struct invocation invocation;

	if (invocation_begin(&invocation, event, NULL, false)) {
		function_call_encode(invocation.unknown, room);
		piece_encode(&invocation.arguments, room);
	}
	event->data = buf_bytes(room);
}

const struct payload_ops function_payload = {
	.parse = function_parse,
	.release = function_release,
	.text = function_text,
	.json = function_json,
	.list = function_list,
	.visit = function_visit,
	.strip = function_strip,
};
