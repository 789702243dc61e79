#include "format/payload/syscall/select.h"

#include "format/payload/syscall/pointee.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/sockaddr.h"

/* Types may share their parts, so a few of them can spell any number of paths. */
#define LISTED_MAX 4096

struct selection {
	struct call_printer printer; /* walks the pieces, and prints into the visitor's scratch */
	struct visitor *visitor;
};

static void select_in(struct selection *selection, const struct shape *shape, struct view view,
		      const char *const *path);

static void give(const struct selection *selection, struct value value)
{
	selection->visitor->accept(selection->visitor, &value);
}

static void give_number(const struct selection *selection, const struct shape *shape,
			uint64_t number)
{
	struct buf *scratch = selection->visitor->scratch;
	struct value value = { shape_is_signed(shape) ? VALUE_SIGNED : VALUE_UNSIGNED,
			       .number = number_extend(shape, number) };

	if (shape->style == STYLE_ADDRESS)
		value.type = VALUE_ADDRESS;
	if (shape->style == STYLE_REAL)
		value = (struct value){ VALUE_REAL, .real = number_real(shape, number) };
	if (selection->visitor->wants_text && (shape->count || shape->style == STYLE_OCTAL)) {
		scratch->size = 0;
		number_text(scratch, shape, number);
		value.text = buf_bytes(scratch);
	}
	give(selection, value);
}

/* A struct or a list, as a line of kt-script has it. */
static void give_whole(const struct selection *selection, const struct shape *shape,
		       struct view view)
{
	struct call_printer printer = selection->printer;

	if (!selection->visitor->wants_text)
		return;
	printer.out->size = 0;
	call_printer_value(&printer, shape, view);
	give(selection, value_of_text(buf_bytes(printer.out)));
}

static void select_pointee(struct selection *selection, const struct shape *pointer,
			   const struct piece *piece, const char *const *path)
{
	if (piece->state != PIECE_UNREADABLE)
		select_in(selection, pointer->inner, view_of_piece(piece, pointer->inner), path);
}

static void select_pointer(struct selection *selection, const struct shape *shape, struct view view,
			   const char *const *path)
{
	struct piece child;

	if (call_printer_take_child(&selection->printer, view, &child))
		select_pointee(selection, shape, &child, path);
	else if (!*path)
		give(selection, (struct value){ VALUE_ADDRESS, .number = view_number(view) });
}

static void select_member(struct selection *selection, const struct shape *shape, struct view view,
			  const char *const *path)
{
	for (const struct member *member = shape->members; member < shape->members + shape->count;
	     member++) {
		struct view part;

		if (strcmp(member->name, *path) || !member_view(member, view, &part))
			continue;
		if (view_hides_member(view, shape, member - shape->members))
			return;
		if (!member->bit_size)
			select_in(selection, member->shape, part, path + 1);
		else if (!path[1])
			give_number(selection, member->shape, member_bits(member, part));
		return;
	}
}

static void select_items(struct selection *selection, const struct shape *shape, struct view view,
			 const char *const *path)
{
	uint64_t wanted = 0;
	bool one = path_word_is_index(*path, &wanted);
	struct view item;

	for (size_t at = 0, index = 0; list_next(shape, view, &at, &item); index++)
		if (!one || index == wanted)
			select_in(selection, shape->inner, item, path + one);
}

static void select_leaf(const struct selection *selection, const struct shape *shape,
			struct view view)
{
	if (shape->kind == SHAPE_NUMBER || shape->kind == SHAPE_TALLY) {
		if (view.bytes.size == shape->size)
			give_number(selection, shape, view_number(view));
	} else if (shape->kind == SHAPE_BITS) {
		for (size_t bit = 0; bit < 8 * view.bytes.size; bit++)
			if (view.bytes.data[bit / 8] >> bit % 8 & 1)
				give_number(selection, shape->inner, shape->first + bit);
	} else if (view_holds_number(view, shape->inner)) {
		give_number(selection, shape->inner, view_number(view));
	} else {
		struct buf *scratch = selection->visitor->scratch;

		scratch->size = 0;
		give(selection, value_of_text(network_address_format(shape, view.bytes, scratch) ?
						      buf_bytes(scratch) :
						      view_string(view, shape)));
	}
}

static bool is_compound(const struct shape *shape)
{
	return shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_ARRAY ||
	       shape->kind == SHAPE_RECORDS || shape->kind == SHAPE_BITS ||
	       shape->kind == SHAPE_SOCKADDR;
}

static void select_in(struct selection *selection, const struct shape *shape, struct view view,
		      const char *const *path)
{
	/* A buffer as a whole stays a string, as in JSON. */
	if (*path || shape->kind != SHAPE_BYTES)
		shape = view_true_shape(view, shape);
	if (!*path && is_compound(shape))
		give_whole(selection, shape, view);
	switch (shape->kind) {
	case SHAPE_POINTER:
		select_pointer(selection, shape, view, path);
		break;
	case SHAPE_STRUCT:
		if (*path)
			select_member(selection, shape, view, path);
		break;
	case SHAPE_ARRAY:
	case SHAPE_RECORDS:
		select_items(selection, shape, view, path);
		break;
	case SHAPE_SOCKADDR:
		if (*path && !path[1])
			sockaddr_visit(shape->inner, view.bytes, *path, selection->visitor);
		break;
	default:
		if (!*path)
			select_leaf(selection, shape, view);
	}
}

