#include "format/payload/syscall/value.h"

#include "format/base/text.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/sockaddr.h"

#define RECORD_ALIGNMENT 8

/* Some bytes of a piece. */
struct view {
	const struct piece *piece;
	struct bytes bytes;
};

static void print_value(struct printer *printer, const struct shape *shape, struct view view);

struct printer printer_begin(const struct call *call, struct buf *out, bool json)
{
	struct printer printer = { .out = out, .json = json, .pieces = cursor_over(call->pieces) };

	printer.has_next = piece_next(&printer.pieces, &printer.next);
	return printer;
}

bool printer_take(struct printer *printer, unsigned depth, uint32_t slot, struct piece *piece)
{
	struct piece *next = &printer->next;

	while (printer->has_next &&
	       (next->depth > depth || (next->depth == depth && next->slot < slot)))
		printer->has_next = piece_next(&printer->pieces, next);
	if (!printer->has_next || next->depth != depth || next->slot != slot)
		return false;
	*piece = *next;
	printer->has_next = piece_next(&printer->pieces, next);
	return true;
}

/* @size 0 takes the rest. @offset is within the view. */
static struct view view_part(struct view view, size_t offset, size_t size)
{
	size_t left = view.bytes.size - offset;

	view.bytes = bytes_of(view.bytes.data + offset, size ? MIN(size, left) : left);
	return view;
}

static uint64_t view_number(struct view view)
{
	struct cursor in = cursor_over(view.bytes);

	return cursor_le(&in, MIN(view.bytes.size, sizeof(uint64_t)));
}

/* Whether the view runs up to the point at which its piece was cut. */
static bool view_is_cut(struct view view)
{
	struct bytes whole = view.piece->bytes;

	return view.piece->state == PIECE_TRUNCATED &&
	       view.bytes.data + view.bytes.size == whole.data + whole.size;
}

static void print_number(struct printer *printer, const struct shape *shape, uint64_t value)
{
	(printer->json ? number_json : number_text)(printer->out, shape, value);
}

/* Lists. */

static void put_separator(struct printer *printer, size_t *count)
{
	if ((*count)++)
		buf_puts(printer->out, printer->json ? "," : ", ");
}

static void end_list(struct printer *printer, size_t count, struct view view)
{
	if (!printer->json && view_is_cut(view)) {
		put_separator(printer, &count);
		buf_puts(printer->out, "...");
	}
	buf_putc(printer->out, ']');
}

static void print_array(struct printer *printer, const struct shape *item, struct view view)
{
	size_t count = 0;

	buf_putc(printer->out, '[');
	for (size_t at = 0; at + item->size <= view.bytes.size; at += item->size) {
		put_separator(printer, &count);
		print_value(printer, item, view_part(view, at, item->size));
	}
	end_list(printer, count, view);
}

/* A set that lacks only a few, such as the signals that a program blocks, is shown as ~[those]. */
static void print_bits(struct printer *printer, const struct shape *shape, struct view view)
{
	size_t bits = 8 * view.bytes.size, set = 0, count = 0;

	for (size_t i = 0; i < view.bytes.size; i++)
		set += __builtin_popcount(view.bytes.data[i]);

	bool inverted = !printer->json && shape->size && 4 * set > 3 * bits;

	buf_puts(printer->out, inverted ? "~[" : "[");
	for (size_t bit = 0; bit < bits; bit++) {
		if ((view.bytes.data[bit / 8] >> bit % 8 & 1) == inverted)
			continue;
		put_separator(printer, &count);
		print_number(printer, shape->inner, shape->first + bit);
	}
	end_list(printer, count, view);
}

/* Structs. */

/* False if the view ends before the member does. */
static bool member_view(const struct member *member, struct view view, struct view *part)
{
	size_t start = member->bit_offset / 8;
	size_t size = member->bit_size ? howmany(member->bit_offset % 8 + member->bit_size, 8) :
					 member->shape->size;

	if (start + size > view.bytes.size)
		return false;
	*part = view_part(view, start, size);
	return true;
}

static void print_member(struct printer *printer, const struct member *member, struct view part)
{
	struct buf *out = printer->out;

	buf_putc(out, printer->json ? '"' : '.');
	buf_puts(out, member->name);
	buf_puts(out, printer->json ? "\":" : ": ");
	if (member->bit_size)
		print_number(
			printer, member->shape,
			low_bits(view_number(part) >> member->bit_offset % 8, member->bit_size));
	else
		print_value(printer, member->shape, part);
}