/* Of an argument that was copied in both directions, the output counts, as in JSON. */
static void select_argument(struct selection *selection, const struct shape *shape, uint32_t slot,
			    uint64_t bits, const char *const *path)
{
	struct piece piece;

	if (shape->kind == SHAPE_NUMBER) {
		if (!*path)
			give_number(selection, shape, bits);
	} else if (call_printer_take(&selection->printer, 0, slot, &piece)) {
		struct call_printer ahead = selection->printer;

		if (call_printer_take(&ahead, 0, slot, &piece))
			selection->printer = ahead;
		select_pointee(selection, shape, &piece, path);
	} else if (!*path) {
		give(selection, (struct value){ VALUE_ADDRESS, .number = bits });
	}
}

static bool names_a_file(const struct parameter *parameter)
{
	static const char *const names[] = { "filename", "pathname", "path", "oldname" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(parameter->name, names[i]))
			return parameter->shape->kind == SHAPE_POINTER &&
			       parameter->shape->inner->kind == SHAPE_TEXT;
	return false;
}

struct bytes call_path(const struct signature *signature, const struct call *call)
{
	struct cursor pieces = cursor_over(call->pieces);
	struct bytes name = { 0 }, descriptor = { 0 };

	for (struct piece piece; piece_next(&pieces, &piece);) {
		if (piece.depth || piece.state == PIECE_UNREADABLE)
			continue;
		if (piece.slot == SLOT_RESULT)
			return piece.bytes;
		if (piece.slot >= signature->count)
			continue;

		const struct parameter *parameter = &signature->parameters[piece.slot];

		if (!descriptor.size && parameter->shape->kind == SHAPE_NUMBER)
			descriptor = piece.bytes;
		else if (!name.size && names_a_file(parameter))
			name = view_string((struct view){ &piece, piece.bytes },
					   parameter->shape->inner);
	}
	return name.size ? name : descriptor;
}

void call_visit(const struct signature *signature, const struct call *call, const char *const *path,
		struct visitor *visitor)
{
	struct selection selection = { call_printer_begin(call, visitor->scratch, false), visitor };
	struct bytes text = { 0 };

	for (uint32_t i = 0; i < call->count; i++) {
		const struct parameter *parameter = &signature->parameters[i];

		if (!strcmp(parameter->name, path[0])) {
			select_argument(&selection, parameter->shape, i, call->args[i], path + 1);
			return;
		}
	}
	if (!strcmp(path[0], "path"))
		text = call_path(signature, call);
	else if (!strcmp(path[0], "error") && call->flags & CALL_HAS_ERROR)
		text = bytes_of_string(call->error_name);
	if (text.size && !path[1])
		give(&selection, value_of_text(text));
}

void root_visit(const struct shape *shape, const struct call *call, const char *const *path,
		struct visitor *visitor)
{
	struct selection selection = { call_printer_begin(call, visitor->scratch, false), visitor };
	struct piece root;

	if (call_printer_take(&selection.printer, 0, 0, &root))
		select_in(&selection, shape, view_of_piece(&root, shape), path);
}

struct listing {
	struct intern *names;
	struct buf path;
	size_t left;
};

static void list_field(struct listing *listing, const char *word, const struct shape *shape);

static void list_members(struct listing *listing, const struct shape *shape)
{
	while (shape->kind == SHAPE_POINTER || shape->kind == SHAPE_ARRAY ||
	       shape->kind == SHAPE_RECORDS)
		shape = shape->inner;
	for (uint32_t i = 0; shape->kind == SHAPE_STRUCT && i < shape->count; i++)
		list_field(listing, shape->members[i].name, shape->members[i].shape);
	for (size_t i = 0; shape->kind == SHAPE_SOCKADDR && sockaddr_member(i); i++)
		list_field(listing, sockaddr_member(i), NULL);
	for (uint32_t i = 0; i < shape->rule_count && listing->left; i++) {
		listing->left--;
		if (shape->rules[i].instead)
			list_members(listing, shape->rules[i].instead);
	}
}

static void list_field(struct listing *listing, const char *word, const struct shape *shape)
{
	size_t before = listing->path.size;

	if (!listing->left)
		return;
	listing->left--;
	buf_printf(&listing->path, "%s%s", before ? "." : "", word);
	intern_add(listing->names, buf_bytes(&listing->path), NULL);
	if (shape)
		list_members(listing, shape);
	listing->path.size = before;
}

void signature_list_fields(const struct signature *signature, struct intern *names)
{
	struct listing listing = { names, .left = LISTED_MAX };

	list_field(&listing, "error", NULL);
	for (uint32_t i = 0; i < signature->count; i++)
		list_field(&listing, signature->parameters[i].name, signature->parameters[i].shape);
	buf_deinit(&listing.path);
}

void struct_list_fields(const struct shape *shape, struct intern *names)
{
	struct listing listing = { names, .left = LISTED_MAX };

	for (uint32_t i = 0; i < shape->count; i++)
		list_field(&listing, shape->members[i].name, shape->members[i].shape);
	buf_deinit(&listing.path);
}