/* A program may pass a shorter struct than the kernel's, whose later members are then absent. */
static void print_struct(struct printer *printer, const struct shape *shape, struct view view)
{
	size_t count = 0;
	struct view part;

	buf_puts(printer->out, printer->json ? "{" : "{ ");
	while (count < shape->count && member_view(&shape->members[count], view, &part)) {
		const struct member *member = &shape->members[count];

		put_separator(printer, &count);
		print_member(printer, member, part);
	}
	if (!printer->json && view_is_cut(view) &&
	    (count < shape->count || (shape->size && view.bytes.size == view.piece->bytes.size))) {
		put_separator(printer, &count);
		buf_puts(printer->out, "...");
	}
	buf_puts(printer->out, printer->json || !count ? "}" : " }");
}

static void print_records(struct printer *printer, const struct shape *shape, struct view view)
{
	const struct member *length = &shape->inner->members[shape->first];
	size_t count = 0;
	struct view part;

	buf_putc(printer->out, '[');
	for (size_t at = 0;
	     at < view.bytes.size && member_view(length, view_part(view, at, 0), &part);) {
		uint64_t size = view_number(part);

		if (!size)
			break;
		size = MIN(size, view.bytes.size - at);
		put_separator(printer, &count);
		print_struct(printer, shape->inner, view_part(view, at, size));
		at += roundup(size, RECORD_ALIGNMENT);
	}
	end_list(printer, count, view);
}

/* The rest. */

static void print_string(struct printer *printer, const struct shape *shape, struct view view)
{
	struct bytes bytes = view.bytes;

	if (shape->kind == SHAPE_TEXT)
		bytes.size = strnlen((const char *)bytes.data, bytes.size);
	if (printer->json) {
		text_json(printer->out, bytes);
		return;
	}
	string_quote(printer->out, bytes, shape->kind == SHAPE_TEXT ? QUOTE_TEXT : QUOTE_BYTES);
	if (view_is_cut(view) && bytes.size == view.bytes.size)
		buf_puts(printer->out, "...");
}

/* A number behind a pointer has brackets, so that it is not taken for the pointer. */
static void print_bracketed(struct printer *printer, const struct shape *shape, struct view view)
{
	if (!printer->json)
		buf_putc(printer->out, '[');
	print_number(printer, shape, view_number(view));
	if (!printer->json)
		buf_putc(printer->out, ']');
}

static void print_pointer(struct printer *printer, const struct shape *shape, struct view view)
{
	struct piece child;

	if (printer_take(printer, view.piece->depth + 1, view.bytes.data - view.piece->bytes.data,
			 &child))
		printer_follow(printer, shape, view_number(view), &child);
	else
		address_print(printer->out, view_number(view), printer->json);
}

static bool holds_number(const struct shape *shape, struct view view)
{
	return shape && shape->kind == SHAPE_NUMBER && shape->size == view.bytes.size &&
	       !view_is_cut(view);
}

static void print_value(struct printer *printer, const struct shape *shape, struct view view)
{
	switch (shape->kind) {
	case SHAPE_NUMBER:
		print_number(printer, shape, view_number(view));
		break;
	case SHAPE_POINTER:
		print_pointer(printer, shape, view);
		break;
	case SHAPE_STRUCT:
		print_struct(printer, shape, view);
		break;
	case SHAPE_ARRAY:
		print_array(printer, shape->inner, view);
		break;
	case SHAPE_BITS:
		print_bits(printer, shape, view);
		break;
	case SHAPE_RECORDS:
		print_records(printer, shape, view);
		break;
	case SHAPE_SOCKADDR:
		sockaddr_print(printer->out, shape->inner, view.bytes, printer->json);
		if (!printer->json && view_is_cut(view))
			buf_puts(printer->out, "...");
		break;
	case SHAPE_TALLY:
		buf_printf(printer->out, printer->json ? "%llu" : "/* %llu vars */",
			   (unsigned long long)view_number(view));
		break;
	default:
		if (holds_number(shape->inner, view))
			print_bracketed(printer, shape->inner, view);
		else
			print_string(printer, shape, view);
	}
}

void printer_follow(struct printer *printer, const struct shape *shape, uint64_t address,
		    const struct piece *piece)
{
	const struct shape *target = shape->inner;
	struct view view = view_part((struct view){ piece, piece->bytes }, 0, target->size);
	bool is_word = target->kind == SHAPE_NUMBER || target->kind == SHAPE_POINTER ||
		       target->kind == SHAPE_TALLY;

	printer->truncated |= piece->state == PIECE_TRUNCATED;
	printer->unreadable |= piece->state == PIECE_UNREADABLE;
	if (piece->state == PIECE_UNREADABLE || (is_word && view.bytes.size < target->size)) {
		address_print(printer->out, address, printer->json);
		if (!printer->json)
			buf_puts(printer->out, piece->state == PIECE_UNREADABLE ? " <unreadable>" :
										  " <truncated>");
	} else if (target->kind == SHAPE_NUMBER) {
		print_bracketed(printer, target, view);
	} else {
		print_value(printer, target, view);
	}
}
